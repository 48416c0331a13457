"""Turning files, property values and model output into plain text."""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from pathlib import Path

from neo4j_graphrag_ext.errors import SettingsError

# Controls, direction overrides and lone surrogates: they drive terminals or cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def one_line(text: str) -> str:
    return " ".join((text if text.isprintable() else printable(text)).split())


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def listed(names: Iterable[str], most: int = 20) -> str:
    ordered = sorted(names)
    rest = f" and {len(ordered) - most:,} more" if len(ordered) > most else ""
    return ", ".join(one_line(name) for name in ordered[:most]) + rest or "none"


def close_to(word: str, known: Iterable[str], most: int, cutoff: float) -> list[str]:
    by_folded = {name.casefold(): name for name in known}
    return [by_folded[name] for name in get_close_matches(word.casefold(), by_folded, most, cutoff)]


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(close_to(word, known, 1, cutoff)), None)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    names = list(known)
    match = nearest(word, names)
    return f"Did you mean {match!r}?" if match else f"There are: {listed(names)}."


def read_text(path: Path, unpack: Callable[[bytes], bytes] = bytes) -> str:
    """Read a file in whichever of the usual encodings an editor saved it."""
    from charset_normalizer import from_bytes

    try:
        content = unpack(path.read_bytes())
    except (OSError, EOFError) as error:
        raise SettingsError(
            f"Cannot read {path}. Check the path and the file.", str(error)
        ) from None
    decoded = from_bytes(content, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise SettingsError(f"{path} is not text. Save it as UTF-8.")
    return str(decoded)
