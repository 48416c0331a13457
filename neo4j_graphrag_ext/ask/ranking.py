"""Ranking single records. Search finds passages, in which most records are idle."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from neo4j_graphrag_ext.ask.material import Item, Match
from neo4j_graphrag_ext.index.forms import likeness
from neo4j_graphrag_ext.index.terms import asked_stems, name_stems, stems_of, typed_words

_FUSION_OFFSET = 5
_SATURATION, _LENGTH_EFFECT = 1.2, 0.4  # BM25's k1 and b
_COST_EFFECT = 0.25
_LINE_BYTES = 20  # what a line costs before its text
_OTHER_FORM_WEIGHT = 0.8
_LEAST_LIKENESS_OF_NAMES = 0.5
_VECTOR_WEIGHT = 1.0


class Pool:
    """The records that any search fetched. They are the corpus in which each search is scored."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self.passages: dict[str, list[Item]] = defaultdict(list)
        self._lengths: dict[Item, int] = {}
        self._holders: dict[str, dict[Item, int]] = defaultdict(dict)
        self._names: dict[Item, list[str]] = {}
        self._forms: dict[str, dict[str, float]] = {}
        self.add(items)

    def add(self, items: Iterable[Item]) -> None:
        self._forms.clear()
        for item in (item for item in items if item not in self._lengths):
            name = item.record.name if item.record else ""
            stems = stems_of(item.text, name)
            self.passages[item.id.rpartition("-")[0]].append(item)
            self._lengths[item] = len(stems)
            for stem, uses in Counter(stems).items():
                self._holders[stem][item] = uses
            if name:
                self._names[item] = name_stems(name)

    def unsettled_words(self, text: str) -> list[str]:
        """The words worth seeking in other forms. English ones that occur have their stems."""
        in_names = {stem for stems in self._names.values() for stem in stems}

        def is_settled(word: str) -> bool:
            known = self._holders if word.islower() else in_names
            return word.isascii() and all(stem in known for stem in stems_of(word))

        return [word for word in dict.fromkeys(typed_words(text)) if not is_settled(word)]

    def scores(self, search: str, loose: bool = False) -> dict[Item, float]:
        """BM25 of the items that hold one of its words, or if `loose`, another form of one."""
        size = len(self._lengths)
        mean_length = sum(self._lengths.values()) / (size or 1) or 1
        scores: dict[Item, float] = defaultdict(float)
        for forms in self._asked(search, loose):
            best: dict[Item, float] = {}
            for stem, weight in forms.items():
                holders = self._holders.get(stem, {})
                rarity = math.log(1 + (size - len(holders) + 0.5) / (len(holders) + 0.5))
                for item, uses in holders.items():
                    length = 1 + _LENGTH_EFFECT * (self._lengths[item] / mean_length - 1)
                    score = weight * rarity / (1 + _SATURATION * length / uses)
                    best[item] = max(score, best.get(item, 0))
            for item, score in best.items():
                scores[item] += score
        return scores

    def named_in(self, text: str) -> list[list[Item]]:
        """The entities that a text names, namesakes together. A longer name hides one inside it."""
        asked = self._asked(text, loose=True, repeats=True)
        places: dict[tuple[int, int], dict[Item, float]] = defaultdict(dict)
        starts = defaultdict(list)
        for at, forms in enumerate(asked):
            for stem in forms:
                starts[stem].append(at)
        for item, stems in self._names.items():
            for at in starts.get(stems[0], ()) if stems else ():
                fits = [f.get(s, 0) for f, s in zip(asked[at:], stems, strict=False)]
                if len(fits) == len(stems) and min(fits) >= _LEAST_LIKENESS_OF_NAMES:
                    places[at, at + len(stems)][item] = sum(fits)
        return [
            [item for item, fit in found.items() if fit == max(found.values())]
            for (start, end), found in sorted(places.items())
            if not any(s <= start and end <= e and e - s > end - start for s, e in places)
        ]

    def _asked(self, text: str, loose: bool, repeats: bool = False) -> list[dict[str, float]]:
        """For each word, the stems that count as it, with their weights."""
        words = self.unsettled_words(text) if loose else ()
        unsettled = {stem for word in words for stem in stems_of(word)}
        stems = asked_stems(text)
        return [
            self._forms_of(stem) if stem in unsettled else {stem: 1}
            for stem in (stems if repeats else dict.fromkeys(stems))
        ]

    def _forms_of(self, stem: str) -> dict[str, float]:
        if any(character.isdigit() for character in stem):  # order 10248 is not order 10249
            return {stem: 1}
        if stem not in self._forms:
            core = stem[:2] if stem.isascii() else ""
            others = (other for other in self._holders if other.startswith(core))
            alike = {other: likeness(stem, other) for other in others}
            self._forms[stem] = {o: _OTHER_FORM_WEIGHT * w for o, w in alike.items() if w} | {
                stem: 1
            }
        return self._forms[stem]


@dataclass(frozen=True)
class Facet:
    """One search, with the passages nearest to its vector."""

    text: str
    by_vector: Sequence[str] = ()
    loose: bool = False
    """Whether its words may be in other forms than the graph has, as a user's are."""


def fuse(pool: Pool, facets: Sequence[Facet]) -> list[Match]:
    """By rank, so that each facet gets its best records, and the shorter of two comes first."""
    total: dict[Item, float] = defaultdict(float)
    strongest: dict[Item, tuple[float, str]] = {}
    for facet in facets:
        scores = pool.scores(facet.text, facet.loose)
        gains: dict[Item, float] = defaultdict(float)
        for rank, item in enumerate(sorted(scores, key=lambda item: (-scores[item], item.text))):
            gains[item] += 1 / (_FUSION_OFFSET + rank)
        rank = 0
        for id in facet.by_vector:
            items = sorted(pool.passages.get(id, ()), key=lambda item: -scores.get(item, 0))
            for item in items:
                gains[item] += _VECTOR_WEIGHT / (_FUSION_OFFSET + rank)
                rank += 1
        for item, gain in gains.items():
            total[item] += gain
            if gain > strongest.get(item, (0, ""))[0]:
                strongest[item] = gain, facet.text

    def worth(item: Item) -> float:
        return float(total[item] / (_LINE_BYTES + len(item.text.encode())) ** _COST_EFFECT)

    ranked = sorted(total, key=lambda item: (-worth(item), item.text))
    return [Match(item, f'Found by searching for "{strongest[item][1]}":') for item in ranked]
