"""The form of a chat request that a host and a model accept: learnt once, kept with the index."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from neo4j_graphrag_ext.errors import ModelError, UnusableReplyError
from neo4j_graphrag_ext.llm.endpoint import Endpoint
from neo4j_graphrag_ext.llm.failures import LOWER_THE_LIMIT, Rejection
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.replies import without_reasoning
from neo4j_graphrag_ext.llm.wire import Completion, Request

_FIRST_LIMIT = 4000
# Each quirk, and the field of ours that a server names when it needs it.
_QUIRKS = {
    "no cache options": "prompt_cache_options",
    "no stream options": "stream_options",
    "other limit field": "max_tokens|max_completion_tokens",
    "no schema": "response_format|json.schema|structured output|grammar",
    "no JSON mode": "response_format|json.object",
    "always stream": r"\bstream",
    "never stream": r"\bstream",
}


@dataclass
class Dialect:
    endpoint: Endpoint
    model: str
    quirks: set[str] = field(default_factory=set)
    limit: int = _FIRST_LIMIT
    _most: int = 32_000
    _has_sent_json: bool = False

    def negotiate(
        self, prompt: Prompt[Any], send: Callable[[Request, int], Completion], limit: int
    ) -> Completion:
        """Send forms until one is taken. Only that one is kept, so a bad prompt teaches nothing."""
        limit = limit or self.endpoint.settings.max_output_tokens or 0
        quirks, tried = self.quirks, []
        while True:
            tried.append(self.request(prompt, room := limit or self.limit, quirks))
            try:
                reply = send(tried[-1], room)
                break
            except Rejection as rejection:
                forms = self._alternatives(rejection, quirks, 0 if limit else room)
                quirks = next(
                    q for q in forms if self.request(prompt, limit or self.limit, q) not in tried
                )
        self.quirks = quirks if len(tried) > 1 else self.quirks
        if reply.cache_writes():
            self.quirks = self.quirks | {"cache writes"}
        self._has_sent_json |= bool(prompt.schema)
        if reply.ending == "cut off" and not limit:
            # A reply that merely runs on gets twice the room. Thinking gets what it needs.
            thought_on = room > _FIRST_LIMIT and len(without_reasoning(reply.text)) < room
            self.limit = self._most if thought_on else min(max(self.limit, 8000), self._most)
        return reply

    def request(self, prompt: Prompt[Any], limit: int, quirks: set[str]) -> Request:
        endpoint, settings = self.endpoint, self.endpoint.settings
        # Ollama ignores the newer field without a word; reasoning models refuse the older aloud.
        is_newer = (endpoint.is_openai or endpoint.is_azure) != ("other limit field" in quirks)
        limit_field = "max_completion_tokens" if is_newer else "max_tokens"
        messages = {"system": prompt.system, "user": prompt.user}
        request: Request = {
            "model": self.model,
            "messages": [{"role": role, "content": text} for role, text in messages.items()],
            settings.output_limit_field or limit_field: limit,
        }
        if prompt.schema and "no schema" not in quirks:
            request["response_format"] = {"type": "json_schema", "json_schema": prompt.schema}
        elif prompt.schema and "no JSON mode" not in quirks:
            request["response_format"] = {"type": "json_object"}
        if "always stream" in quirks if prompt.schema else "never stream" not in quirks:
            request["stream"] = True
            if "no stream options" not in quirks:
                request["stream_options"] = {"include_usage": True}
        # Our prompts share too short a start to be read from a cache, so none is written.
        pays = "cache writes" in quirks or re.match(r"gpt-(5\.[6-9]|[6-9])", self.model)
        if pays and "no cache options" not in quirks:
            request["prompt_cache_options"] = {"mode": "explicit"}
        chosen = settings.model_dump(include={"temperature", "reasoning_effort", "extra_body"})
        return request | {name: value for name, value in chosen.items() if value is not None}

    def _alternatives(self, refusal: Rejection, quirks: set[str], room: int) -> Iterator[set[str]]:
        """What to try next. When all has been tried, this says what the user can do."""
        settings, words, detail = self.endpoint.settings, refusal.words, refusal.detail
        named = [quirk for quirk, field in _QUIRKS.items() if re.search(field, words)]
        is_about_size = refusal.kind == "too long" or "other limit field" in named
        if is_about_size and room > _FIRST_LIMIT:
            self.limit = self._most = min(self._most, max(_FIRST_LIMIT, room // 2))
            yield quirks
        if refusal.kind == "too long":
            raise ModelError(f"A prompt was too long for {self.model}. {LOWER_THE_LIMIT}", detail)
        yield from (quirks ^ {quirk} for quirk in named)
        for name in ("temperature", "reasoning_effort"):
            if getattr(settings, name) is not None and name in words:
                raise ModelError(f"{self.model} does not take this `{name}`. Unset it.", detail)
        if not self._has_sent_json:  # the likeliest cause, and gateways do not pass it on
            yield from (quirks ^ {quirk} for quirk in ("no schema", "no JSON mode"))
        remedy = "`max_output_tokens` and `output_limit_field`" if is_about_size else "`extra_body`"
        message = f"The model server rejected the request. Set {remedy} to what it asks for."
        raise UnusableReplyError(message, detail)


@dataclass
class Dialects:
    endpoint: Endpoint
    _known: dict[str, Dialect] = field(default_factory=dict)

    def of(self, model: str) -> Dialect:
        return self._known.setdefault(model, Dialect(self.endpoint, model))

    def load(self, stored: str) -> None:
        """Take up what `dump` gave, but for a model that this process has met itself."""
        for host, model, quirks, limit in json.loads(stored or "[]"):
            if host == self.endpoint.host:
                self._known.setdefault(model, Dialect(self.endpoint, model, set(quirks), limit))

    def dump(self) -> str:
        known = sorted(self._known.items())
        return json.dumps([[self.endpoint.host, m, sorted(d.quirks), d.limit] for m, d in known])
