"""A node or relationship of a statement, and the Cypher for what the mapping shows of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from neo4j_graphrag_ext.ask.exact import conversions
from neo4j_graphrag_ext.graph import statements
from neo4j_graphrag_ext.graph.database import quote
from neo4j_graphrag_ext.graph.mapping import Cleanup, EntityMapping, RelationshipMapping
from neo4j_graphrag_ext.graph.statements import bind, first_of, property_of

type MappedEntry = EntityMapping | RelationshipMapping


@dataclass(frozen=True)
class Variable:
    name: str
    label: str
    """The label or the relationship type in its pattern, if any."""
    entries: tuple[tuple[MappedEntry, str], ...]
    """The entries of the mapping that may select it, each with its condition for doing so."""
    is_node: bool
    cleanup: tuple[Cleanup, ...]

    @property
    def pattern(self) -> str:
        inside = f"{self.name}:{quote(self.label)}" if self.label else self.name
        return f"({inside})" if self.is_node else f"[{inside}]"

    @property
    def properties(self) -> list[str]:
        return list(dict.fromkeys(name for entry, _ in self.entries for name in mapped(entry)))

    def value(self, pick: Callable[[Any], str]) -> str:
        """As the first entry that selects it has it, which is how a refresh reads it."""
        values = [(selects, pick(entry)) for entry, selects in self.entries]
        if len({value for _, value in values}) == 1:
            return values[0][1]
        while values and values[-1][1] == "null":
            values.pop()
        cases = " ".join(f"WHEN {selects} THEN {value}" for selects, value in values)
        return f"CASE {cases} END" if cases else "null"

    def stored(self, name: str) -> str:
        def pick(entry: MappedEntry) -> str:
            if name in mapped(entry, with_description=False):
                return property_of(self.name, name)
            is_prose = name in entry.description
            return self._if_readable(entry, property_of(self.name, name)) if is_prose else "null"

        return self.cleaned(self.value(pick))

    def cleaned(self, value: str) -> str:
        return conversions.cleaned(value, self.cleanup)

    def description(self) -> str:
        prose = self.value(lambda e: self._if_readable(e, first_of(self.name, e.description)))
        return self.cleaned(prose)

    def is_held_back(self) -> str:
        """Whether `description_where` keeps its description from being read."""
        return self.value(lambda entry: f"{self._if_readable(entry, 'true')} IS NULL")

    def _if_readable(self, entry: MappedEntry, value: str) -> str:
        if not (isinstance(entry, EntityMapping) and entry.description_where):
            return value
        readable = bind(self.name, "n", statements.condition(entry.description_where))
        return f"CASE WHEN {readable} THEN {value} END"

    def entity_name(self) -> str:
        def pick(entry: EntityMapping) -> str:
            parts = [f"toStringOrNull({property_of(self.name, name)})" for name in entry.name]
            if len(parts) > 1:
                joined = " + ' ' + ".join(f"coalesce({part}, '')" for part in parts)
                parts = [joined]
            parts += [f"toStringOrNull({property_of(self.name, entry.key)})"] * bool(entry.key)
            parts = [f"nullIf(trim({part}), '')" for part in dict.fromkeys(parts)]
            return f"coalesce({', '.join(parts)})" if len(parts) > 1 else "".join(parts) or "null"

        return self.cleaned(self.value(pick))


def mapped(entry: MappedEntry, with_description: bool = True) -> list[str]:
    own = [*entry.name, entry.key] if isinstance(entry, EntityMapping) else [entry.weight]
    prose = entry.description if with_description else ()
    names = [*own, entry.type, *prose, *entry.properties, *entry.values]
    return list(dict.fromkeys(filter(None, names)))


def all_of(conditions: Iterable[str]) -> str:
    needed = (c.removesuffix(" AND true") for c in conditions if c != "true")
    return "\n  AND ".join(dict.fromkeys(needed)) or "true"


def one_of(conditions: Iterable[str]) -> str:
    options = list(dict.fromkeys(c.removesuffix(" AND true") for c in conditions))
    return f"({' OR '.join(options)})" if len(options) > 1 else "".join(options) or "false"


def is_selected(node: Variable) -> str:
    """Entries that differ only in their label share one condition, which is quicker to plan."""
    by_rest: dict[str, list[str]] = defaultdict(list)
    for entry, selects in node.entries:
        assert isinstance(entry, EntityMapping)
        labelled = statements.is_labelled(node.name, entry)
        by_rest[selects.removeprefix(labelled)].append(labelled)
    return one_of(one_of(labelled) + rest for rest, labelled in by_rest.items())
