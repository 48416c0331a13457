"""How long exact queries take. They read the live graph, so a tiny index stands for the graph's."""

import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.bench import open_bench
from benchmarks.folder import Graph, read_rows
from benchmarks.model import benchmark_model
from benchmarks.table import Table
from neo4j_graphrag_ext import GraphRAGIndex
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.interfaces.demo.folder import load_folder
from tests.ask.exact.forms import form

REPEATS = 3


def measure_exact(table: Table, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as seed, benchmark_model(keep_prompts=False) as model:
        Graph([{"id": "seed"}], []).write(Path(seed))
        with open_bench(Path(seed), model) as bench, bench.index() as index:
            index.refresh()
            bench.remove_entities(["seed"])
            load_folder(Database(bench.driver, None), folder)
            time_queries(table, folder, index)


def time_queries(table: Table, folder: Path, index: GraphRAGIndex) -> None:
    entity = next(read_rows(folder / "nodes.jsonl"))
    name, count = entity["name"], ("count", "n0")
    forms = {
        "count all entities": form("", count),
        "count by type": form("", "type(n0)", count),
        "count one type": form(entity["label"], count),
        "blank descriptions": form("", count, where=[("description(n0)", "missing")]),
        "no relationship": form("", count, hops=[("", "any", "", "absent")]),
        "ten most connected": form("", "n0", "degree(n0)", order=["-c2"], limit=10),
        "two hops from one name": form(
            "", ("count", "n2"), hops=[(), ()], where=[("n0", "=", name)]
        ),
        "sum over all relationships": form(
            "", "type(r1)", ("sum", "r1.weight"), hops=[("", "out")]
        ),
        "nearest names to a misspelt one": form("", count, where=[("n0", "=", f"x{name}")]),
    }
    calls = {"schema for the plan": index.schema}
    calls |= {measure: lambda query=query: index.query(query) for measure, query in forms.items()}
    for measure, call in calls.items():
        times = []
        for _ in range(REPEATS):
            began, result = time.perf_counter(), call()
            times.append(time.perf_counter() - began)
        has_timed_out = "query_timeout" in str(result)
        table.add(
            folder.name, f"Exact: {measure}", None if has_timed_out else median(times), "seconds"
        )
