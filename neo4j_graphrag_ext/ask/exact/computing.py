"""One form, compiled and run, with notes on all that bears on its figures."""

import math
import re
import time
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from neo4j_graphrag_ext.ask.exact.columns import Columns
from neo4j_graphrag_ext.ask.exact.conversions import with_literals
from neo4j_graphrag_ext.ask.exact.fields import Doubt, Fields
from neo4j_graphrag_ext.ask.exact.filters import Filters
from neo4j_graphrag_ext.ask.exact.form import MOST_ROWS, FormError, Query
from neo4j_graphrag_ext.ask.exact.paths import Block, Path
from neo4j_graphrag_ext.ask.exact.ranks import Ranks
from neo4j_graphrag_ext.ask.exact.reach import Reach
from neo4j_graphrag_ext.graph.database import Row, quote
from neo4j_graphrag_ext.graph.values import as_text
from neo4j_graphrag_ext.results.tables import Cell, Table
from neo4j_graphrag_ext.text import listed, one_line

_LARGEST_LIMIT = 10**9
_ORDER = re.compile(r"([-+]?)\s*(.*?)(?:\s+(asc|desc))?", re.IGNORECASE | re.DOTALL)


class Computation:
    """Making one reads what it needs to check the form, and raises FormError if it is wrong."""

    def __init__(self, reach: Reach, query: Query) -> None:
        self._began = time.monotonic()
        self._reach = reach
        self._query = query
        self._path = path = Path(reach, query)
        self._fields = Fields(path)
        self._ranks = Ranks(self._fields)
        self._filters = Filters(self._fields, self._ranks)
        for place in sorted(path.places.values(), key=lambda place: place.id):
            if place.type:
                self._filters.add_type(place)
        path.require_hops_to_occur()
        self._columns = Columns(self._fields, self._ranks, query.columns)
        for filter in query.filters:
            self._filters.add(filter, self._columns)
        self._order = self._sort_keys()
        self._numeric = {
            id for id in self._order if self._ranks.is_numeric(self._columns.terms[id])
        }
        self._top = min(query.limit, _LARGEST_LIMIT) if self._columns.summary and self._order else 0
        """How many of the first rows a summary takes, if not all."""

    @property
    def unknown_values(self) -> list[str]:
        return self._filters.unknown

    def table(self) -> Table:
        reach, ids, headings = self._reach, self._columns.returned, self._headings()
        limit, now = min(self._query.limit or MOST_ROWS, MOST_ROWS), datetime.now(UTC)
        doubts = self._count_doubts()
        found = reach.read(f"{self._shown(limit + 1)}\nRETURN {', '.join(ids)}")
        total = len(found)
        if total > limit:
            [row] = reach.read(f"{self._rows(to_count=True)}\nRETURN count(*) AS total")
            total = max(total, row["total"])
        named = ", ".join(f"{id} AS {quote(name)}" for id, name in zip(ids, headings, strict=True))
        notes = [*self._filters.unknown, *self._filters.notes, *self._ranks.notes, *doubts]
        notes += self._at_limit(found[limit - 1 :]) + self._ranges(found) + self._scope()
        return Table(
            title=one_line(self._query.title) or ", ".join(headings),
            computed=one_line(self._in_words()),
            columns=headings,
            rows=[[_cell(row[id]) for id in ids] for row in found[:limit]],
            total_rows=total,
            notes=list(dict.fromkeys(map(one_line, notes))),
            cypher=with_literals(f"{self._shown(limit)}\nRETURN {named}", reach.parameters),
            computed_at=now,
            seconds=round(time.monotonic() - self._began, 3),
        )

    def _rows(self, to_count: bool = False) -> str:
        columns = self._columns.clauses(self._filters.on_groups, self._filters.on_result, to_count)
        return "\n".join([*self._path.start.clauses(), *columns])

    def _headings(self) -> list[str]:
        headings: list[str] = []
        for id in self._columns.returned:
            given = self._query.columns[int(id[1:]) - 1].name
            written = self._columns.terms[id].written
            place = self._path.places.get(written)
            heading = one_line(given or (place and place.variable.label) or written)
            while not heading or heading in headings:
                heading = f"{heading} {id}".strip()
            headings.append(heading)
        return headings

    def _sort_keys(self) -> dict[str, bool]:
        """The columns to sort by, and whether each descends."""
        ids: dict[str, str] = {}
        for id, column in zip(self._columns.terms, self._query.columns, strict=True):
            ids = {column.field: id, column.name: id} | ids | {id: id}
        keys: dict[str, bool] = {}
        for written in filter(None, self._query.order):
            parts = _ORDER.fullmatch(written)
            if not parts or parts[2] not in ids:
                known = listed(self._columns.terms)
                raise FormError(f"`order` has {written!r}. It takes columns: {known}.")
            keys.setdefault(ids[parts[2]], parts[1] == "-" or (parts[3] or "").lower() == "desc")
        if summary := self._columns.summary:  # the order only chooses the rows to sum up
            return {id: way for id, way in keys.items() if id not in summary and self._query.limit}
        return {} if self._columns.is_one_row else keys

    def _shown(self, limit: int) -> str:
        if self._columns.summary:
            return self._columns.summed_up(self._first(self._top) if self._top else self._rows())
        return self._rows() if self._columns.is_one_row else self._first(limit)

    def _first(self, limit: int) -> str:
        keys = []
        for id, descends in (self._order | self._tie_breaks()).items():
            # What is missing or could not be converted comes last, in either direction.
            if id in self._numeric:
                number = f"toFloatOrNull({id})"
                keys += [f"{number} IS NULL", f"{number} DESC" if descends else number]
            is_measured = self._columns.terms[id].kind in ("number", "date")
            keys += [f"{id} IS :: STRING"] if is_measured else [f"{id} IS NULL"] * descends
            keys.append(f"{id} DESC" if descends else id)
        return f"{self._rows()}\nWITH * ORDER BY {', '.join(keys)} LIMIT {limit}"

    def _tie_breaks(self) -> dict[str, bool]:
        settled = self._order.keys() | self._columns.summary.keys()
        return {id: False for id in self._columns.terms if id not in settled}

    def _at_limit(self, rows: list[Row]) -> list[str]:
        """`rows` are the last within the limit and the next."""
        if self._top:
            first, keys = self._first(self._top + 1), ", ".join(self._order)
            rows = self._reach.read(f"{first}\nRETURN {keys} SKIP {self._top - 1}")
        elif self._columns.is_one_row and self._query.limit > 1:
            return ["The limit chose no rows, so the figures cover all that matches."]
        if len(rows) < 2 or not self._order:
            return []
        if any(_cell(rows[0][id]) != _cell(rows[1][id]) for id in self._order):
            return []
        return ["The last row ties with at least one that the limit left out."]

    def _count_doubts(self) -> list[str]:
        """Values that drop out, among all that match or that might if they were usable."""
        by_block: dict[Block, list[Doubt]] = defaultdict(list)
        for doubt in self._fields.doubts:
            by_block[self._path.block_of(doubt.places)].append(doubt)
        notes = []
        for block, doubts in by_block.items():
            matches = "\n".join(each.match(in_doubt=True) for each in block.lineage())
            columns = ", ".join(f"{self._counts(d)} AS d{at}" for at, d in enumerate(doubts))
            any_doubt = " OR ".join(f"({doubt.condition})" for doubt in doubts)
            [row] = self._reach.read(f"{matches}\nWITH * WHERE {any_doubt} RETURN {columns}")
            for doubt, (count, example) in zip(doubts, row.values(), strict=True):
                if not count:
                    continue
                place = self._path.places[max(doubt.places)]
                what = place.what
                many = f"{what.removesuffix('y')}{'ies' if what.endswith('y') else 's'} have"
                note = f"{count:,} {f'{what} has' if count == 1 else many} {doubt.problem}"
                note += f", such as {example!r}" if example else ""
                usable = f"{self._path.alone(place)} AND {doubt.usable}"
                if doubt.usable and not self._reach.exists(usable):
                    raise FormError(f"{note}, and none has one that is.")
                notes.append(f"Left out of the computation: {note}.")
        return notes

    def _counts(self, doubt: Doubt) -> str:
        names = ", ".join(self._path.places[id].variable.name for id in sorted(doubt.places))
        return (
            f"[count(DISTINCT CASE WHEN {doubt.condition} THEN [{names}] END), "
            f"min(CASE WHEN {doubt.condition} THEN {doubt.example} END)]"
        )

    def _ranges(self, found: list[Row]) -> list[str]:
        """Where nothing matched, the values that there are may show why."""
        ids = self._columns.returned
        if len(found) > 1 or (found and any(found[0][id] for id in ids)):
            return []
        notes = []
        for place, term in self._filters.measured:
            value = self._fields.typed(term)
            [row] = self._reach.read(
                f"{self._path.alone(place)} WITH {value} AS value "
                "RETURN min(value) AS least, max(value) AS most"
            )
            least, most = _cell(row["least"]), _cell(row["most"])
            if least is not None:
                notes.append(f"Without the filters, {term.written} runs from {least} to {most}.")
        return notes

    def _scope(self) -> list[str]:
        is_scoped = self._reach.bounds.is_scoped
        return ["Only what is inside the question's scope was counted."] if is_scoped else []

    def _in_words(self) -> str:
        terms, query = self._columns.terms, self._query
        words = f"{', '.join(f'{id} = {term.written}' for id, term in terms.items())}"
        words += f", for {self._path}"
        filters = (f"{f.field} {f.op} {' or '.join(f.values)}".strip() for f in query.filters)
        words += f", where {' and '.join(filters)}" if query.filters else ""
        keys = (f"{id} descending" if descends else id for id, descends in self._order.items())
        words += f", ordered by {', '.join(keys)}" if self._order else ""
        return words + (f", with only the first {self._top:,} rows summed up" if self._top else "")


def _cell(value: Any) -> Cell:
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        # Sums of decimals end in noise.
        rounded = value if value.is_integer() else float(f"{value:.14g}")
        return int(rounded) if rounded.is_integer() and abs(rounded) < 2**53 else rounded
    if value is None or isinstance(value, int):
        return value
    written = as_text(value)
    return re.sub(r"T00:00:00\+00:00$", "", written) if hasattr(value, "iso_format") else written
