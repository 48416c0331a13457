"""What a model server's error means: stop, wait, change the request, or give up on one prompt."""

import re
import time
from collections.abc import Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz

from neo4j_graphrag_ext.errors import ModelError, UnusableReplyError
from neo4j_graphrag_ext.text import one_line, shorten

_TOO_LONG = re.compile(
    r"context.{0,12}(length|size|window)|maximum (model|prompt) length|too many (input )?tokens"
    r"|(prompt|input) is too (long|large)|request too large|reduce the length"
)
_NO_QUOTA = re.compile(r"insufficient_quota|exceeded your current quota|billing_|credit balance")
_NO_MODEL = re.compile(r"model_not_found|invalid model|model.{0,80}(not found|does not exist)")
_FILTERED = re.compile(r"content.{0,12}(filter|policy)|invalid_prompt")
_NO_SCHEMA = re.compile(r"response_format|json.schema|structured output|grammar")
LOWER_THE_LIMIT = (
    "Lower `prompt_tokens` (GRAPHRAG_EXT_PROMPT_TOKENS) to leave room for the reply, or raise "
    "the server's context length (OLLAMA_CONTEXT_LENGTH for Ollama)."
)


class Passing(Exception):
    """A failure that waiting may cure."""

    def __init__(
        self, reason: str, detail: str, retry_after: float | None = None, throttled: bool = False
    ) -> None:
        self.reason = reason
        self.detail = detail
        self.retry_after = retry_after
        self.throttled = throttled


class Unsupported(Exception):
    """The server refuses a field of the request that has an alternative."""

    def __init__(self, field: str, detail: str) -> None:
        self.field = field
        self.detail = detail


def redacted(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) > 3:
            text = text.replace(secret, "***")
    return shorten(one_line(re.sub(r"\bsk-[\w*-]{6,}", "***", text)), 400)


def interpret(status: int, detail: str, headers: Mapping[str, str], model: str) -> Exception:
    words = detail.lower()
    if status == 402 or _NO_QUOTA.search(words):
        return ModelError("The model account has run out of quota. Add credit to it.", detail)
    if status in (401, 403):
        return ModelError(
            f"The model server refused the key for {model}. Check OPENAI_API_KEY.", detail
        )
    if status == 404 or (status < 500 and _NO_MODEL.search(words)):
        return ModelError(
            f"The server has no model {model!r}. Check the model's name (GRAPHRAG_EXT_MODEL or "
            "GRAPHRAG_EXT_EMBEDDING_MODEL), and OPENAI_BASE_URL, which usually ends in /v1.",
            detail,
        )
    if status == 413 or _TOO_LONG.search(words):
        return ModelError(f"A prompt was too long for {model}. {LOWER_THE_LIMIT}", detail)
    if status != 429 and _NO_SCHEMA.search(words):
        return Unsupported("response_format", detail)
    if status in (408, 409, 429) or status >= 500:
        return Passing(f"answered {status}", detail, _retry_after(headers), status == 429)
    if _FILTERED.search(words):
        return UnusableReplyError("The model's content filter refused the prompt.", detail)
    for field in ("temperature", "reasoning_effort"):
        if field in words:
            return ModelError(f"{model} does not take this `{field}`. Unset the setting.", detail)
    for field in ("max_tokens", "max_completion_tokens", "stream_options"):
        if field in words:
            return Unsupported("stream_options" if field == "stream_options" else "limit", detail)
    return UnusableReplyError(f"The model server rejected the request ({status}).", detail)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "").strip()
        if re.fullmatch(r"\d+(\.\d+)?", value):
            return float(value) * unit
        if date := parsedate_tz(value):
            return max(0.0, mktime_tz(date) - time.time())
    return None


class CutDetector:
    """Tells from a reply's usage whether the server silently cut the prompt, as Ollama does."""

    def __init__(self) -> None:
        self._lowest_ratio = 1.0

    def check(self, model: str, sent: int, read: int, exact: bool) -> None:
        if not read or sent < 1000:
            return
        ratio = read / (sent if exact else sent * 0.7)  # our estimate counts high
        # Tokenisers differ, so a mild shortfall counts only when it lands on a context size.
        at_context_size = any(abs(read - 2**power) <= 8 for power in range(10, 18))
        if ratio < 0.6 or (at_context_size and ratio < 0.97 * self._lowest_ratio):
            raise ModelError(
                f"The server read {read:,} tokens of a prompt of about {sent:,} for {model}, so it "
                f"cuts prompts silently. {LOWER_THE_LIMIT}"
            )
        self._lowest_ratio = min(self._lowest_ratio, ratio)
