"""The seam to the model: every call goes through here, by the `openai` client."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from neo4j_graphrag_ext.errors import SettingsError, UnusableReplyError
from neo4j_graphrag_ext.llm import cuts, wire
from neo4j_graphrag_ext.llm.dialect import Dialect
from neo4j_graphrag_ext.llm.endpoint import Endpoint
from neo4j_graphrag_ext.llm.failures import CutOff, Garbled, TransientFailure
from neo4j_graphrag_ext.llm.gate import Gate
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.retries import insisting, outage
from neo4j_graphrag_ext.llm.tokens import TokenCounter, load_counter
from neo4j_graphrag_ext.llm.usage import TYPICAL_REPLY_TOKENS, Meter
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.text import printable

if TYPE_CHECKING:
    from openai import OpenAI


_CRASHES_BEFORE_A_CONTROL = 5
_HARMLESS_DATA = "[e1] Ada: Keeps the lighthouse.\n[e2] Ben: A sailor.\n[r1] Ben brings Ada oil."
_FEW_TOKENS = 16
_PADDING = "\n" + " and" * 20


@dataclass(frozen=True)
class Reply[Value]:
    value: Value
    prompt_tokens: int
    output_tokens: int


class Connection:
    """The SDK's client, made on first use since importing it takes most of a second."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._lock = threading.Lock()
        self._client: OpenAI | None = None

    def client(self) -> OpenAI:
        with self._lock:
            if self._client is None:
                self._client = self._open()
            return self._client

    def close(self) -> None:
        if self._client and not self.endpoint.client:
            self._client.close()

    def _open(self) -> OpenAI:
        import openai

        settings, client = self.endpoint.settings, self.endpoint.client
        if not isinstance(client, openai.OpenAI | None):
            raise SettingsError(
                f"`client` must be an openai.OpenAI or AzureOpenAI, not {type(client).__name__}."
            )
        client = client or openai.OpenAI(
            api_key=self.endpoint.key or "no-key-is-set", base_url=self.endpoint.url
        )
        timeout = openai.Timeout(settings.timeout, connect=min(settings.timeout, 5))
        return client.with_options(max_retries=0, timeout=timeout)  # the gate does the retrying


class Model:
    """The calls of one refresh or one question. `tries` bounds those after a server fault."""

    def __init__(self, connection: Connection, gate: Gate, stop: Stop, tries: int) -> None:
        self._connection = connection
        self._settings = connection.endpoint.settings
        self._gate = gate
        self._stop = stop
        self._tries = tries
        self._dialect = Dialect(connection.endpoint)

    def complete[Value](
        self, model: str, prompt: Prompt[Any], parse: Callable[[str], Value], meter: Meter
    ) -> Reply[Value]:
        """Ask for JSON, and again after a reply that is empty, cut off or garbled."""
        crashes, was_cut_off = 0, False

        def send() -> Reply[Value]:
            nonlocal crashes, was_cut_off
            # Some prompts crash a server that is otherwise well, and would block every refresh.
            if is_controlled := crashes >= _CRASHES_BEFORE_A_CONTROL:
                self._exchange(model, self._harmless(prompt), self._limit(False), meter)
            try:
                reply = self._exchange(model, prompt, self._limit(was_cut_off), meter)
                self._require_uncut(model, prompt, reply, meter)
                if reply.is_refused:
                    raise UnusableReplyError("The model refused the prompt.")
                if reply.finish_reason == "length":
                    raise CutOff
            except CutOff:
                was_cut_off = True
                raise
            except TransientFailure as failure:
                if failure.status == 500 and is_controlled:
                    message = "The model server fails on this prompt, though not on others."
                    raise UnusableReplyError(message, failure.detail) from None
                crashes += failure.status == 500
                raise
            return Reply(parse(reply.text), *self._used(prompt, reply))

        return self._insisting(send)

    def try_harmless(
        self, model: str, like: Prompt[Any], parse: Callable[[str], object], meter: Meter
    ) -> None:
        """Fails if the model cannot do a prompt's task even on a few harmless records."""
        self.complete(model, self._harmless(like), parse, meter)

    def stream(
        self, model: str, prompt: Prompt[Any], on_text: Callable[[str], bool], meter: Meter
    ) -> bool:
        """Stream a reply to `on_text`, which says whether any of it has reached the user yet.

        Returns whether the reply is whole.
        """
        shown = was_cut_off = False

        def show(text: str) -> None:
            nonlocal shown
            shown = on_text(text)

        def send() -> wire.Completion:
            nonlocal was_cut_off
            reply = self._exchange(model, prompt, self._limit(was_cut_off), meter, show)
            if shown:
                return reply
            if reply.is_refused:
                raise UnusableReplyError("The model refused to write the answer.")
            was_cut_off = reply.finish_reason == "length"
            raise CutOff() if was_cut_off else Garbled("it was empty")

        reply = self._insisting(send)
        self._require_uncut(model, prompt, reply, meter)
        return reply.finish_reason not in (None, "length", "content_filter")

    def embed(self, model: str, texts: list[str], tokens: int, meter: Meter) -> list[list[float]]:
        def send() -> list[list[float]]:
            with meter.permit("embedding", tokens), self._calling(tokens) as client:
                vectors, counted = wire.embeddings(client, model, texts)
                meter.add("embedding", counted or tokens)
            if len(vectors) != len(texts) or not all(map(_has_direction, vectors)):
                raise Garbled("it did not hold a vector for each text")
            return vectors

        return self._insisting(send)

    @property
    def _counter(self) -> TokenCounter:
        return load_counter(self._settings.encoding)

    def _limit(self, was_cut_off: bool) -> int:
        return self._dialect.raised_limit if was_cut_off else self._dialect.usual_limit

    def _harmless(self, like: Prompt[Any]) -> Prompt[Any]:
        return like.with_data(_HARMLESS_DATA, self._counter)

    def _require_uncut(
        self, model: str, prompt: Prompt[Any], reply: wire.Completion, meter: Meter
    ) -> None:
        sent, read, exact = prompt.message_tokens, reply.prompt_tokens, self._counter.exact
        is_cut = cuts.is_far_short(sent, read, exact)
        if not is_cut and cuts.is_suspect(sent, read, exact, reply.from_ollama):
            longer = prompt.with_data(prompt.user + _PADDING, self._counter)
            again = self._insisting(lambda: self._exchange(model, longer, _FEW_TOKENS, meter))
            is_cut = again.prompt_tokens == read
        if is_cut:
            raise cuts.cut_error(model, sent, read)

    def _exchange(
        self,
        model: str,
        prompt: Prompt[Any],
        limit: int,
        meter: Meter,
        on_text: Callable[[str], None] | None = None,
    ) -> wire.Completion:
        """One request, paced, held under the cap and counted."""
        reply = wire.Completion()
        with (
            meter.permit(prompt.stage, prompt.tokens, limit),
            self._calling(prompt.tokens + TYPICAL_REPLY_TOKENS) as client,
            self._dialect.request(model, prompt, limit) as request,
        ):
            try:
                for part in wire.chat(client, request):
                    if reply.take(part) and on_text:
                        on_text(reply.text)
            except TransientFailure:
                if not reply.text:  # otherwise a stream broke off, and has no finish reason
                    raise
            meter.add(prompt.stage, *self._used(prompt, reply))
        return reply

    def _used(self, prompt: Prompt[Any], reply: wire.Completion) -> tuple[int, int]:
        wrote = reply.output_tokens or self._counter.count(printable(reply.text))
        return reply.prompt_tokens or prompt.tokens, wrote

    @contextmanager
    def _calling(self, tokens: int) -> Iterator[OpenAI]:
        client = self._connection.client()
        with self._gate.passing(tokens, self._stop) as started:
            try:
                yield client
            except TransientFailure as failure:
                if not self._gate.failed(started, failure):
                    raise outage(failure) from None
                raise
            self._gate.succeeded()

    def _insisting[Value](self, send: Callable[[], Value]) -> Value:
        return insisting(send, self._tries, self._gate.least_patience)


def _has_direction(vector: Any) -> bool:
    try:
        return 0 < math.hypot(*vector) < math.inf
    except TypeError:
        return False
