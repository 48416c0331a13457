"""Which nodes belong to which index."""

import logging
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from neo4j_graphrag_ext.graph import sizes, statements
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import ANY_LABEL, Mapping
from neo4j_graphrag_ext.graph.values import as_text
from neo4j_graphrag_ext.text import counted, one_line

logger = logging.getLogger(__name__)


@dataclass
class Scope:
    tenant: str | None
    element_ids: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By position in the mapping's entities."""

    @property
    def size(self) -> int:
        return sum(map(len, self.element_ids.values()))


def list_scopes(database: Database, mapping: Mapping) -> dict[str | None, Scope]:
    """One scan finds every tenant's nodes. Without tenants, the one scope is under None."""
    scopes: dict[str | None, Scope] = {} if mapping.has_tenants else {None: Scope(None)}
    homeless = 0
    for position, part in enumerate(mapping.entities):
        if part.query:
            continue
        pages = database.read(statements.entity_ids(mapping, part), most=sizes.MOST_ENTITIES + 1)
        rows = [row for page in pages for row in page["page"]]
        sizes.refuse_over(sizes.MOST_ENTITIES, "entities", len(rows))
        if part.where and not rows and len(mapping.entities) > 1:
            logger.warning(
                "No %s node passes its `where`. Values of unlike types never match: write a date "
                "as date('2020-01-31') or datetime('2020-01-31').",
                one_line(part.label),
            )
        if not mapping.has_tenants:
            scopes[None].element_ids[position] = rows
            continue
        for (element_id, _), tenants in zip(rows, _tenants(mapping, rows), strict=True):
            homeless += not tenants
            for tenant in tenants:
                if tenant not in scopes:
                    scopes[tenant] = Scope(tenant)
                scopes[tenant].element_ids[position].append(element_id)
    sizes.refuse_over(sizes.MOST_ENTITIES, "entities", sum(scope.size for scope in scopes.values()))
    sizes.refuse_over(sizes.MOST_TENANTS, "tenants", len(scopes))
    sizes.refuse_too_many_relationships(database, mapping)
    if homeless:
        logger.warning("In no index, for lack of a tenant: %s.", counted(homeless, "node"))
    return scopes


def _tenants(mapping: Mapping, rows: list[list[Any]]) -> list[list[str]]:
    if mapping.tenant_property:
        return [[] if value is None else [value] for _, value in rows]
    if ANY_LABEL not in mapping.tenant_labels:
        wanted = set(mapping.tenant_labels)
        return [list(wanted.intersection(labels)) for _, (labels, _) in rows]
    # Some writers add an entity's types as labels, beside its workspace.
    types = {as_text(type).casefold() for _, (_, type) in rows}
    mapped = {part.label for part in mapping.entities}
    uses = Counter(label for _, (labels, _) in rows for label in labels)

    def workspace(labels: list[str], type: str) -> list[str]:
        def doubt(label: str) -> tuple[bool, bool, int, str]:
            return label.casefold() == type, label.casefold() in types, -uses[label], label

        return sorted(set(labels) - mapped, key=doubt)[:1]

    return [workspace(labels, as_text(type).casefold()) for _, (labels, type) in rows]
