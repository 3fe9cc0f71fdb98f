"""Compiled kernels that grow and descend trees on predictors binned to one byte.

Numbers and classes share one criterion: a row adds `amount` to the total of its `channel`, and
a split maximises the sum of total squared over weight. That is variance for one channel, and
Gini impurity for a channel per class.
"""

import numpy as np
from numba import njit

FEATURE, CUT, LEFT, START, STOP = range(5)  # a leaf has LEFT 0; the right child is LEFT + 1
# Times a De Bruijn number, a single bit leaves its own pattern in the top six bits.
_DE_BRUIJN = np.uint64(0x03F79D71B4CB0A89)
_POSITION = np.argsort((_DE_BRUIJN << np.arange(64, dtype=np.uint64)) >> np.uint64(58))


@njit(cache=True, error_model="numpy", nogil=True)
def grow(
    bins: np.ndarray,
    channel: np.ndarray,
    amount: np.ndarray,
    weight: np.ndarray,
    channels: int,
    tried: int,
    least_leaf: int,
    least_split: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One tree's nodes, their means, and its rows in leaf order. `bins` is features x rows."""
    rows = np.flatnonzero(weight).astype(np.uint32)
    mass = weight * amount
    nodes = np.zeros((2 * len(rows), 5), dtype=np.int32)
    means = np.empty((2 * len(rows), channels), dtype=np.float32)
    features = np.arange(len(bins))
    bin_weight, bin_total = np.zeros(256), np.zeros((256, channels))
    # Marking the occupied bins lets a small node skip the empty ones.
    occupied = np.zeros(4, dtype=np.uint64)
    total, running = np.empty(channels), np.empty(channels)
    state, one = np.uint64(seed), np.uint64(1)
    nodes[0, STOP] = len(rows)
    node, count = -1, 1
    while node + 1 < count:
        node += 1
        start, stop = np.uint32(nodes[node, START]), np.uint32(nodes[node, STOP])
        size = squares = best = 0.0
        for c in range(channels):
            total[c] = 0
        for place in range(start, stop):
            row = rows[place]
            size += weight[row]
            total[channel[row]] += mass[row]
            squares += mass[row] * amount[row]
        for c in range(channels):
            means[node, c] = total[c] / size
            best += total[c] ** 2 / size
        if size < least_split or size < 2 * least_leaf or squares - best <= 1e-12 * squares:
            continue

        best_feature, best_cut = -1, 0
        for turn in range(len(features)):
            if turn >= tried and best_feature >= 0:
                break
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = turn + (np.int64(state >> np.uint64(33)) * (len(features) - turn) >> 31)
            features[turn], features[other] = features[other], features[turn]
            feature = features[turn]
            for place in range(start, stop):
                row = rows[place]
                b = bins[feature, row]
                bin_weight[b] += weight[row]
                bin_total[b, channel[row]] += mass[row]
                occupied[b >> 6] |= one << np.uint64(b & 63)
            below, previous = 0.0, 0
            for c in range(channels):
                running[c] = 0
            for word in range(4):
                marks, occupied[word] = occupied[word], 0
                while marks:
                    lowest = marks & ~(marks - one)
                    at = 64 * word + _POSITION[lowest * _DE_BRUIJN >> np.uint64(58)]
                    marks &= marks - one
                    left = right = 0.0
                    for c in range(channels):
                        left += running[c] ** 2
                        right += (total[c] - running[c]) ** 2
                        running[c] += bin_total[at, c]
                        bin_total[at, c] = 0
                    above = size - below
                    if min(below, above) >= least_leaf:
                        gain = (left * above + right * below) / (below * above)
                        if gain > best:
                            best, best_feature, best_cut = gain, feature, (previous + at) // 2
                    below, previous = below + bin_weight[at], at
                    bin_weight[at] = 0
        if best_feature < 0:
            continue

        middle = np.int64(start)
        for place in range(start, stop):
            row = rows[place]
            rows[place], rows[middle] = rows[middle], row
            middle += bins[best_feature, row] <= best_cut
        nodes[node, FEATURE], nodes[node, CUT], nodes[node, LEFT] = best_feature, best_cut, count
        nodes[count, START], nodes[count, STOP] = start, middle
        nodes[count + 1, START], nodes[count + 1, STOP] = middle, stop
        count += 2
    return nodes[:count].copy(), means[:count].copy(), rows


@njit(cache=True, nogil=True)
def descend(nodes: np.ndarray, roots: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """The leaf that each row reaches in each tree, as trees x rows of places in `nodes`."""
    leaves = np.empty((len(roots), bins.shape[1]), dtype=np.int64)
    for tree, root in enumerate(roots):
        for row in range(bins.shape[1]):
            node = root
            while nodes[node, LEFT]:
                goes_right = bins[nodes[node, FEATURE], row] > nodes[node, CUT]
                node = root + nodes[node, LEFT] + goes_right
            leaves[tree, row] = node
    return leaves
