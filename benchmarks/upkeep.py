"""What it costs to keep an index fresh, in prompt tokens counted at the model server.

The model changes a finding at every amendment, so no figure rests on its having nothing to say.
"""

import json
import random
from collections.abc import Callable
from pathlib import Path

from benchmarks.bench import open_bench
from benchmarks.folder import Graph
from benchmarks.graphs import new_links
from benchmarks.model import benchmark_model, prompt_tokens
from benchmarks.table import Table
from tests.scripted_model import Call, Reply

TICKS = 96  # a day, at one every 15 minutes
# On a large graph, the edits of several ticks share one refresh, so that a run takes minutes.
MERGED_TICKS, MERGED_ABOVE = 8, 100_000


def changing_a_finding(call: Call) -> Reply | None:
    if call.kind != "amendment":
        return None
    own = [id for id in call.ids if id.startswith("k")]
    replaced, new = own[call.number % len(own)], call.ids[len(own) :]
    text = f"{call.records[new[0]][:60]} / {call.records[replaced]}"[: len(call.records[replaced])]
    finding = {"text": f"{text} {call.number}", "evidence": new[:3], "replaces": replaced}
    return Reply(json.dumps({"findings": [finding], "title": None, "summary": None}))


def measure_upkeep(table: Table, folder: Path) -> None:
    graph = Graph.read(folder)
    merged = MERGED_TICKS if len(graph.relationships) > MERGED_ABOVE else 1
    share = max(2, len(graph.relationships) // 1000)
    links = iter(new_links(graph, share + share // 2 + 5 * TICKS))
    doomed = iter(random.Random(2).sample(graph.relationships, share // 2 + TICKS))
    with benchmark_model() as model, open_bench(folder, model) as bench, bench.index() as index:
        model.script = changing_a_finding

        def edit(added: int, removed: int) -> None:
            bench.add(Graph([], [next(links) for _ in range(added)]))
            bench.remove_relationships([next(doomed) for _ in range(removed)])

        def day(added: int, removed: int) -> None:
            for _ in range(TICKS // merged):
                edit(added * merged, removed * merged)
                index.refresh(paced=True)

        def measure(name: str, change: Callable[[], None]) -> None:
            """Each ends with a refresh that brings everything up to date."""
            model.reset()
            change()
            index.refresh()
            table.add(folder.name, f"Upkeep: {name}", prompt_tokens(model.calls))

        measure("the build", lambda: None)
        measure("0.1% of relationships added", lambda: edit(share, 0))
        measure("0.1% added and deleted", lambda: edit(share // 2, share // 2))
        measure("a paced day of 5 additions a tick", lambda: day(5, 0))
        measure("a paced day of one deletion a tick", lambda: day(0, 1))
