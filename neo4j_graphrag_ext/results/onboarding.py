"""What `init` wrote and what `check` found."""

from typing import Literal

from neo4j_graphrag_ext.results.base import Result
from neo4j_graphrag_ext.results.runs import Counts
from neo4j_graphrag_ext.text import counted, one_line, shorten

_FEW = 2
_INDEXES_SHOWN = 10
_LONGEST_RECORD = 600
_INDENT = "\n" + " " * 22


def reasons(left_out: dict[str, str]) -> list[str]:
    """A line for each, or one for a property that many labels and types have."""
    alike: dict[tuple[str, str], list[str]] = {}
    for name, why in left_out.items():
        alike.setdefault((name.rpartition(".")[2], why), []).append(name)
    return [
        f"{one_line(name)}: {why}"
        for (own, why), names in alike.items()
        for name in ([f"{own}, on {len(names)} labels and types"] if len(names) > _FEW else names)
    ]


class Initialised(Result):
    path: str
    shape: str
    left_out: dict[str, str]
    """Why, by label, type or `Label.property`."""
    owners: str = ""
    """How the graph will be split among its owners, or what has to be settled first."""

    def __str__(self) -> str:
        lines = [f"Wrote {self.path}. Shape: {self.shape}."]
        lines += [f"  Left out {reason}." for reason in reasons(self.left_out)]
        lines += self.owners.splitlines()
        lines.append("Read it, then run `graphrag-ext check` to see what the model would get.")
        return "\n".join(lines)


class Step(Result):
    name: str
    outcome: Literal["ok", "failed", "skipped"]
    message: str
    """What was found, or the cause and the remedy."""
    exit_status: int = 0

    def __str__(self) -> str:
        outcome = self.outcome.upper() if self.outcome == "failed" else self.outcome
        message = _INDENT.join(line.strip() for line in self.message.splitlines())
        return f"{outcome:8}{self.name:14}{message}"


class Preview(Result):
    index: str
    counts: Counts
    described_entities: int
    records: list[str]
    """A few, each as its line in a prompt."""

    def __str__(self) -> str:
        return f"Index {one_line(self.index)}: {self.counts}"


class Checked(Result):
    steps: list[Step]
    shape: str | None
    indexes: list[Preview]
    notice: str = (
        "A refresh copies the records that it reads into GraphRAG* nodes in this database. "
        "They hold source text, so give them the same access rules as the source."
    )
    exit_status: int

    def __str__(self) -> str:
        parts = ["\n".join(map(str, self.steps))]
        if sample := next((one for one in self.indexes if one.records), None):
            lines = list(map(str, self.indexes[:_INDEXES_SHOWN]))
            if more := len(self.indexes[_INDEXES_SHOWN:]):
                lines.append(f"and {counted(more, 'more index', 'more indexes')}")
            records = "\n".join(shorten(line, _LONGEST_RECORD) for line in sample.records)
            heading = f"Some records of {one_line(sample.index)}, as the model would see them:"
            parts += ["\n".join(lines), f"{heading}\n{records}"]
        parts.append(self.notice)
        if not self.exit_status:
            parts.append("Next: `graphrag-ext refresh --dry-run` prints the cost.")
        return "\n\n".join(parts)
