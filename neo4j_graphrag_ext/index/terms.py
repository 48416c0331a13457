"""A text's words, as search phrases and as stems."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

import Stemmer

# Scripts with no spaces, which are matched by pairs of characters.
_SPLIT = "\u3040-\u309f\u3400-\u9fff\uf900-\ufaff"  # Lucene makes a token of each character
_UNSPLIT = "\u0e01-\u0eff\u1000-\u103f\u1780-\u17d3"  # and of a run: Thai, Lao, Burmese, Khmer
_UNSPACED = _SPLIT + _UNSPLIT
_UNSPLIT_RUN = re.compile(f"[{_UNSPLIT}]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_WORD_JOINERS = re.compile("[._:]")
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_WORD = re.compile(f"[{_UNSPACED}]+|[^\\W_{_UNSPACED}]+")
_POSSESSIVE = re.compile(r"['’]s\b")
_MOST_PHRASES = 200  # Lucene takes 1,024 clauses
_FUNCTION_WORDS = """
    a about all also am an and any are as at be been being between both but by can could did do
    does during each every for from had has have he her hers him his how i if in into is it its
    list me my name no not of on or our she should so some such tell than that the their them then
    there these they this those to us was we were what when where which while who whom whose why
    will with would you your"""
# They speak of the graph, not of what is in it.
_FRAMING_WORDS = "describe described mentioned said summarise summarize"
_STOP_WORDS = frozenset(f"{_FUNCTION_WORDS} {_FRAMING_WORDS}".split())
_STEMMER = Stemmer.Stemmer("porter")  # as in Lucene's English analyser
_stemming = threading.Lock()


def phrases_of(question: str) -> list[str]:
    """Each word as typed, which keeps a name like `libc6-dev` together, and its parts."""
    phrases = []
    for position, part in enumerate(_UNSPACED_RUN.split(_folded(question))):
        if position % 2:
            phrases += _pairs(part)
            continue
        for typed in part.split():
            words = _WORD.findall(typed)
            if len(words) > 1:
                phrases += [typed, *(word for word in words if len(word) > 2)]
            elif words:
                phrases.append(typed if not typed.isascii() else words[0])
    telling = [phrase for phrase in phrases if phrase not in _STOP_WORDS]
    return list(dict.fromkeys(telling or phrases))[:_MOST_PHRASES]


def search_words(text: str, names: Iterable[str]) -> str:
    """What to index beside a text, so that Lucene finds it by the phrases of a question."""
    # Lucene keeps `os.path` or `snake_case` as one word, which a search for a part would miss.
    words = [_WORD_JOINERS.sub(" ", _unaccented(name)) for name in names]
    if not text.isascii():
        words += [plain for word in text.split() if (plain := _unaccented(word)) != word]
        words += [pair for run in _UNSPLIT_RUN.findall(text) for pair in _pairs(run)]
    return " ".join(filter(None, words))


def stems_of(text: str) -> list[str]:
    return [stem for word in _WORD.findall(_folded(text)) for stem in _stems(word)]


def words_by_stem(text: str) -> dict[str, str]:
    """A word to search by for each stem, since stemming a stem may change it again."""
    return {
        stem: stem if _UNSPACED_RUN.match(word) else word
        for word in _WORD.findall(_folded(text))
        for stem in _stems(word)
    }


def _folded(text: str) -> str:
    return _POSSESSIVE.sub("", _unaccented(text.lower()))


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))


def _pairs(characters: str) -> list[str]:
    return ["".join(pair) for pair in pairwise(characters)] or [characters]


@lru_cache(maxsize=50_000)
def _stems(word: str) -> tuple[str, ...]:
    if _UNSPACED_RUN.match(word):
        return tuple(_pairs(word))
    with _stemming:
        return () if word in _STOP_WORDS else (_STEMMER.stemWord(word),)
