"""A form's fields, such as `r2.price * (1 - r2.discount)`, as Cypher.

Python's parser reads them. Nothing is evaluated, and only what is handled here is taken.
"""

import ast
import re
import warnings
from dataclasses import dataclass, replace

from neo4j_graphrag_ext.ask.exact import conversions
from neo4j_graphrag_ext.ask.exact.conversions import Kind
from neo4j_graphrag_ext.ask.exact.form import FormError
from neo4j_graphrag_ext.ask.exact.paths import Path, Place
from neo4j_graphrag_ext.text import did_you_mean

_SAMPLE = 200
_MOST_PARTS = 60
_LONGEST_CYPHER = 100_000
_PROPERTY = re.compile(r"\b([nr][0-9]+)\.(?:`([^`]+)`|(\w+))")
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_OF_PLACES = ("name", "type", "description", "document", "degree")
_OF_DATES: dict[str, tuple[str, Kind]] = {
    "year": ("date({}).year", "number"),
    "quarter": ("head([day IN [{}] | day.year + '-Q' + day.quarter])", "text"),
    "month": ("left(toString(date({})), 7)", "text"),
    "day": ("datetime(toString(date({})))", "date"),
    "weekday": (
        "['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday']"
        "[date({}).dayOfWeek - 1]",
        "text",
    ),
}

_WRITTEN = {"quarter": "2024-Q1", "month": "2024-03", "weekday": "Monday"}


@dataclass(frozen=True)
class Term:
    written: str
    cypher: str
    kind: Kind
    places: frozenset[str] = frozenset()
    is_stored: bool = False
    """As it stands in the graph, so that only most of its values are of its kind."""
    is_key: bool = False
    is_empty: bool = False
    like: str = ""
    """For a part of a date that is a text, how it is written."""
    item: str = ""
    """For a column that is a list, the variable that holds each row's item."""
    of_result: bool = False
    """Known only once the rows are grouped."""


@dataclass(frozen=True)
class Doubt:
    """A kind of value that drops out of a computation, and so has to be counted."""

    places: frozenset[str]
    condition: str
    problem: str
    example: str = "null"
    usable: str = ""
    """For a conversion, the condition under which it worked."""


class Fields:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.doubts: dict[Doubt, None] = {}
        self.columns: dict[str, Term] = {}
        """What c1, c2 and so on stand for."""
        self._properties: dict[tuple[str, str], Term] = {}

    def parse(self, written: str, of_result: bool = False) -> Term:
        """A field that uses an aggregate is computed on the result, and so from columns alone."""
        of_result = of_result or any(self.columns[id].of_result for id in self.columns_in(written))
        term = self._term(_syntax(written), of_result, written)
        return replace(term, written=written, of_result=of_result)

    def columns_in(self, written: str) -> set[str]:
        names = {part.id for part in ast.walk(_syntax(written)) if isinstance(part, ast.Name)}
        return names & self.columns.keys()

    def _term(self, tree: ast.expr, of_result: bool, written: str) -> Term:
        term = self._translate(tree, of_result, written)
        if len(term.cypher) > _LONGEST_CYPHER:  # columns that square one another grow quickly
            raise FormError(f"The field {written!r} is too long.")
        return term

    def _translate(self, tree: ast.expr, of_result: bool, written: str) -> Term:
        kind: Kind

        def inner(part: ast.expr) -> Term:
            return self._term(part, of_result, written)

        match tree:
            case ast.Name(id) if column := self.columns.get(id):
                if not of_result:
                    return column
                kind = "text" if column.kind in ("list", "entity", "relationship") else column.kind
                is_stored = column.is_stored and kind == column.kind
                return Term(column.written, id, kind, is_stored=is_stored, of_result=True)
            case ast.Constant(int() | float() as value) if value < 1e100:
                return Term(str(value), self.path.reach.parameter(float(value)), "number")
            case ast.UnaryOp(ast.USub(), operand):
                term = inner(operand)
                return Term(term.written, f"(-{self.number(term)})", "number", term.places)
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                return self._arithmetic(inner(left), _ARITHMETIC[type(operator)], inner(right))
            case ast.Call(ast.Name(function), [argument], []) if function in _OF_DATES:
                term, (template, kind) = inner(argument), _OF_DATES[function]
                cypher = template.format(self.date(term))
                like = _WRITTEN.get(function, "")
                return Term(f"{function}({term.written})", cypher, kind, term.places, like=like)
            case ast.Name(id):
                place = self._place(id, of_result)
                kind = "entity" if place.variable.is_node else "relationship"
                return Term(id, place.variable.name, kind, frozenset([id]))
            case ast.Subscript(ast.Name(id), ast.Constant(str() as name)):
                return self._property(self._place(id, of_result), name)
            case ast.Call(ast.Name(function), [ast.Name(id)], []) if function in _OF_PLACES:
                return self.about(self._place(id, of_result), function)
        raise _not_a_field(written)

    def _place(self, id: str, of_result: bool) -> Place:
        if id not in self.path.places:
            known = ", ".join([*self.path.places, *self.columns])
            raise FormError(f"There is no {id!r} here. A field can start from: {known}.")
        if of_result:
            raise FormError(f"To compute with both {id} and an aggregate, make each a column.")
        return self.path.places[id]

    def _property(self, place: Place, name: str) -> Term:
        variable = place.variable
        folded = {known.casefold(): known for known in variable.properties}
        if name not in variable.properties:
            if name.casefold() not in folded and name in _OF_PLACES:
                return self.about(place, name)
            if name.casefold() not in folded:
                raise FormError(
                    f"The mapping gives no {place.what} a property {name!r}. "
                    + did_you_mean(name, variable.properties)
                )
            name = folded[name.casefold()]
        if (place.id, name) not in self._properties:
            value = variable.stored(name)
            sample = self.path.reach.read(
                f"{self.path.alone(place)} AND NOT {conversions.is_missing(value)} "
                f"RETURN {value} AS value LIMIT {_SAMPLE}"
            )
            kind = conversions.kind_of(row["value"] for row in sample)
            if any(name in entry.description for entry, _ in variable.entries):
                self._doubt_descriptions(place)
            self._properties[place.id, name] = Term(
                f"{place.id}.{name}",
                value,
                kind or "text",
                frozenset([place.id]),
                is_stored=True,
                is_key=any(name == getattr(entry, "key", "") for entry, _ in variable.entries),
                is_empty=kind is None,
            )
        return self._properties[place.id, name]

    def about(self, place: Place, function: str) -> Term:
        """What is known about any entity or relationship, whatever its properties are called."""
        reach, variable = self.path.reach, place.variable
        term = Term(f"{function}({place.id})", "", "text", frozenset([place.id]))
        match function:
            case "description":
                self._doubt_descriptions(place)
                return replace(term, cypher=variable.description(), is_stored=True)
            case "document":
                return replace(term, cypher=reach.documents(variable), kind="list")
            case "type" if reach.types(variable) == f"[type({variable.name})]":
                return replace(term, cypher=f"type({variable.name})")  # quicker than a list of one
            case "type":
                return replace(term, cypher=reach.types(variable), kind="list")
            case "name" if variable.is_node:
                return replace(term, cypher=variable.entity_name())
            case "name":
                return replace(term, cypher=f"head({reach.types(variable)})")
        if not variable.is_node:
            raise FormError(f"Only an entity has a degree, and {place.id} is a relationship.")
        return replace(term, cypher=reach.degree(variable), kind="number")

    def _doubt_descriptions(self, place: Place) -> None:
        if any(getattr(entry, "description_where", "") for entry, _ in place.variable.entries):
            problem = "a description that `description_where` holds back, so it counts as missing"
            self.doubts[Doubt(frozenset([place.id]), place.variable.is_held_back(), problem)] = None

    def _arithmetic(self, left: Term, operator: str, right: Term) -> Term:
        if "date" in (left.kind, right.kind):
            if operator != "-" or "number" in (left.kind, right.kind):
                raise FormError("The only arithmetic on dates is one minus another.")
            first, second = (f"({self.date(term)}).epochMillis" for term in (left, right))
            cypher = f"(({first} - {second}) / 86400000.0)"
        else:
            first, second = self.number(left), self.number(right)
            if operator == "/":
                if right.places:
                    problem = f"0 for {right.written}, which nothing can be divided by"
                    self.doubts[Doubt(right.places, f"{second} = 0", problem)] = None
                second = f"nullIf(toFloat({second}), 0.0)"
            cypher = f"({first} {operator} {second})"
        written = f"{left.written} {operator} {right.written}"
        return Term(written, cypher, "number", left.places | right.places)

    def number(self, term: Term) -> str:
        return self._converted(term, "number", conversions.number(term.cypher))

    def date(self, term: Term) -> str:
        return self._converted(term, "date", conversions.date(term.cypher))

    def text(self, term: Term) -> str:
        """An entity's text is its name."""
        if term.kind in ("entity", "relationship"):
            [id] = term.places
            return self.about(self.path.places[id], "name").cypher
        if not term.is_stored and term.kind != "text":
            return f"toString({term.cypher})"
        return self._converted(term, "text", conversions.text(term.cypher))

    def texts(self, term: Term) -> str:
        if term.is_stored:
            return conversions.texts(term.cypher)
        return term.cypher if term.kind == "list" else f"[{self.text(term)}]"

    def typed(self, term: Term) -> str:
        convert = {"number": self.number, "date": self.date}.get(term.kind, self.text)
        return convert(term)

    def _converted(self, term: Term, kind: Kind, converted: str) -> str:
        if not term.is_stored:
            if term.kind != kind:
                raise FormError(f"{term.written} is not a {kind}.")
            return term.cypher
        if term.is_empty and kind != "text":
            raise FormError(f"{term.written} has no values to compute with.")
        if term.places:
            name, missing = term.written, conversions.is_missing(term.cypher)
            lost = f"{converted} IS NULL"
            self.doubts[Doubt(term.places, f"{lost} AND {missing}", f"no value for {name}")] = None
            unusable = Doubt(
                term.places,
                f"{lost} AND NOT {missing}",
                f"a value for {name} that is not a {kind}",
                example=f"left(toStringOrNull({term.cypher}), 40)",
                usable=f"{converted} IS NOT NULL",
            )
            self.doubts[unusable] = None
        return converted


def _syntax(written: str) -> ast.expr:
    # As a subscript, a property may have any name, even `from` or `class`.
    source = _PROPERTY.sub(lambda found: f"{found[1]}[{found[2] or found[3]!r}]", written)
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            tree = ast.parse(source.strip(), mode="eval").body
    except SyntaxError, ValueError, MemoryError, RecursionError:
        raise _not_a_field(written) from None
    if sum(isinstance(part, ast.expr) for part in ast.walk(tree)) > _MOST_PARTS:
        raise FormError(f"The field {written!r} is too long.")
    return tree


def _not_a_field(written: str) -> FormError:
    functions = ", ".join(f"{name}()" for name in (*_OF_PLACES, *_OF_DATES))
    return FormError(
        f"{written!r} is not a field. Use n0, r1, n0.property, c1, numbers, + - * / and "
        f"{functions}. A count, sum or mean is a column's `aggregate`."
    )
