"""Taking out of a graph's texts what an import left in them."""

import html
import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote

from neo4j_graphrag_ext.graph.mapping import Cleanup
from neo4j_graphrag_ext.graph.values import SEPARATOR

NULLS = frozenset(["NULL", "null", "\\N", "NaN", "nan", "N/A", "#N/A"])
URI = re.compile(r"(?:[a-z][\w+.-]*://|urn:)\S+", re.IGNORECASE)
_QUOTED = re.compile(r'\s*"(.*)"\s*', re.DOTALL)
_RDF_TAG = re.compile(r"(?:@[a-z]{2,3}(?:-\w+)*|\^\^\S+)$")


def local_name(name: str) -> str:
    """`label` for `rdfs__label`, and the last part of a URI."""
    if URI.fullmatch(name):
        return unquote(re.split("[#/:]", name.rstrip("#/"))[-1])
    return re.sub(r"^[a-z][a-z\d]*__(?=\w)", "", name)


def _without_quotes(text: str) -> str:
    return html.unescape(match[1] if (match := _QUOTED.fullmatch(text)) else text)


def _without_nulls(text: str) -> str:
    return "" if text in NULLS else text


def _without_rdf(text: str) -> str:
    return local_name(text) if URI.fullmatch(text) else _RDF_TAG.sub("", text)


_STEPS: dict[Cleanup, Callable[[str], str]] = {
    "quotes": _without_quotes,
    "nulls": _without_nulls,
    "rdf": _without_rdf,
}


def cleaned(value: Any, steps: Iterable[Cleanup]) -> Any:
    if isinstance(value, list):
        return [cleaned(item, steps) for item in value]
    if isinstance(value, str):
        for step in steps:
            value = SEPARATOR.join(map(_STEPS[step], value.split(SEPARATOR)))
    return value
