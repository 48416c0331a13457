"""The plan call: its prompt, and what is made of its reply."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from neo4j_graphrag_ext.ask.exact import form
from neo4j_graphrag_ext.ask.prompts import Voice, opening
from neo4j_graphrag_ext.ask.request import QuestionRequest
from neo4j_graphrag_ext.ask.selection import spread
from neo4j_graphrag_ext.ask.wording import changes_within
from neo4j_graphrag_ext.index.bounds import Bounds
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.search import Search
from neo4j_graphrag_ext.llm.prompt import Line, Prompt, Template, prompt_text
from neo4j_graphrag_ext.llm.replies import object_with
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.results.questions import Plan, QuestionKind
from neo4j_graphrag_ext.text import one_line, shorten

MOST_SEARCHES = 16
LONGEST_SEARCH = 200  # characters
_MOST_ENTITIES = 4
_OUTLINE_TOKENS = 1300
_SCHEMA_TOKENS = 1200
_TITLE_LENGTH = 160
_PASSAGES_FOR_AN_OUTLINE = 40
_KINDS: dict[str, QuestionKind] = {"overview": "overview", "topic": "topic", "fact": "fact"}


@dataclass(frozen=True)
class PlanReply:
    plan: Plan
    queries: list[Any] = field(default_factory=list)
    no_figure: str = ""


def own_plan(request: QuestionRequest) -> Plan:
    """For a question that no model has planned. It reads both reports and records."""
    within = changes_within(request.text)
    return Plan(
        kind="topic" if within else "overview", question=request.text, changes_within=within
    )


def plan_prompt(
    reader: IndexReader,
    bounds: Bounds,
    request: QuestionRequest,
    voice: Voice,
    describe: Callable[[int], list[str]],
    most: int,
) -> Prompt[None] | None:
    """Of up to `most` tokens, or None if that is too few. `describe` gives the mapped schema."""
    counter, language = voice.counter, "the language of the outline"
    lines: list[Line[None]] = opening(request, counter, most // 5)
    used = sum(counter.line(line.text) for line in lines)
    template = Template(
        "plan",
        counter,
        language,
        voice.instructions,
        more=f"{prompt_text('plan_queries')}\n\n{form.INSTRUCTIONS}",
        fields={"queries": {"type": "array", "items": form.query_schema()}},
    )
    room = most - used - template.overhead
    if room >= _SCHEMA_TOKENS // 4 and (schema := describe(min(_SCHEMA_TOKENS, room * 2 // 3))):
        lines += [Line("Schema:"), *map(Line, schema)]
    else:
        template = Template("plan", counter, language, voice.instructions)
        lines.append(Line(f"Today is {date.today()}. No exact query can be run."))
    if (room := most - template.render(lines).tokens) < 0:
        return None
    lines += map(Line, _fitting(_outline(reader, bounds), min(room, _OUTLINE_TOKENS), counter))
    return template.render(lines)


def parse_plan(content: str, request: QuestionRequest) -> PlanReply:
    reply = object_with(content, "searches", or_text="kind")
    days = reply.get("changed_in_days")
    within = changes_within(request.text)
    if not within and isinstance(days, int | float) and days > 0:
        within = timedelta(days=min(days, 366))
    kind = _KINDS.get(str(reply.get("kind")).strip().lower(), "overview")
    [question, *_] = [*_texts(reply.get("question"), 1, 1000) * bool(request.history), request.text]
    plan = Plan(
        kind="topic" if within else kind,
        question=question,
        searches=_texts(reply.get("searches"), MOST_SEARCHES),
        framing=_texts(reply.get("framing"), 50),
        entities=_texts(reply.get("entities"), _MOST_ENTITIES),
        everything_about=_texts(reply.get("everything_about"), _MOST_ENTITIES),
        documents=_texts(reply.get("documents"), 20),
        changes_within=within,
    )
    queries = reply.get("queries")
    no_figure = " ".join(_texts(reply.get("no_figure"), 1, 400))
    return PlanReply(plan, queries if isinstance(queries, list) else [], no_figure)


def _texts(value: object, most: int, length: int = LONGEST_SEARCH) -> list[str]:
    texts = (text for text in (value if isinstance(value, list) else [value]) if type(text) is str)
    cleaned = (shorten(one_line(text), length) for text in texts)
    return [text for text in dict.fromkeys(cleaned) if text not in ("", "null")][:most]


def _outline(reader: IndexReader, bounds: Bounds) -> Iterator[str]:
    """Titles from the top down. What no report inside the scope covers goes by its names."""
    yield "Outline, from the largest parts to the smallest:"
    if passages := spread(bounds.unreported, _PASSAGES_FOR_AN_OUTLINE):
        names = (record.name for record in Search(reader, bounds).records(passages))
        yield shorten("; ".join(dict.fromkeys(filter(None, names))), 1000)
    layer = bounds.tops
    while layer:
        layer = sorted(layer, key=lambda community: (-community.entity_count, community.id))
        yield from (shorten(community.title, _TITLE_LENGTH) for community in layer)
        layer = reader.children([community.id for community in layer if community.child_count])


def _fitting(texts: Iterator[str], room: int, counter: TokenCounter) -> Iterator[str]:
    for text in texts:
        if (room := room - counter.count(f"{text}\n") - 1) < 0:
            return
        yield text
