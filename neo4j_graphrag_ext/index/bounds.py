"""What a question's scope takes in: which records, and which reports hold nothing else."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from neo4j_graphrag_ext.errors import NotFoundError
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import community_id_in
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.terms import folded
from neo4j_graphrag_ext.results.questions import Scope
from neo4j_graphrag_ext.results.reports import CommunitySummary, StoredRecord
from neo4j_graphrag_ext.text import did_you_mean, one_line, shorten

_CYPHER = statements.load("search")


@dataclass(frozen=True)
class Bounds:
    """A field that is None sets no limit."""

    scope: Scope = field(default_factory=Scope)
    """With its names as they are stored."""
    tops: list[CommunitySummary] = field(default_factory=list)
    """The largest communities that lie wholly inside."""
    entities: int = 0
    records: int = 0
    communities: frozenset[str] | None = None
    """All that lie wholly inside."""
    leaves: frozenset[str] | None = None
    lines: Mapping[str, list[int]] | None = None
    """The records, by passage."""
    unreported: list[str] = field(default_factory=list)
    """The passages whose records no report inside speaks for."""

    def holds(self, record: StoredRecord) -> bool:
        if self.lines is not None:
            passage_id, _, line = record.id.rpartition("-")
            return int(line) in self.lines.get(passage_id, ())
        return self.leaves is None or record.community_id in self.leaves

    def holds_report(self, community_id: str) -> bool:
        return self.communities is None or community_id in self.communities

    def parameters(self) -> dict[str, list[str] | None]:
        limits = {"leaves": self.leaves, "passages": self.lines, "communities": self.communities}
        return {name: None if ids is None else list(ids) for name, ids in limits.items()}


def bounds_of(reader: IndexReader, scope: Scope) -> Bounds:
    top = _top(reader, scope.under)
    bounds = Bounds(Scope(under=scope.under and top.id), [top], top.entity_count, _size(top))
    if not scope:
        return bounds
    tree, layer = [top], [top]
    while layer := reader.children([community.id for community in layer if community.child_count]):
        tree += layer
    if scope.under:
        leaves = frozenset(community.id for community in tree if not community.child_count)
        bounds = replace(bounds, communities=frozenset(c.id for c in tree), leaves=leaves)
    return _narrowed(reader, bounds, scope, tree) if scope.documents or scope.labels else bounds


def documents_in(reader: IndexReader, bounds: Bounds) -> set[str]:
    return {name for cell in _cells(reader, bounds, "documents") for name in cell.splitlines()}


def labels_in(reader: IndexReader, bounds: Bounds) -> set[str]:
    return {name for cell in _cells(reader, bounds, "types") for name in cell.split("/") if name}


def keys_under(reader: IndexReader, bounds: Bounds) -> list[str]:
    keys: list[str] = _read(reader, bounds, "scope_entities", types=None, documents=None)
    return keys


def _top(reader: IndexReader, under: str | None) -> CommunitySummary:
    if not under:
        return reader.communities([reader.state.root_id or ""])[0]
    is_id = under.startswith(("grc-", "grr-")) and len(under) == len(community_id_in(under))
    if found := is_id and reader.communities([community_id_in(under)]):
        return found[0]
    raise NotFoundError(
        f"The index {reader.state.name!r} has no community {shorten(one_line(under), 60)!r}. "
        "Give --under an id that starts with grc-, from the tree."
    )


def _narrowed(
    reader: IndexReader, bounds: Bounds, scope: Scope, tree: list[CommunitySummary]
) -> Bounds:
    def matching(
        column: str, what: str, given: list[str], names_in: Callable[[str], list[str]]
    ) -> tuple[list[str], list[str] | None]:
        """The names as they are stored, and the cells of a passage that hold one."""
        if not given:
            return [], None
        cells = {cell: names_in(cell) for cell in _cells(reader, bounds, column) if cell}
        names = _as_stored(given, {name for own in cells.values() for name in own}, what)
        return sorted(names), [cell for cell, own in cells.items() if not names.isdisjoint(own)]

    documents, in_documents = matching("documents", "document", scope.documents, str.splitlines)
    labels, types = matching("types", "label", scope.labels, lambda type: [type, *type.split("/")])
    given = {"documents": in_documents, "types": types}
    keys = _read(reader, bounds, "scope_entities", **given)
    passages = _read(reader, bounds, "scope_records", keys=keys, **given)
    whole = _whole_communities(reader, bounds, tree, passages)
    return replace(
        bounds,
        scope=Scope(documents=documents, labels=labels, under=bounds.scope.under),
        tops=[c for c in tree if c.id in whole and c.parent_id not in whole],
        entities=len(keys),
        records=sum(len(lines) for _, _, lines, _ in passages),
        communities=frozenset(whole),
        lines={id: lines for id, _, lines, _ in passages},
        unreported=sorted(id for id, leaf, _, _ in passages if leaf not in whole),
    )


def _whole_communities(
    reader: IndexReader, bounds: Bounds, tree: list[CommunitySummary], passages: list[Any]
) -> set[str]:
    inside = Counter(leaf for _, leaf, lines, size in passages if len(lines) == size)
    sizes = _read(reader, replace(bounds, leaves=frozenset(inside)), "passage_counts")
    whole = {leaf for leaf, size in sizes if inside[leaf] == size}
    whole_children: Counter[str | None] = Counter()
    for community in reversed(tree):
        if community.child_count and whole_children[community.id] == community.child_count:
            whole.add(community.id)
        whole_children[community.parent_id] += community.id in whole
    return whole


def _as_stored(given: Iterable[str], known: set[str], what: str) -> set[str]:
    """A name that is not stored as typed stands for those that differ only in case or accents."""
    spellings = defaultdict(set)
    for name in known:
        spellings[folded(name)].add(name)
    names: set[str] = set()
    for name in given:
        if not (found := {name} & known or spellings[folded(name)]):
            remedy = did_you_mean(name, known) if known else "The mapping reads none."
            raise NotFoundError(f"No record has the {what} {shorten(name, 80)!r}. {remedy}")
        names |= found
    return names


def _size(community: CommunitySummary) -> int:
    return community.entity_count + community.relationship_count + community.claim_count


def _cells(reader: IndexReader, bounds: Bounds, column: str) -> list[str]:
    cells: list[str] = _read(reader, bounds, "scope_names", column=column)
    return cells


def _read(reader: IndexReader, bounds: Bounds, name: str, **parameters: Any) -> Any:
    statement = _CYPHER[name].replace("$$WITHIN", _CYPHER["within"])
    [row] = reader.read(statement, **parameters, **bounds.parameters())
    [value] = row.values()
    return value
