"""What an exact query gives: a table, or the reason why there is none."""

from datetime import datetime

from neo4j_graphrag_ext.results.base import Result
from neo4j_graphrag_ext.text import counted, shorten

Cell = str | int | float | None

_CELL_LENGTH = 200
_CELL_WIDTH = 60


class Table(Result):
    """Figures that the database computed over everything that matches."""

    title: str
    computed: str
    """What was computed, in our words. The title is in those of whoever asked."""
    columns: list[str]
    rows: list[list[Cell]]
    total_rows: int
    """How many rows there are without the limit."""
    notes: list[str] = []
    """What bears on the figures, such as values that could not be converted."""
    cypher: str
    """The statement with its parameters filled in, to paste into Neo4j Browser."""
    computed_at: datetime
    seconds: float

    def line(self, most_rows: int | None = None) -> str:
        """The table on one line, for a prompt. It says so when rows are left out."""
        rows = self.rows[:most_rows]
        cells = " ".join(f"({' | '.join(_shown(cell) for cell in row)})" for row in rows)
        return " ".join(
            [
                f"Exact table: {self.title}. The database computed {self.computed},",
                f"over all that matches, at {self._time}. Columns: {' | '.join(self.columns)}.",
                f"{self._extent(len(rows))}{': ' + cells if cells else ''}.",
                *self.notes,
            ]
        )

    def grid(self) -> str:
        """The rows under their headings, with figures aligned on the right."""
        columns = []
        for at, heading in enumerate(self.columns):
            cells = [row[at] for row in self.rows]
            texts = [shorten(text, _CELL_WIDTH) for text in (heading, *map(_shown, cells))]
            align = str.ljust if any(isinstance(cell, str) for cell in cells) else str.rjust
            width = max(map(len, texts))
            columns.append([align(text, width) for text in texts])
        return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))

    def __str__(self) -> str:
        footer = f"{self._extent(len(self.rows))}, computed by the database at {self._time} with:"
        return "\n".join([self.title, self.grid(), *self.notes, footer, self.cypher])

    @property
    def _time(self) -> str:
        return f"{self.computed_at:%Y-%m-%d %H:%M:%S %Z}"

    def _extent(self, shown: int) -> str:
        if shown < self.total_rows:
            return f"The first {shown:,} of {self.total_rows:,} rows"
        return f"All {shown:,} rows" if shown > 1 else counted(shown, "row")


class NoFigure(Result):
    """Why a query gave no table."""

    title: str
    reason: str

    def __str__(self) -> str:
        return f'There is no exact figure for "{self.title}". {self.reason}'


def _shown(cell: Cell) -> str:
    if isinstance(cell, float):
        return str(round(cell, 4)) if abs(cell) >= 1 else f"{cell:.4g}"
    return "none" if cell is None else shorten(str(cell), _CELL_LENGTH)
