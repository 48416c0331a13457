"""The ways of answering that the quality benchmark compares: the product, and two baselines."""

from dataclasses import dataclass

from benchmarks.folder import Row
from neo4j_graphrag_ext import GraphRAGIndex
from neo4j_graphrag_ext.ask.prompts import Prompts, Voice, limits_of
from neo4j_graphrag_ext.ask.request import QuestionRequest
from neo4j_graphrag_ext.ask.searching import Found
from neo4j_graphrag_ext.ask.selection import fill_depth
from neo4j_graphrag_ext.index.bounds import bounds_of
from neo4j_graphrag_ext.index.naming import IndexName
from neo4j_graphrag_ext.index.reader import IndexReader, read_index
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.results.questions import Scope
from neo4j_graphrag_ext.results.usage import Usage


@dataclass
class Attempt:
    id: str
    method: str
    text: str
    calls: int
    prompt_tokens: int
    output_before_answer: int
    plan: dict | None = None
    stated: list[int] | None = None

    @classmethod
    def of(cls, question: Row, method: str, text: str, usage: Usage, **more) -> Attempt:
        before = usage.output_tokens - usage.of("reduce").output_tokens
        return cls(question["id"], method, text, usage.calls, usage.prompt_tokens, before, **more)


def planned(index: GraphRAGIndex, question: Row, _: int) -> Attempt:
    answer = index.ask(question["question"])
    plan = answer.plan and answer.plan.model_dump(mode="json")
    return Attempt.of(question, "planned", answer.answer, answer.receipt.usage, plan=plan)


def by_level(index: GraphRAGIndex, question: Row, level: int) -> Attempt:
    answer = index.ask(question["question"], level=level)
    return Attempt.of(question, "level", answer.answer, answer.receipt.usage)


def hybrid(index: GraphRAGIndex, question: Row, _: int) -> Attempt:
    """The records that match the question by text and vectors, to the budget, in one call."""
    services, settings, text = index.services, index.settings, question["question"]
    model, meter = services.model(Stop(), 3), Meter(settings)
    request = QuestionRequest(text, [], Scope(), settings.budget, None)
    prompts = Prompts(request, Voice(services.counter), limits_of(settings, settings.budget))
    room = prompts.room_to_answer(settings.budget)

    def embed(name: str, texts: tuple[str, ...]) -> list[list[float]]:
        return model.embed(name, list(texts), services.counter.count(text), meter)

    def gather(reader: IndexReader) -> Prompt:
        found = Found(reader, bounds_of(reader, Scope()), [text], [], room // 50, embed)
        depth, _ = fill_depth([(found.records(), 1)], room, prompts.size)
        return prompts.for_answer([], [], depth, may_search=False)

    prompt, replies = read_index(services.database, IndexName.of(settings), gather), [""]
    name = services.endpoint.question_model
    model.stream(name, prompt, lambda reply: replies.append(reply) or True, meter)
    return Attempt.of(question, "hybrid", replies[-1], meter.usage)


METHODS = {"planned": planned, "hybrid": hybrid, "level": by_level}
