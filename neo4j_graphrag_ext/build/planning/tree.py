"""The tree of communities, and the form in which it is saved between refreshes."""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from neo4j_graphrag_ext.graph.records import Graph, Kind, Record, kind_of

_ENTRY = struct.Struct(">QQ")


@dataclass(eq=False, repr=False)
class Community:
    id: str
    parent: Community | None = None
    children: list[Community] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)  # only a leaf has any
    manifest: str = ""
    tokens: int = 0  # of a leaf's records

    def adopt(self, children: Iterable[Community]) -> None:
        for child in children:
            child.parent = self
            self.children.append(child)

    def ancestors(self) -> Iterator[Community]:
        if self.parent:
            yield self.parent
            yield from self.parent.ancestors()

    def bottom_up(self) -> Iterator[Community]:
        for child in self.children:
            yield from child.bottom_up()
        yield self

    def leaves(self) -> list[Community]:
        return [community for community in self.bottom_up() if not community.children]

    def all_records(self) -> list[Record]:
        return [record for leaf in self.leaves() for record in leaf.records]

    @property
    def level(self) -> int:
        return self.parent.level + 1 if self.parent else 0

    @property
    def height(self) -> int:
        return max((child.height + 1 for child in self.children), default=0)


@dataclass
class Tree:
    root: Community
    leaf_of: dict[Record, Community]

    def inside_share(self, relationships: list[Record]) -> float:
        """The share of relationships that have both ends in one leaf."""
        leaf_of = self.leaf_of
        inside = sum(leaf_of[r.ends[0]] is leaf_of[r.ends[1]] for r in relationships)
        return inside / len(relationships) if relationships else 1.0

    def plan(self) -> list[PlannedCommunity]:
        return [
            PlannedCommunity(c.id, c.parent.id if c.parent else None, c.manifest, c.tokens)
            for c in self.root.bottom_up()
        ]


@dataclass(frozen=True)
class PlannedCommunity:
    community_id: str
    parent_id: str | None
    manifest: str
    """A leaf's record ids and digests, in hex. It holds no text."""
    tokens: int

    def entries(self) -> Iterator[tuple[int, int]]:
        return _ENTRY.iter_unpack(bytes.fromhex(self.manifest))


def manifest_of(records: Iterable[Record]) -> str:
    return b"".join(sorted(_ENTRY.pack(record.id, record.digest) for record in records)).hex()


@dataclass
class Difference:
    """A graph against a plan."""

    planned_in: dict[Record, str] = field(default_factory=dict)
    changed_leaves: set[str] = field(default_factory=set)
    added: Counter[Kind] = field(default_factory=Counter)
    edited: Counter[Kind] = field(default_factory=Counter)
    removed: Counter[Kind] = field(default_factory=Counter)
    planned_entities: Counter[str] = field(default_factory=Counter)
    """By leaf."""


def compare(graph: Graph, plan: list[PlannedCommunity]) -> Difference:
    difference = Difference()
    unplanned = {record.id: record for record in graph}
    for leaf in plan:
        for id, digest in leaf.entries():
            kind = kind_of(id)
            difference.planned_entities[leaf.community_id] += kind == "entity"
            record = unplanned.pop(id, None)
            if record is not None:
                difference.planned_in[record] = leaf.community_id
            if record is None or record.digest != digest:
                (difference.edited if record else difference.removed)[kind] += 1
                difference.changed_leaves.add(leaf.community_id)
    difference.added.update(record.kind for record in unplanned.values())
    return difference
