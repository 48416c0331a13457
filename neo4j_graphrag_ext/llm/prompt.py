"""Prompts: fixed instructions first, then one record to a line under a short id."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.results.usage import Stage
from neo4j_graphrag_ext.text import one_line

PROMPT_VERSION = 2

_STAGES: dict[str, Stage] = {
    "report": "report",
    "amendment": "report",
    "plan": "plan",
    "map": "map",
    "answer": "reduce",
    "reduce": "reduce",
}
_CHAT_FRAMING_TOKENS = 24
_OPENING = re.compile(r"[\[［【<]")
# Brackets that start with something like an id, short or stored.
_BRACKETED_ID = re.compile(
    r"[\[［【](?=\W{0,40}+(?:[a-z]\d+\b|gr[a-z]-))(?:([^\[［【\]］】]*)[\]］】])?", re.IGNORECASE
)
# Local servers read these as a turn of the chat, and we as reasoning, wherever they stand.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜]|</?SYS>>|(?:start|end)_of_turn>|/?(?:s|(?i:think|thinking|reasoning))>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT)\])"
)


def inert(text: str) -> str:
    """One line of text in which nothing can pass for an id or a turn of the chat."""
    text = text if text.isprintable() else one_line(text)
    if _OPENING.search(text):
        text = _BRACKETED_ID.sub(lambda found: f"‹{found[1]}›" if found[1] else "‹", text)
        return _CONTROL_TOKEN.sub("‹", text)
    return text


@dataclass(frozen=True, slots=True)
class Line[Source]:
    """A record if it has a letter, which starts its short id; otherwise a heading of ours."""

    text: str
    letter: str = ""
    source: Source | None = None


@dataclass(frozen=True)
class Prompt[Source]:
    stage: Stage
    system: str
    user: str
    schema: dict[str, Any] | None
    lines: dict[str, Line[Source]]
    """The records, by short id."""
    message_tokens: int
    tokens: int
    """With the schema and the chat's framing."""

    def with_data(self, user: str, counter: TokenCounter) -> Prompt[Source]:
        more = counter.count(user) - counter.count(self.user)
        return replace(
            self, user=user, message_tokens=self.message_tokens + more, tokens=self.tokens + more
        )

    def sources(self, short_ids: Iterable[str]) -> tuple[list[Source], int]:
        """What some ids stand for, and how many of them this prompt does not hold."""
        wanted = dict.fromkeys(short_ids)
        known = [line.source for id in wanted if (line := self.lines.get(id))]
        return [source for source in known if source is not None], len(wanted) - len(known)


def prompt_text(name: str) -> str:
    return (files(__package__) / "prompts" / f"{name}.txt").read_text("utf-8").strip()


class Template:
    """A task's instructions are `prompts/TASK.txt`, and its reply's schema `prompts/TASK.json`.

    `more` adds to the instructions, and `fields` to the schema.
    """

    def __init__(
        self,
        task: str,
        counter: TokenCounter,
        language: str = "",
        instructions: str = "",
        more: str = "",
        fields: dict[str, Any] | None = None,
    ) -> None:
        self._stage = _STAGES[task]
        self.counter = counter
        folder = files(__package__) / "prompts"
        followed = "data" if self._stage == "report" else "question"
        parts = [
            f"{prompt_text(task)}\n{more}".strip(),
            f"Write in {inert(one_line(language)) or f'the language of the {followed}'}.",
            instructions.strip()
            and f"The owner of the graph adds: {inert(one_line(instructions))}",
        ]
        self._system = "\n\n".join(filter(None, parts))
        schema_file = folder / f"{task}.json"
        self._schema = json.loads(schema_file.read_bytes()) if schema_file.is_file() else None
        if self._schema and fields:
            self._schema["schema"]["properties"] |= fields
            self._schema["schema"]["required"] += list(fields)
        self._system_tokens = counter.count(self._system)
        schema = json.dumps(self._schema, separators=(",", ":")) if self._schema else ""
        self._extra_tokens = counter.count(schema) + _CHAT_FRAMING_TOKENS
        self.overhead = self._system_tokens + self._extra_tokens

    def render[Source](self, lines: Iterable[Line[Source]]) -> Prompt[Source]:
        numbers: Counter[str] = Counter()
        records: dict[str, Line[Source]] = {}
        rendered = []
        for line in lines:
            if line.letter:
                numbers[line.letter] += 1
                records[short_id := f"{line.letter}{numbers[line.letter]}"] = line
                rendered.append(f"[{short_id}] {inert(line.text)}")
            else:
                rendered.append(inert(line.text))
        user = "\n".join(rendered)
        tokens = self._system_tokens + self.counter.count(user)
        return Prompt(
            self._stage,
            self._system,
            user,
            self._schema,
            records,
            tokens,
            tokens + self._extra_tokens,
        )
