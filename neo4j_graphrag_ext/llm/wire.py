"""The two requests, by the SDK. Its errors become ours, and no field of a reply is trusted."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from neo4j_graphrag_ext.errors import ModelError, UnusableReplyError
from neo4j_graphrag_ext.llm.failures import Garbled, TransientFailure, interpret, redacted
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.text import printable

if TYPE_CHECKING:
    from openai import OpenAI

type Request = dict[str, Any]

_SECRET_NAME = re.compile("auth|key|token|secret", re.IGNORECASE)
_STATUS = re.compile(r"[45]\d\d")
_IDLE_DROP_SECONDS = 1  # a connection that was dropped while idle fails sooner, and costs nothing
_ENDINGS = {  # by finish reason. Any other is "broken off"
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token"), "complete"),
    **dict.fromkeys(("length", "max_tokens"), "cut off"),
    **dict.fromkeys(("content_filter", "safety", "refusal"), "refused"),
}


@dataclass
class Completion:
    """A chat reply, put together from its parts."""

    text: str = ""
    reasoning: str = ""
    ending: str = ""
    usage: Any = None
    from_ollama: bool = False

    def take(self, part: Any) -> bool:
        """Add a whole response or a chunk of a stream. Returns whether it held text."""
        choice = _at(part, "choices", 0)
        message = _at(choice, "message") or _at(choice, "delta")
        self.text += (piece := _text_of(_at(message, "content")))
        self.reasoning += _text_of(_at(message, "reasoning_content") or _at(message, "reasoning"))
        reason = "refusal" if _at(message, "refusal") else _at(choice, "finish_reason")
        if reason and self.ending in ("", "complete"):  # Gemini adds a colon and a cause
            self.ending = _ENDINGS.get(str(reason).partition(":")[0].lower(), "broken off")
        self.usage = _at(part, "usage") or self.usage
        self.from_ollama |= _at(part, "system_fingerprint") == "fp_ollama"
        return bool(piece)

    def json(self) -> str:
        """Under a schema, LM Studio files a reasoning model's whole reply as its reasoning."""
        return self.text.strip() or self.reasoning * self.reasoning.lstrip().startswith("{")

    def fault(self) -> Exception:
        if self.ending == "refused":
            return UnusableReplyError("The model refused the prompt.")
        words = {"complete": "empty", "cut off": "cut off; raise `max_output_tokens`"}
        return Garbled(f"it was {words.get(self.ending, 'broken off')}")

    def counted(self, *path: str) -> int:
        return max(tokens, 0) if isinstance(tokens := _at(self.usage, *path), int) else 0

    def cache_writes(self) -> int:
        return self.counted("prompt_tokens_details", "cache_write_tokens")

    def used(self, sent: int, counter: TokenCounter) -> tuple[int, int]:
        """Prompt and output tokens. Some servers count thinking only in the total, or nothing."""
        read, total = self.counted("prompt_tokens"), self.counted("total_tokens")
        wrote = max(self.counted("completion_tokens"), total - read if read else 0)
        return read or sent, wrote or counter.count(printable(self.reasoning + self.text))


def chat(client: OpenAI, request: Request) -> Iterator[Any]:
    """The chunks of a stream, or else the one response."""
    with _response(client, client.chat.completions, request) as response:
        if request.get("stream") and "json" not in response.headers.get("content-type", ""):
            yield from (chunk.to_dict(warnings=False) for chunk in response.parse())
        else:
            yield _json_of(response)


def embeddings(client: OpenAI, model: str, texts: list[str]) -> tuple[list[Any], int]:
    """The vectors in the order of the texts, and the tokens that the server counted."""
    from openai import omit

    # The SDK would ask for base64. Gateways refuse the field for providers that lack it.
    request = {"model": model, "input": texts, "extra_body": {"encoding_format": omit}}
    with _response(client, client.embeddings, request) as response:
        reply = _json_of(response)
    items = sorted(_at(reply, "data") or [], key=lambda item: _at(item, "index") or 0)
    tokens = Completion(usage=_at(reply, "usage")).counted("prompt_tokens")
    return [_at(item, "embedding") for item in items], tokens


@contextmanager
def _response(client: Any, resource: Any, request: Request) -> Iterator[Any]:
    import httpx2
    import openai

    def until_the_deadline(*arguments: Any) -> Iterator[bytes]:
        """httpx times each read alone, so keep-alive bytes would hold a call for ever."""
        for chunk in httpx2.Response.iter_bytes(response.http_response, *arguments):
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("The reply was still arriving.")
            yield chunk

    class SecondsLeft:  # httpcore hands this one timeout to the socket before each read
        def __index__(self) -> int:
            return max(math.ceil(deadline - time.monotonic()), 1)

    deadline = (sent := time.monotonic()) + client.timeout.read
    response: Any = None
    try:
        with resource.with_streaming_response.create(**request) as response:
            if "html" in response.headers.get("content-type", ""):
                remedy = "Check OPENAI_BASE_URL, which usually ends in /v1."
                raise ModelError(f"The model server answered with a web page. {remedy}")
            response.http_request.extensions["timeout"]["read"] = SecondsLeft()
            response.http_response.iter_bytes = until_the_deadline
            yield response
    except (openai.APIConnectionError, httpx2.RequestError) as error:
        cause = (error.__cause__ or error) if isinstance(error, openai.APIError) else error
        detail = redacted(str(cause), _secrets(client))
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            raise TransientFailure("could not be reached", detail, unreached=True) from None
        is_slow = isinstance(cause, httpx2.TimeoutException)
        reason = "did not answer within `timeout`" if is_slow else "hung up"
        is_billed = is_slow or bool(response) or time.monotonic() - sent > _IDLE_DROP_SECONDS
        raise TransientFailure(reason, detail, may_be_billed=is_billed) from None
    except openai.APIError as error:
        status, headers = int(code) if _STATUS.fullmatch(code := str(error.code)) else 502, {}
        if isinstance(error, openai.APIStatusError):  # otherwise a gateway sent it under 200
            status, headers = error.status_code, dict(error.response.headers)
        raise interpret(status, error.body or error.message, headers, _secrets(client)) from None
    except ValueError as error:
        reason, detail = "sent what could not be read", type(error).__name__
        raise TransientFailure(reason, detail, may_be_billed=bool(response)) from None


def _json_of(response: Any) -> Any:
    import openai

    if error := _at(reply := response.json(), "error"):
        raise openai.APIError("", response.http_request, body=error)
    return reply


def _secrets(client: OpenAI) -> list[str]:
    """Read after the call, since a caller's client may fetch a new key for each."""
    given = {**client.default_headers, **client.default_query}
    named = [value for name, value in given.items() if _SECRET_NAME.search(name)]
    return [value.strip() for value in (client.api_key, *named) if isinstance(value, str)]


def _at(value: Any, *path: str | int) -> Any:
    try:
        return _at(value[path[0]], *path[1:]) if path else value
    except LookupError, TypeError:
        return None


def _text_of(content: Any) -> str:
    """Some servers send a list of parts, with their reasoning among them."""
    if isinstance(content, list):
        return "".join(_text_of(_at(p, "text")) for p in content if _at(p, "type") == "text")
    return content if isinstance(content, str) else ""
