"""A question's exact queries: their reach, and their tables as lines to cite."""

from collections.abc import Sequence

from neo4j_graphrag_ext.ask.exact.queries import ExactQueries
from neo4j_graphrag_ext.ask.material import Item
from neo4j_graphrag_ext.index.bounds import Bounds, keys_under
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.results.tables import NoFigure, Table
from neo4j_graphrag_ext.settings import Settings


def exact_queries(reader: IndexReader, bounds: Bounds, settings: Settings) -> ExactQueries:
    scope = bounds.scope
    keys = keys_under(reader, bounds) if scope.under else None
    return ExactQueries(reader, scope.documents, scope.labels, keys, settings.query_timeout)


def figure_lines(
    tables: Sequence[Table], missing: Sequence[NoFigure], room: int, counter: TokenCounter
) -> tuple[list[Item], list[str]]:
    """The tables in half of a prompt's room, and why others are missing in a quarter."""
    return _table_items(tables, room // 2, counter), _reasons(missing, room // 4, counter)


def _reasons(missing: Sequence[NoFigure], room: int, counter: TokenCounter) -> list[str]:
    lines = list(map(str, missing))
    for done, at in enumerate(sorted(range(len(lines)), key=lambda at: len(lines[at]))):
        lines[at] = counter.clip(lines[at], room // (len(lines) - done))
        room -= counter.line(lines[at])
    return lines


def _table_items(tables: Sequence[Table], room: int, counter: TokenCounter) -> list[Item]:
    """Each with as many rows as fit. The short ones leave their share of the room to the long."""
    lines: dict[int, str] = {}
    for at in sorted(range(len(tables)), key=lambda at: len(tables[at].line())):
        share, rows = room // (len(tables) - len(lines)), len(tables[at].rows)
        while (cost := counter.line(tables[at].line(rows))) > share and rows > 1:
            rows = max(1, min(rows - 1, rows * share // cost))
        lines[at] = counter.clip(tables[at].line(rows), share)
        room -= counter.line(lines[at])
    return [Item(f"table-{at + 1}", "table", lines[at], table=t) for at, t in enumerate(tables)]
