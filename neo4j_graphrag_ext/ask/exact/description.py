"""The mapped schema in a few lines, for whoever fills in the form.

It is read from a sample of fixed size, so its cost does not grow with the graph.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from neo4j_graphrag_ext.ask.exact.conversions import NO_VALUE, kind_of
from neo4j_graphrag_ext.ask.exact.reach import Reach
from neo4j_graphrag_ext.ask.exact.variables import Variable, all_of, mapped
from neo4j_graphrag_ext.graph.database import quote
from neo4j_graphrag_ext.graph.mapping import ANY_LABEL, Mapping
from neo4j_graphrag_ext.graph.values import as_text
from neo4j_graphrag_ext.text import shorten

MOST_GROUPS = 30
_SAMPLE = 300
_TYPE_SAMPLE = 20_000
_MOST_TYPES = 25
_LINKED_SAMPLE = 100
_LINKS_OF_EACH = 25
_FEW = 6


@dataclass
class Group:
    """The entities of one label, or the relationships of one type."""

    name: str
    count: str = ""
    values: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    """A sample of each field."""
    is_sampled: bool = True
    """Otherwise `values` has them all."""
    ends: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, names: Iterable[str], values: Iterable[Any]) -> None:
        for name, value in zip(names, values, strict=True):
            self.values[name].append(value)


@dataclass
class Description:
    entities: list[Group]
    relationships: list[Group]

    def lines(self, examples: int, most_groups: int) -> list[str]:
        lines = []
        for heading, groups in (("Labels", self.entities), ("Relationships", self.relationships)):
            lines += [f"{heading}:"] if groups else []
            lines += [
                _line(group, examples, len(self.entities) > 1) for group in groups[:most_groups]
            ]
            lines += ["and others"] if len(groups) > most_groups else []
        return lines


def from_mapping(mapping: Mapping) -> Description:
    """Names alone, for when the graph cannot be sampled in time."""
    entities, relationships = mapping.entities, mapping.relationships
    return Description(
        [Group(_label(e.label), values={name: [] for name in mapped(e)}) for e in entities],
        [
            Group(_label("|".join(r.types)), values={name: [] for name in mapped(r)})
            for r in relationships
        ],
    )


def from_sample(reach: Reach) -> Description:
    entities, sampled = [], []
    for label in dict.fromkeys(entry.label for entry in reach.mapping.entities):
        group, element_ids = _entities(reach, reach.node(0, "" if label == ANY_LABEL else label))
        entities += [group] if element_ids else []
        sampled += element_ids[:_LINKED_SAMPLE]
    return Description(entities, _relationships(reach, sampled))


def _entities(reach: Reach, node: Variable) -> tuple[Group, list[str]]:
    fields = {"name()": node.entity_name(), "type()": reach.types(node)}
    fields |= {"document()": reach.documents(node)} | _stored(node)
    [row] = reach.read(
        f"MATCH {node.pattern} WHERE {reach.holds(node)} WITH {node.name} LIMIT {_SAMPLE + 1} "
        f"RETURN collect([elementId({node.name}), {', '.join(fields.values())}]) AS sample"
    )
    sample = row["sample"]
    group = Group(_label(node.label), f"{len(sample)}", is_sampled=len(sample) > _SAMPLE)
    for _, *values in sample:
        group.add(fields, values)
    if group.is_sampled:
        group.count = f"over {_SAMPLE}"
        # Writers store one type after another, so the first few entities show few of them.
        [row] = reach.read(
            f"MATCH {node.pattern} WHERE {reach.holds(node)} WITH {node.name} LIMIT {_TYPE_SAMPLE} "
            f"UNWIND {reach.types(node)} AS type WITH type, count(*) AS count "
            f"ORDER BY count DESC, type LIMIT {_MOST_TYPES} RETURN collect(type) AS types"
        )
        group.values["type()"] = row["types"] or [None]
        if node.label and _is_whole(reach):
            [row] = reach.read(f"MATCH (n:{quote(node.label)}) RETURN count(n) AS count")
            group.count = f"about {row['count']:,}"
    return group, [element_id for element_id, *_ in sample]


def _is_whole(reach: Reach) -> bool:
    """The server's own counts are free, but they know of no filter, tenant or scope."""
    entries = [*reach.mapping.entities, *reach.mapping.relationships]
    is_filtered = any(entry.where for entry in entries)
    return reach.bounds.tenant is None and not (is_filtered or reach.bounds.is_scoped)


def _relationships(reach: Reach, element_ids: list[str]) -> list[Group]:
    """From both ends, so that a type that is rare at one is found at the other."""
    node, link, other = reach.node(0), reach.relationship(1), reach.node(1)
    fields = {"type()": reach.types(link)} | _stored(link)
    [row] = reach.read(
        f"UNWIND $ids AS id MATCH {node.pattern} WHERE elementId({node.name}) = id "
        f"CALL ({node.name}) {{ MATCH {node.pattern}-{link.pattern}-{other.pattern} "
        f"WHERE {all_of([reach.holds(link), reach.holds(other)])} "
        f"RETURN {link.name} LIMIT {_LINKS_OF_EACH} }} "
        f"WITH DISTINCT {link.name} "
        f"WITH type({link.name}) AS type, labels(startNode({link.name})) AS source, "
        f"labels(endNode({link.name})) AS target, collect({link.name}) AS links "
        f"RETURN collect([type, source, target, size(links), "
        f"[{link.name} IN links[..{_SAMPLE // 5}] | [{', '.join(fields.values())}]]]) AS sample",
        ids=element_ids,
    )
    groups: dict[str, Group] = {}
    for type, *labels, count, sample in row["sample"]:
        group = groups.setdefault(type, Group(type))
        source, target = (next((n for n in reach.labels if n in own), '""') for own in labels)
        group.ends[source, target] += count
        for values in sample:
            group.add(fields, values)
    found = sorted(groups.values(), key=lambda group: (-group.ends.total(), group.name))
    if found and _is_whole(reach):
        counted = found[:MOST_GROUPS]
        counts = (f"COUNT {{ ()-[:{quote(group.name)}]->() }}" for group in counted)
        [row] = reach.read(f"RETURN [{', '.join(counts)}] AS counts")
        for group, count in zip(counted, row["counts"], strict=True):
            group.count = f"about {count:,}"
    named = dict.fromkeys(type for entry in reach.mapping.relationships for type in entry.types)
    return found + [Group(type) for type in named if type not in groups]


def _stored(variable: Variable) -> dict[str, str]:
    """Long texts are cut short on the server."""
    values = {name: variable.stored(name) for name in variable.properties}
    return {
        name: f"head([v IN [{value}] | CASE WHEN v IS :: STRING THEN left(v, 60) ELSE v END])"
        for name, value in values.items()
    }


def _label(label: str) -> str:
    return '""' if label in ("", ANY_LABEL) else label


def _line(group: Group, examples: int, with_ends: bool) -> str:
    ends = [f"{a}->{b}" for (a, b), _ in group.ends.most_common(_FEW)]
    about = ", ".join(filter(None, [*(ends if with_ends else []), group.count]))
    fields = (_field(name, values, group, examples) for name, values in group.values.items())
    shown = ", ".join(filter(None, fields))
    return group.name + (f" ({about})" if about else "") + (f": {shown}" if shown else "")


def _field(name: str, sample: list[Any], group: Group, examples: int) -> str:
    if not sample:
        return name
    items = [i for value in sample for i in (value if isinstance(value, list) else [value])]
    uses = Counter(text for item in items if (text := as_text(item)) not in NO_VALUE)
    if not uses or (name == "type()" and uses.keys() == {group.name}):
        return ""
    name = name if name.removesuffix("()").isidentifier() else f"`{name}`"
    kind = kind_of(items)
    if kind in ("number", "date") and not name.endswith("()"):
        return f"{name} {kind}"
    # Values that repeat are what filters name. Of the others, one shows how names are written.
    most = int(name == "name()")
    if name == "type()":
        most = _MOST_TYPES if examples > 1 else _FEW
    elif 2 * len(uses) <= uses.total():
        most = _FEW if len(uses) <= _FEW else examples
    shown = [shorten(text, 30) for text, _ in uses.most_common(most if examples else 0)]
    rest = ["…"] if len(shown) < len(uses) or group.is_sampled else []
    return f"{name} [{' | '.join(shown + rest)}]" if shown else name
