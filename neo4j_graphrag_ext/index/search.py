"""Full-text and vector search in one index's passages and findings."""

from dataclasses import dataclass
from typing import Any, Literal

from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import index_tag
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.schema import vector_index_name
from neo4j_graphrag_ext.results.reports import Finding, ReportKind

_CYPHER = statements.load("search")


@dataclass(frozen=True)
class PassageHit:
    id: str
    community_id: str
    score: float
    text: str
    kinds: list[Literal["entity", "relationship", "claim"]]
    names: list[str] | None


@dataclass(frozen=True)
class FindingHit:
    finding: Finding
    kind: ReportKind
    score: float


class Search:
    """Hits come best first."""

    def __init__(self, reader: IndexReader) -> None:
        self._reader = reader
        self._state = reader.state

    def passages(self, phrases: list[str], most: int) -> list[PassageHit]:
        if not phrases:
            return []
        return self._hits("by_text", query=self._lucene(phrases), most=most)

    def similar_passages(self, vector: list[float], most: int) -> list[PassageHit]:
        state = self._state
        return self._hits(
            "by_vector_index" if state.vector_indexed else "by_vector_scan",
            vector_index=vector_index_name(state.vector_property),
            property=state.vector_property,
            vector=vector,
            most=most,
        )

    def findings(self, phrases: list[str], most: int) -> list[FindingHit]:
        if not phrases:
            return []
        [row] = self._reader.read(
            _CYPHER["findings"],
            query=self._lucene(phrases),
            most=most,
        )
        return [
            FindingHit(Finding.model_validate(f), kind, score) for f, kind, score in row["hits"]
        ]

    def _hits(self, name: str, **parameters: Any) -> list[PassageHit]:
        statement = _CYPHER[name].replace("$$HITS", _CYPHER["hits"])
        [row] = self._reader.read(statement, **parameters)
        return [PassageHit(*hit) for hit in row["hits"]]

    def _lucene(self, phrases: list[str]) -> str:
        # Inside quotes nothing else is syntax. The scope filters before the limit, so a large
        # index cannot crowd out a small one.
        quoted = " ".join(f'"{p.replace(chr(92), " ").replace(chr(34), " ")}"' for p in phrases)
        matches = f"text:({quoted}) search_words:({quoted})"
        return f"+scope:{index_tag(self._state.name)}^0 +({matches})"
