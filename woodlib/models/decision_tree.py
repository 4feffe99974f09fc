"""The compiled loops that grow and read one decision tree of a `VoteForest`.

A decision tree is three arrays with an entry for each node. A split sends a row to node `target`
if its `feature` is at most `threshold`, else to `target + 1`. In a leaf, `feature` is `LEAF` and
`target` is the vote.
"""

import numpy as np

from woodlib.compiled import compiled

LEAF = -1
_RANK_SHIFT = 32  # a sort key holds a row's rank above this bit, and its number below
_ROW_MASK = 2**_RANK_SHIFT - 1


@compiled
def descend(
    rows: np.ndarray, feature: np.ndarray, threshold: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """The vote of the leaf that each row falls into."""
    votes = np.empty(len(rows), np.int32)
    for row in range(len(rows)):
        node = 0
        while feature[node] != LEAF:
            node = target[node] + (rows[row, feature[node]] > threshold[node])
        votes[row] = target[node]
    return votes


@compiled
def grow(
    rows: np.ndarray,
    ranks: np.ndarray,
    labels: np.ndarray,
    draws: np.ndarray,
    tried: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Split until every leaf is pure. Also returns each feature's decrease in Gini impurity.

    `ranks[feature, row]` orders the rows by each feature, and `draws` says how often the
    bootstrap drew each row.
    """
    members = np.flatnonzero(draws)
    most = 2 * len(members)
    feature, target = np.empty(most, np.int32), np.empty(most, np.int32)
    threshold = np.zeros(most)
    starts, stops = np.zeros(most, np.int64), np.zeros(most, np.int64)
    stops[0] = len(members)
    decrease, features = np.zeros(len(ranks)), np.arange(len(ranks))
    totals, left = np.zeros(labels.max() + 1, np.int64), np.zeros(labels.max() + 1, np.int64)
    keys, spare = np.empty(len(members), np.int64), np.empty(len(members), np.int64)
    digit_bits = int(np.log2(len(rows))) // 2 + 1
    buckets = np.empty(1 << digit_bits, np.int64)
    node, count = 0, 1
    while node < count:
        here = members[starts[node] : stops[node]]
        weight, squares, vote = 0, 0, labels[here[0]]
        for row in here:
            squares += draws[row] * (2 * totals[labels[row]] + draws[row])
            totals[labels[row]] += draws[row]
            weight += draws[row]
            if totals[labels[row]] > totals[vote]:
                vote = labels[row]
        feature[node], target[node] = LEAF, vote
        best, below, above = 0.0, 0, 0
        for turn in range(len(features) if totals[vote] < weight else 0):
            if turn >= tried and best > 0:
                break
            pick = turn + int(rng.random() * (len(features) - turn))
            features[turn], features[pick] = features[pick], features[turn]
            rank, order = ranks[features[turn]], keys[: len(here)]
            for i in range(len(here)):
                order[i] = np.int64(rank[here[i]]) << _RANK_SHIFT | here[i]
            _sort_by_rank(order, spare, buckets, digit_bits)
            purity, cut = _best_cut(order, labels, draws, totals, left, weight, squares)
            if purity > best:
                best, feature[node] = purity, features[turn]
                below, above = order[cut] & _ROW_MASK, order[cut + 1] & _ROW_MASK
        for row in here:
            totals[labels[row]] = 0
        if best > 0:
            chosen = feature[node]
            decrease[chosen] += best - squares / weight
            threshold[node] = (np.float64(rows[below, chosen]) + rows[above, chosen]) / 2
            middle = starts[node] + _partition(here, ranks[chosen], ranks[chosen, below])
            target[node] = count
            starts[count], stops[count] = starts[node], middle
            starts[count + 1], stops[count + 1] = middle, stops[node]
            count += 2
        node += 1
    return feature[:count].copy(), threshold[:count].copy(), target[:count].copy(), decrease


@compiled
def _best_cut(
    order: np.ndarray,
    labels: np.ndarray,
    draws: np.ndarray,
    totals: np.ndarray,
    left: np.ndarray,
    weight: int,
    squares: int,
) -> tuple[float, int]:
    """Move the sorted rows from right to left, and find where the two sides are purest.

    The least Gini impurity is the greatest sum, over both sides, of squared class counts over
    size. Moving one row changes one count, so each step takes the same time for any classes.
    """
    best, cut = 0.0, 0
    left_weight, left_squares, right_squares = 0, 0, squares
    for i in range(len(order) - 1):
        row = order[i] & _ROW_MASK
        label, moved = np.uintp(labels[row]), draws[row]
        left_squares += moved * (2 * left[label] + moved)
        right_squares -= moved * (2 * (totals[label] - left[label]) - moved)
        left[label] += moved
        left_weight += moved
        purity = left_squares / left_weight + right_squares / (weight - left_weight)
        if purity > best and order[i] >> _RANK_SHIFT != order[i + 1] >> _RANK_SHIFT:
            best, cut = purity, i
    for key in order:
        left[np.uintp(labels[key & _ROW_MASK])] = 0
    return best, cut


@compiled
def _sort_by_rank(keys: np.ndarray, spare: np.ndarray, buckets: np.ndarray, bits: int) -> None:
    """Ranks are small whole numbers, so two counting passes sort them. A few go by insertion."""
    if len(keys) > 12:
        _sort_by_digit(keys, spare[: len(keys)], buckets, _RANK_SHIFT)
        _sort_by_digit(spare[: len(keys)], keys, buckets, _RANK_SHIFT + bits)
        return
    for i in range(1, len(keys)):
        key, place = keys[i], i
        while place and keys[place - 1] > key:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key


@compiled
def _sort_by_digit(keys: np.ndarray, into: np.ndarray, buckets: np.ndarray, shift: int) -> None:
    mask = len(buckets) - 1
    buckets[:] = 0
    for key in keys:
        buckets[key >> shift & mask] += 1
    start = 0
    for digit in range(len(buckets)):
        buckets[digit], start = start, start + buckets[digit]
    for key in keys:
        digit = key >> shift & mask
        into[np.uintp(buckets[digit])] = key
        buckets[digit] += 1


@compiled
def _partition(members: np.ndarray, rank: np.ndarray, last_left: int) -> int:
    """Bring the rows that go left to the front, and count them."""
    front = 0
    for i in range(len(members)):
        if rank[members[i]] <= last_left:
            members[front], members[i] = members[i], members[front]
            front += 1
    return front
