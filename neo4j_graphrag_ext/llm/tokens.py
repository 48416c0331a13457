"""Token counts, from tiktoken or from a cautious estimate where it has no vocabulary."""

import logging
import re
import string
import threading
from collections.abc import Callable, Iterable
from functools import cache

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.text import did_you_mean

logger = logging.getLogger(__name__)

ESTIMATE = "estimate"
_VOCABULARY_WAIT_SECONDS = 8
_SLICE = 20_000  # tiktoken overflows its stack on very long unbroken runs
# Hundredths of a token, by the first byte of a character in UTF-8. Fitted so that no whole prompt
# of the benchmark graphs, or of text in 36 languages, came out below o200k_base.
_COSTS: tuple[tuple[Iterable[int], int], ...] = (
    (b" ", 5),
    (b"jkqvxz", 125),  # rare in English, so they stand for a costlier language
    (string.ascii_lowercase.encode(), 20),
    (string.ascii_uppercase.encode(), 36),
    (string.digits.encode(), 72),
    (range(0x80), 125),  # signs
    (range(0xC0), 0),  # the later bytes of a character
    (range(0xCE), 125),  # Latin letters with accents
    (range(0xE0), 40),  # Greek, Cyrillic, Hebrew, Arabic
    (range(0xE2), 46),  # Indic scripts, Thai, Georgian
    (range(0xF0), 100),  # symbols, Chinese, Japanese, Korean
    (range(0x100), 220),  # emoji
)
_COST_OF_BYTE = bytes(next(cost for span, cost in _COSTS if byte in span) for byte in range(256))
# What scripts that the vocabulary hardly covers cost on top of that.
_SURCHARGES = (
    (re.compile("[\u0a00-\u0a7f\u0d80-\u0dff\u1000-\u109f]+"), 25),  # Gurmukhi, Sinhala, Burmese
    (re.compile("[\u0b00-\u0b7f]+"), 80),  # Odia
    (re.compile("[\u0700-\u07ff\u0e80-\u0fff\u1200-\u139f]+"), 190),  # Thaana, Lao, Ethiopic
    (re.compile("[\u13a0-\u177f\u1800-\u1cff\u2c00-\u2dff\ua000-\uabff]+"), 280),  # rarer still
)


def estimate(text: str) -> int:
    cost = sum(text.encode().translate(_COST_OF_BYTE))
    if not text.isascii():
        cost += sum(more * sum(map(len, script.findall(text))) for script, more in _SURCHARGES)
    return cost // 100 + 1


class TokenCounter:
    def __init__(self, count: Callable[[str], int] = estimate) -> None:
        self._count = count
        self.exact = count is not estimate
        self._short_id = count("[e100]")

    def count(self, text: str) -> int:
        if len(text) <= _SLICE:
            return self._count(text)
        return sum(self._count(text[at : at + _SLICE]) for at in range(0, len(text), _SLICE))

    def line(self, text: str) -> int:
        """What a text costs as one line of a prompt, short id included."""
        return self._short_id + self.count(f" {text}\n")

    def clip(self, text: str, tokens: int) -> str:
        """The start of a text that costs at most `tokens` as a line."""
        while (cost := self.line(text)) > tokens and len(text) > 1:
            text = text[: max(0, min(len(text) * tokens // cost, len(text) - 1) - 1)] + "…"
        return text


_loading = threading.Lock()


def load_counter(encoding: str) -> TokenCounter:
    with _loading:
        return _load_counter(encoding)


@cache
def _load_counter(name: str) -> TokenCounter:
    if name == ESTIMATE:
        return TokenCounter()
    import tiktoken

    known = tiktoken.list_encoding_names()
    if name not in known:
        raise SettingsError(f"`encoding` {name!r} is not known. {did_you_mean(name, known)}")
    loaded: list[tiktoken.Encoding] = []

    def load() -> None:
        try:
            loaded.append(tiktoken.get_encoding(name))
        except (OSError, ValueError) as error:
            logger.debug("tiktoken failed: %s", error)

    # tiktoken downloads its vocabulary with no timeout.
    loader = threading.Thread(target=load, daemon=True)
    loader.start()
    loader.join(_VOCABULARY_WAIT_SECONDS)
    if not loaded:
        logger.warning(
            "tiktoken could not get its vocabulary, so tokens are estimated, on the high side. "
            "For exact counts, point TIKTOKEN_CACHE_DIR at a copy."
        )
        return TokenCounter()
    encode = loaded[0].encode_ordinary
    return TokenCounter(lambda text: len(encode(text)))
