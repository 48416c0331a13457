"""The largest graph that a refresh takes on, since it holds the records in memory."""

from collections.abc import Iterator
from itertools import islice

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.reading.records import Record

MOST_ENTITIES = 2_000_000
MOST_RELATIONSHIPS = 4_000_000
MOST_TENANTS = 10_000


def refuse_over(most: int, what: str, count: int) -> None:
    if count > most:
        raise SettingsError(
            f"The mapping selects more than {most:,} {what}, the limit for one refresh. Nothing "
            "was spent. Narrow it with `where`, or divide the graph among named indexes."
        )


def extend_within(most: int, what: str, records: list[Record], more: Iterator[Record]) -> None:
    records.extend(islice(more, most + 1 - len(records)))
    refuse_over(most, what, len(records))
