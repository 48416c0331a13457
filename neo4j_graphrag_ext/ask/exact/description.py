"""The mapped schema in a few lines, for whoever fills in the form.

It is read from a sample of fixed size, so its cost does not grow with the graph.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from neo4j_graphrag_ext.ask.exact.conversions import NO_VALUE, kind_of
from neo4j_graphrag_ext.ask.exact.reach import Reach, Variable, all_of, mapped
from neo4j_graphrag_ext.graph.database import quote
from neo4j_graphrag_ext.graph.mapping import ANY_LABEL, EntityMapping
from neo4j_graphrag_ext.graph.values import as_text
from neo4j_graphrag_ext.text import shorten

_SAMPLE = 300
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
            lines += [_line(group, examples) for group in groups[:most_groups]]
            lines += ["and others"] if len(groups) > most_groups else []
        return lines


def from_mapping(reach: Reach) -> Description:
    """Names alone, for when the graph cannot be sampled in time."""
    entities, relationships = reach.mapping.entities, reach.mapping.relationships
    return Description(
        [Group(_label(e.label), values={name: [] for name in mapped(e)}) for e in entities],
        [
            Group(_label("|".join(r.types)), values={name: [] for name in mapped(r)})
            for r in relationships
        ],
    )


def from_sample(reach: Reach) -> Description:
    links: dict[str, Group] = {}
    entities = []
    for label in dict.fromkeys(entry.label for entry in reach.mapping.entities):
        node = reach.node(0, "" if label == ANY_LABEL else label)
        entities.append(_entities(reach, node))
        _add_relationships(reach, node, links)
    named = [type for entry in reach.mapping.relationships for type in entry.types]
    found = sorted(links.values(), key=lambda group: (-group.ends.total(), group.name))
    found += [Group(type) for type in named if type not in links]
    return Description([group for group in entities if group.values], found)


def _entities(reach: Reach, node: Variable) -> Group:
    fields = {"name()": node.entity_name(), "type()": reach.types(node)}
    fields |= {"document()": reach.documents(node)} | _stored(node)
    [row] = reach.read(
        f"MATCH {node.pattern} WHERE {reach.holds(node)} WITH {node.name} LIMIT {_SAMPLE + 1} "
        f"RETURN collect([{', '.join(fields.values())}]) AS sample"
    )
    group = Group(_label(node.label), f"{len(row['sample'])}")
    for values in row["sample"]:
        group.add(fields, values)
    if len(row["sample"]) > _SAMPLE:
        group.count = f"over {_SAMPLE}"
        is_filtered = any(entry.where for entry, _ in node.entries) or reach.bounds.is_scoped
        if node.label and reach.bounds.tenant is None and not is_filtered:  # the server knows
            [row] = reach.read(f"MATCH (n:{quote(node.label)}) RETURN count(n) AS count")
            group.count = f"{row['count']:,}"
    return group


def _add_relationships(reach: Reach, node: Variable, groups: dict[str, Group]) -> None:
    """From both ends, so that a type that is rare at one is found at the other."""
    link, other = reach.relationship(1), reach.node(1)
    label = other.value(lambda entry: reach.parameter(_label(entry.label)))
    fields = {"type()": reach.types(link)} | _stored(link)
    rows = reach.read(
        f"MATCH {node.pattern} WHERE {reach.holds(node)} WITH {node.name} LIMIT {_LINKED_SAMPLE} "
        f"CALL ({node.name}) {{ MATCH ({node.name})-{link.pattern}-{other.pattern} "
        f"WHERE {all_of([reach.holds(link), reach.holds(other)])} "
        f"RETURN {link.name}, {other.name} LIMIT {_LINKS_OF_EACH} }} "
        f"RETURN collect([type({link.name}), startNode({link.name}) = {node.name}, {label}, "
        f"{', '.join(fields.values())}]) AS sample"
    )
    for type, leaves, label, *values in rows[0]["sample"]:
        group = groups.setdefault(type, Group(type))
        ends = _label(node.label), label
        group.ends[ends if leaves else ends[::-1]] += 1
        group.add(fields, values)


def _stored(variable: Variable) -> dict[str, str]:
    """Long texts are cut short on the server."""
    values = {name: variable.stored(name) for name in variable.properties}
    return {
        name: f"head([v IN [{value}] | CASE WHEN v IS :: STRING THEN left(v, 60) ELSE v END])"
        for name, value in values.items()
    }


def _label(label: str) -> str:
    return '""' if label in ("", ANY_LABEL) else label


def _line(group: Group, examples: int) -> str:
    ends = [f"{a}->{b}" for (a, b), _ in group.ends.most_common(_FEW)]
    about = ", ".join(filter(None, [group.count, *ends]))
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
    repeats = 2 * len(uses) <= uses.total() or name == "type()"
    most = (_FEW if len(uses) <= _FEW or name == "type()" else examples) if repeats else 0
    most = most or name == "name()"
    shown = [shorten(text, 30) for text, _ in uses.most_common(most if examples else 0)]
    rest = ["…"] if len(shown) < len(uses) else []
    return f"{name} [{' | '.join(shown + rest)}]" if shown else name
