"""What a question's own wording says about it, with no model. The cues are English."""

import re
from collections.abc import Iterable
from datetime import timedelta

from neo4j_graphrag_ext.index.terms import folded
from neo4j_graphrag_ext.intervals import interval_in

_FRAMING_WORDS = """
    change changed changes connected connection connections cover covered covers dataset describe
    described everything explain graph know known linked main mention mentioned overall overview
    please related relationship relationships said summarise summarize summary theme themes topic
    topics"""
_FRAMING = frozenset(_FRAMING_WORDS.split())
_EVERYTHING = re.compile(
    r"\b(?:everything|all (?:about|there is|(?:that )?(?:is|we|you) know))", re.IGNORECASE
)
_CONNECTION = re.compile(r"\b(?:connect|relat|link|between|paths?\b)", re.IGNORECASE)
_CHANGES = re.compile(
    r"what(?:['’]s| has| is| was)? (?:changed|new|been added|added)"
    r"(?: here| in the graph| in the data)?"
    r"(?: (?:(?:in |over |during )?(?:the |this )?(?:last |past )?|since (?:last )?)"
    r"(?P<period>today|yesterday|recently|lately|hour|day|week|month|\d+ (?:hour|day|week)s?))?\W*",
    re.IGNORECASE,
)
_DAYS = {"hour": 1 / 24, "today": 1, "day": 1, "yesterday": 2, "month": 30}


def without_framing(question: str, also: Iterable[str] = ()) -> str:
    """Without the words that speak of the graph, or of asking, and not of what is in it.

    A capital inside the sentence makes a name of one, as of the river Main.
    """
    framing = _FRAMING | {word for words in also for word in folded(words).split()}

    def kept(word: re.Match[str]) -> str:
        is_name = word.start() > 0 and not word[0].islower()
        return word[0] if is_name or folded(word[0]) not in framing else ""

    return " ".join(re.sub(r"\w+(?:[-.]\w+)*", kept, question).split())


def asks_for_everything(question: str) -> bool:
    return bool(_EVERYTHING.search(question))


def asks_for_connections(question: str) -> bool:
    return bool(_CONNECTION.search(question))


def changes_within(question: str) -> timedelta | None:
    """How far back, if the question is no more than "What changed this week?" or its like."""
    if not (found := _CHANGES.fullmatch(question)):
        return None
    period = (found["period"] or "").lower()
    return interval_in(period) or timedelta(days=_DAYS.get(period, 7))
