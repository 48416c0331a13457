"""A graph against the plan that the last refresh left."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from neo4j_graphrag_ext.graph.records import Graph, Kind, Record, kind_of, slot_of
from neo4j_graphrag_ext.index.plan import StoredPlan


@dataclass(slots=True)
class Outdated:
    """A planned record that is no longer in the graph as it was."""

    id: int
    leaf_id: str
    successor: Record | None
    """What an edit made of it."""


@dataclass
class Difference:
    planned_in: dict[Record, str] = field(default_factory=dict)
    """The leaf of each record that is not new."""
    outdated: dict[int, Outdated] = field(default_factory=dict)
    new: list[Record] = field(default_factory=list)
    planned_entities: Counter[str] = field(default_factory=Counter)
    """By leaf."""

    @property
    def changed_leaves(self) -> set[str]:
        return {old.leaf_id for old in self.outdated.values()}

    @property
    def added(self) -> Counter[Kind]:
        return Counter(record.kind for record in self.new)

    @property
    def edited(self) -> Counter[Kind]:
        return Counter(kind_of(old.id) for old in self.outdated.values() if old.successor)

    @property
    def removed(self) -> Counter[Kind]:
        return Counter(kind_of(old.id) for old in self.outdated.values() if not old.successor)


def compare(graph: Graph, plan: StoredPlan) -> Difference:
    difference = Difference()
    unplanned = {record.id: record for record in graph}
    for leaf_id, leaf in plan.items():
        digests = dict(leaf.entries())  # a very long record has several entries
        difference.planned_entities[leaf_id] = sum(kind_of(id) == "entity" for id in digests)
        for id, digest in digests.items():
            record = unplanned.pop(id, None)
            if record is not None:
                difference.planned_in[record] = leaf_id
            if record is None or record.digest != digest:
                difference.outdated[id] = Outdated(id, leaf_id, record)
    _pair_edited_relationships(difference, unplanned)
    difference.new = list(unplanned.values())
    return difference


def _pair_edited_relationships(difference: Difference, unplanned: dict[int, Record]) -> None:
    """One that went and one that came, with the same ends and type, count as an edit."""
    gone: dict[int, list[Outdated]] = defaultdict(list)
    for old in difference.outdated.values():
        if kind_of(old.id) == "relationship" and not old.successor:
            gone[slot_of(old.id)].append(old)
    for record in list(unplanned.values()) if gone else ():
        if record.kind == "relationship" and (candidates := gone.get(slot_of(record.id))):
            old = candidates.pop()
            old.successor = unplanned.pop(record.id)
            difference.planned_in[record] = old.leaf_id
