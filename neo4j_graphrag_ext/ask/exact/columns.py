"""A form's columns: the clauses that group, aggregate and compute them."""

from dataclasses import replace

from neo4j_graphrag_ext.ask.exact import conversions
from neo4j_graphrag_ext.ask.exact.fields import Fields, Term
from neo4j_graphrag_ext.ask.exact.form import Column, FormError
from neo4j_graphrag_ext.ask.exact.ranks import Ranks

_AGGREGATES = {
    "count": "count(DISTINCT {})",
    "sum": "sum({})",
    "mean": "avg({})",
    "median": "percentileCont({}, 0.5)",
    "min": "min({})",
    "max": "max({})",
}
_ADDITIVE = ("sum", "mean", "median")


class Columns:
    """Each is computed under its id (c1, c2...) in one of four stages."""

    def __init__(self, fields: Fields, ranks: Ranks, columns: list[Column]) -> None:
        self._ranks = ranks
        self._fields = fields
        self._path = fields.path
        self._items: dict[str, str] = {}  # a variable for the items of each list
        self._keys: dict[str, Term] = {}
        self._shown: dict[str, str] = {}
        self._measures: dict[str, tuple[str, str, frozenset[str]]] = {}
        self._derived: dict[str, str] = {}
        self.summary: dict[str, str] = {}
        self.places: set[str] = set()
        """Those that feed a column."""
        self.terms = fields.columns
        for number, column in enumerate(columns, 1):
            id = f"c{number}"
            self.terms[id] = self._add(id, column.aggregate, fields.parse(column.field), column)

    @property
    def returned(self) -> list[str]:
        """Aggregates of aggregates sum the table up in one row, and replace it."""
        return list(self.summary or self.terms)

    @property
    def is_one_row(self) -> bool:
        return bool(self.summary) or not self._keys

    def _add(self, id: str, aggregate: str, term: Term, column: Column) -> Term:
        for absent in (p for p in sorted(term.places) if self._path.places[p].block.is_absent):
            raise FormError(f"{absent} belongs to an absent hop, so it cannot be in a column.")
        if not (term.places or term.of_result):
            raise FormError(f"The column {column.field!r} needs an entity or a property in it.")
        if term.of_result and self._fields.columns_in(column.field) & self.summary.keys():
            raise FormError("An aggregate of aggregates cannot be computed with.")
        self.places |= term.places
        if aggregate == "none":
            if term.of_result:
                self._derived[id] = term.cypher
            else:
                self._keys[id], self._shown[id] = term, self._for_display(term)
            return replace(term, item=self._shown[id]) if term.kind == "list" else term
        if aggregate in ("min", "max") and self._ranks.is_numeric(term):
            term = self._ranks.as_number(term)
        kind: conversions.Kind
        if aggregate in _ADDITIVE:
            value, kind = self._fields.number(term), "number"
        elif aggregate == "count":
            is_whole = term.kind in ("entity", "relationship")
            value, kind = term.cypher if is_whole else self._for_display(term), "number"
        elif term.kind in ("number", "date"):
            value, kind = self._fields.typed(term), term.kind
        else:
            value, kind = self._for_display(term), "text"
        if not term.of_result:
            self._measures[id] = aggregate, value, term.places
        else:  # each row of the result counts
            self.summary[id] = _AGGREGATES[aggregate].replace("DISTINCT ", "").format(value)
        return Term(f"{aggregate} of {term.written}", id, kind, of_result=True)

    def _for_display(self, term: Term) -> str:
        """A value that is not of its kind is shown as it is, so nothing is lost."""
        if term.kind == "list":
            name = f"{self._path.reach.prefix}x{len(self._items)}"
            return self._items.setdefault(self._fields.texts(term), name)
        if not term.is_stored:
            is_whole = term.kind in ("entity", "relationship")
            return self._fields.text(term) if is_whole else term.cypher
        convert = {"number": conversions.number, "date": conversions.date}.get(term.kind)
        options = [*([convert(term.cypher)] if convert else []), conversions.text(term.cypher)]
        listed = f"CASE WHEN {term.cypher} IS :: LIST<ANY> THEN {term.cypher} END"
        return f"coalesce({', '.join(options)}, {listed})"

    def clauses(self, on_groups: list[str], on_result: list[str], to_count: bool) -> list[str]:
        """From the matches to the rows, before any summary. Both lists of conditions drop rows."""
        clauses = [
            f"UNWIND coalesce(nullIf({items}, []), [null]) AS {name}"
            for items, name in self._items.items()
        ]
        clauses += _where(on_groups)
        clauses += self._grouped() if self._measures else [self._listed(to_count)]
        clauses += [f"WITH *, {cypher} AS {id}" for id, cypher in self._derived.items()]
        return clauses + _where(on_result)

    def summed_up(self, rows: str) -> str:
        return f"{rows}\n{_with(_aliased(self.summary))}"

    def _names(self, ids: frozenset[str]) -> list[str]:
        return [place.variable.name for id, place in self._path.places.items() if id in ids]

    def _listed(self, to_count: bool) -> str:
        """One row for each combination of the entities and relationships that are shown."""
        shown = frozenset(id for term in self._keys.values() for id in term.places)
        items = self._names(shown) + (
            [*self._items.values()] if to_count else _aliased(self._shown)
        )
        return _with(items, distinct=not self._is_one_match(shown))

    def _grouped(self) -> list[str]:
        wholes = [t for t in self._keys.values() if t.kind in ("entity", "relationship")]
        grouping = frozenset(id for term in wholes for id in term.places)
        items, then = [*self._names(grouping), *_aliased(self._shown)], []
        for id, (aggregate, value, places) in self._measures.items():
            template = _AGGREGATES[aggregate]
            if aggregate not in _ADDITIVE or self._is_one_match(grouping | places):
                items.append(f"{template.format(value)} AS {id}")
                continue
            # An order's freight must be added once, however many of its lines matched.
            items.append(f"collect(DISTINCT [{', '.join(self._names(places))}, {value}]) AS {id}s")
            total = template.format("last(each)")
            then.append(f"CALL ({id}s) {{ UNWIND {id}s AS each RETURN {total} AS {id} }}")
        return [_with(items), *then]

    def _is_one_match(self, ids: frozenset[str]) -> bool:
        """Whether these places decide all others, so that no two matches share them."""
        known = set(ids)
        hops = [hop for hop in self._path.hops if not hop.block.is_absent]
        for hop in hops:
            if hop.id not in ids or hop.block.mode == "optional" or self._path.goes_both_ways(hop):
                return False
            known |= {hop.source, hop.target}
        return not self._items and "n0" in known


def _aliased(values: dict[str, str]) -> list[str]:
    return [f"{cypher} AS {id}" for id, cypher in values.items()]


def _where(conditions: list[str]) -> list[str]:
    return [f"WITH * WHERE {' AND '.join(conditions)}"] if conditions else []


def _with(items: list[str], distinct: bool = False) -> str:
    return ("WITH DISTINCT " if distinct else "WITH ") + ",\n  ".join(items)
