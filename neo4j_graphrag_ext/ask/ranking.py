"""Ranking single records and findings. Search finds passages, in which most records are idle."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from neo4j_graphrag_ext.ask.material import Item, Match
from neo4j_graphrag_ext.index.ids import record_id
from neo4j_graphrag_ext.index.search import FindingHit, PassageHit
from neo4j_graphrag_ext.index.terms import stems_of, words_by_stem

_FUSION_OFFSET = 60
_PASSAGE_WEIGHT, _RELATED_WEIGHT = 0.3, 0.7  # a record's own words and its vector count 1
_SATURATION, _LENGTH_EFFECT = 1.2, 0.4  # BM25's k1 and b
_BEST = 10
_RELATED_WORDS = 10
_MOST_NAMED = 20
_COST_EFFECT = 0.6
_LINE_BYTES = 20  # what a line costs before its text


class RecordRanking:
    """Fuses the ranks that a record gets from its own words, its passage's words and its vector."""

    def __init__(
        self, question: str, by_text: Sequence[PassageHit], by_vector: Sequence[PassageHit]
    ) -> None:
        self._asked = stems_of(question)
        self._passages: dict[str, list[Item]] = {}
        self._stems: dict[Item, list[str]] = {}
        self._names: dict[Item, str] = {}
        self._fused: dict[Item, float] = defaultdict(float)
        self._fuse(map(self._records_of, by_text), _PASSAGE_WEIGHT)
        self._fuse(map(self._records_of, by_vector), 1)
        self._scores = self._fuse_by_words(self._asked, 1)

    def related_words(self) -> list[str]:
        """Rare words that the best matches share: the graph's own way to put the question."""
        best = self._best()
        shared = Counter(stem for item in best for stem in dict.fromkeys(self._stems[item]))
        wanted = {stem for stem, uses in shared.items() if uses > 1} - set(self._asked)
        holders = Counter(s for stems in self._stems.values() for s in wanted.intersection(stems))
        weight = {s: shared[s] * math.log(len(self._stems) / holders[s]) for s in sorted(wanted)}
        words = words_by_stem(" ".join(item.text for item in best))
        return [words[s] for s in sorted(weight, key=lambda s: -weight[s])[:_RELATED_WORDS]]

    def add_related(self, words: Sequence[str], hits: Sequence[PassageHit]) -> None:
        for hit in hits:
            self._records_of(hit)
        self._fuse_by_words([*self._asked, *stems_of(" ".join(words))], _RELATED_WEIGHT)

    def matches(self) -> list[Match]:
        """Named entities, then the best matches however long, then the most for the tokens."""
        fused, scores = self._fused, self._scores
        asked = f" {' '.join(self._asked)} "
        named = [
            item
            for item, name in self._names.items()
            if item in scores and f" {' '.join(stems_of(name))} " in asked
        ]
        named.sort(key=lambda item: -scores[item])
        by_value = sorted(
            fused, key=lambda i: -fused[i] / (_LINE_BYTES + len(i.text.encode())) ** _COST_EFFECT
        )
        top = max(scores.values(), default=1)
        ordered = dict.fromkeys([*named[:_MOST_NAMED], *self._best(), *by_value])
        return [Match(item, scores.get(item, 0) / top) for item in ordered]

    def _best(self) -> list[Item]:
        return sorted(self._fused, key=lambda item: -self._fused[item])[:_BEST]

    def _records_of(self, hit: PassageHit) -> list[Item]:
        if hit.id not in self._passages:
            self._passages[hit.id] = []
            for line, text in enumerate(hit.text.split("\n")):
                id = record_id(hit.id, line)
                item = Item(id, hit.kinds[line], text, hit.community_id, (id,))
                self._passages[hit.id].append(item)
                self._stems[item] = stems_of(text)
                if hit.names and hit.names[line]:
                    self._names[item] = hit.names[line]
        return self._passages[hit.id]

    def _fuse_by_words(self, asked: Iterable[str], weight: float) -> dict[Item, float]:
        scores = word_scores(asked, self._stems)
        self._fuse(([item] for item in sorted(scores, key=lambda item: -scores[item])), weight)
        return scores

    def _fuse(self, ranking: Iterable[list[Item]], weight: float) -> None:
        rank = 0
        for tied in ranking:
            for item in tied:
                self._fused[item] += weight / (_FUSION_OFFSET + rank)
            rank += len(tied)


def rank_findings(hits: Sequence[FindingHit]) -> list[Match]:
    return [Match(Item.of(hit.finding, hit.kind), hit.score / hits[0].score) for hit in hits]


def word_scores(asked: Iterable[str], stems: Mapping[Item, list[str]]) -> dict[Item, float]:
    """BM25 of the items that hold an asked stem, with the items themselves as the corpus."""
    wanted = set(asked)
    shared = {i: sorted(both) for i, own in stems.items() if (both := wanted.intersection(own))}
    holders = Counter(stem for found in shared.values() for stem in found)
    rarity = {s: math.log(1 + (len(stems) - n + 0.5) / (n + 0.5)) for s, n in holders.items()}
    mean_length = sum(map(len, stems.values())) / len(stems) if shared else 1
    scores = {}
    for item, found in shared.items():
        own = stems[item]
        damping = _SATURATION * (1 + _LENGTH_EFFECT * (len(own) / mean_length - 1))
        scores[item] = sum(rarity[s] / (1 + damping / own.count(s)) for s in found)
    return scores
