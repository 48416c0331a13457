"""A question as it was put, checked before anything is read or spent."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.results.answers import Answer
from neo4j_graphrag_ext.results.questions import Scope
from neo4j_graphrag_ext.text import one_line

History = Iterable[Answer | tuple[str, str] | Mapping[str, Any]]
"""Earlier turns, the oldest first: answers, pairs of question and answer, or chat messages."""
Names = str | Iterable[str]

_MOST_QUESTION_TOKENS = 1000
_MOST_MESSAGES = 8
_LONGEST_MESSAGE = 8000  # characters; more than any prompt takes of it
_MOST_NAMES = 1000
_OLD_CITATION = re.compile(r" ?\[(?:[cefrt]\d+|gr[fp]-[0-9a-f-]+)\]")
_ROLES: dict[str, Literal["user", "assistant"]] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
}


class QuestionOptions(TypedDict, total=False):
    """As in `GraphRAGIndex.ask`."""

    history: History | None
    documents: Names | None
    labels: Names | None
    under: str | None
    budget: int | None
    level: int | None
    index: str | None
    tenant: str | None


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True)
class QuestionRequest:
    text: str
    history: list[Message]
    scope: Scope
    budget: int | None
    """None when a level is read."""
    level: int | None


def checked_request(
    question: str, options: QuestionOptions, default_budget: int, counter: TokenCounter
) -> QuestionRequest:
    if unknown := options.keys() - QuestionOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    budget, level = options.get("budget"), options.get("level")
    if level is not None and budget is not None:
        raise SettingsError("--level reads all reports of a level. Pass it or --budget.")
    if (level or 0) < 0:
        raise SettingsError("--level cannot be negative. Level 0 is the top report.")
    return QuestionRequest(
        _question(question, counter),
        _history(options.get("history")),
        checked_scope(options.get("documents"), options.get("labels"), options.get("under")),
        default_budget if budget is None and level is None else budget,
        level,
    )


def _question(question: str, counter: TokenCounter) -> str:
    is_huge = len(question) > 20 * _MOST_QUESTION_TOKENS  # not worth counting
    text = "" if is_huge else one_line(question)
    if is_huge or counter.count(text) > _MOST_QUESTION_TOKENS:
        raise SettingsError(
            f"The question is longer than {_MOST_QUESTION_TOKENS:,} tokens. Shorten it."
        )
    if not any(character.isalnum() for character in text):
        raise SettingsError('The question is empty. Ask one, like "What are the main themes?"')
    return text


def checked_scope(documents: Names | None, labels: Names | None, under: str | None) -> Scope:
    def names(given: Names | None, flag: str) -> list[str]:
        many = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        found = [] if given is None else [one_line(str(name)) for name in many]
        # To ignore an empty name, as from an unset variable, would read the whole graph.
        if not all(found):
            raise SettingsError(f"{flag} is empty. Give a name, or leave it out.")
        if len(found) > _MOST_NAMES:
            raise SettingsError(f"{flag} takes up to {_MOST_NAMES:,} names. Give fewer.")
        return found

    if len(communities := names(under, "--under")) > 1:
        raise SettingsError("--under takes one community. Give one that is above them all.")
    return Scope(
        documents=names(documents, "--document"),
        labels=[label.removeprefix(":") for label in names(labels, "--label")],
        under=next(iter(communities), None),
    )


def _history(history: History | None) -> list[Message]:
    """The last messages, without the citations that meant something only in their own answers."""
    turns = getattr(history, "messages", history) or ()  # neo4j-graphrag's MessageHistory
    is_many = isinstance(turns, Iterable) and not isinstance(turns, str | Mapping | Answer)
    messages = [message for turn in (turns if is_many else [turns]) for message in _messages(turn)]
    return [
        Message(message.role, text)
        for message in messages[-_MOST_MESSAGES:]
        if (text := one_line(_OLD_CITATION.sub("", message.text[:_LONGEST_MESSAGE])))
    ]


def _messages(turn: object) -> Iterator[Message]:
    match turn:
        case Answer():
            yield from _messages((turn.plan.question if turn.plan else turn.question, turn.answer))
        case {"role": str(role), "content": str(text)} | [
            ("user" | "human" | "assistant" | "ai" | "system") as role,
            str(text),
        ]:
            if role in _ROLES:  # a system message is no part of the conversation
                yield Message(_ROLES[role], text)
        case [str(question), str(answer)] | {"question": str(question), "answer": str(answer)}:
            yield from [Message("user", question), Message("assistant", answer)]
        case _:
            raise SettingsError(
                "`history` must be a list of earlier answers, of (question, answer) pairs, or of "
                'messages with a "role" and a text as "content".'
            )
