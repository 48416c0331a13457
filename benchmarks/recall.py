"""The share of assertions whose gold record reaches a map prompt as raw text.

The baseline, `ask --level 1`, reads reports, and a record quoted in a report does not count.
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.bench import Bench, open_bench
from benchmarks.folder import Graph, Row, read_rows
from benchmarks.model import benchmark_model, prompt_tokens
from benchmarks.shown import Shown
from benchmarks.table import Table

KINDS = {"global": "global", "aggregate": "list all", "planted": "planted facts"}


def measure_recall(table: Table, folder: Path, vector_cache: Path | None) -> None:
    """With MiniLM if there is a file for its vectors; else without, and the baseline too."""
    options, settings, modes = {}, {}, {"No embeddings": None, "Level 1": 1}
    if vector_cache:
        from benchmarks.minilm import MiniLM

        options, modes = {"embed": MiniLM(vector_cache)}, {"MiniLM": None}
        # Batches are embedded one at a time, and a long queue of them would time out.
        settings = {"embedding_model": "all-MiniLM-L6-v2", "concurrency": "2"}
    with benchmark_model(**options) as model, open_bench(folder, model, **settings) as bench:
        bench.run("refresh")
        for mode, level in modes.items():
            _ask_all(table, bench, folder, mode, level)


def _ask_all(table: Table, bench: Bench, folder: Path, mode: str, level: int | None) -> None:
    graph = Graph.read(folder)
    nodes = {node["id"]: node for node in graph.nodes}
    names = {key: node["name"] for key, node in nodes.items()}
    relationships = {row["id"]: row for row in graph.relationships}
    reached, tokens = defaultdict(list), []
    with bench.index() as index:
        for question in read_rows(folder / "questions.jsonl"):
            bench.model.reset()
            index.ask(question["question"], level=level)
            tokens.append(prompt_tokens(bench.model.calls))
            maps = bench.model.calls_of("map")
            shown = Shown(line for call in maps for line in call.data.split("\n"))
            for assertion in question["assertions"]:
                found = any(shown.entity(nodes[key]) for key in assertion["entities"]) or any(
                    shown.relationship(relationships[key], names)
                    for key in assertion["relationships"]
                )
                reached[_kind(question)].append(found)
                if not found and level is None:
                    print(f"{mode} missed {question['id']}: {assertion['text']}", file=sys.stderr)
    for kind, found in reached.items():
        table.add(folder.name, f"{mode}: {kind}", fmean(found), "share")
    table.add(folder.name, f"{mode}: most prompt tokens for a question", max(tokens))


def _kind(question: Row) -> str:
    if question["kind"] == "narrow":
        return "narrow, entity named" if question["named"] else "narrow, not named"
    return KINDS[question["kind"]]
