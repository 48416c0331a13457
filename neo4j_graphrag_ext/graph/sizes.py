"""The largest graph that a refresh takes on, since it holds the records in memory."""

from collections.abc import Iterator
from itertools import islice

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph import statements
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.records import Record

MOST_ENTITIES = 2_000_000
MOST_RELATIONSHIPS = 4_000_000
MOST_TENANTS = 10_000


def refuse_over(most: int, what: str, count: int) -> None:
    if count > most:
        raise SettingsError(
            f"The mapping selects more than {most:,} {what}, the limit for one refresh. Nothing "
            "was spent. Narrow it with `where`, or divide the graph among named indexes."
        )


def refuse_too_many_relationships(database: Database, mapping: Mapping) -> None:
    """Counted on the server, since reading that many takes minutes. Its total is free."""
    [total] = database.read("MATCH ()-[r]->() RETURN count(r) AS count")
    if total["count"] <= MOST_RELATIONSHIPS:
        return
    count = 0
    for part in (part for part in mapping.relationships if not part.query):
        statement = statements.relationship_count(mapping, part)
        count += database.read(statement, most=MOST_RELATIONSHIPS + 1)[0]["count"]
        refuse_over(MOST_RELATIONSHIPS, "relationships", count)


def extend_within(most: int, what: str, records: list[Record], more: Iterator[Record]) -> None:
    records.extend(islice(more, most + 1 - len(records)))
    refuse_over(most, what, len(records))
