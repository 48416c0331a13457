"""Reading what models really send: JSON amid prose or reasoning, with loose types."""

import math
import re
from dataclasses import dataclass
from typing import Any, cast

import json_repair

from neo4j_graphrag_ext.llm.failures import Garbled
from neo4j_graphrag_ext.text import one_line, shorten

_REASONING_END = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
_REASONING_START = re.compile(r"\s*<(?:think|thinking|reasoning)>", re.IGNORECASE)
_ID = re.compile(r"\b[a-z]\d+\b")
_INLINE_IDS = re.compile(r"\s*\[\s*[cefpr]\d+(?:\s*[,;]\s*[cefpr]\d+)*\s*\]")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_WORD_SCORES = {"high": 0.8, "medium": 0.5, "low": 0.2, "none": 0.0}


@dataclass(frozen=True)
class Statement:
    text: str
    evidence: tuple[str, ...]
    score: float = 0
    replaces: str | None = None
    """The short id of the statement that this one supersedes."""


@dataclass(frozen=True)
class ReportReply:
    title: str
    summary: str
    rating: float
    rating_reason: str
    findings: tuple[Statement, ...]


def without_reasoning(content: str) -> str:
    content = _REASONING_END.split(content)[-1]
    return "" if _REASONING_START.match(content) else content


def parse_report(content: str) -> ReportReply:
    reply = object_with(content, "findings")
    findings = parse_statements(reply["findings"])
    title, summary = _text(reply.get("title")), _text(reply.get("summary"))
    if not findings:
        raise Garbled("it has no findings")
    return ReportReply(
        shorten(title or summary or findings[0].text, 200),
        summary,
        _number(reply.get("rating"), 10),
        _text(reply.get("rating_reason") or reply.get("rating_explanation")),
        findings,
    )


def parse_points(content: str) -> tuple[Statement, ...]:
    listed = object_with(content, "points")["points"]
    points = parse_statements(listed)
    if listed and not points:
        raise Garbled("its points have no text")
    return points


def object_with(content: str, key: str, or_text: str = "") -> dict[str, Any]:
    """The reply's JSON object that has a list under `key`, with its names in lower case.

    Failing that, one with a text under `or_text` will do. Raises Garbled if there is none, or if
    the reply broke off.
    """
    parsed = _repaired(without_reasoning(content))
    found = _search(parsed, key) or (_search(parsed, or_text, str) if or_text else None)
    if found is None:
        raise Garbled(f"it holds no JSON object with a list of {key}")
    return found


def _repaired(text: str) -> Any:
    try:
        parsed, repairs = cast(Any, json_repair.loads(text, logging=True))
    except ValueError, RecursionError:
        return None
    # Some servers end a reply that broke off as if it were whole. A list or string is still open.
    last = repairs[-1] if repairs else {"text": "", "context": ""}
    is_at_end = len(last["context"]) <= 10  # it shows ten characters on each side
    is_open = re.search(f"missed the closing {'(]|quote)' if is_at_end else ']'}", last["text"])
    if is_open or re.search(r'("\s*:|[^}],|,\s*"\w+")\s*$', text):  # or a value is to come
        raise Garbled("it was cut off")
    return parsed


def _search(parsed: Any, key: str, kind: type = list) -> dict[str, Any] | None:
    """The last object that has the key, since drafts and examples come before the result."""
    if isinstance(parsed, dict):
        folded = _folded(parsed)
        if kind is list and isinstance(folded.get(key), str):  # the list, written out as a string
            folded[key] = _repaired(folded[key])
        if isinstance(folded.get(key), kind):
            return folded
        parsed = list(parsed.values())
    if isinstance(parsed, list):
        return next(filter(None, (_search(item, key, kind) for item in reversed(parsed))), None)
    return None


def _folded(fields: dict[Any, Any]) -> dict[str, Any]:
    return {str(name).lower(): value for name, value in fields.items()}


def parse_statements(items: list[Any]) -> tuple[Statement, ...]:
    statements = []
    for item in items:
        fields = _folded(item) if isinstance(item, dict) else {"text": item}
        names = (
            ["text"] if fields.get("text") else ["finding", "description", "summary", "explanation"]
        )
        raw = " ".join(fields[name] for name in names if isinstance(fields.get(name), str))
        evidence = fields.get("evidence") or []
        cited = [
            *(evidence if isinstance(evidence, list) else [evidence]),
            *_INLINE_IDS.findall(raw),
        ]
        ids = [id for entry in cited for id in _ID.findall(str(entry).lower()) or [str(entry)]]
        if text := _text(raw):
            score = _number(fields.get("score"), 100)
            replaced = _ID.search(str(fields.get("replaces")).lower())
            statements.append(Statement(text, tuple(ids), score, replaced[0] if replaced else None))
    return tuple(statements)


def _text(value: Any) -> str:
    # Short ids mean nothing outside their prompt, and would pass for others in the next.
    return one_line(_INLINE_IDS.sub("", value)) if isinstance(value, str) else ""


def _number(value: Any, most: float) -> float:
    """A number from 0 to `most`; the middle when the model gave none."""
    if isinstance(value, str):
        if match := _NUMBER.search(value):
            value = float(match[0].replace(",", "."))
        else:
            value = _WORD_SCORES.get(value.strip().lower(), 0.5) * most
    if not isinstance(value, int | float) or (isinstance(value, float) and math.isnan(value)):
        return most / 2
    return float(min(max(value, 0), most))
