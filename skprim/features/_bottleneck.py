"""The agglomerative information bottleneck on a table of counts."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy
from sklearn.utils import check_array

from skprim._kernels.bottleneck import merge_clusters, price_cluster
from skprim._utils.limits import check_memory

_STEPS_PER_CALL = 64  # Ctrl-C is seen between calls


def check_tree_memory(n_rows: int, n_columns: int, remedy: str) -> None:
    """Refuse a table whose pairwise merge costs would not fit in memory."""
    n_bytes = 8.0 * n_rows * (n_rows + 3.0 * n_columns)
    check_memory(n_bytes, f"Merging {n_rows:,} rows of {n_columns:,} columns", remedy)


def agglomerative_information_bottleneck(joint: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Merge rows two at a time, always losing the least information about the columns.

    Parameters
    ----------
    joint : array of shape (n_rows, n_columns)
        Counts or probabilities of each pair of values. Empty rows merge first, at no loss.

    Returns
    -------
    children : ndarray of shape (n_rows - 1, 2)
        Merge ``i`` joins these two nodes into node ``n_rows + i``, as in
        `sklearn.cluster.AgglomerativeClustering`. Nodes below `n_rows` are rows.
    information : ndarray of shape (n_rows,)
        The mutual information, in nats, that remains after 0, 1, ... merges.

    References
    ----------
    N. Slonim and N. Tishby, "Agglomerative information bottleneck", Advances in Neural
    Information Processing Systems 12, 1999.

    Examples
    --------
    >>> from skprim import agglomerative_information_bottleneck
    >>> children, information = agglomerative_information_bottleneck([[2, 0], [0, 3], [1, 0]])
    >>> children.tolist(), information.round(3).tolist()
    ([[0, 2], [1, 3]], [0.693, 0.693, 0.0])
    """
    counts = check_array(joint, dtype=np.float64, input_name="joint")
    if counts.min() < 0 or counts.max() == 0:
        raise ValueError("joint is negative or all zero. Pass counts or probabilities.")
    n, n_columns = counts.shape
    check_tree_memory(n, n_columns, "Pass fewer rows")
    probabilities = counts / counts.max()
    probabilities /= probabilities.sum()

    # A row is priced against those before it over its own columns, so sparse rows go last.
    slot = np.argsort(-np.count_nonzero(counts, axis=1), kind="stable")
    ordered = probabilities[slot]
    table = np.ascontiguousarray(np.vstack([ordered.T, ordered.sum(axis=1)]))
    own = xlogy(table, table)
    names = np.concatenate([slot, np.arange(n, 2 * n)])
    slot, node = np.arange(n), np.arange(n)
    costs, least, partner = np.empty((n, n)), np.empty(n), np.empty(n, dtype=np.int64)
    for column in range(n):
        price_cluster(table, own, slot, column, costs, least, partner)

    children, losses = np.empty((n - 1, 2), dtype=np.int64), np.zeros(n)
    for step in range(0, n - 1, _STEPS_PER_CALL):
        stop = min(step + _STEPS_PER_CALL, n - 1)
        merge_clusters(table, own, slot, node, costs, least, partner, children, losses, step, stop)
    # One cluster says nothing, so what remains is the sum of the losses still to come.
    return np.sort(names[children], axis=1), np.maximum(losses, 0)[::-1].cumsum()[::-1].copy()


def cut_tree(children: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return each leaf's cluster, from 0, when at most `n_clusters` are left."""
    n_leaves = len(children) + 1
    root = np.arange(2 * n_leaves - 1)
    for step in reversed(range(n_leaves - n_clusters)):
        root[children[step]] = root[n_leaves + step]
    return np.unique(root[:n_leaves], return_inverse=True)[1]
