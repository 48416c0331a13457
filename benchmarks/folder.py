"""A graph in memory, and its folder of JSON Lines files (the format `demo` loads)."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def read_rows(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def relationship(number: int, source: Row, target: Row, kind: str, phrase: str) -> Row:
    return {
        "id": number,
        "source": source["id"],
        "target": target["id"],
        "type": kind,
        "description": f"{source['name']} {phrase} {target['name']}",
        "weight": 1.0,
    }


@dataclass
class Graph:
    nodes: list[Row]
    relationships: list[Row]
    questions: list[Row] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> Graph:
        nodes, relationships = folder / "nodes.jsonl", folder / "relationships.jsonl"
        return cls(list(read_rows(nodes)), list(read_rows(relationships)))

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        files = {"nodes": self.nodes, "relationships": self.relationships}
        if self.questions:
            files["questions"] = self.questions
        for name, rows in files.items():
            with (folder / f"{name}.jsonl").open("w", encoding="utf-8") as out:
                out.writelines(json.dumps(row) + "\n" for row in rows)

    def neighbours(self) -> defaultdict[str, set[str]]:
        adjacent = defaultdict(set)
        for row in self.relationships:
            adjacent[row["source"]].add(row["target"])
            adjacent[row["target"]].add(row["source"])
        return adjacent

    def among(self, ids: set[str]) -> Graph:
        """These nodes and the relationships between them."""
        return Graph(
            [node for node in self.nodes if node["id"] in ids],
            [row for row in self.relationships if row["source"] in ids and row["target"] in ids],
        )
