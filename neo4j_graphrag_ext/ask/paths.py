"""The shortest paths between two entities. Pure, given the relationships of an entity."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from neo4j_graphrag_ext.results.reports import StoredRecord

About = Callable[[list[str]], Mapping[str, tuple[list[StoredRecord], int]]]
"""For each key, some of the entity's relationships and claims, and how many there are."""

MOST_HOPS = 6
_MOST_PATHS = 12
_MOST_OPENED = 300  # entities at one step
_MOST_REACHED = 5000  # entities, after which no further step is taken


@dataclass(frozen=True)
class Paths:
    keys: list[list[str]]
    """The shortest first."""
    links: list[list[StoredRecord]]
    """Each path's relationships."""
    is_exhaustive: bool
    """False if there may be more of that length, because there were too many to look at."""


def paths_between(starts: Collection[str], ends: Collection[str], about: About) -> Paths:
    """Searches from both ends, whichever way a relationship points.

    Neighbours are also linked through their common neighbours, so two hops are always tried.
    """
    links: dict[str, dict[str, dict[str, StoredRecord]]] = defaultdict(lambda: defaultdict(dict))
    distances = [dict.fromkeys(starts, 0), dict.fromkeys(ends, 0)]
    frontiers, depths, is_exhaustive = [sorted(starts), sorted(ends)], [0, 0], True
    while sum(depths) < 2 or (
        sum(depths) < MOST_HOPS and all(frontiers) and distances[0].keys().isdisjoint(distances[1])
    ):
        if sum(depths) >= 2 and len(links) > _MOST_REACHED:
            is_exhaustive = False
            break
        side = min((0, 1), key=lambda side: (depths[side] > 0, len(frontiers[side])))
        opened = frontiers[side][:_MOST_OPENED]
        is_exhaustive &= opened == frontiers[side]
        for records, total in about(opened).values():
            is_exhaustive &= len(records) == total
            for record in (record for record in records if record.kind == "relationship"):
                links[record.source][record.target].setdefault(record.key, record)
                links[record.target][record.source].setdefault(record.key, record)
        depths[side] += 1
        reached = {key for near in opened for key in links[near]} - distances[side].keys()
        distances[side] |= dict.fromkeys(reached, depths[side])
        frontiers[side] = sorted(reached)

    to_end = _distances(ends, links)

    def walks(path: list[str], hops: int) -> Iterator[list[str]]:
        if not hops or path[-1] in ends:
            yield from [path] * (not hops)
            return
        # A path through a hub says least.
        for key in sorted(links[path[-1]], key=lambda key: (len(links[key]), key)):
            if key not in path and key not in starts and to_end.get(key, hops) < hops:
                yield from walks([*path, key], hops - 1)

    shortest = min((to_end[key] for key in starts if key in to_end), default=0)
    lengths = range(shortest, max(shortest, 2) + 1) if shortest else ()
    every = (path for hops in lengths for key in sorted(starts) for path in walks([key], hops))
    found = list(islice(every, _MOST_PATHS + 1))
    steps = [
        [record for at in range(1, len(path)) for record in links[path[at - 1]][path[at]].values()]
        for path in found[:_MOST_PATHS]
    ]
    return Paths(found[:_MOST_PATHS], steps, is_exhaustive and len(found) <= _MOST_PATHS)


def _distances(ends: Collection[str], links: Mapping[str, Collection[str]]) -> dict[str, int]:
    distances, layer = dict.fromkeys(ends, 0), set(ends)
    for depth in range(1, MOST_HOPS + 1):
        layer = {key for near in layer for key in links.get(near, ())} - distances.keys()
        distances |= dict.fromkeys(layer, depth)
    return distances
