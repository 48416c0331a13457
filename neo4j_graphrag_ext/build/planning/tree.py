"""The tree of communities."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from neo4j_graphrag_ext.build.clustering.edges import Edges
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.index.passages import Passage
from neo4j_graphrag_ext.index.plan import Lineage


@dataclass(eq=False, repr=False)
class Community:
    id: str
    parent: Community | None = None
    children: list[Community] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)  # only a leaf has any
    passages: list[Passage] = field(default_factory=list)
    tokens: int = 0  # of a leaf's records
    lineage: Lineage = field(default_factory=Lineage)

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
    pulls: Edges
    """What it was planned by: links and ties, between units. The entities come first."""

    def inside_share(self, relationships: list[Record]) -> float:
        """The share of relationships that have both ends in one leaf."""
        leaf_of = self.leaf_of
        inside = sum(leaf_of[r.ends[0]] is leaf_of[r.ends[1]] for r in relationships)
        return inside / len(relationships) if relationships else 1.0
