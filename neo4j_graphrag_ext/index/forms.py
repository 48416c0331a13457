"""One word in its other forms, in any language: they start alike and end differently.

Neo4j's analysers each know one language, and a full-text index has one analyser, which all
graphs of a database share. So other forms are found with Lucene's prefix queries instead.
"""

import re
from os.path import commonprefix

_HANGUL = re.compile("[\uac00-\ud7af]")
# Arabic and Hebrew join articles, prepositions and conjunctions to the front of a word.
_JOINED = "وفبكلا" + "והבלמכש"
_SEMITIC = re.compile("[\u0590-\u06ff]")
_MOST_JOINED = 3
_LONGEST_ENDING = 7
_LONGEST_CHANGE = 2  # of the shorter form, as from Helsinki to Helsingissä
_LONGEST_WORD = 40


def lucene_forms(word: str) -> str:
    """Clauses that score a term by how much of the folded word it starts with. May be empty."""
    if len(word) > _LONGEST_WORD or any(character.isdigit() for character in word):
        return ""
    starts = dict.fromkeys(
        core[:length]
        for core in _cores(word)
        for length in range(max(_shortest(word), len(core) - _LONGEST_ENDING), len(core) + 1)
    )
    if _SEMITIC.match(word):
        return " ".join(f"/[{_JOINED}]{{0,{_MOST_JOINED}}}{start}.*/" for start in starts)
    return " ".join(f"{start}*" for start in starts)


def likeness(one: str, other: str) -> float:
    """From 0 for different words to 1 for the same."""
    best = 0.0
    for first in _cores(one):
        for second in _cores(other):
            shared = len(commonprefix([first, second]))  # noqa: RUF071 (these are no paths)
            shorter, longer = sorted([len(first), len(second)])
            is_long_enough = shared >= max(_shortest(one), shorter - _LONGEST_CHANGE)
            if is_long_enough and longer - shared <= _LONGEST_ENDING:
                best = max(best, 2 * shared / (shorter + longer))
    return best


def _shortest(word: str) -> int:
    return 2 if _HANGUL.match(word) else 3


def _cores(word: str) -> list[str]:
    cores = [word]
    while len(cores) <= _MOST_JOINED and len(cores[-1]) > 3 and cores[-1][0] in _JOINED:
        cores.append(cores[-1][1:])
    return cores
