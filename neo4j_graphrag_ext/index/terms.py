"""A text's words, as search phrases and as stems."""

import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

import Stemmer

# Scripts with no spaces, which are matched by pairs of characters.
_SPLIT = "\u3040-\u309f\u3400-\u9fff\uf900-\ufaff"  # Lucene makes a token of each character
_UNSPLIT = "\u0e01-\u0eff\u1000-\u103f\u1780-\u17d3"  # and of a run: Thai, Lao, Burmese, Khmer
_UNSPACED = _SPLIT + _UNSPLIT
_UNSPLIT_RUN = re.compile(f"[{_UNSPLIT}]+")
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are no letters to `re`
_WORD = re.compile(f"[{_UNSPACED}]+|(?:[^\\W_{_UNSPACED}]+|[{_INDIC}]+)+")
_ASCII_WORD = re.compile("[A-Za-z0-9]+")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u0655]")
_PLAIN_LETTERS = str.maketrans("ıłøđ’", "ilod'")
_WORD_JOINERS = re.compile("[._:]")
_POSSESSIVE = re.compile(r"['’]s\b", re.IGNORECASE)
_ELIDED = re.compile(r"\b(\w+)['’](\w\w+)")
_CAPITALS = re.compile(r"\b[A-Z]{2,5}\b")
_MOST_PHRASES = 200  # Lucene takes 1,024 clauses
_FUNCTION_WORDS = """
    a about all also am an and any are as at be been being between both but by can could did do
    does during each every for from had has have he her hers him his how i if in into is it its
    list me my name no not of on or our she should so some such tell than that the their them then
    there these they this those to us was we were what when where which while who whom whose why
    will with would you your"""
_STOP_WORDS = frozenset(_FUNCTION_WORDS.split())
_NEVER_NAMES = frozenset(["a", "i", "the", "of", "and", "for", "to"])
_AS_A_NAME = "0name"  # makes a word of IT or WHO that no analyser drops or takes for the pronoun
_STEMMER = Stemmer.Stemmer("porter")  # as in Lucene's English analyser
_stemming = threading.Lock()


def phrases_of(question: str) -> list[str]:
    """Each word as typed, which keeps a name like `libc6-dev` together, and its parts."""
    names = _names_in(question)
    phrases = [*names, *(name + _AS_A_NAME for name in names)]
    phrases += re.findall(r'["“„]([^"“”]+ [^"“”]+)["“”]', question)
    # The index holds each word as it is written, and most also folded.
    for text in dict.fromkeys([folded(question), question.lower()]):
        for position, part in enumerate(_UNSPACED_RUN.split(_POSSESSIVE.sub("", text))):
            found = _pairs(part) if position % 2 else _typed_words(part)
            phrases += [phrase for phrase in found if phrase not in _STOP_WORDS]
    return list(dict.fromkeys(phrases))[:_MOST_PHRASES]


def search_words(text: str, names: Iterable[str]) -> str:
    """What to index beside a text, so that Lucene finds it by the phrases of a question."""
    names = list(names)
    # Lucene keeps `os.path`, `snake_case` or `l'estuaire` as one word, and would miss its parts.
    words = [_WORD_JOINERS.sub(" ", folded(name)) for name in names]
    if "'" in text or "’" in text:
        words += [folded(part) for parts in _ELIDED.findall(text) for part in parts]
    if not text.isascii():
        words += [plain for word in text.split() if (plain := folded(word)) != word.lower()]
        words += [pair for run in _UNSPLIT_RUN.findall(text) for pair in _pairs(run)]
    return " ".join(filter(None, [*words, *dict.fromkeys(_marks(text, names))]))


def stems_of(text: str, name: str = "") -> list[str]:
    """Of a record's text, and of its name if it has one."""
    return [stem for word in words_of(text) for stem in _stems(word)] + _marks(text, [name])


def asked_stems(question: str) -> list[str]:
    stems = [stem for word in words_of(question) for stem in _stems(word)]
    return stems + [name + _AS_A_NAME for name in _names_in(question)]


def name_stems(name: str) -> list[str]:
    """What a question must hold to name an entity."""
    return [stem for word in words_of(name) for stem in _stems(word)] or _marks("", [name])


def words_of(text: str) -> list[str]:
    plain = _POSSESSIVE.sub("", folded(text))
    return (_ASCII_WORD if plain.isascii() else _WORD).findall(plain)


def typed_words(text: str) -> list[str]:
    """The words that can change their form, in the case in which they were typed."""
    words = _WORD.findall(unicodedata.normalize("NFC", text))
    return [w for w in words if not _UNSPACED_RUN.match(w) and folded(w) not in _STOP_WORDS]


def folded(text: str) -> str:
    """Without case, accents or width."""
    if text.isascii():
        return text.lower()
    # Compatibility forms would split a Thai vowel in two.
    parts = _UNSPACED_RUN.split(text)
    parts[::2] = [unicodedata.normalize("NFKD", part).casefold() for part in parts[::2]]
    plain = _ACCENT.sub("", "".join(parts)).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", plain)


def _typed_words(text: str) -> Iterator[str]:
    for typed in text.split():
        words = _WORD.findall(typed)
        if len(words) > 1:
            yield from [typed, *(word for word in words if len(word) > 2)]
        elif words:
            yield words[0] if typed.isascii() else typed


def _names_in(question: str) -> list[str]:
    """Function words that are written as names: in capitals, or with one inside a sentence."""
    sentences = [_WORD.findall(sentence) for sentence in re.split(r"[.?!:;]\s", question)]
    is_styled = sum(map(len, sentences)) > 3 and not re.search(r"\b[a-z]", question)
    words = [
        word.lower()
        for sentence in sentences
        for position, word in enumerate(sentence)
        if word.isupper() or (word.istitle() and (position or len(sentence) == 1))
    ]
    return [] if is_styled else [w for w in words if w in _STOP_WORDS and w not in _NEVER_NAMES]


def _marks(text: str, names: Iterable[str]) -> list[str]:
    words = [word.lower() for word in _CAPITALS.findall(text)]
    for name in names:
        if _STOP_WORDS.issuperset(parts := name.lower().split()):
            words += parts
    return [w + _AS_A_NAME for w in words if w in _STOP_WORDS and w not in _NEVER_NAMES]


def _pairs(characters: str) -> list[str]:
    return ["".join(pair) for pair in pairwise(characters)] or [characters]


@lru_cache(maxsize=50_000)
def _stems(word: str) -> tuple[str, ...]:
    if _UNSPACED_RUN.match(word):
        return tuple(_pairs(word))
    with _stemming:
        return () if word in _STOP_WORDS else (_STEMMER.stemWord(word),)
