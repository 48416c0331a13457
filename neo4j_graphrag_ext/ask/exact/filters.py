"""A form's filters as Cypher conditions, on values that are known to occur."""

import re
from datetime import date, timedelta

from neo4j_graphrag_ext.ask.exact import conversions
from neo4j_graphrag_ext.ask.exact.columns import Columns
from neo4j_graphrag_ext.ask.exact.fields import Fields, Term
from neo4j_graphrag_ext.ask.exact.form import Filter, FormError
from neo4j_graphrag_ext.ask.exact.near import real_values, spellings
from neo4j_graphrag_ext.ask.exact.paths import Block, Place
from neo4j_graphrag_ext.ask.exact.ranks import Ranks
from neo4j_graphrag_ext.ask.exact.variables import one_of
from neo4j_graphrag_ext.text import listed

_FIELD = re.compile(r"\b[nrc][0-9]+\b")
_PERIOD = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")
_QUANTITY = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_PARTIAL = {"contains": "CONTAINS", "starts": "STARTS WITH"}


class Filters:
    def __init__(self, fields: Fields, ranks: Ranks) -> None:
        self._ranks = ranks
        self._fields = fields
        self._path = fields.path
        self._parameter = fields.path.reach.parameter
        self.on_groups: list[str] = []
        """On grouping columns that only the whole row decides: a list's item, an optional hop."""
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

    def add(self, filter: Filter, columns: Columns) -> None:
        term, op, values = self._fields.parse(filter.field), filter.op, filter.values
        if op in ("=", "!=") and values and set(values) <= set(conversions.NO_VALUE):
            op = "missing" if op == "=" else "present"
        written = [filter.field]
        if op in ("missing", "present"):
            condition, terms = self._is_missing(term), [term]
            condition = condition if op == "missing" else f"NOT {condition}"
        elif not values:
            raise FormError(f"The filter on {filter.field} needs `values`.")
        elif len(values) == 1 and (other := self._as_field(term, op, values[0])):
            written += values
            # An aggregate on either side makes it a filter on the result.
            if term.of_result or other.of_result:
                term, other = (self._fields.parse(f, True) for f in written)
            condition, terms = self._between(term, op, other), [term, other]
        else:
            condition, terms = self._on_values(term, op, values), [term]
        named = {id for field in written for id in self._fields.columns_in(field)}
        if named & columns.summary.keys():
            raise FormError("An aggregate of aggregates cannot be filtered on.")
        if term.of_result:
            self.on_result.append(condition)
            return
        block = self._path.block_of(frozenset(id for each in terms for id in each.places))
        behind = frozenset(id for name in named for id in columns.terms[name].places)
        if not block.is_absent and (term.item or self._path.block_of(behind).mode == "optional"):
            self.on_groups.append(condition)
            return
        self._require_effect(block, columns)
        if op == "missing" and block.mode == "optional":
            self._require_missing(term, condition)
        if any(column.item and column.cypher == term.cypher for column in columns.terms.values()):
            self.notes.append(
                f"The filter on {term.written} chose what is counted, not the rows. A row for "
                "another value counts only what also passes the filter."
            )
        block.doubtful.append(condition)

    def _require_effect(self, block: Block, columns: Columns) -> None:
        """An optional hop keeps every start, so its filters can only show in its columns."""
        shown = {each for id in columns.places for each in self._path.places[id].block.lineage()}
        if any(each.mode == "optional" and each not in shown for each in block.lineage()):
            raise FormError(
                "A filter on an optional hop that is in no column changes nothing. Give the hop "
                "the mode `required` to keep what has it, or `absent` to keep what lacks it."
            )

    def _require_missing(self, term: Term, condition: str) -> None:
        """In SQL, this is how one asks for what lacks the hop."""
        place = self._path.places[min(term.places)]
        if len(term.places) == 1 and not self._path.reach.exists(
            f"{self._path.alone(place)} AND {condition}"
        ):
            raise FormError(
                f"Every {place.what} has {term.written}. To find what lacks the hop, give it the "
                "mode `absent` and leave this filter out."
            )

    def _is_missing(self, term: Term) -> str:
        if term.kind in ("entity", "relationship"):
            raise FormError(f"To find what lacks {term.written}, give its hop the mode `absent`.")
        return conversions.is_missing(term.item or term.cypher)

    def _as_field(self, term: Term, op: str, value: str) -> Term | None:
        """A value that the graph holds is a text, even one such as "c1"."""
        if not _FIELD.search(value):
            return None
        is_measured = term.kind in ("number", "date")
        if (not is_measured or (term.is_stored and op[0] not in "<>")) and self._holds(
            term, op, value
        ):
            if (
                term.kind == "entity"
                and value[0] == "n"
                and value in self._path.places.keys() - term.places
            ):
                raise FormError(
                    f"{value!r} is both a name and a field. Filter on name({min(term.places)}) "
                    f"for the name, or give the value as ({value}) for the field."
                )
            return None
        try:
            other = self._fields.parse(value)
        except FormError:
            if is_measured:
                raise
            return None  # a text that only looks like one, such as "n1.large"
        is_senseless = other.cypher == term.cypher or (other.kind == "relationship" != term.kind)
        is_senseless |= other.of_result and other.kind == "number" and term.kind != "number"
        return None if is_senseless and not is_measured else other

    def _holds(self, term: Term, op: str, value: str) -> bool:
        if len(term.places) != 1:
            return False
        match, items = (
            self._path.alone(self._path.places[min(term.places)]),
            self._fields.texts(term),
        )
        return bool(spellings(self._path.reach, match, items, _PARTIAL.get(op, "="), [value]))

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
        elif (
            op[0] in "<>"
            and "number" not in kinds
            and any(map(self._ranks.is_numeric, (left, right)))
        ):
            sides = [fields.number(self._ranks.as_number(term)) for term in (left, right)]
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
        elif is_order and self._ranks.is_numeric(term):
            return self._on_values(self._ranks.as_number(term), op, values)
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
        if term.item:
            if op != "!=":  # so that the notes count only what can reach a row
                self._path.block_of(term.places).doubtful.append(
                    f"any(word IN {value} WHERE {test})"
                )
            value = f"[{term.item}]"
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
