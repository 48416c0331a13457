"""Ranking single records and findings. Search finds passages, in which most records are idle."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from neo4j_graphrag_ext.asking.material import Item, Match
from neo4j_graphrag_ext.asking.terms import stems_of
from neo4j_graphrag_ext.names import record_id
from neo4j_graphrag_ext.store.search import FindingHit, PassageHit

_FUSION_OFFSET = 60
_SATURATION, _LENGTH_EFFECT = 1.2, 0.4  # BM25's k1 and b
_PASSAGE_WEIGHT = 0.3
_MOST_NAMED = 20


def rank_records(
    question: str, by_text: Sequence[PassageHit], by_vector: Sequence[PassageHit]
) -> list[Match]:
    """Entities that the question names come first. The rest is ordered by rank fusion."""
    hits = {hit.id: hit for hit in (*by_text, *by_vector)}
    items = {id: list(_items(hit)) for id, hit in hits.items()}
    every = [item for found in items.values() for item in found]
    scores = dict(zip(every, word_scores(question, [item.text for item in every]), strict=True))
    fused: dict[Item, float] = defaultdict(float)

    def fuse(ranking: Iterable[Iterable[Item]], weight: float) -> None:
        rank = 0
        for tied in map(list, ranking):
            for item in tied:
                fused[item] += weight / (_FUSION_OFFSET + rank)
            rank += len(tied)

    fuse(([item] for item in sorted(every, key=lambda i: -scores[i]) if scores[item]), 1)
    fuse((items[hit.id] for hit in by_text), _PASSAGE_WEIGHT)
    fuse((items[hit.id] for hit in by_vector), 1)
    names = {
        item: name
        for id, hit in hits.items()
        for item, name in zip(items[id], hit.names or (), strict=False)
        if name and scores[item]
    }
    named = sorted(_named_in(question, names), key=lambda item: -scores[item])[:_MOST_NAMED]
    best = max(scores.values(), default=0) or 1
    ordered = dict.fromkeys([*named, *sorted(fused, key=lambda item: -fused[item])])
    return [Match(item, scores[item] / best) for item in ordered]


def rank_findings(hits: Sequence[FindingHit]) -> list[Match]:
    return [Match(Item.of(hit.finding, hit.kind), hit.score / hits[0].score) for hit in hits]


def word_scores(question: str, texts: Sequence[str]) -> list[float]:
    """BM25, with the texts themselves as the corpus."""
    asked = set(stems_of(question))
    documents = [stems_of(text) for text in texts]
    counts = [Counter(stem for stem in stems if stem in asked) for stems in documents]
    holders = Counter(stem for found in counts for stem in found)
    rarity = {s: math.log(1 + (len(texts) - n + 0.5) / (n + 0.5)) for s, n in holders.items()}
    mean_length = sum(map(len, documents)) / len(texts) if holders else 1
    scores = []
    for stems, found in zip(documents, counts, strict=True):
        damping = _SATURATION * (1 + _LENGTH_EFFECT * (len(stems) / mean_length - 1))
        scores.append(sum(rarity[stem] * n / (n + damping) for stem, n in found.items()))
    return scores


def _named_in(question: str, names: dict[Item, str]) -> Iterable[Item]:
    asked = f" {' '.join(stems_of(question))} "
    return (item for item, name in names.items() if f" {' '.join(stems_of(name))} " in asked)


def _items(hit: PassageHit) -> Iterable[Item]:
    for line, (text, kind) in enumerate(zip(hit.text.split("\n"), hit.kinds, strict=True)):
        id = record_id(hit.id, line)
        yield Item(id, kind, text, hit.community_id, (id,))
