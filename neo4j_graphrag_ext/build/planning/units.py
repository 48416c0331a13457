"""Units: what is placed in a leaf as a whole. One is an entity with the records that it owns."""

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from operator import attrgetter

import numpy as np

from neo4j_graphrag_ext.build.clustering.edges import Edges, Integers
from neo4j_graphrag_ext.graph.records import Graph, Record

_ENDS_AND_TYPE = attrgetter("source", "target", "type")


def edges_of(graph: Graph) -> Edges:
    """The relationships, between entities that are numbered by their place in the graph."""
    number = {entity: at for at, entity in enumerate(graph.entities)}
    links = graph.relationships
    return Edges.of(
        [number[link.ends[0]] for link in links],
        [number[link.ends[1]] for link in links],
        # Damped, or the few heaviest would each fill a leaf at the cost of many light ones.
        [math.sqrt(link.weight) for link in links],
    )


class Units:
    def __init__(
        self, graph: Graph, planned_in: Mapping[Record, str], measure: Callable[[Record], int]
    ) -> None:
        self._measure = measure
        # A claim about no entity is a unit of its own, after the entities.
        heads = graph.entities + [c for c in graph.claims if not (c.source or c.target)]
        owned = {head: [head] for head in heads}
        # Parallel relationships stay together, since a change to one renumbers the others.
        for _, (first, *others) in groupby(graph.relationships, _ENDS_AND_TYPE):
            owned[_owner(first, planned_in)] += first, *others
        for claim in graph.claims:
            if about := claim.source or claim.target:
                owned[about].append(claim)
        self.records: list[list[Record]] = list(owned.values())

    def __len__(self) -> int:
        return len(self.records)

    def sizes(self, units: Iterable[int]) -> Integers:
        measure = self._measure
        return np.array([sum(map(measure, self.records[unit])) for unit in units], np.int64)


def _owner(link: Record, planned_in: Mapping[Record, str]) -> Record:
    """The end of lower degree, unless the relationship has its place with the other already."""
    source, target = link.ends
    if leaf := planned_in.get(link):
        with_source, with_target = planned_in.get(source) == leaf, planned_in.get(target) == leaf
        if with_source != with_target:
            return source if with_source else target
    if source.degree == target.degree:  # as in a clique: share them out evenly
        return source if (source.id ^ target.id) & 4 else target
    return source if source.degree < target.degree else target
