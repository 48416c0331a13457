"""What a query may reach: the mapping's nodes and relationships, in one tenant and one scope.

Every variable of every statement is made here, with the condition that keeps it inside.
"""

import re
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from neo4j_graphrag_ext.ask.exact import conversions
from neo4j_graphrag_ext.ask.exact.variables import (
    MappedEntry,
    Variable,
    all_of,
    is_selected,
    one_of,
)
from neo4j_graphrag_ext.errors import QueryTimeoutError
from neo4j_graphrag_ext.graph import statements
from neo4j_graphrag_ext.graph.database import Database, Row, quote
from neo4j_graphrag_ext.graph.mapping import (
    ANY_LABEL,
    EntityMapping,
    Mapping,
    RelationshipMapping,
)
from neo4j_graphrag_ext.graph.split import affixes
from neo4j_graphrag_ext.graph.statements import bind, property_of


@dataclass(frozen=True)
class QueryBounds:
    """A tenant, and a question's scope within it."""

    tenant: str | None = None
    documents: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    keys: frozenset[str] | None = None
    """The entities under one community."""

    @property
    def is_scoped(self) -> bool:
        return bool(self.documents or self.labels) or self.keys is not None


class Reach:
    """For the statements of one query, which share their parameters and their time."""

    def __init__(self, database: Database, mapping: Mapping, bounds: QueryBounds, seconds: float):
        self.mapping = mapping
        self.bounds = bounds
        self.parameters: dict[str, Any] = {"tenant": bounds.tenant}
        if bounds.is_scoped:
            self.parameters["documents"] = list(bounds.documents)
            self.parameters["labels"] = list(bounds.labels)
        self._database = database
        self._deadline = time.monotonic() + seconds
        self._overlaps: dict[str, bool] = {}
        # A variable of ours must not capture one in a subquery of the user's `where`.
        own, self.prefix = " ".join(statements.own_cypher(mapping)), ""
        while re.search(rf"\b{self.prefix}[nrx][0-9]", own):
            self.prefix += "_"

    def parameter(self, value: Any) -> str:
        name = f"p{len(self.parameters)}"
        self.parameters[name] = value
        return f"${name}"

    def read(self, statement: str, **more: Any) -> list[Row]:
        left = self._deadline - time.monotonic()
        if left < 0.001:  # the server takes 0 for no limit
            raise QueryTimeoutError("An exact query took too long.")
        return self._database.read(statement, left, **self.parameters, **more)

    def exists(self, match: str) -> bool:
        return bool(self.read(f"{match} RETURN 1 LIMIT 1"))

    @cached_property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(e.label for e in self.mapping.entities if e.label != ANY_LABEL))

    @cached_property
    def relationship_types(self) -> list[str]:
        """Of the whole database, so they must not be shown."""
        return [row["relationshipType"] for row in self.read("CALL db.relationshipTypes()")]

    def node(self, number: int, label: str = "") -> Variable:
        """`label` is that of an entry, one that `is_type`, or empty for any entity."""
        name, entries = f"{self.prefix}n{number}", self.mapping.entities
        if label and not self._overlaps_others(label):
            entries = tuple(entry for entry in entries if entry.label == label)
        selecting = tuple(
            (e, self._shortened(statements.is_entity(name, e), name, e)) for e in entries
        )
        return Variable(name, label, selecting, True, self.mapping.cleanup)

    def is_type(self, label: str) -> bool:
        """Whether it is a label that gives some entities their type, and so is quick to match."""
        if any(entry.type for entry in self.mapping.entities) or label.casefold() == "entity":
            return False
        if not self.read("CALL db.labels() YIELD label WHERE label = $label RETURN 1", label=label):
            return False
        node = self.node(0, label)
        return self.exists(f"MATCH {node.pattern} WHERE {self.holds(node)}")

    def _overlaps_others(self, label: str) -> bool:
        if label not in self._overlaps:
            others = [e for e in self.mapping.entities if e.label != label]
            also = one_of(statements.is_labelled("n", entry) for entry in others)
            match = f"MATCH (n:{quote(label)}) WHERE {also}"
            self._overlaps[label] = bool(others) and self.exists(match)
        return self._overlaps[label]

    def relationship(self, number: int, type: str = "") -> Variable:
        name, entries = f"{self.prefix}r{number}", self.mapping.relationships
        if type:
            naming = tuple(entry for entry in entries if type in entry.types)
            entries = naming or tuple(entry for entry in entries if not entry.types)

        def selects(entry: RelationshipMapping) -> str:
            cypher = self._shortened(statements.is_relationship(self.mapping, entry), "r", entry)
            if entry.where:
                cypher = bind("startNode(r)", "a", bind("endNode(r)", "b", cypher))
            return bind(name, "r", cypher)

        selecting = tuple((entry, selects(entry)) for entry in entries)
        return Variable(name, type, selecting, False, self.mapping.cleanup)

    def _shortened(self, cypher: str, variable: str, entry: MappedEntry) -> str:
        """Few graphs mark things as deleted, and looking for marks takes most of a scan's time."""
        if self._has_deletion_marks:
            return cypher
        return cypher.removesuffix(f" AND {statements.is_live(variable, entry)}")

    @cached_property
    def _has_deletion_marks(self) -> bool:
        keys = {row["propertyKey"] for row in self.read("CALL db.propertyKeys()")}
        return not keys.isdisjoint(statements.DELETION_MARKS)

    def holds(self, variable: Variable) -> str:
        """The condition under which it is in reach. A relationship's ends need theirs too."""
        name, mapping, bounds = variable.name, self.mapping, self.bounds
        if variable.is_node:
            conditions = [
                is_selected(variable),
                statements.in_tenant(name, mapping, bounds.tenant),
            ]
            if bounds.documents:
                conditions.append(f"size({self.documents(variable)}) > 0")
            if bounds.labels:
                conditions.append(f"any(kind IN {self.types(variable)} WHERE kind IN $labels)")
            if bounds.keys is not None:
                conditions.append(f"elementId({name}) IN {self._members}")
            return all_of(conditions)
        selected = one_of(selects for _, selects in variable.entries)
        conditions = [selected, statements.link_in_tenant(name, mapping, bounds.tenant)]
        if bounds.documents:
            conditions.append(
                f"any(names IN [{self._all_documents(variable)}] "
                "WHERE names = [] OR any(name IN names WHERE name IN $documents))"
            )
        return all_of(conditions)

    def degree(self, node: Variable) -> str:
        link, other = self.relationship(9), self.node(9)
        condition = all_of([self.holds(link), self.holds(other)])
        return f"COUNT {{ ({node.name})-{link.pattern}-{other.pattern} WHERE {condition} }}"

    def types(self, variable: Variable) -> str:
        """A list, since a node may have several labels."""
        name = variable.name
        if variable.is_node:
            plain = "toLower(label) = 'entity'"  # a type only where there is no other
            own = f"NOT label STARTS WITH '__' AND NOT {plain}"
            if self.mapping.tenant_labels:
                tenant, split = self.bounds.tenant or "", self.mapping.split
                tenants = [*split.labels, tenant.split("/")[0] if split.properties else tenant]
                own += f" AND NOT label IN {self.parameter(tenants)}"
                for start, end in filter(None, map(affixes, split.labels)):
                    own += f" AND NOT (label STARTS WITH '{start}' AND label ENDS WITH '{end}')"
            usual = (
                f"coalesce(nullIf([label IN labels({name}) WHERE {own}], []), "
                f"[label IN labels({name}) WHERE {plain}])"
            )
        else:
            usual = f"[type({name})]"
        stored = variable.value(lambda entry: property_of(name, entry.type))
        types = usual
        if stored != "null":
            types = f"coalesce(nullIf({conversions.texts(stored)}, []), {usual})"
        clean = variable.cleaned("each")
        return types if clean == "each" else f"[each IN {types} | {clean}]"

    def documents(self, variable: Variable) -> str:
        """Those in the scope."""
        names = self._all_documents(variable)
        return f"[name IN {names} WHERE name IN $documents]" if self.bounds.documents else names

    def _all_documents(self, variable: Variable) -> str:
        name, sources = variable.name, self.mapping.sources
        stored = variable.value(lambda entry: property_of(name, entry.documents))
        own = "[]" if stored == "null" else conversions.separated(stored)
        if not sources:
            return own

        def chunks(node: str) -> str:
            pairs = statements.chunks(self.mapping, sources, self.bounds.tenant)
            return f"head([n IN [{node}] | {pairs}])"

        if variable.is_node:
            linked = conversions.texts(f"[chunk IN {chunks(name)} | chunk[1]]")
            return linked if own == "[]" else f"({own} + {linked})"
        # A relationship comes from the chunks that it names, or else from those of both its ends.
        first, second = chunks(f"startNode({name})"), chunks(f"endNode({name})")
        linked = f"head([others IN [{second}] | [chunk IN {first} WHERE chunk IN others]])"
        keys = variable.value(lambda entry: property_of(name, entry.chunks))
        if keys != "null":
            keys = conversions.separated(keys)
            named = f"[chunk IN {first} + {second} WHERE toString(chunk[0]) IN {keys}]"
            linked = f"CASE WHEN {keys} = [] THEN {linked} ELSE {named} END"
        linked = conversions.texts(f"[chunk IN {linked} | chunk[1]]")
        return linked if own == "[]" else f"coalesce(nullIf({own}, []), {linked})"

    @cached_property
    def _members(self) -> str:
        """Found once, since a key is long to write and slow to plan."""
        node = self.node(0)
        inside = [
            is_selected(node),
            statements.in_tenant(node.name, self.mapping, self.bounds.tenant),
        ]
        [row] = self.read(
            f"MATCH {node.pattern} WHERE {all_of(inside)} AND {self._key(node)} IN $keys "
            f"RETURN collect(elementId({node.name})) AS ids",
            keys=list(self.bounds.keys or ()),
        )
        return self.parameter(row["ids"])

    def _key(self, node: Variable) -> str:
        """The key that a refresh gives an entity: its own, or else its type and name."""
        ordered = f"COLLECT {{ UNWIND {self.types(node)} AS kind RETURN kind ORDER BY kind }}"
        type = (
            f"substring(reduce(joined = '', kind IN {ordered} | "
            "joined + CASE toLower(kind) WHEN 'entity' THEN '' ELSE '/' + kind END), 1)"
        )

        def pick(entry: EntityMapping) -> str:
            label = self.parameter(entry.label)
            made = f"coalesce(nullIf({type}, ''), {label}) + ':' + {node.entity_name()}"
            if not entry.key:
                return made
            key = f"nullIf(toStringOrNull({property_of(node.name, entry.key)}), '')"
            prefix = f"{label} + ':' + " if len(self.mapping.entities) > 1 else ""
            return f"coalesce({prefix}{key}, {made})"

        return node.value(pick)
