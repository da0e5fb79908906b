"""Predict from stored decision trees.

Node k sends a row to ``children[k, 1]`` if its ``feature[k]`` is above ``threshold[k]``, and else to
``children[k, 0]``. A negative child c is the leaf ``leaves[~c]``. The trees follow each other, and children come after
their parents.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..hints import Arrays, Floats, Ints, Singles

# The leaves of a small tree are the bits of one whole number.
_BITS = 64
# Small trees are looked up this many at a time, for this many rows, which keeps the work in the processor's cache.
_TREES_AT_A_TIME = 25
_ROWS_AT_A_TIME = 512


class Forest:
    """The trees under ``forest`` in a model's arrays."""

    def __init__(self, arrays: Arrays) -> None:
        self._feature, self._threshold = arrays["forest.feature"], arrays["forest.threshold"]
        self._children, self._roots = arrays["forest.children"], arrays["forest.roots"]
        self._leaves = arrays["forest.leaves"]
        if ((self._children >= 0) & (self._children <= np.arange(len(self._children))[:, None])).any():
            raise ValueError("a tree loops")
        splits = np.diff(self._roots[self._roots >= 0], append=len(self._children))
        self._tables = self._make_tables() if splits.max(initial=0) < _BITS else None

    def __call__(self, x: Floats) -> Floats:
        """Return the trees' mean probabilities. Each source is a row, with no NaN."""
        single = np.ascontiguousarray(x, np.float32)
        total = self._walked(single) if self._tables is None else self._looked_up(single, self._tables)
        return total / len(self._roots)

    def _walked(self, x: Singles) -> Floats:
        """Send the rows down one tree after the other, and sum their leaves."""
        children, cells = self._children.ravel(), x.ravel()
        total = np.zeros((len(x), self._leaves.shape[1]))
        for root in self._roots:
            rows, node, leaf = np.arange(len(x)), np.full(len(x), root, np.intp), np.empty(len(x), np.intp)
            while len(rows):
                if (done := node < 0).any():
                    leaf[rows[done]] = ~node[done]
                    rows, node = rows[~done], node[~done]
                is_above = cells.take(rows * x.shape[1] + self._feature.take(node)) > self._threshold.take(node)
                node = children.take(2 * node + is_above).astype(np.intp)
            total += self._leaves.take(leaf, axis=0)
        return total

    def _looked_up(self, x: Singles, tables: _Tables) -> Floats:
        """Sum the rows' leaves without walking.

        A threshold that a row lies above rules out the leaves to that node's left, and the row's own leaf is the
        leftmost that remains. So a feature's rank among the thresholds settles all that it says about a tree.
        """
        ranks = [np.searchsorted(thresholds, x[:, k]) for k, thresholds in enumerate(tables.thresholds)]
        total = np.zeros((len(x), self._leaves.shape[1]))
        for batch in tables.batches:
            places = [of_rank.take(rank) for of_rank, rank in zip(batch.places, ranks, strict=True)]
            starts = _BITS * np.arange(len(batch.leaves) // _BITS)[:, None] - 1
            for start in range(0, len(x), _ROWS_AT_A_TIME):
                rows = slice(start, start + _ROWS_AT_A_TIME)
                remaining = batch.remaining[0].take(places[0][rows], axis=0)
                for table, place in zip(batch.remaining[1:], places[1:], strict=True):
                    remaining &= table.take(place[rows], axis=0)
                up_to_first = np.bitwise_count(remaining ^ (remaining - np.uint64(1)))
                total[rows] += batch.leaves.take(starts + up_to_first.T, axis=0).sum(axis=0)
        return total

    def _make_tables(self) -> _Tables:
        children, n_trees = self._children, len(self._roots)
        if np.bincount(children[children >= 0], minlength=1).max() > 1:
            raise ValueError("a node of a tree has two parents")
        tree, first, n_left = self._layout()
        # The leaves of each tree, from left to right.
        leaves = np.zeros((n_trees, _BITS), np.intp)
        leaves[self._roots < 0, 0] = ~self._roots[self._roots < 0]
        for child, place in zip(children.T, (first, first + n_left), strict=True):
            leaves[tree[child < 0], place[child < 0]] = ~child[child < 0]
        one = np.uint64(1)
        spared = ~(((one << n_left.astype(np.uint64)) - one) << first.astype(np.uint64))

        by_threshold = np.argsort(self._threshold, kind="stable")
        by_feature = [by_threshold[self._feature[by_threshold] == k] for k in range(int(self._feature.max()) + 1)]
        batches = []
        for start in range(0, n_trees, _TREES_AT_A_TIME):
            stop = min(start + _TREES_AT_A_TIME, n_trees)
            batch = _TreeBatch([], [], self._leaves[leaves[start:stop].ravel()].astype(float))
            for nodes in by_feature:
                is_here = (start <= tree[nodes]) & (tree[nodes] < stop)
                own = nodes[is_here]
                table = np.full((len(own) + 1, stop - start), ~np.uint64(0))
                table[1 + np.arange(len(own)), tree[own] - start] = spared[own]
                batch.places.append(np.cumsum(np.append(0, is_here)))
                batch.remaining.append(np.bitwise_and.accumulate(table))
            batches.append(batch)
        return _Tables([self._threshold[nodes] for nodes in by_feature], batches)

    def _layout(self) -> tuple[Ints, Ints, Ints]:
        """Return for each node its tree, the place there of its leftmost leaf, and how many leaves lie to its left."""
        children = self._children
        levels = [self._roots[self._roots >= 0]]
        while len(levels[-1]):
            below = children[levels[-1]]
            levels.append(below[below >= 0])
        under = np.ones(children.shape, np.intp)  # the leaves under each child
        for nodes in reversed(levels):
            below = children[nodes]
            under[nodes] = np.where(below < 0, 1, under[np.maximum(below, 0)].sum(axis=2))
        tree, first = np.zeros((2, len(children)), np.intp)
        tree[levels[0]] = np.flatnonzero(self._roots >= 0)
        for nodes in levels:
            for side in (0, 1):
                parents = nodes[children[nodes, side] >= 0]
                tree[children[parents, side]] = tree[parents]
                first[children[parents, side]] = first[parents] + side * under[parents, 0]
        return tree, first, under[:, 0]


class _TreeBatch(NamedTuple):
    """A few small trees as tables.

    Attributes
    ----------
    places
        For each feature, the row of `remaining` at each rank among the forest's thresholds.
    remaining
        For each feature, a column for each tree: the leaves that are still possible, as bits.
    leaves
        The probabilities in each leaf, with `_BITS` rows to a tree.
    """

    places: list[Ints]
    remaining: list[np.ndarray]
    leaves: Floats


class _Tables(NamedTuple):
    """A forest of small trees: the sorted thresholds of each feature, and the trees."""

    thresholds: list[Singles]
    batches: list[_TreeBatch]
