"""The two requests, by the SDK. Its errors become ours, and no field of a reply is trusted."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from neo4j_graphrag_ext.errors import ModelError
from neo4j_graphrag_ext.llm.failures import ServerError, TransientFailure, interpret, redacted

if TYPE_CHECKING:
    from openai import OpenAI

_SECRET_NAME = re.compile("auth|key|token|secret", re.IGNORECASE)


@dataclass
class Completion:
    """A chat reply, put together from its parts. A count is 0 where the server gave none."""

    text: str = ""
    finish_reason: str | None = None
    refusal: bool = False
    prompt_tokens: int = 0
    output_tokens: int = 0
    from_ollama: bool = False

    @property
    def is_refused(self) -> bool:
        return self.refusal or self.finish_reason == "content_filter"

    def take(self, part: Any) -> bool:
        """Add a whole response or a chunk of a stream. Returns whether it held text."""
        choice = next(iter(getattr(part, "choices", None) or []), None)
        whole = getattr(choice, "message", None)
        message = whole or getattr(choice, "delta", None)
        piece = _text_of(getattr(message, "content", None))
        self.text += piece
        reason = getattr(choice, "finish_reason", None)
        self.finish_reason = reason or ("stop" if whole else self.finish_reason)
        self.refusal |= bool(getattr(message, "refusal", None))
        self.prompt_tokens = _used(part, "prompt_tokens") or self.prompt_tokens
        self.output_tokens = _used(part, "completion_tokens") or self.output_tokens
        self.from_ollama |= getattr(part, "system_fingerprint", None) == "fp_ollama"
        return bool(piece)


def chat(client: OpenAI, request: dict[str, Any]) -> Iterator[Any]:
    """The chunks of a stream, or else the one response."""
    with _interpreting(client, request["model"], is_chat=True):
        reply = _parsed(client.chat.completions.with_raw_response.create(**request))
        if request.get("stream"):
            with reply:
                yield from reply
        else:
            yield reply


def embeddings(client: OpenAI, model: str, texts: list[str]) -> tuple[list[Any], int]:
    """The vectors in the order of the texts, and the tokens that the server counted."""
    with _interpreting(client, model, is_chat=False):
        response = _parsed(client.embeddings.with_raw_response.create(model=model, input=texts))
    items = sorted(getattr(response, "data", None) or [], key=lambda item: item.index or 0)
    return [item.embedding for item in items], _used(response, "prompt_tokens")


def _parsed(response: Any) -> Any:
    import openai

    if "html" in response.headers.get("content-type", ""):
        raise ModelError(
            "The model server answered with a web page. Check OPENAI_BASE_URL, which usually "
            "ends in /v1."
        )
    parsed = response.parse()
    if body := getattr(parsed, "error", None):  # gateways report failures under status 200
        raise openai.APIError("", response.http_request, body=body)
    return parsed


@contextmanager
def _interpreting(client: OpenAI, model: str, is_chat: bool) -> Iterator[None]:
    import httpx2
    import openai

    try:
        yield
    except openai.APIConnectionError as error:
        detail = redacted(str(error.__cause__ or error), _secrets(client))
        if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
            raise TransientFailure("could not be reached", detail, unreached=True) from None
        slow = isinstance(error, openai.APITimeoutError)
        raise TransientFailure(
            "did not answer within `timeout`" if slow else "hung up", detail
        ) from None
    except openai.APIError as error:
        status, headers = 502, httpx2.Headers()
        if isinstance(error, openai.APIStatusError):
            status, headers = error.status_code, error.response.headers
        complaint = ServerError.of(status, error.body or error.message, _secrets(client))
        raise interpret(complaint, headers, model, is_chat) from None
    except ValueError as error:
        raise TransientFailure("sent what could not be read", type(error).__name__) from None


def _secrets(client: OpenAI) -> list[str]:
    """Read after the call, since a caller's client may fetch a new key for each."""
    given = {**client.default_headers, **client.default_query}
    named = [value for name, value in given.items() if _SECRET_NAME.search(name)]
    return [value.strip() for value in (client.api_key, *named) if isinstance(value, str)]


def _used(response: Any, field: str) -> int:
    tokens = getattr(getattr(response, "usage", None), field, None)
    return tokens if isinstance(tokens, int) and tokens > 0 else 0


def _text_of(content: Any) -> str:
    """Some servers send a list of parts, with their reasoning among them."""
    if isinstance(content, list):
        parts = (p for p in content if isinstance(p, dict) and p.get("type") == "text")
        return "".join(str(part.get("text", "")) for part in parts)
    return content if isinstance(content, str) else ""
