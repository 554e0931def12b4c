"""Merge costs and the greedy merge loop of the agglomerative information bottleneck.

With g(x) = x ln x, merging rows a and b loses e(sum a, sum b) - sum_c e(a_c, b_c), where
e(x, y) = g(x + y) - g(x) - g(y). Columns in which a is zero add nothing, and are skipped.

`table` holds the live clusters as its first columns, so that the costs from one cluster to all
others are vector loops; its last row is their totals, and `own` is g(table). A cluster keeps
its row of `costs` (its `slot`) while columns move. That row covers only the clusters older than
it, so a merge writes one row and changes no other.
"""

import numpy as np

from skprim._kernels import kernel

_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


@kernel
def _x_log_x(x: float) -> float:
    """Full double precision without a call to libm, which would keep loops scalar."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    # ln(mantissa) = 2 atanh(s), and |s| < 0.172.
    tail = 2 / 11 + z * (2 / 13 + z * (2 / 15 + z * (2 / 17 + z * (2 / 19))))
    series = 2.0 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * (2 / 9 + z * tail))))
    return x * (np.int32(exponent) * 0.6931471805599453 + s * series)


@kernel
def price_cluster(
    table: np.ndarray,
    own: np.ndarray,
    slot: np.ndarray,
    column: int,
    costs: np.ndarray,
    least: np.ndarray,
    partner: np.ndarray,
) -> None:
    """Find the cost of merging the cluster in `column` with each one before it, and the least."""
    loss = np.zeros(column)
    for c in range(len(table)):
        value, own_value = table[c, column], own[c, column]
        if value > 0:
            sign = 1.0 if c == len(table) - 1 else -1.0
            others, own_others = table[c], own[c]
            for j in range(column):
                loss[j] += sign * (_x_log_x(value + others[j]) - own_value - own_others[j])
    me, best, best_slot = slot[column], np.inf, 0
    for j in range(column):
        costs[me, slot[j]] = loss[j]
        if loss[j] < best:
            best, best_slot = loss[j], slot[j]
    least[me], partner[me] = best, best_slot


@kernel
def merge_clusters(
    table: np.ndarray,
    own: np.ndarray,
    slot: np.ndarray,
    node: np.ndarray,
    costs: np.ndarray,
    least: np.ndarray,
    partner: np.ndarray,
    children: np.ndarray,
    losses: np.ndarray,
    first_step: int,
    last_step: int,
) -> None:
    """Make merges `first_step` to `last_step`. `node` is each slot's age and name in the tree."""
    n = len(node)
    for step in range(first_step, last_step):
        live = n - step
        while True:
            a, best = 0, np.inf
            for i in range(n):
                if least[i] < best:
                    a, best = i, least[i]
            b = partner[a]
            if node[b] < node[a]:
                break
            # The partner has merged since, so the cost was only a lower bound.
            least[a] = np.inf
            for j in range(live):
                i = slot[j]
                if node[i] < node[a] and costs[a, i] < least[a]:
                    least[a], partner[a] = costs[a, i], i
        children[step, 0], children[step, 1], losses[step] = node[b], node[a], best

        # Move the pair to the last two live columns, and add them.
        for member, end in ((a, live - 1), (b, live - 2)):
            column = 0
            while slot[column] != member:
                column += 1
            slot[column], slot[end] = slot[end], member
            for c in range(len(table)):
                table[c, column], table[c, end] = table[c, end], table[c, column]
                own[c, column] = own[c, end]
        for c in range(len(table)):
            table[c, live - 2] += table[c, live - 1]
            own[c, live - 2] = _x_log_x(table[c, live - 2])
        node[a], node[b], least[a] = 2 * n, n + step, np.inf
        price_cluster(table, own, slot, live - 2, costs, least, partner)
