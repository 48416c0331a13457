"""Untidy property values as texts, numbers and dates, in Cypher that never throws on them.

A value that cannot be converted becomes null. The caller counts those.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

from neo4j_graphrag_ext.graph.cleanup import NULLS
from neo4j_graphrag_ext.graph.mapping import Cleanup
from neo4j_graphrag_ext.graph.values import SEPARATOR, as_text

Kind = Literal["number", "date", "text", "list", "entity", "relationship"]

NO_VALUE = ("", *sorted(NULLS))
_NO_VALUE = ", ".join("'" + word.replace("\\", "\\\\") + "'" for word in NO_VALUE)
# datetime() throws on a day that does not exist, so the pattern knows the calendar.
_DAY = (
    "([0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
    "|([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29)"
)
_TIME = (
    "[T ]([01][0-9]|2[0-3])(:[0-5][0-9]){1,2}((?<=:..:..)[.][0-9]{1,9})?"
    "(Z|[+-](0[0-9]|1[0-7])(:?[0-5][0-9])?)?"
)
DATE = f"{_DAY}({_TIME})?"
# Leading zeros and more digits than a float holds mark a code, such as a postcode.
NUMBER = re.compile(r"[-+]?(?!0[0-9]|[0-9]{16})([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_PARAMETER = re.compile(
    r"""`[^`]*`|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/|\$(\w+)""", re.DOTALL
)


def cleaned(value: str, steps: Iterable[Cleanup]) -> str:
    """Without what an import left in a text, much as a refresh reads it."""
    cases = []
    if "quotes" in steps:
        cases += ["""WHEN raw IS :: STRING THEN replace(btrim(raw, '"'), '&amp;', '&')"""]
    if "rdf" in steps:
        cases += [
            "WHEN raw =~ '[a-z]+://[^ ]+' THEN last(split(rtrim(raw, '#/'), ['#', '/']))",
            "WHEN raw CONTAINS '^^' THEN split(raw, '^^')[0]",
            "WHEN raw =~ '(?s).*@[a-z]{2,3}(-[A-Za-z]+)*' "
            "THEN left(raw, size(raw) - size(last(split(raw, '@'))) - 1)",
        ]
    if not cases or value == "null":
        return value
    return f"head([raw IN [{value}] | CASE {' '.join(cases)} ELSE raw END])"


def text(value: str) -> str:
    trimmed = f"trim(toStringOrNull({value}))"
    return f"CASE WHEN NOT {trimmed} IN [{_NO_VALUE}] THEN {trimmed} END"


def texts(value: str) -> str:
    """A list, or a single value, as a list of texts."""
    return f"[item IN [each IN coalesce([] + {value}, []) | {text('each')}] WHERE item IS NOT NULL]"


def separated(value: str) -> str:
    """Like `texts`, for lists that a writer may have joined into one string."""
    split = f"split({value}, '{SEPARATOR}')"
    return texts(f"CASE WHEN {value} IS :: STRING THEN {split} ELSE {value} END")


def number(value: str) -> str:
    # On its own, toFloat takes "Infinity", and reads "30d" as 30. The first test is the quick one.
    is_plain = f"-1e300 < {value} < 1e300 OR toStringOrNull({value}) =~ '[-+. 0-9eE]+'"
    return f"CASE WHEN {is_plain} THEN toFloatOrNull({value}) END"


def date(value: str) -> str:
    """With its time of day. The name of a zone is dropped, since its offset comes before it."""
    written = f"split(trim(toStringOrNull({value})), '[')[0]"
    return f"CASE WHEN {written} =~ '{DATE}' THEN datetime(replace({written}, ' ', 'T')) END"


def is_missing(value: str) -> str:
    return f"coalesce(trim(toStringOrNull({value})), {value}, '') IN [{_NO_VALUE}, []]"


def kind_of(sample: Iterable[Any]) -> Kind | None:
    """What most of a property's values are. None if it has none."""
    kinds: Counter[Kind] = Counter()
    for value in sample:
        if isinstance(value, list):
            return "list"
        written = as_text(value).partition("[")[0]
        if isinstance(value, float) or NUMBER.fullmatch(written):
            kinds["number"] += 1
        elif re.fullmatch("0[0-9]+", written):
            return "text"
        elif as_text(value) not in NO_VALUE:
            kinds["date" if re.fullmatch(DATE, written) else "text"] += 1
    return kinds.most_common(1)[0][0] if kinds else None


def with_literals(statement: str, parameters: dict[str, Any]) -> str:
    """A statement that needs no parameters. Strings, names and comments stay as they are."""
    return _PARAMETER.sub(
        lambda found: _literal(parameters[found[1]]) if found[1] in parameters else found[0],
        statement,
    )


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return f"'{''.join(map(_escaped, value))}'"
    return "null" if value is None else repr(value).replace("e+", "e")


def _escaped(character: str) -> str:
    if character in "\\'":
        return f"\\{character}"
    if character.isprintable() or ord(character) > 0xFFFF:
        return character
    return f"\\u{ord(character):04x}"
