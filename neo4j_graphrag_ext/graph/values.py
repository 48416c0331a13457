"""Property values, however loosely typed, as text."""

import re
from collections.abc import Iterable
from typing import Any

from neo4j.spatial import Point

from neo4j_graphrag_ext.text import one_line

SEPARATOR = "<SEP>"
_EXCERPT_LENGTH = 240
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


def as_text(value: Any, joiner: str = ", ") -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        if SEPARATOR not in value:
            return one_line(value)
        value = value.split(SEPARATOR)
    if isinstance(value, Point):
        return f"point({', '.join(map(str, value))})"
    if isinstance(value, list):
        return joiner.join(dict.fromkeys(filter(None, map(as_text, value))))
    if isinstance(value, bytes | bytearray):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if hasattr(value, "iso_format"):
        return str(value.iso_format()).replace(".000000000", "")
    return one_line(str(value))


def as_key(value: Any) -> str:
    """A string key is kept to the letter, so that it still matches the user's node."""
    return value if isinstance(value, str) else as_text(value)


def as_items(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    items = value if isinstance(value, list) else as_key(value).split(SEPARATOR)
    return tuple(sorted(set(filter(None, map(as_text, items)))))


def as_facts(names: Iterable[str], values: Iterable[Any]) -> str:
    """Those that are set, as `name: value; name: value`."""
    return "; ".join(
        f"{one_line(name)}: {text}"
        for name, value in zip(names, values, strict=True)
        if (text := as_text(value))
    )


def as_body(description: Any, names: Iterable[str], values: Iterable[Any]) -> str:
    prose = as_text(description, " ")
    if not names:
        return prose
    facts = as_facts(names, values)
    return f"{prose} ({facts})" if prose and facts else prose or facts


def ends_in_list(description: Any, values: list[Any] | None) -> bool:
    """Whether the last thing in a body is a list, to which a writer may append."""
    last = next(filter(as_text, reversed(values)), None) if values else None
    last = description if last is None else last
    return isinstance(last, list) or (isinstance(last, str) and SEPARATOR in last)


def excerpts(name: str, chunk_texts: Iterable[Any], most: int = 2) -> str:
    """The first sentences of some chunks that name an entity."""
    mention = re.compile(re.escape(name), re.IGNORECASE)
    found: dict[str, None] = {}
    for text in chunk_texts:
        for sentence in _SENTENCE_END.split(as_text(text, " ")):
            if len(found) < most and (match := mention.search(sentence)):
                start = max(0, match.end() - _EXCERPT_LENGTH * 3 // 4)
                found[sentence[start : start + _EXCERPT_LENGTH]] = None
    return " ".join(f'Excerpt: "{sentence}"' for sentence in found)
