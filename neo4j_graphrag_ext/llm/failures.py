"""What a model server's error means: stop, wait, change the request, or give up on one prompt."""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Self

from neo4j_graphrag_ext.errors import ModelError, UnusableReplyError
from neo4j_graphrag_ext.text import one_line, shorten

_TOO_LONG = re.compile(
    r"context.{0,12}(length|size|window)|maximum (model|prompt) length|too many (input )?tokens"
    r"|(prompt|input).{0,24} too (long|large)|request too large|reduce the length"
)
_NO_QUOTA = re.compile(r"insufficient_quota|exceeded your current quota|billing_|credit balance")
_NO_MODEL = re.compile(r"model_not_found|invalid model|model.{0,80}(not found|does not exist)")
_FILTERED = re.compile(r"content.{0,12}(filter|policy)|invalid_prompt")
_NO_SCHEMA = re.compile(r"response_format|json.schema|structured output|grammar")
_LIKE_A_KEY = re.compile(r"\bsk-[\w*-]{6,}|\beyJ[\w.-]{10,}")  # OpenAI's, or a web token
LOWER_THE_LIMIT = (
    "Lower `prompt_tokens` (GRAPHRAG_EXT_PROMPT_TOKENS) to leave room for the reply "
    "(`max_output_tokens`), or raise the server's context length (OLLAMA_CONTEXT_LENGTH for "
    "Ollama)."
)


class Garbled(Exception):
    """A reply that cannot be used. Asking again may help."""


class CutOff(Garbled):
    """A reply that reached the output limit."""

    def __init__(self) -> None:
        super().__init__("it was cut off; raise `max_output_tokens`")


class TooLongError(ModelError):
    """The prompt and the output limit together do not fit the model."""


@dataclass
class TransientFailure(Exception):
    """A failure that waiting may cure."""

    reason: str
    detail: str
    status: int | None = None
    retry_after: float | None = None
    unreached: bool = False


@dataclass
class Unsupported(Exception):
    """The server refuses a field of the request that has an alternative."""

    field: str
    detail: str


@dataclass(frozen=True)
class ServerError:
    """A server's error, with no secret in it."""

    status: int
    detail: str
    words: str
    """The whole message and its codes, in lower case."""

    @classmethod
    def of(cls, status: int, body: object, secrets: list[str]) -> Self:
        fields = body if isinstance(body, dict) else {}
        message = str(fields.get("message") or body)
        codes = [str(fields.get(name) or "") for name in ("code", "param", "type")]
        return cls(status, redacted(message, secrets), " ".join([message, *codes]).lower())


def redacted(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) > 3:
            text = text.replace(secret, "***")
    return shorten(one_line(_LIKE_A_KEY.sub("***", text)), 400)


def interpret(
    complaint: ServerError, headers: Mapping[str, str], model: str, is_chat: bool
) -> Exception:
    status, detail, words = complaint.status, complaint.detail, complaint.words
    setting = "`model` (GRAPHRAG_EXT_MODEL) or `question_model`" if is_chat else "`embedding_model`"
    if status == 402 or _NO_QUOTA.search(words):
        return ModelError("The model account has run out of quota. Add credit to it.", detail)
    if status in (401, 403):
        return ModelError(
            f"The model server refused the key for {model}. Check OPENAI_API_KEY.", detail
        )
    if status in (404, 405, 501) or (status < 500 and _NO_MODEL.search(words)):
        return ModelError(
            f"The server has no {'chat' if is_chat else 'embedding'} model {model!r}. Check "
            f"{setting}, and OPENAI_BASE_URL, which usually ends in /v1.",
            detail,
        )
    # A rate limit may speak of tokens too. It lasts only if one request is above all of it.
    if status == 413 or (
        "request too large" in words if status == 429 else _TOO_LONG.search(words)
    ):
        return _too_long(model, detail, is_chat)
    if is_chat and status != 429 and _NO_SCHEMA.search(words):
        return Unsupported("response_format", detail)
    if status in (408, 409, 429) or status >= 500:
        return TransientFailure(f"answered {status}", detail, status, _retry_after(headers))
    if is_chat:
        return _rejection(complaint, model)
    return ModelError(
        f"The server would not embed with {model} ({status}). Check {setting}, or lower "
        "`embedding_batch`.",
        detail,
    )


def _too_long(model: str, detail: str, is_chat: bool) -> ModelError:
    if is_chat:
        return TooLongError(f"A prompt was too long for {model}. {LOWER_THE_LIMIT}", detail)
    return ModelError(
        f"The texts to embed were too long for {model}. Lower `embedding_batch`, or set "
        "`embedding_model` to one with a longer context or to `none`.",
        detail,
    )


def _rejection(complaint: ServerError, model: str) -> Exception:
    detail, words = complaint.detail, complaint.words
    if _FILTERED.search(words):
        return UnusableReplyError("The model's content filter refused the prompt.", detail)
    if "output limit was reached" in words:
        return CutOff()
    for field in ("temperature", "reasoning_effort"):
        if field in words:
            return ModelError(f"{model} does not take this `{field}`. Unset the setting.", detail)
    if "max_tokens" in words or "max_completion_tokens" in words:
        return Unsupported("limit", detail)
    if re.search(r"\bstream", words):
        return Unsupported("stream", detail)
    return UnusableReplyError(
        f"The model server rejected the request ({complaint.status}).", detail
    )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "").strip()
        if re.fullmatch(r"\d+(\.\d+)?", value):
            return float(value) * unit
        if date := parsedate_tz(value):
            return max(0.0, mktime_tz(date) - time.time())
    return None
