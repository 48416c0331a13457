"""The seam to the model: every call goes through here, by the `openai` client."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from neo4j_graphrag_ext.errors import (
    ModelError,
    ModelOutageError,
    SettingsError,
    UnusableReplyError,
)
from neo4j_graphrag_ext.model.dialect import Dialect
from neo4j_graphrag_ext.model.endpoint import Endpoint
from neo4j_graphrag_ext.model.failures import CutDetector, Passing, Unsupported, interpret, redacted
from neo4j_graphrag_ext.model.gate import Gate
from neo4j_graphrag_ext.model.prompt import Prompt
from neo4j_graphrag_ext.model.replies import Garbled
from neo4j_graphrag_ext.model.usage import TYPICAL_REPLY_TOKENS, Meter
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.tokens import load_counter

if TYPE_CHECKING:
    from openai import OpenAI


Value = TypeVar("Value")

_OUTPUT_LIMIT = 4000
_TRIES_WHEN_GARBLED = 3
_TRIES_WHEN_THROTTLED = 30


@dataclass(frozen=True)
class Reply(Generic[Value]):
    value: Value
    prompt_tokens: int
    output_tokens: int


class Connection:
    """The SDK's client, made on first use since importing it takes most of a second."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._lock = threading.Lock()
        self._client: OpenAI | None = None

    def client(self) -> "OpenAI":
        with self._lock:
            if self._client is None:
                self._client = self._open()
            return self._client

    def close(self) -> None:
        if self._client and not self.endpoint.client:
            self._client.close()

    def _open(self) -> "OpenAI":
        import openai

        settings, client = self.endpoint.settings, self.endpoint.client
        if isinstance(client, openai.AsyncOpenAI):
            raise SettingsError("Pass an openai.OpenAI client, not an async one.")
        key = settings.openai_api_key
        client = client or openai.OpenAI(
            api_key=key.get_secret_value() if key else "unused",
            base_url=settings.openai_base_url or f"https://{self.endpoint.host}/v1",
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
        self._cuts = CutDetector()

    def complete(
        self, model: str, prompt: Prompt[Any], parse: Callable[[str], Value], meter: Meter
    ) -> Reply[Value]:
        """Ask for JSON, and again after a reply that is empty, cut off or garbled."""
        limit = self._settings.max_output_tokens or _OUTPUT_LIMIT

        def send() -> Reply[Value]:
            nonlocal limit
            with (
                meter.permit(prompt.task, prompt.tokens, limit),
                self._calling(prompt.tokens + TYPICAL_REPLY_TOKENS) as client,
                self._dialect.request(model, prompt, limit) as request,
            ):
                with self._interpreting(model):
                    response = client.chat.completions.create(**request)
                choice = (getattr(response, "choices", None) or [None])[0]
                message = getattr(choice, "message", None)
                content = _text_of(getattr(message, "content", None))
                used = self._account(
                    model, prompt, getattr(response, "usage", None), content, meter
                )
            reason = getattr(choice, "finish_reason", None)
            if reason == "content_filter" or getattr(message, "refusal", None):
                raise UnusableReplyError("The model refused the prompt.")
            if reason == "length":
                # Reasoning counts towards the limit, and can use it all.
                limit = self._settings.max_output_tokens or 2 * _OUTPUT_LIMIT
                raise Garbled("it was cut off; raise `max_output_tokens`")
            return Reply(parse(content), *used)

        return self._insisting(send)

    def stream(
        self, model: str, prompt: Prompt[Any], on_text: Callable[[str], bool], meter: Meter
    ) -> bool:
        """Stream a reply to `on_text`, which says whether any of it has reached the user yet.

        Returns whether the reply is whole.
        """
        limit = self._settings.max_output_tokens or _OUTPUT_LIMIT

        def send() -> bool:
            nonlocal limit
            pieces, shown, usage, reason = [], False, None, None
            try:
                with (
                    self._calling(prompt.tokens + TYPICAL_REPLY_TOKENS) as client,
                    self._dialect.request(model, prompt, limit) as request,
                ):
                    for chunk in self._chunks(client, model, request):
                        usage = chunk.usage or usage
                        for choice in chunk.choices or ():
                            reason = choice.finish_reason or reason
                            if piece := _text_of(choice.delta and choice.delta.content):
                                pieces.append(piece)
                                shown = on_text("".join(pieces))
            except Passing:
                if not shown:
                    raise
            self._account(model, prompt, usage, "".join(pieces), meter)
            if not shown:
                limit = self._settings.max_output_tokens or 2 * _OUTPUT_LIMIT
                raise Garbled("it was empty")
            return reason not in (None, "length", "content_filter")

        return self._insisting(send)

    def embed(self, model: str, texts: list[str], tokens: int, meter: Meter) -> list[list[float]]:
        def send() -> list[list[float]]:
            with meter.permit("embedding", tokens), self._calling(tokens) as client:
                with self._interpreting(model):
                    response = client.embeddings.create(model=model, input=texts)
                usage = getattr(response, "usage", None)
                meter.add("embedding", getattr(usage, "prompt_tokens", None) or tokens)
            items = sorted(getattr(response, "data", None) or [], key=lambda item: item.index or 0)
            vectors = [item.embedding for item in items]
            if len(vectors) != len(texts) or not all(vectors):
                raise Garbled("it did not hold a vector for each text")
            return vectors

        return self._insisting(send)

    def _chunks(self, client: "OpenAI", model: str, request: dict[str, Any]) -> Iterator[Any]:
        with self._interpreting(model), client.chat.completions.create(**request) as chunks:
            yield from chunks

    def _account(
        self, model: str, prompt: Prompt[Any], usage: Any, content: str, meter: Meter
    ) -> tuple[int, int]:
        counter = load_counter(self._settings.encoding)
        read = getattr(usage, "prompt_tokens", None) or 0
        used = (
            read or prompt.tokens,
            getattr(usage, "completion_tokens", 0) or counter.count(content),
        )
        meter.add(prompt.task, *used)
        self._cuts.check(model, prompt.message_tokens, read, counter.exact)
        return used

    @contextmanager
    def _calling(self, tokens: int) -> Iterator["OpenAI"]:
        client = self._connection.client()
        with self._gate.passing(tokens, self._stop) as started:
            try:
                yield client
            except Passing as failure:
                if not self._gate.failed(started, failure.retry_after, failure.reason):
                    raise _outage(failure) from None
                raise
            self._gate.succeeded()

    @contextmanager
    def _interpreting(self, model: str) -> Iterator[None]:
        import httpx2
        import openai

        secrets = [str(self._connection.client().api_key)]
        try:
            yield
        except openai.APIStatusError as error:
            detail = redacted(str(error.body or error.message), secrets)
            raise interpret(error.status_code, detail, error.response.headers, model) from None
        except (openai.APIError, httpx2.HTTPError, ValueError) as error:
            slow = isinstance(error, openai.APITimeoutError | httpx2.TimeoutException)
            reason = "did not answer within `timeout`" if slow else "could not be reached or read"
            raise Passing(reason, redacted(str(error.__cause__ or error), secrets)) from None

    def _insisting(self, send: Callable[[], Value]) -> Value:
        faults = 0

        def out_of_tries(state: RetryCallState) -> bool:
            nonlocal faults
            failure = state.outcome and state.outcome.exception()
            faults += isinstance(failure, Passing) and not failure.throttled
            return faults >= self._tries or state.attempt_number >= _TRIES_WHEN_THROTTLED

        delivered = Retrying(
            retry=retry_if_exception_type((Passing, Unsupported)), stop=out_of_tries, reraise=True
        )
        understood = Retrying(
            retry=retry_if_exception_type(Garbled),
            stop=stop_after_attempt(_TRIES_WHEN_GARBLED),
            reraise=True,
        )
        try:
            return understood(lambda: delivered(send))
        except Passing as failure:
            raise _outage(failure) from None
        except Unsupported as refusal:
            raise ModelError("The model server rejects our request.", refusal.detail) from None
        except Garbled as problem:
            raise UnusableReplyError(
                f"The model's reply was unusable {_TRIES_WHEN_GARBLED} times: {problem}."
            ) from None


def _outage(failure: Passing) -> ModelOutageError:
    wait = f" It asks us to wait {failure.retry_after:,.0f} s." if failure.retry_after else ""
    return ModelOutageError(
        f"The model server {failure.reason}, and retrying did not help.{wait} Check "
        "OPENAI_BASE_URL and the server, or raise `retry_seconds`, then run again.",
        failure.detail,
    )


def _text_of(content: Any) -> str:
    """Some servers send a list of parts, with their reasoning among them."""
    if isinstance(content, list):
        return "".join(p.get("text", "") for p in content if p.get("type") == "text")
    return content if isinstance(content, str) else ""
