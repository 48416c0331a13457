"""Fewer and fuller groups, where only weak ties hold them together.

Topics shade into one another, so Leiden's borders between them are not worth a report each.
"""

import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from neo4j_graphrag_ext.build.clustering.edges import Edges, Integers, Neighbours
from neo4j_graphrag_ext.build.clustering.grouping import members_of, refine, renumbered

_MOSTLY = 0.8
_DISTINCT = 0.85  # a group that keeps this share of its ties inside is a topic of its own


def fill(
    groups: Integers,
    sizes: Integers,
    edges: Edges,
    loose: NDArray[np.bool_],
    mean: int,
    capacity: int,
) -> Integers:
    """Share out the smallest groups of loose items, until the others hold `mean` on average."""
    groups = renumbered(groups)
    loads = np.bincount(groups, sizes)
    open_groups = np.flatnonzero(np.bincount(groups, sizes * loose) >= _MOSTLY * loads)
    surplus = len(open_groups) - math.ceil(loads[open_groups].sum() / mean)
    if surplus <= 0:
        return groups
    items = np.flatnonzero(np.isin(groups, open_groups))
    edges, sizes = edges.among(items.tolist(), len(groups)), sizes[items]
    filled = _Filling(renumbered(groups[items]), sizes, edges, capacity).without(surplus)
    groups[items] = len(loads) + refine(filled, sizes, edges, capacity)
    return renumbered(groups)


class _Filling:
    def __init__(self, groups: Integers, sizes: Integers, edges: Edges, capacity: int) -> None:
        self._neighbours = Neighbours(edges, len(sizes))
        self._sizes: list[int] = sizes.tolist()
        self._group_of: list[int] = groups.tolist()
        self._members = members_of(groups)
        self._room = capacity - np.bincount(groups, sizes).astype(np.float64)

    def without(self, surplus: int) -> Integers:
        waiting = np.ones(len(self._room), np.bool_)
        while surplus and waiting.any():
            smallest = int(np.argmax(np.where(waiting, self._room, -np.inf)))
            waiting[smallest] = False
            if not self._is_distinct(smallest):
                surplus -= self._share_out(smallest)
        return np.array(self._group_of, np.int64)

    def _is_distinct(self, group: int) -> bool:
        ties = [self._ties(item) for item in self._members[group]]
        inside = sum(own.get(group, 0) for own in ties)
        return inside > _DISTINCT * sum(sum(own.values()) for own in ties)

    def _share_out(self, group: int) -> bool:
        """Those most tied elsewhere leave first, and draw the others after them."""
        room, waiting, hosts = self._room.copy(), self._members[group], {}
        room[group] = -np.inf
        while waiting:
            offers = sorted((*self._best(item, room), item) for item in waiting)
            half = len(offers) // 2
            for _, _, item in reversed(offers[half:]):
                _, host = self._best(item, room)
                hosts[item] = self._group_of[item] = host
                room[host] -= self._sizes[item]
            waiting = [item for _, _, item in offers[:half]]
        fits = all(room[host] >= 0 for host in hosts.values())
        for item, host in hosts.items():
            if fits:
                self._members[host].append(item)
            else:
                self._group_of[item] = group
        if fits:
            self._room = room
        return fits

    def _best(self, item: int, room: NDArray[np.float64]) -> tuple[float, int]:
        size = self._sizes[item]
        offers = [(weight, host) for host, weight in self._ties(item).items() if room[host] >= size]
        return max(offers) if offers else (0.0, int(np.argmax(room)))

    def _ties(self, item: int) -> dict[int, float]:
        ties: dict[int, float] = defaultdict(float)
        for other, weight in self._neighbours.of(item):
            ties[self._group_of[other]] += weight
        return ties
