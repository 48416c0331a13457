"""Which nodes belong to which index."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from neo4j_graphrag_ext.graph import sizes, statements
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.owners import UnclearOwnerError, workspace_labels
from neo4j_graphrag_ext.graph.split import ANY_WORKSPACE, Split, tenant_name
from neo4j_graphrag_ext.text import counted, one_line

logger = logging.getLogger(__name__)


@dataclass
class TenantScope:
    tenant: str | None
    element_ids: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By position in the mapping's entities."""

    @property
    def size(self) -> int:
        return sum(map(len, self.element_ids.values()))


def list_scopes(
    database: Database, mapping: Mapping, indexed: Collection[str | None] = ()
) -> dict[str | None, TenantScope]:
    """One scan finds every tenant's nodes. Without tenants, the one scope is under None.

    A workspace that has two labels goes on under the one that is among the `indexed` tenants.
    """
    split = mapping.split
    if ANY_WORKSPACE in split.labels:
        split = replace(split, labels=_workspaces(database, mapping, set(filter(None, indexed))))
    scopes: dict[str | None, TenantScope] = {} if mapping.has_tenants else {None: TenantScope(None)}
    homeless, tenants_of = 0, cache(partial(_tenants, split))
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
        for element_id, (labels, *values) in rows:
            tenants = tenants_of(tuple(labels), tuple(values))
            homeless += not tenants
            for tenant in tenants:
                if tenant not in scopes:
                    scopes[tenant] = TenantScope(tenant)
                scopes[tenant].element_ids[position].append(element_id)
    sizes.refuse_over(sizes.MOST_ENTITIES, "entities", sum(scope.size for scope in scopes.values()))
    sizes.refuse_over(sizes.MOST_TENANTS, "tenants", len(scopes))
    sizes.refuse_too_many_relationships(database, mapping)
    if homeless:
        logger.warning("In no index, for lack of a tenant: %s.", counted(homeless, "node"))
    return scopes


def _workspaces(database: Database, mapping: Mapping, indexed: set[str]) -> tuple[str, ...]:
    try:
        return workspace_labels(database, mapping, indexed)
    except UnclearOwnerError:
        if not indexed or mapping.tenant_property:
            raise
        # Finding the family has refused the model already, and deleted text must still go.
        return tuple(indexed)


def _tenants(split: Split, labels: Iterable[str], values: Sequence[str | None]) -> list[str]:
    parts = [value for value in values if value is not None]
    if len(parts) < len(values):
        return []
    if not split.labels:
        return [tenant_name(parts)]
    return [tenant_name([label, *parts]) for label in labels if split.names(label)]
