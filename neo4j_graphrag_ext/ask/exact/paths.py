"""A query's start and hops, as MATCH clauses."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from neo4j_graphrag_ext.ask.exact.form import FormError, Hop, Query
from neo4j_graphrag_ext.ask.exact.reach import Reach
from neo4j_graphrag_ext.ask.exact.variables import Variable, all_of, one_of
from neo4j_graphrag_ext.graph.mapping import RelationshipMapping


@dataclass(eq=False)
class Block:
    """What must match together: the start, or an optional or absent hop, with what follows."""

    mode: str
    parent: Self | None = None
    patterns: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)
    """Conditions that are null on a value that is missing or cannot be converted."""
    children: list[Self] = field(default_factory=list)

    def lineage(self) -> list[Self]:
        return [*self.parent.lineage(), self] if self.parent else [self]

    @property
    def is_absent(self) -> bool:
        return any(block.mode == "absent" for block in self.lineage())

    def match(self, in_doubt: bool = False) -> str:
        """With `in_doubt`, also what only an unusable value keeps from matching."""
        conditions = [
            *self.conditions,
            *(f"coalesce({c}, true)" if in_doubt else c for c in self.doubtful),
            *(f"NOT EXISTS {{ {b.match()} }}" for b in self.children if b.mode == "absent"),
        ]
        return f"MATCH {', '.join(self.patterns)}\nWHERE {all_of(conditions)}"

    def clauses(self) -> Iterator[str]:
        yield ("OPTIONAL " if self.parent else "") + self.match()
        for child in self.children:
            if child.mode == "optional":
                yield from child.clauses()


@dataclass
class Place:
    """A node or a relationship of the path."""

    id: str
    """As the form calls it, such as n0 or r1."""
    variable: Variable
    block: Block
    what: str
    type: str = ""
    """A type that it must have and that its pattern cannot give, so a filter has to."""
    source: str = ""
    direction: str = "any"
    typed: list[str] = field(default_factory=list)
    """That filter, once it is compiled."""

    @property
    def noun(self) -> str:
        return "entity" if self.variable.is_node else "relationship"

    @property
    def target(self) -> str:
        return f"n{self.id[1:]}"


class Path:
    def __init__(self, reach: Reach, query: Query) -> None:
        self.reach = reach
        self.start = Block("required")
        self.places: dict[str, Place] = {}
        first = self._add_node(0, query.label, self.start)
        self.start.patterns.append(first.variable.pattern)
        for number, hop in enumerate(query.hops, 1):
            self._add_hop(number, hop)

    @property
    def hops(self) -> list[Place]:
        return [place for place in self.places.values() if place.source]

    def block_of(self, ids: frozenset[str]) -> Block:
        """The innermost block of some places, from which the others must be visible."""
        blocks = [self.places[id].block for id in ids] or [self.start]
        innermost = max(blocks, key=lambda block: len(block.lineage()))
        if not set(blocks) <= set(innermost.lineage()):
            raise FormError("A filter cannot compare two separate optional or absent hops.")
        return innermost

    def alone(self, place: Place, direction: str = "") -> str:
        """A MATCH for one node or one hop, with no filter but its types."""
        pattern, places = place.variable.pattern, [place]
        conditions: list[str] = []
        if place.source:
            source, target = self.places[place.source], self.places[place.target]
            arrow, conditions = self._arrow(place, direction or place.direction)
            pattern = f"{source.variable.pattern}{arrow}{target.variable.pattern}"
            places = [source, place, target]
        conditions += [c for p in places for c in (self.reach.holds(p.variable), *p.typed)]
        return f"MATCH {pattern} WHERE {all_of(conditions)}"

    def require_hops_to_occur(self) -> None:
        """A hop that the graph does not have is a mistake, which would pass for a zero."""
        for hop in self.hops:
            source, target = self.places[hop.source], self.places[hop.target]
            is_open = not (hop.variable.label or hop.type or target.variable.label or target.type)
            if (is_open and hop.direction == "any") or self.reach.exists(self.alone(hop)):
                continue
            if hop.direction != "any" and self.reach.exists(self.alone(hop, "any")):
                other = "in" if hop.direction == "out" else "out"
                raise FormError(
                    f"Seen from each {source.what}, the direction of every {hop.what} is "
                    f"`{other}`, not `{hop.direction}`."
                )
            raise FormError(f"No {hop.what} joins any {source.what} to any {target.what}.")

    def _add_node(self, number: int, label: str, block: Block) -> Place:
        labels = self.reach.labels
        folded = {name.casefold(): name for name in labels}
        entry = label if label in labels else folded.get(label.casefold(), "")
        entry = entry or (label if label and self.reach.is_type(label) else "")
        variable = self.reach.node(number, entry)
        what = f"{entry or label} entity".lstrip()
        place = Place(f"n{number}", variable, block, what, "" if entry else label)
        self.places[place.id] = place
        block.conditions.append(self.reach.holds(variable))
        return place

    def _add_hop(self, number: int, hop: Hop) -> None:
        source = self.places.get(f"n{number - 1 if hop.source is None else hop.source}")
        if source is None:
            raise FormError(f"The `source` of hop {number} must be from 0 to {number - 1}.")
        block = source.block
        if hop.mode == "optional" and block.is_absent:
            raise FormError(f"Hop {number} follows an absent hop, so it cannot be optional.")
        if hop.mode != "required":
            block = Block(hop.mode, block)
            source.block.children.append(block)
        is_stored = bool(hop.type) and self._occurs(hop.type)
        variable = self.reach.relationship(number, hop.type if is_stored else "")
        what, type = f"{hop.type} relationship".lstrip(), "" if is_stored else hop.type
        place = Place(f"r{number}", variable, block, what, type, source.id, hop.direction)
        self.places[place.id] = place
        target = self._add_node(number, hop.label, block)
        arrow, conditions = self._arrow(place, hop.direction)
        block.patterns.append(f"({source.variable.name}){arrow}{target.variable.pattern}")
        block.conditions += [*conditions, self.reach.holds(variable)]

    def _occurs(self, type: str) -> bool:
        reach = self.reach
        if type not in reach.relationship_types:
            return False
        a, link, b = reach.node(0), reach.relationship(1, type), reach.node(1)
        condition = all_of(map(reach.holds, (a, link, b)))
        return reach.exists(f"MATCH {a.pattern}-{link.pattern}->{b.pattern} WHERE {condition}")

    def goes_both_ways(self, hop: Place) -> bool:
        return self._arrow(hop, hop.direction)[0] == f"-{hop.variable.pattern}-"

    def _arrow(self, hop: Place, direction: str) -> tuple[str, list[str]]:
        """Where the mapping says that direction means nothing, the hop goes both ways."""
        link = hop.variable
        undirected = [
            selects
            for entry, selects in link.entries
            if isinstance(entry, RelationshipMapping) and not entry.directed
        ]
        if direction == "any" or len(undirected) == len(link.entries):
            return f"-{link.pattern}-", []
        if not undirected:
            return f"-{link.pattern}->" if direction == "out" else f"<-{link.pattern}-", []
        end = "startNode" if direction == "out" else "endNode"
        leaves = f"{end}({link.name}) = {self.places[hop.source].variable.name}"
        return f"-{link.pattern}-", [one_of([leaves, *undirected])]

    def __str__(self) -> str:
        words = [f"each {self.places['n0'].what} n0"]
        for hop in self.hops:
            begins = hop.block is not self.places[hop.source].block
            mode = {"optional": "any", "absent": "no"}[hop.block.mode] if begins else "each"
            way = {"out": "to", "in": "from", "any": "with"}[hop.direction]
            target = self.places[hop.target]
            words.append(
                f"{mode} {hop.what} {hop.id} of {hop.source} {way} {target.what} {target.id}"
            )
        return ", with ".join(words)
