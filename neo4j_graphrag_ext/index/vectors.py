"""The vectors of passages."""

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import digest
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.schema import (
    drop_vector_index,
    ensure_vector_index,
    vector_index_name,
)

_BATCH = 2000
_CYPHER = statements.load("vectors")


def vector_property_of(index: str, model: str) -> str:
    """Its own for each index and model: Neo4j cannot filter a vector search before it ranks."""
    return f"vector_{digest(index, model, length=12)}" if model else ""


def save_vectors(lease: Lease, vector_property: str, vectors: dict[str, list[float]]) -> None:
    lease.write(_CYPHER["save"], rows=list(vectors.items()), property=vector_property)


def vector_dimensions(database: Database, index: str, vector_property: str) -> int:
    """0 while there is no vector."""
    rows = database.read(_CYPHER["dimensions"], index=index, property=vector_property)
    return int(rows[0]["dimensions"]) if rows else 0


def repair_vector_index(lease: Lease, in_order: set[str]) -> None:
    """Make it again if it was dropped, or had failed. `in_order` names those that need nothing."""
    own = lease.state.vector_property
    is_missing = lease.state.vector_indexed and vector_index_name(own) not in in_order
    if is_missing and (dimensions := vector_dimensions(lease.database, lease.index, own)):
        ensure_vector_index(lease.database, own, dimensions)


def remove_vectors(lease: Lease, vector_property: str) -> None:
    drop_vector_index(lease.database, vector_property)
    statement = _CYPHER["remove"].replace("$$VECTOR", f"p.{vector_property}")
    while lease.write(statement, most=_BATCH)[0]["removed"]:
        pass
