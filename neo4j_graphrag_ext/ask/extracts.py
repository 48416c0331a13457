"""Points and an answer with no model: the lines that best match the question, as they stand."""

import math

from neo4j_graphrag_ext.ask.citations import CitedText, Markers
from neo4j_graphrag_ext.ask.mapper import Mapped
from neo4j_graphrag_ext.ask.material import Item, Scored
from neo4j_graphrag_ext.ask.ranking import Pool
from neo4j_graphrag_ext.index.terms import phrases_of
from neo4j_graphrag_ext.llm.prompt import inert
from neo4j_graphrag_ext.text import shorten

_LINES = 8
_LABEL = "Extracts, made with no model. These lines best match the question's words:"


def extract_points(words: str, items: list[Item]) -> Mapped:
    """With no words to match, as for "What are the main themes?", the first lines are the best."""
    scores = Pool(items).scores(words, loose=True)
    if not phrases_of(words):
        scores = {item: 1 / rank for rank, item in enumerate(items[:_LINES], 1)}
    # An extract's finding repeats a record, so the record is preferred.
    ranked = sorted(scores, key=lambda item: (-scores[item], item.kind == "finding"))
    points: dict[str, Scored] = {}
    for item in ranked:
        text, score = shorten(item.text, 280), math.ceil(100 * scores[item] / scores[ranked[0]])
        points.setdefault(text, Scored(text, score, (item,)))
    best = list(points.values())[:_LINES]
    return Mapped(best, found=len(best))


def extract_answer(points: list[Scored]) -> CitedText:
    markers = Markers()
    lines = [f"- {inert(point.text)} {markers.bracketed(point.items)}" for point in points]
    return CitedText("\n".join([_LABEL, *lines]), markers)
