"""The seam to the model: every call goes through here, by the `openai` client."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from neo4j_graphrag_ext.errors import ModelError, SettingsError, UnusableReplyError
from neo4j_graphrag_ext.llm import cuts, wire
from neo4j_graphrag_ext.llm.dialect import Dialects
from neo4j_graphrag_ext.llm.endpoint import Endpoint
from neo4j_graphrag_ext.llm.failures import Garbled, Rejection, TransientFailure
from neo4j_graphrag_ext.llm.gate import Gate
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.tokens import load_counter
from neo4j_graphrag_ext.llm.usage import TYPICAL_REPLY_TOKENS, Meter
from neo4j_graphrag_ext.parallel import Stop

if TYPE_CHECKING:
    from openai import OpenAI

type OnText = Callable[[str], object] | None

_CRASHES_BEFORE_A_CONTROL = 5
_HARMLESS_DATA = "[e1] Ada: Keeps the lighthouse.\n[e2] Ben: A sailor.\n[r1] Ben brings Ada oil."


@dataclass(frozen=True)
class Reply[Value]:
    value: Value
    prompt_tokens: int
    output_tokens: int


class Connection:
    """The SDK's client, made on first use since importing it takes most of a second."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.dialects = Dialects(endpoint)
        self._lock = threading.Lock()
        self._client: OpenAI | None = None

    def client(self) -> OpenAI:
        from openai import OpenAI, Timeout

        own, seconds = self.endpoint.client, self.endpoint.settings.timeout
        if not isinstance(own, OpenAI | None):
            raise SettingsError(f"`client` must be an openai.OpenAI, not {type(own).__name__}.")
        with self._lock:
            if self._client is None:
                client = own or OpenAI(api_key=self.endpoint.key or "-", base_url=self.endpoint.url)
                timeout = Timeout(seconds, connect=min(seconds, 5))
                self._client = client.with_options(max_retries=0, timeout=timeout)  # ours retry
            return self._client

    def close(self) -> None:
        if self._client and not self.endpoint.client:
            self._client.close()


class Model:
    """The calls of one refresh or one question. `tries` bounds those after a server fault."""

    def __init__(self, connection: Connection, gate: Gate, stop: Stop, tries: int) -> None:
        self._connection, self._gate, self._stop, self._tries = connection, gate, stop, tries
        self._counter = partial(load_counter, connection.endpoint.settings.encoding)

    def complete[Value](
        self, model: str, prompt: Prompt[Any], parse: Callable[[str], Value], meter: Meter
    ) -> Reply[Value]:
        """Ask for JSON, and again after a reply that is empty, cut off or garbled."""
        crashes = 0

        def send() -> Reply[Value]:
            nonlocal crashes
            # Some prompts crash a server that is otherwise well, and would block every refresh.
            if is_controlled := crashes >= _CRASHES_BEFORE_A_CONTROL:
                self._exchange(model, prompt.with_data(_HARMLESS_DATA, self._counter()), meter)
            try:
                reply = self._exchange(model, prompt, meter)
            except TransientFailure as failure:
                if failure.status == 500 and is_controlled:
                    message = "The model server fails on this prompt, though not on others."
                    raise UnusableReplyError(message, failure.detail) from None
                crashes += failure.status == 500
                raise
            self._require_uncut(model, prompt, reply, meter)
            if reply.ending not in ("complete", ""):  # with none given, the JSON shows it
                raise reply.fault()
            return Reply(parse(reply.json()), *reply.used(prompt.tokens, self._counter()))

        return self._gate.insisting(send, self._tries)

    def try_harmless(
        self, model: str, like: Prompt[Any], parse: Callable[[str], object], meter: Meter
    ) -> None:
        """Fails if the model cannot do a prompt's task even on a few harmless records."""
        self.complete(model, like.with_data(_HARMLESS_DATA, self._counter()), parse, meter)

    def stream(
        self, model: str, prompt: Prompt[Any], on_text: Callable[[str], bool], meter: Meter
    ) -> bool:
        """Returns whether the reply is whole. `on_text` says whether the user has seen any."""

        def send() -> wire.Completion:
            shown = [False]
            reply = self._exchange(model, prompt, meter, lambda text: shown.append(on_text(text)))
            if not shown[-1]:
                raise reply.fault()
            return reply

        reply = self._gate.insisting(send, self._tries)
        self._require_uncut(model, prompt, reply, meter)
        return reply.ending == "complete"

    def embed(self, model: str, texts: list[str], tokens: int, meter: Meter) -> list[list[float]]:
        """Raises UnusableReplyError where fewer or shorter texts may do."""

        def send() -> list[list[float]]:
            with meter.permit("embedding", tokens), self._gate.passing(model, 0, self._stop):
                try:
                    vectors, counted = wire.embeddings(self._connection.client(), model, texts)
                except TransientFailure as failure:
                    meter.add("embedding", tokens, calls=failure.may_be_billed)
                    raise
                except Rejection as rejection:
                    raise UnusableReplyError(
                        f"The server would not embed these texts with {model}. Lower "
                        "`embedding_batch`, or use an `embedding_model` with a longer context.",
                        rejection.detail,
                    ) from None
                meter.add("embedding", counted or tokens)
            if len(vectors) != len(texts) or not all(map(_has_direction, vectors)):
                raise Garbled("it did not hold a vector for each text")
            return vectors

        return self._gate.insisting(send, self._tries)

    def _require_uncut(
        self, model: str, prompt: Prompt[Any], reply: wire.Completion, meter: Meter
    ) -> None:
        def recount(longer: Prompt[Any]) -> int:
            send = partial(self._exchange, model, longer, meter, limit=16)
            return self._gate.insisting(send, self._tries).counted("prompt_tokens")

        cuts.require_uncut(prompt, reply, self._counter(), recount)

    def _exchange(
        self, model: str, prompt: Prompt[Any], meter: Meter, on_text: OnText = None, limit: int = 0
    ) -> wire.Completion:
        send = partial(self._send, prompt, meter, on_text)
        return self._connection.dialects.of(model).negotiate(prompt, send, limit)

    def _send(
        self, prompt: Prompt[Any], meter: Meter, on_text: OnText, request: wire.Request, limit: int
    ) -> wire.Completion:
        """One request: held under the cap, paced, and counted however it ends."""
        client, reply, is_billed, unseen = self._connection.client(), wire.Completion(), True, 0
        # Azure holds the whole output limit against the rate, however short the reply.
        turn = self._gate.passing(request["model"], prompt.tokens + limit, self._stop)
        with meter.permit(prompt.stage, prompt.tokens, limit), turn:
            try:
                for part in wire.chat(client, request):
                    if reply.take(part) and on_text:
                        on_text(reply.text)
                    if on_text:
                        self._stop.check()
            except (TransientFailure, Rejection, ModelError) as failure:
                if isinstance(failure, Rejection) and failure.kind == "cut off":
                    reply.ending, unseen = "cut off", limit
                elif reply.text:
                    reply.ending = reply.ending or "broken off"
                else:
                    is_billed = bool(reply.reasoning) or getattr(failure, "may_be_billed", False)
                    unseen = min(limit, TYPICAL_REPLY_TOKENS)
                    raise
            finally:
                read, wrote = reply.used(prompt.tokens, self._counter())
                meter.add(prompt.stage, read, max(wrote, unseen), is_billed, reply.cache_writes())
        return reply


def _has_direction(vector: Any) -> bool:
    try:
        return 0 < math.hypot(*vector) < math.inf
    except TypeError:
        return False
