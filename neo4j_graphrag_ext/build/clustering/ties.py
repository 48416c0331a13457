"""Weak ties between items that have words or sources in common. They only guide the clustering.

Each item is compared with a bounded number of others, so the cost is linear in the text.
"""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from neo4j_graphrag_ext.build.clustering.edges import Edges, Integers

_TERMS = 48  # of an item, the most telling
_HOLDERS = 96  # of a term, with which an item is compared
_TIES = 24  # of an item
# With more seekers than this, each of the three shrinks, down to a quarter.
_SEEKERS_AT_FULL_EFFORT = 10_000
_BATCH = 512  # items compared at once, which bounds the memory


@dataclass(frozen=True)
class _Table:
    """Rows of an item, something that it has, and how strongly."""

    owners: Integers
    others: Integers
    weights: NDArray[np.float64]

    def rows(self, chosen: Integers | NDArray[np.bool_] | slice) -> _Table:
        return _Table(self.owners[chosen], self.others[chosen], self.weights[chosen])

    def strongest(self, most: int) -> _Table:
        """Each owner's strongest rows, in order of owner."""
        # Weights are at most 1. One sort of integers is much faster than a sort by two keys.
        weakness = ((1 - self.weights) * 2**30).astype(np.int64).clip(0)
        table = self.rows(np.argsort(self.owners << 31 | weakness, kind="stable"))
        rows = np.arange(len(table.owners))
        firsts = np.maximum.accumulate(np.where(np.diff(table.owners, prepend=-1), rows, 0))
        return table.rows(rows - firsts < most)


def ties(terms: Iterable[Iterable[Hashable]], seekers: NDArray[np.bool_]) -> Edges:
    """From each seeker to the items most like it. One seeker's weights add up to 1."""
    effort = min(max(_SEEKERS_AT_FULL_EFFORT / max(1, int(seekers.sum())), 0.25), 1)
    has = _weighted(terms, len(seekers)).strongest(int(effort * _TERMS))
    holders = _Table(has.others, has.owners, has.weights).strongest(int(effort * _HOLDERS))
    sizes = np.bincount(holders.owners)
    starts = np.cumsum(sizes) - sizes
    has = has.rows(seekers[has.owners])
    cuts = np.searchsorted(has.owners, np.flatnonzero(seekers)[::_BATCH]).tolist()
    found = [Edges.of([], [], [])]
    for start, end in zip(cuts, [*cuts[1:], None], strict=False):
        batch = has.rows(slice(start, end))
        many = sizes[batch.others]
        first = np.repeat(starts[batch.others] - np.cumsum(many) + many, many)
        met = holders.rows(first + np.arange(len(first)))
        pairs, at = np.unique(np.repeat(batch.owners, many) << 32 | met.others, return_inverse=True)
        cosines = np.bincount(at, np.repeat(batch.weights, many) * met.weights).astype(np.float64)
        alike = _Table(pairs >> 32, pairs & 0xFFFFFFFF, cosines)
        best = alike.rows(alike.owners != alike.others).strongest(int(effort * _TIES))
        found.append(Edges(best.owners, best.others, best.weights))
    edges = Edges.joined(found)
    return edges.scaled(1 / np.bincount(edges.sources, edges.weights)[edges.sources])


def _weighted(terms: Iterable[Iterable[Hashable]], items: int) -> _Table:
    """TF-IDF, of length 1 for each item. A term that one item or every item has ties nothing."""
    number: dict[Hashable, int] = defaultdict(count().__next__)
    numbers, ends = array("i"), array("q", [0])
    for own in terms:
        numbers.extend(map(number.__getitem__, own))
        ends.append(len(numbers))
    pairs, repeats = np.unique(
        np.repeat(np.arange(items), np.diff(ends)) << 32 | np.asarray(numbers), return_counts=True
    )
    owners, held = pairs >> 32, pairs & 0xFFFFFFFF
    holders = np.bincount(held)[held]
    table = _Table(owners, held, (1 + np.log(repeats)) * np.log(items / holders))
    table = table.rows((holders > 1) & (holders < items))
    lengths = np.sqrt(np.bincount(table.owners, table.weights**2))
    return _Table(table.owners, table.others, table.weights / lengths[table.owners])
