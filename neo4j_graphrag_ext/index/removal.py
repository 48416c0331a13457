"""Removing what we stored, in batches."""

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.indexes import KEPT_WHEN_EMPTIED, IndexState
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.schema import drop_schema, drop_vector_index

_BATCH = 4000
_CYPHER = statements.load("removal")


def delete_drafts(lease: Lease) -> None:
    _delete_all(lease, "drafts")


def empty_index(lease: Lease, state: IndexState) -> None:
    """Remove all but an index's own node, with its recipe, and its runs."""
    lease.update(dropping=True, root_id=None, version=state.version + 1)
    for vector_property in state.vector_properties:
        drop_vector_index(lease.database, vector_property)
    for name in ("communities", "passages", "drafts", "plan"):
        _delete_all(lease, name)
    leased = {"revision", "lease_holder", "lease_until"}
    lease.update(**dict.fromkeys(IndexState.model_fields.keys() - KEPT_WHEN_EMPTIED - leased))


def drop_index(lease: Lease, state: IndexState) -> None:
    empty_index(lease, state)
    lease.write(_CYPHER["index"], tag=lease.tag)


def drop_schema_if_unused(database: Database) -> None:
    if not database.read(_CYPHER["any_index"]):
        drop_schema(database)


def _delete_all(lease: Lease, name: str) -> None:
    while lease.write(_CYPHER[name], tag=lease.tag, most=_BATCH)[0]["deleted"]:
        pass
