"""Undirected, weighted edges between items that are numbered from zero."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Edges:
    sources: Integers
    targets: Integers
    weights: NDArray[np.float64]

    @classmethod
    def of(cls, sources: Sequence[int], targets: Sequence[int], weights: Sequence[float]) -> Edges:
        edges = cls(
            np.array(sources, np.int64), np.array(targets, np.int64), np.array(weights, np.float64)
        )
        return edges.where(edges.sources != edges.targets)

    @classmethod
    def joined(cls, parts: Sequence[Edges]) -> Edges:
        return cls(
            np.concatenate([part.sources for part in parts]),
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[tuple[int, int, float]]:
        return zip(self.sources.tolist(), self.targets.tolist(), self.weights.tolist(), strict=True)

    def degrees(self, count: int) -> Integers:
        return np.bincount(np.concatenate([self.sources, self.targets]), minlength=count)

    def where(self, kept: NDArray[np.bool_]) -> Edges:
        return Edges(self.sources[kept], self.targets[kept], self.weights[kept])

    def scaled(self, factors: NDArray[np.float64] | float) -> Edges:
        return Edges(self.sources, self.targets, self.weights * factors)

    def strengths(self, count: int) -> NDArray[np.float64]:
        """The weight of each item's edges."""
        ends = np.concatenate([self.sources, self.targets])
        return np.bincount(ends, np.tile(self.weights, 2), count).astype(np.float64)

    def inside(self, labels: Integers) -> Edges:
        return self.where(labels[self.sources] == labels[self.targets])

    def between(self, labels: Integers) -> Edges:
        """One edge for each pair of labels, in order. Items labelled -1 are left out."""
        ends = labels[self.sources], labels[self.targets]
        low, high = np.minimum(*ends), np.maximum(*ends)
        kept = (low >= 0) & (low != high)
        pairs, position = np.unique(low[kept] << 32 | high[kept], return_inverse=True)
        weights = np.bincount(position, self.weights[kept], len(pairs)).astype(np.float64)
        return Edges(pairs >> 32, pairs & 0xFFFFFFFF, weights)

    def among(self, items: Sequence[int], count: int) -> Edges:
        """The edges between some of `count` items, numbered by their place in `items`."""
        labels = np.full(count, -1, np.int64)
        labels[np.array(items, np.int64)] = np.arange(len(items))
        return self.between(labels)


class Neighbours:
    def __init__(self, edges: Edges, count: int) -> None:
        ends = np.concatenate([edges.sources, edges.targets])
        order = np.argsort(ends, kind="stable")
        self._others = np.concatenate([edges.targets, edges.sources])[order]
        self._weights = np.tile(edges.weights, 2)[order]
        self._starts: list[int] = np.searchsorted(ends[order], np.arange(count + 1)).tolist()

    def of(self, item: int) -> zip[tuple[int, float]]:
        span = slice(self._starts[item], self._starts[item + 1])
        return zip(self._others[span].tolist(), self._weights[span].tolist(), strict=True)


def components(edges: Edges, count: int) -> list[int]:
    """Label each item with the lowest item that it is connected to."""
    leaders = list(range(count))

    def leader(item: int) -> int:
        while leaders[item] != item:
            leaders[item] = leaders[leaders[item]]
            item = leaders[item]
        return item

    for source, target, _ in edges:
        first, second = leader(source), leader(target)
        leaders[max(first, second)] = min(first, second)
    return [leader(item) for item in range(count)]
