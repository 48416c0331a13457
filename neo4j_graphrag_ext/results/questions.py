"""What comes before an answer: the question's scope, and the plan for it."""

from datetime import timedelta
from typing import Literal

from neo4j_graphrag_ext.results.base import Result
from neo4j_graphrag_ext.text import listed

QuestionKind = Literal["overview", "topic", "fact"]


class Scope(Result):
    """The part of an index that a question may read. Every condition that is given must hold."""

    documents: list[str] = []
    labels: list[str] = []
    under: str | None = None
    """The id of a community."""

    def __bool__(self) -> bool:
        return bool(self.documents or self.labels or self.under)

    def __str__(self) -> str:
        parts = [
            self.documents and f"from {listed(self.documents, 5)}",
            self.labels and f"labelled {listed(self.labels, 5)}",
            self.under and f"under {self.under}",
        ]
        return " and ".join(str(part) for part in parts if part)


class Plan(Result):
    """How a question is to be researched."""

    kind: QuestionKind
    question: str
    """The question, reworded to stand alone if it follows others."""
    searches: list[str] = []
    framing: list[str] = []
    """Words of the question that only frame it, and are not searched for."""
    entities: list[str] = []
    """Names whose neighbourhoods, and the paths between them, are read."""
    everything_about: list[str] = []
    """Names whose relationships come before all else."""
    documents: list[str] = []
    """Those to which the question limits itself."""
    changes_within: timedelta | None = None
    """How far back it asks what changed in the graph."""

    def __str__(self) -> str:
        lines = [f"kind: {self.kind}", f"asked as: {self.question}"]
        lines += [f"search: {search}" for search in self.searches]
        lines += [f"entity: {name}" for name in (*self.everything_about, *self.entities)]
        return "\n".join(lines)
