"""What a model server's error means: stop, wait, change the request, or give up on one prompt."""

import json
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from typing import Any

from neo4j_graphrag_ext.errors import ModelError, ModelOutageError, UnusableReplyError
from neo4j_graphrag_ext.text import one_line, shorten

LOWER_THE_LIMIT = (
    "Lower `prompt_tokens` (GRAPHRAG_EXT_PROMPT_TOKENS) to leave room for the reply "
    "(`max_output_tokens`), or raise the server's context length (OLLAMA_CONTEXT_LENGTH for "
    "Ollama)."
)
_LIKE_A_KEY = re.compile(r"\bsk-[\w*-]{6,}|\beyJ[\w.-]{10,}")  # OpenAI's, or a web token


class Garbled(Exception):
    """A reply that cannot be used. Asking again may help."""


@dataclass
class TransientFailure(Exception):
    """A failure that waiting may cure."""

    reason: str
    detail: str
    status: int | None = None
    retry_after: float | None = None
    unreached: bool = False
    may_be_billed: bool = False


@dataclass
class Rejection(Exception):
    """The server will not take the request as it is. Another form of it may do."""

    detail: str
    words: str  # the whole error, in lower case
    kind: str


_FILTERED = partial(UnusableReplyError, "The model's content filter refused the prompt.")
_BAD_KEY = partial(ModelError, "The model server refused the key. Check OPENAI_API_KEY.")
_NO_CREDIT = partial(ModelError, "The model account has no quota left. Add credit or budget to it.")
_DAY_IS_SPENT = partial(ModelOutageError, "The model's daily quota is used up. Run again tomorrow.")
_NO_MODEL = partial(
    ModelError,
    "The server has no such model. Check `model` (GRAPHRAG_EXT_MODEL), `question_model` and "
    "`embedding_model`, and OPENAI_BASE_URL, which usually ends in /v1.",
)
_ANY = range(400, 600)
_CONTEXT = (  # only OpenAI and llama.cpp have a code for this
    r"context.{0,12}(length|size|window)|(prompt|input).{0,24} too (long|large)"
    r"|maximum (model length|prompt length|number of tokens)"
)
# The first row with the status, and with its code anywhere in the body, gives the meaning.
_MEANINGS: tuple[tuple[Iterable[int], str, Callable[[str], Exception] | str], ...] = (
    ([403], r'"reasons"|moderation|guardrail', _FILTERED),  # OpenRouter
    (_ANY, "content_filter|content.?policy|invalid_prompt|data_inspection_failed", _FILTERED),
    (_ANY, "insufficient_quota|budget_exceeded|billing_|credit balance", _NO_CREDIT),
    ([429], "perday", _DAY_IS_SPENT),  # Gemini's quotaId
    ([429], "request too large", "too long"),  # for all of a minute's tokens
    ([429], "", "wait"),
    ([402], "", _NO_CREDIT),
    ([401, 403], "", _BAD_KEY),
    ([400], "api_key_invalid|valid api key", _BAD_KEY),  # Gemini
    ([400], "output limit was reached", "cut off"),  # OpenAI, when thinking took it all
    ([400], "json_validate_failed", lambda _: Garbled("it did not fit the schema")),  # Groq
    ([413], "", "too long"),
    (_ANY, _CONTEXT, "too long"),
    (_ANY, "response_format|json.schema|structured output|grammar", "rejected"),
    ([404, 405, 501], "", _NO_MODEL),
    (range(400, 500), "model_not_found|invalid model|model.{0,80}not (found|exist)", _NO_MODEL),
    ([408, 409, *range(500, 600)], "", "wait"),
)


def interpret(status: int, body: Any, headers: dict[str, str], secrets: list[str]) -> Exception:
    words = json.dumps(body, ensure_ascii=False, default=str).lower()
    detail, wait = redacted(_message_in(body), secrets), _retry_after(headers, words)
    rows = (row for row in _MEANINGS if status in row[0] and re.search(row[1], words))
    meaning = next((row[2] for row in rows), "rejected")
    if meaning == "wait" or (status == 402 and wait is not None):
        timed_out = status in (408, 504, 524)  # at a gateway, with the model still at work
        return TransientFailure(f"answered {status}", detail, status, wait, may_be_billed=timed_out)
    return meaning(detail) if callable(meaning) else Rejection(detail, words, meaning)


def redacted(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) > 3:
            text = text.replace(secret, "***")
    return shorten(one_line(_LIKE_A_KEY.sub("***", text)), 400)


def _message_in(body: Any) -> str:
    match body:
        case [first, *_] | {"error": first}:  # Gemini sends a list
            return _message_in(first)
        case {"message": message, "metadata": {"raw": raw}}:  # the provider behind OpenRouter
            return f"{message}: {raw}"
        case {"message": message} if message:
            return str(message)
    return str(body)


def _retry_after(headers: dict[str, str], words: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "").strip()
        if re.fullmatch(r"\d+(\.\d+)?", value):
            return float(value) * unit
        if date := parsedate_tz(value):
            return max(0.0, mktime_tz(date) - time.time())
    delay = re.search(r"retrydelay\W+(\d+(?:\.\d+)?)s", words)  # Gemini's is in the body
    return float(delay[1]) if delay else None
