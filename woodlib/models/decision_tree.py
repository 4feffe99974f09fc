"""The compiled loops that grow and read one decision tree of a `VoteForest`.

A decision tree is three arrays with an entry for each node. A split sends a row to node `target`
if its `feature` is at most `threshold`, else to `target + 1`. In a leaf, `feature` is `LEAF` and
`target` is the vote.
"""

import numpy as np

from woodlib.compiled import compiled

LEAF = -1
# Positions are unsigned throughout: numba checks each signed one for a count from the end.
_ONE, _SIX, _LOW = np.uint64(1), np.uint64(6), np.uint64(63)
_NEW, _SET, _BEFORE = range(3)  # for each 64 ranks: their bits, twice, and a count of earlier ones


def ranks_of(columns: np.ndarray) -> np.ndarray:
    """For each feature, the place of each row in its order. Equal values get places too."""
    ranks = np.empty(columns.shape, np.uint32)
    np.put_along_axis(ranks, columns.argsort(axis=1), np.arange(columns.shape[1]), axis=1)
    return ranks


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
    columns: np.ndarray,
    ranks: np.ndarray,
    labels: np.ndarray,
    draws: np.ndarray,
    tried: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Split until every leaf is pure. Also returns each feature's decrease in Gini impurity.

    `columns` and `ranks` are indexed by feature, then by row. `draws` says how often the bootstrap
    drew each row.
    """
    width, n = columns.shape
    members, order, drawn = np.empty(n, np.uint32), np.empty(n, np.uint32), 0
    for number in range(n):
        members[drawn] = number
        drawn += draws[number] > 0
    feature, target = np.empty(2 * drawn, np.int32), np.empty(2 * drawn, np.int32)
    threshold, decrease = np.zeros(2 * drawn), np.zeros(width)
    starts, stops = np.zeros(2 * drawn, np.int64), np.zeros(2 * drawn, np.int64)
    totals, left = np.zeros(n, np.int64), np.zeros(n, np.int64)
    marks, features = np.zeros((3, n // 32 + 64), np.uint64), np.arange(width)
    node, count, stops[0] = 0, 1, drawn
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
        best, below, above = 0.0, here[0], here[0]
        for turn in range(width if totals[vote] < weight else 0):
            if turn >= tried and best > 0:
                break
            pick = turn + int(rng.random() * (width - turn))
            features[turn], features[pick] = features[pick], features[turn]
            column = features[turn]
            _sort(here, ranks[column], order, marks)
            purity, cut = _best_cut(
                order[: len(here)],
                columns[column],
                labels,
                draws,
                totals,
                left,
                weight,
                squares,
                best,
            )
            if purity > best:
                best, feature[node], below, above = purity, column, order[cut], order[cut + 1]
        for row in here:
            totals[labels[row]] = 0
        if best > 0:
            chosen, middle = feature[node], starts[node]
            decrease[chosen] += best - squares / weight
            threshold[node] = (np.float64(columns[chosen, below]) + columns[chosen, above]) / 2
            for i in range(starts[node], stops[node]):
                if ranks[chosen, members[i]] <= ranks[chosen, below]:
                    members[middle], members[i] = members[i], members[middle]
                    middle += 1
            target[node] = count
            starts[count], stops[count] = starts[node], middle
            starts[count + 1], stops[count + 1] = middle, stops[node]
            count += 2
        node += 1
    return feature[:count].copy(), threshold[:count].copy(), target[:count].copy(), decrease


@compiled
def _best_cut(
    order: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    draws: np.ndarray,
    totals: np.ndarray,
    left: np.ndarray,
    weight: int,
    squares: int,
    best: float,
) -> tuple[float, int]:
    """Move the sorted rows from right to left, and find the purest cut that beats `best`.

    The least Gini impurity is the greatest sum, over both sides, of squared class counts over
    size. Moving one row changes one count, so each step takes the same time for any classes.
    """
    cut, left_weight, left_squares, right_squares = 0, 0, 0, squares
    for i in range(len(order) - 1):
        label, moved = labels[order[i]], draws[order[i]]
        left_squares += moved * (2 * left[label] + moved)
        right_squares -= moved * (2 * (totals[label] - left[label]) - moved)
        left[label] += moved
        left_weight += moved
        purity = left_squares / left_weight + right_squares / (weight - left_weight)
        if purity > best and values[order[i]] < values[order[i + 1]]:
            best, cut = purity, i
    for row in order:
        left[labels[row]] = 0
    return best, cut


@compiled
def _sort(rows: np.ndarray, rank: np.ndarray, into: np.ndarray, marks: np.ndarray) -> None:
    """Sort without comparing: set a bit at each row's rank, and count the bits before it."""
    run = busy = filled = np.uint64(0)
    while 4096 << run < len(rank):
        run += _ONE
    # `busy` has a bit for each run of words, so that a small node skips the empty ones.
    for row in rows:
        marks[_NEW, rank[row] >> _SIX] |= _ONE << (rank[row] & _LOW)
        busy |= _ONE << (rank[row] >> _SIX >> run)
    while busy:
        first, busy = _ones(~busy & busy - _ONE) << run, busy & busy - _ONE
        for word in range(first, first + (_ONE << run)):
            marks[_SET, word], marks[_BEFORE, word], marks[_NEW, word] = (
                marks[_NEW, word],
                filled,
                0,
            )
            filled += _ones(marks[_SET, word])
    for row in rows:
        word, lower = rank[row] >> _SIX, (_ONE << (rank[row] & _LOW)) - _ONE
        into[marks[_BEFORE, word] + _ones(marks[_SET, word] & lower)] = row


@compiled
def _ones(word: np.uint64) -> np.uint64:
    """The number of set bits. The compiler knows this loop, and makes one instruction of it."""
    count = np.uint64(0)
    while word:
        word, count = word & word - _ONE, count + _ONE
    return count
