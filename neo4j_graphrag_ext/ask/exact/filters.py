"""A form's filters as Cypher conditions, on values that are known to occur."""

import re
from datetime import date, timedelta

from neo4j_graphrag_ext.ask.exact import conversions
from neo4j_graphrag_ext.ask.exact.fields import Fields, Term
from neo4j_graphrag_ext.ask.exact.form import Filter, FormError
from neo4j_graphrag_ext.ask.exact.near import real_values, spellings
from neo4j_graphrag_ext.ask.exact.paths import Place
from neo4j_graphrag_ext.ask.exact.variables import one_of
from neo4j_graphrag_ext.text import listed

_FIELD = re.compile(r"\b[nrc][0-9]+\b")
_PERIOD = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")
_QUANTITY = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_PARTIAL = {"contains": "CONTAINS", "starts": "STARTS WITH"}


class Filters:
    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._path = fields.path
        self._parameter = fields.path.reach.parameter
        self.on_result: list[str] = []
        self.notes: list[str] = []
        self.unknown: list[str] = []
        """About values that do not occur, in filters that have others that do."""
        self.measured: list[tuple[Place, Term]] = []
        """The numbers and dates that are filtered on."""

    def add_type(self, place: Place) -> None:
        condition = self._on_text(self._fields.about(place, "type"), "=", [place.type])
        place.typed.append(condition)
        place.block.conditions.append(condition)

    def add(self, filter: Filter) -> None:
        term, op, values = self._fields.parse(filter.field), filter.op, filter.values
        if op in ("=", "!=") and values and set(values) <= set(conversions.NO_VALUE):
            op = "missing" if op == "=" else "present"
        if op in ("missing", "present"):
            condition, terms = self._is_missing(term), [term]
            condition = condition if op == "missing" else f"NOT {condition}"
        elif not values:
            raise FormError(f"The filter on {filter.field} needs `values`.")
        elif len(values) == 1 and (other := self._as_field(term, values[0])):
            # An aggregate on either side makes it a filter on the result.
            if term.of_result or other.of_result:
                term, other = (self._fields.parse(f, True) for f in (filter.field, values[0]))
            condition, terms = self._between(term, op, other), [term, other]
        else:
            condition, terms = self._on_values(term, op, values), [term]
        if term.of_result:
            self.on_result.append(condition)
        else:
            places = frozenset(id for each in terms for id in each.places)
            self._path.block_of(places).doubtful.append(condition)

    def _is_missing(self, term: Term) -> str:
        if term.kind in ("entity", "relationship"):
            raise FormError(f"To find what lacks {term.written}, give its hop the mode `absent`.")
        return conversions.is_missing(term.cypher)

    def _as_field(self, term: Term, value: str) -> Term | None:
        if not _FIELD.search(value):
            return None
        try:
            return self._fields.parse(value)
        except FormError:
            if term.kind in ("number", "date"):
                raise
            return None  # a text that only looks like one, such as "n1.large"

    def _between(self, left: Term, op: str, right: Term) -> str:
        fields, kinds = self._fields, {left.kind, right.kind}
        if "list" in kinds:
            raise FormError(f"{left.written} and {right.written} cannot be compared.")
        if op in _PARTIAL:
            return f"toLower({fields.text(left)}) {_PARTIAL[op]} toLower({fields.text(right)})"
        if kinds == {"entity"} and op in ("=", "!="):
            sides = [left.cypher, right.cypher]
        elif "date" in kinds:
            sides = [f"({fields.date(term)}).epochMillis" for term in (left, right)]
        else:
            sides = list(map(fields.number if "number" in kinds else fields.text, (left, right)))
        return f" {'<>' if op == '!=' else op} ".join(sides)

    def _on_values(self, term: Term, op: str, values: list[str]) -> str:
        is_order = op[0] in "<>"
        # A stored value is converted to what it is compared with, whatever most of its kind are.
        is_open = term.is_stored and is_order and term.kind == "text"
        are_numbers = all(map(_QUANTITY.fullmatch, values))
        are_dates = all(_PERIOD.fullmatch(v) or re.fullmatch(conversions.DATE, v) for v in values)
        is_code = term.is_stored and not is_order and (term.is_key or not are_numbers)
        if op in _PARTIAL:
            return self._on_text(term, op, values)
        if term.kind == "date" or (is_open and are_dates and not are_numbers):
            options = [self._on_date(term, op.removeprefix("!"), value) for value in values]
        elif (term.kind == "number" and not is_code) or (is_open and are_numbers):
            if not are_numbers:
                raise FormError(f"Compare {term.written} with plain numbers, such as 1250.5.")
            number = self._fields.number(term)
            options = [
                f"{number} {op.removeprefix('!')} {self._parameter(float(v))}" for v in values
            ]
        else:
            return self._on_text(term, op, values)
        if len(term.places) == 1 and term.kind in ("number", "date"):
            self.measured.append((self._path.places[min(term.places)], term))
        return f"NOT ({one_of(options)})" if op == "!=" else one_of(options)

    def _on_date(self, term: Term, op: str, value: str) -> str:
        moment = self._fields.date(term)
        if not (period := _PERIOD.fullmatch(value)):
            if not re.fullmatch(conversions.DATE, value):
                raise _not_a_date(term, value)
            other = f"datetime({self._parameter(value.replace(' ', 'T'))})"
            return f"({moment}).epochMillis {op} {other}.epochMillis"
        try:
            first = date(*(int(part or 1) for part in period.groups()))
            if period[3]:
                last = first
            elif period[2] and first.month < 12:
                last = first.replace(month=first.month + 1) - timedelta(1)
            else:
                last = first.replace(month=12, day=31)
        except ValueError:
            raise _not_a_date(term, value) from None
        start, end = (f"date({self._parameter(day.isoformat())})" for day in (first, last))
        if op == "=":
            return f"{start} <= date({moment}) <= {end}"
        return f"date({moment}) {op} {start if op in ('<', '>=') else end}"

    def _on_text(self, term: Term, op: str, values: list[str]) -> str:
        is_list = term.kind == "list"
        value = self._fields.texts(term) if is_list else self._fields.text(term)
        item = "word" if is_list else value
        if op[0] in "<>":
            # As a text, every month would come before "6".
            if term.like and not all(_shape(each) == _shape(term.like) for each in values):
                raise FormError(f"{term.written} is written like {term.like}.")
            test = one_of(f"{item} {op} {self._parameter(each)}" for each in values)
        else:
            found = self._occurring(term, value if is_list else f"[{value}]", op, values)
            if op in _PARTIAL:
                lowered = (f"toLower({self._parameter(each)})" for each in found)
                test = one_of(f"toLower({item}) {_PARTIAL[op]} {each}" for each in lowered)
            else:
                test = f"{item} IN {self._parameter(found)}"
        test = f"any(word IN {value} WHERE {test})" if is_list else test
        return f"NOT {test}" if op == "!=" else test

    def _occurring(self, term: Term, items: str, op: str, values: list[str]) -> list[str]:
        """The values as the graph spells them. One that it lacks would pass for a zero."""
        if len(term.places) != 1:
            return values
        place = self._path.places[min(term.places)]
        reach, match = self._path.reach, self._path.alone(place)
        known = spellings(reach, match, items, _PARTIAL.get(op, "="), values)
        found: list[str] = []
        unknown: list[str] = []
        for value in values:
            real = known.get(value, [])
            real = [value] if real and (op in _PARTIAL or (term.is_key and value in real)) else real
            found += real
            if not real:
                verb = {"contains": "containing", "starts": "starting with"}.get(op, "equal to")
                # Each takes a pass over the graph.
                nearest = real_values(reach, match, items, value) if len(unknown) < 4 else ""
                subject = place.what if place.typed or not place.type else place.noun
                unknown.append(f"No {subject} has {term.written} {verb} {value!r}. {nearest}")
            elif real != [value]:
                self.notes.append(f"{value!r} was taken as {listed(map(repr, real), 5)}.")
        if not found:
            raise FormError(" ".join(unknown).strip())
        self.unknown += map(str.strip, unknown)
        return found


def _shape(text: str) -> str:
    return re.sub("[0-9]", "0", text)


def _not_a_date(term: Term, value: str) -> FormError:
    return FormError(
        f"{term.written} is a date, and {value!r} is not. Write 2024, 2024-03 or 2024-03-31."
    )
