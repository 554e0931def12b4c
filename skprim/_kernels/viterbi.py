"""The best path through a sparse network of states."""

import numpy as np

from skprim._kernels import kernel


@kernel
def viterbi(
    log_likelihoods: np.ndarray,
    states: np.ndarray,
    log_stay: np.ndarray,
    log_leave: np.ndarray,
    arc_offsets: np.ndarray,
    arc_sources: np.ndarray,
    initial: np.ndarray,
    final: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return each frame's node, whether the path entered it at that frame, and the path's score.

    Node `j` emits column `states[j]`, loops on itself, and is entered from
    `arc_sources[arc_offsets[j]:arc_offsets[j + 1]]`. The score is -inf if there is no path.
    """
    n_frames, n_nodes = len(log_likelihoods), len(states)
    came_from = np.empty((n_frames, n_nodes), np.int32)
    score, leaving = np.empty(n_nodes), np.empty(n_nodes)
    for j in range(n_nodes):
        score[j] = log_likelihoods[0, states[j]] if initial[j] else -np.inf
    for n in range(1, n_frames):
        for j in range(n_nodes):
            leaving[j] = score[j] + log_leave[j]
        for j in range(n_nodes):
            best, source = score[j] + log_stay[j], -1
            for arc in range(arc_offsets[j], arc_offsets[j + 1]):
                if leaving[arc_sources[arc]] > best:
                    best, source = leaving[arc_sources[arc]], arc_sources[arc]
            score[j] = best + log_likelihoods[n, states[j]]
            came_from[n, j] = source
    total, node = -np.inf, 0
    for j in range(n_nodes):
        if final[j] and score[j] + log_leave[j] > total:
            total, node = score[j] + log_leave[j], j
    path, entered = np.empty(n_frames, np.int64), np.empty(n_frames, np.bool_)
    for n in range(n_frames - 1, -1, -1):
        path[n] = node
        entered[n] = n == 0 or came_from[n, node] >= 0
        if n > 0 and entered[n]:
            node = came_from[n, node]
    return path, entered, total
