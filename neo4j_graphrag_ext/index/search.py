"""Full-text and vector search in one index's passages and findings."""

from collections.abc import Sequence
from typing import Any

from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.bounds import Bounds
from neo4j_graphrag_ext.index.forms import lucene_forms
from neo4j_graphrag_ext.index.ids import index_tag
from neo4j_graphrag_ext.index.passages import load_passages, records_of
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.schema import nearest_passages
from neo4j_graphrag_ext.index.terms import phrases_of
from neo4j_graphrag_ext.results.reports import StoredRecord

_CYPHER = statements.load("search")


class Search:
    """Each method runs many searches in one statement, and gives each one's ids, the best first."""

    def __init__(self, reader: IndexReader, bounds: Bounds | None = None) -> None:
        self._reader = reader
        self._state = reader.state
        self._bounds = bounds or Bounds()

    def passages(self, texts: Sequence[str], most: int) -> list[list[str]]:
        return self._by_text("by_text", [_quoted(text) for text in texts], most)

    def passages_with_forms(self, words: Sequence[str], most: int) -> list[list[str]]:
        return self._by_text("by_text", [lucene_forms(word) for word in words], most)

    def passages_completing(self, words: Sequence[str], most: int) -> list[str]:
        """`words` are from `words_of`, and the last may be only the start of one."""
        return self._by_text("by_text", [" ".join(f"+{word}" for word in words) + "*"], most)[0]

    def findings(self, texts: Sequence[str], most: int) -> list[list[str]]:
        return self._by_text("findings", [_quoted(text) for text in texts], most)

    def similar_passages(self, vectors: list[list[float]], most: int) -> list[list[str]]:
        own, statement = self._state.vector_property, _CYPHER["by_vector_scan"]
        # Not every release can filter a vector index before it ranks.
        if self._state.vector_indexed and not self._bounds.scope:
            statement = nearest_passages(self._reader.database, own, _CYPHER["by_vector_index"])
        return self._ids(statement, property=own, vectors=vectors, most=most)

    def records(self, passage_ids: Sequence[str]) -> list[StoredRecord]:
        """Those of the passages' records that are within the bounds."""
        passages = load_passages(self._reader.database, self._state.name, passage_ids)
        return [r for passage in passages for r in records_of(passage) if self._bounds.holds(r)]

    def _by_text(self, name: str, clauses: list[str], most: int) -> list[list[str]]:
        # The tag filters inside Lucene, so a large index cannot crowd out a small one.
        tag = f"+scope:{index_tag(self._state.name)}^0"
        queries = [f"{tag} +(text:({one}) search_words:({one}))" for one in clauses if one]
        found = iter(self._ids(_CYPHER[name], queries=queries, most=most) if queries else ())
        return [next(found) if one else [] for one in clauses]

    def _ids(self, statement: str, **parameters: Any) -> list[list[str]]:
        statement = statement.replace("$$IDS", _CYPHER["ids"])
        statement = statement.replace("$$WITHIN", _CYPHER["within"])
        rows = self._reader.read(statement, **parameters, **self._bounds.parameters())
        return [row["ids"] for row in rows]


def _quoted(text: str) -> str:
    """Inside quotes nothing else is syntax."""
    return " ".join(f'"{p.replace("\\", " ").replace('"', " ")}"' for p in phrases_of(text))
