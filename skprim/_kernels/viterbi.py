"""The best path through a graph in which every choice is between two.

Nodes below ``len(states)`` emit: node `j` takes a frame, scored in column ``states[j]``, and then
stays or leaves. It is entered from ``sources[j]``. The other nodes are junctions, which take no
time: junction `k` is entered from ``pairs[k, 0]`` or ``pairs[k, 1]``, and junction 0 is the start.
"""

import numpy as np

from skprim._kernels import kernel


@kernel
def advance(
    scores: np.ndarray,
    states: np.ndarray,
    sources: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    log_stay: np.ndarray,
    log_leave: np.ndarray,
    inside: np.ndarray,
    leaving: np.ndarray,
    window: tuple[int, int, int, int],
) -> np.ndarray:
    """Move the best scores `inside` and `leaving` each node past some frames.

    Only the emitting nodes and the junctions in the two ranges of `window` take part. Returns each
    frame's choices: whether each such node was entered, then which of its pair each junction took.
    """
    low, high, first, stop = window
    start, n_emitting = len(states), high - low
    choices = np.empty((len(scores), n_emitting + stop - first), np.bool_)
    states, sources, inside = states[low:high], sources[low:high], inside[low:high]
    log_stay, log_leave, left = log_stay[low:high], log_leave[low:high], leaving[low:high]
    pairs, weights = pairs[first:stop], weights[first:stop]
    joined = leaving[start + first : start + stop]
    for n in range(len(scores)):
        frame, entered, second = scores[n], choices[n], choices[n, n_emitting:]
        for k in range(len(pairs)):
            a, b = leaving[pairs[k, 0]] + weights[k, 0], leaving[pairs[k, 1]] + weights[k, 1]
            second[k], joined[k] = b > a, max(a, b)
        for j in range(n_emitting):
            a, b = inside[j] + log_stay[j], leaving[sources[j]]
            entered[j], inside[j] = b > a, max(a, b) + frame[states[j]]
        for j in range(n_emitting):
            left[j] = inside[j] + log_leave[j]
        leaving[start] = -np.inf
    return choices


@kernel
def trace(
    choices: np.ndarray,
    sources: np.ndarray,
    pairs: np.ndarray,
    window: tuple[int, int, int, int],
    node: int,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Follow `advance`'s choices back from `node`.

    Returns each frame's node, whether it was entered then, and the node before these frames.
    """
    low, high, first, _ = window
    start = len(sources)
    path, entered = np.empty(len(choices), np.int64), np.empty(len(choices), np.bool_)
    for n in range(len(choices) - 1, -1, -1):
        path[n], entered[n] = node, choices[n, node - low]
        if entered[n]:
            node = sources[node]
            while node > start:
                node = pairs[node - start, int(choices[n, high - low + node - start - first])]
    return path, entered, node
