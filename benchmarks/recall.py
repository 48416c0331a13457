"""The share of assertions whose gold record reaches a prompt as raw text.

A record quoted in a report does not count. The scripted model gives a question's own `plan` as
its plan; a question that has none is searched for by its own words.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.bench import Bench, open_bench
from benchmarks.folder import Graph, read_rows
from benchmarks.model import benchmark_model, prompt_tokens
from benchmarks.shown import Shown
from benchmarks.table import Table
from tests.scripted_model import Reply


def measure_recall(table: Table, folder: Path, vector_cache: Path | None) -> None:
    """With MiniLM if there is a file for its vectors."""
    options, settings, mode = {}, {}, "No embeddings"
    if vector_cache:
        from benchmarks.minilm import MiniLM

        options, mode = {"embed": MiniLM(vector_cache)}, "MiniLM"
        # Batches are embedded one at a time, and a long queue of them would time out.
        settings = {"embedding_model": "all-MiniLM-L6-v2", "concurrency": "2"}
    with benchmark_model(**options) as model, open_bench(folder, model, **settings) as bench:
        bench.run("refresh")
        _ask_all(table, bench, folder, mode)


def _ask_all(table: Table, bench: Bench, folder: Path, mode: str) -> None:
    graph = Graph.read(folder)
    nodes = {node["id"]: node for node in graph.nodes}
    names = {key: node["name"] for key, node in nodes.items()}
    relationships = {row["id"]: row for row in graph.relationships}
    reached, tokens = defaultdict(list), defaultdict(list)
    with bench.index() as index:
        for question in read_rows(folder / "questions.jsonl"):
            plan = Reply(json.dumps(question["plan"])) if "plan" in question else None
            bench.model.script = lambda call, plan=plan: plan if call.kind == "plan" else None
            bench.model.reset()
            index.ask(question["question"])
            tokens[question["kind"]].append(prompt_tokens(bench.model.calls))
            shown = Shown(line for call in bench.model.calls for line in call.data.split("\n"))
            for assertion in question["assertions"]:
                if not (assertion["entities"] or assertion["relationships"]):
                    continue  # a figure, which no record holds
                found = any(shown.entity(nodes[key]) for key in assertion["entities"]) or any(
                    shown.relationship(relationships[key], names)
                    for key in assertion["relationships"]
                )
                reached[question["kind"]].append(found)
                if not found:
                    print(f"{mode} missed {question['id']}: {assertion['text']}", file=sys.stderr)
    for kind, found in reached.items():
        table.add(folder.name, f"{mode}: {kind}", fmean(found), "share")
        table.add(folder.name, f"{mode}: most prompt tokens, {kind}", max(tokens[kind]))
