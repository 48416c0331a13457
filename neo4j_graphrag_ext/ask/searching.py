"""Running a question's searches, and ranking what they fetch."""

import logging
from collections.abc import Callable, Iterable, Sequence

from neo4j_graphrag_ext.ask.material import Item, Match
from neo4j_graphrag_ext.ask.ranking import Facet, Pool, fuse
from neo4j_graphrag_ext.errors import GraphRAGError
from neo4j_graphrag_ext.index.bounds import Bounds
from neo4j_graphrag_ext.index.ids import community_id_in
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.search import Search
from neo4j_graphrag_ext.index.terms import phrases_of, words_of
from neo4j_graphrag_ext.results.receipts import SearchKind

logger = logging.getLogger(__name__)

Embed = Callable[[str, tuple[str, ...]], list[list[float]]]
"""The vectors of some texts, by the named model."""

_LEAST_PASSAGES = 30  # for each search
_PASSAGES_PER_FORM = 10
_MOST_FORMS = 12


class Found:
    """What some searches fetch. `own` are in the user's words, and `planned` in the graph's."""

    def __init__(
        self,
        reader: IndexReader,
        bounds: Bounds,
        own: Sequence[str],
        planned: Sequence[str],
        passages: int,
        embed: Embed | None,
    ) -> None:
        self._reader, self._search = reader, Search(reader, bounds)
        self._texts = [text for text in dict.fromkeys([*own, *planned]) if phrases_of(text)]
        self.pool = Pool()
        self.kind: SearchKind = "text"
        most = max(_LEAST_PASSAGES, passages // max(1, len(self._texts)))
        by_text = self._search.passages(self._texts, most)
        by_vector = self._by_vector(embed, most // 2)
        self.more = any(len(ids) == most for ids in by_text) or any(
            len(ids) == most // 2 for ids in by_vector
        )
        """Whether a search stopped before its last match."""
        self._fetch([*by_text, *by_vector])
        words = words_of(" ".join(self.pool.unsettled_words(" ".join(own))))[:_MOST_FORMS]
        self._fetch(self._search.passages_with_forms(words, _PASSAGES_PER_FORM))
        self._facets = [
            Facet(text, near, text in own)
            for text, near in zip(self._texts, by_vector, strict=True)
        ]

    def records(self) -> list[Match]:
        return fuse(self.pool, self._facets)

    def findings(self, most: int) -> list[Item]:
        """The best of each search first."""
        each = 1 + 2 * most // max(1, len(self._texts))
        gains: dict[str, float] = {}
        for ids in self._search.findings(self._texts, each):
            for rank, id in enumerate(ids, 2):
                gains[id] = gains.get(id, 0) + 1 / rank
        return finding_items(self._reader, sorted(gains, key=lambda id: -gains[id])[:most])

    def _fetch(self, lists: Iterable[list[str]]) -> None:
        ids = dict.fromkeys(id for ids in lists for id in ids if id not in self.pool.passages)
        self.pool.add(map(Item.of_record, self._search.records(list(ids))))

    def _by_vector(self, embed: Embed | None, most: int) -> list[list[str]]:
        if embed and self._texts and (model := self._reader.state.vector_model):
            try:
                found = self._search.similar_passages(embed(model, tuple(self._texts)), most)
            except GraphRAGError as error:
                logger.warning("Vector search failed, so only text search is used. %s", error)
                self.kind = "text (vectors failed)"
            else:
                self.kind = "text and vectors"
                return found
        return [[] for _ in self._texts]


def finding_items(reader: IndexReader, ids: list[str]) -> list[Item]:
    communities = {c.id: c for c in reader.communities(sorted(set(map(community_id_in, ids))))}
    return [Item.of_finding(f, communities[community_id_in(f.id)]) for f in reader.findings(ids)]
