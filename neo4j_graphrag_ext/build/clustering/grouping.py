"""Grouping items under a capacity: split with Leiden, then merge, refine and pool.

A grouping is an array that gives each item's group. Everything here is pure, given `leiden`.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from neo4j_graphrag_ext.build.clustering.edges import Edges, Integers, Neighbours

Leiden = Callable[[Edges, float], tuple[Integers, Integers]]

_DEEPEST_SPLIT = 10
_REFINING_PASSES = 2
_STALE_OFFER = 1.5  # without some slack, each merge into a hub would reorder all of its ties


def group(
    sizes: Integers, edges: Edges, capacity: int, leiden: Leiden, within: Integers | None = None
) -> Integers:
    """Groups that each fit the capacity or hold one item. None spans two labels of `within`."""
    if within is None:
        within = np.zeros(len(sizes), np.int64)
    edges = edges.inside(within)
    groups = split(within, sizes, edges, capacity, leiden)
    groups = consolidate(groups, sizes, edges, capacity)
    return pool(groups, sizes, capacity, within)


def split(
    groups: Integers, sizes: Integers, edges: Edges, capacity: int, leiden: Leiden
) -> Integers:
    """Split top-down until every part fits, with one Leiden call for each depth."""
    groups = renumbered(groups)
    edges = _untied(_hubs_damped(edges, sizes, capacity))
    alone = np.arange(len(sizes))
    for depth in range(_DEEPEST_SPLIT + 1):
        too_large = ((np.bincount(groups, sizes) > capacity) & (np.bincount(groups) > 1))[groups]
        if not too_large.any():
            break
        edges = edges.inside(groups)
        edges = edges.where(too_large[edges.sources])
        parts = alone.copy()
        if len(edges) and depth < _DEEPEST_SPLIT:
            # With each group's weights summing to 1 and gamma at their number, one call splits
            # them all just as a call for each would.
            totals = np.bincount(groups[edges.sources], edges.weights)
            weights = edges.weights / totals[groups[edges.sources]]
            items, found = leiden(
                Edges(edges.sources, edges.targets, weights), float(np.count_nonzero(totals))
            )
            parts[items] = _lowest_member(found, items)
        # What Leiden leaves whole, such as a star or a clique, is broken up and packed again.
        whole = np.bincount(np.unique(groups << 32 | parts) >> 32) == 1
        parts = np.where(whole[groups], alone, parts)
        groups = renumbered(groups << 32 | np.where(too_large, parts, 0))
    return groups


def _hubs_damped(edges: Edges, sizes: Integers, capacity: int) -> Edges:
    """Only a groupful of a hub's neighbours can stay with it, so it pulls no harder than that."""
    degrees = np.bincount(np.concatenate([edges.sources, edges.targets]))
    larger = np.maximum(degrees[edges.sources], degrees[edges.targets])
    groupful = capacity / sizes.mean()
    return Edges(edges.sources, edges.targets, edges.weights * np.minimum(1, groupful / larger))


def _untied(edges: Edges) -> Edges:
    """Make all weights differ a little: on exact ties, GDS's result varies despite its seed."""
    nudges = np.random.RandomState(0).uniform(1, 1.0001, len(edges))  # the same in every NumPy
    return Edges(edges.sources, edges.targets, edges.weights * nudges)


def consolidate(groups: Integers, sizes: Integers, edges: Edges, capacity: int) -> Integers:
    groups = merge(groups, sizes, edges, capacity)
    return merge(refine(groups, sizes, edges, capacity), sizes, edges, capacity)


def merge(groups: Integers, sizes: Integers, edges: Edges, capacity: int) -> Integers:
    """Merge groups that fit together, first those with the most ties for their sizes."""
    groups = renumbered(groups)
    totals = _loads(groups, sizes)
    pairs = edges.between(groups)
    pairs = pairs.where(totals[pairs.sources] + totals[pairs.targets] <= capacity)
    loads: list[int] = totals.tolist()
    links: dict[int, dict[int, float]] = defaultdict(dict)

    def offer(first: int, second: int) -> tuple[float, int, int]:
        return loads[first] * loads[second] / links[first][second], first, second

    waiting = []
    for first, second, weight in pairs:
        links[first][second] = links[second][first] = weight
        waiting.append(offer(first, second))
    heapq.heapify(waiting)
    merges = []
    while waiting:
        looseness, gone, kept = heapq.heappop(waiting)
        if gone not in links or kept not in links or loads[gone] + loads[kept] > capacity:
            continue
        if (current := offer(gone, kept))[0] > looseness * _STALE_OFFER:
            heapq.heappush(waiting, current)
            continue
        if len(links[gone]) > len(links[kept]):
            gone, kept = kept, gone
        loads[kept] += loads[gone]
        merges.append((gone, kept))
        for other, weight in links.pop(gone).items():
            del links[other][gone]
            if other != kept and loads[other] + loads[kept] <= capacity:
                links[kept][other] = links[other][kept] = links[kept].get(other, 0) + weight
                heapq.heappush(waiting, offer(kept, other))
    final = np.arange(len(loads))
    for gone, kept in reversed(merges):
        final[gone] = final[kept]
    return renumbered(final[groups])


def refine(groups: Integers, sizes: Integers, edges: Edges, capacity: int) -> Integers:
    """Move single items to the group that they are more tied to, where it has room."""
    neighbours = Neighbours(edges, len(sizes))
    loads: list[int] = _loads(groups, sizes).tolist()
    size_of: list[int] = sizes.tolist()
    for _ in range(_REFINING_PASSES):
        group_of: list[int] = groups.tolist()
        for item in _drawn_outwards(groups, edges):
            ties: dict[int, float] = defaultdict(float)
            for other, weight in neighbours.of(item):
                ties[group_of[other]] += weight
            home = best = group_of[item]
            strongest = ties.get(home, 0.0)
            for candidate, weight in ties.items():
                if weight > strongest and loads[candidate] + size_of[item] <= capacity:
                    best, strongest = candidate, weight
            loads[home] -= size_of[item]
            loads[best] += size_of[item]
            group_of[item] = best
        groups = np.array(group_of, np.int64)
    return groups


def _drawn_outwards(groups: Integers, edges: Edges) -> list[int]:
    outwards = np.where(groups[edges.sources] == groups[edges.targets], -1, 1) * edges.weights
    pull = sum(np.bincount(ends, outwards, len(groups)) for ends in (edges.sources, edges.targets))
    items: list[int] = np.flatnonzero(np.asarray(pull) > 0).tolist()
    return items


def pool(groups: Integers, sizes: Integers, capacity: int, within: Integers) -> Integers:
    """Put together the groups that are at most half full. Neighbours in order share a pool."""
    loads: list[int] = _loads(groups, sizes).tolist()
    final = np.arange(len(loads))
    origins = np.zeros(len(loads), np.int64)
    origins[groups] = within
    open_pools: dict[int, int] = {}
    for small, origin in enumerate(origins.tolist()):
        if 2 * loads[small] > capacity:
            continue
        current = open_pools.get(origin)
        if current is None or loads[current] + loads[small] > capacity:
            open_pools[origin] = small
        else:
            final[small] = current
            loads[current] += loads[small]
    return renumbered(final[groups])


def renumbered(labels: Integers) -> Integers:
    return np.unique(labels, return_inverse=True)[1].astype(np.int64)


def members_of(groups: Integers) -> list[list[int]]:
    members: dict[int, list[int]] = defaultdict(list)
    for item, label in enumerate(groups.tolist()):
        members[label].append(item)
    return [members[label] for label in sorted(members)]


def _loads(groups: Integers, sizes: Integers) -> Integers:
    return np.bincount(groups, sizes).astype(np.int64)


def _lowest_member(communities: Integers, items: Integers) -> Integers:
    communities = renumbered(communities)
    lowest = np.full(communities.max() + 1, items.max())
    np.minimum.at(lowest, communities, items)
    return lowest[communities]
