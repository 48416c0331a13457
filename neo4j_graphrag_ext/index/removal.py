"""Removing what we stored, in batches."""

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.drafts import delete_drafts
from neo4j_graphrag_ext.index.indexes import emptying
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.schema import drop_schema, drop_vector_index

_BATCH = 4000
_CYPHER = statements.load("removal")


def empty_index(lease: Lease) -> None:
    """Remove all but an index's own node, with its recipe, and its runs."""
    lease.step("drop", root_id=None, rebuilding_as=None, version=lease.state.version + 1)
    for vector_property in lease.state.vector_properties:
        drop_vector_index(lease.database, vector_property)
    for name in ("communities", "passages", "plans", "changes"):
        while lease.write(_CYPHER[name], tag=lease.tag, most=_BATCH)[0]["deleted"]:
            pass
    delete_drafts(lease)
    lease.step("empty", **emptying())


def drop_index(lease: Lease) -> None:
    empty_index(lease)
    lease.write(_CYPHER["index"], tag=lease.tag)


def drop_schema_if_unused(database: Database) -> None:
    if not database.read(_CYPHER["any_index"]):
        drop_schema(database)
