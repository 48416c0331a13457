"""Whether the tree rots: many refreshes of a changing graph, against a fresh build of the end."""

import random
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.bench import open_bench
from benchmarks.folder import Graph
from benchmarks.graphs import breadth_first
from benchmarks.model import benchmark_model, prompt_tokens
from benchmarks.table import Table


def changes(graph: Graph, steps: int) -> tuple[set[str], list[tuple[list[str], list[str]]]]:
    """Half of the entities to start with, then for each step those that arrive and that go.

    The graph grows outwards from its largest hub. A fifth of all its entities go, at random.
    """
    rng, adjacent = random.Random(1), graph.neighbours()
    ids = [node["id"] for node in graph.nodes]
    hub = max(ids, key=lambda key: len(adjacent[key]))
    order = list(dict.fromkeys([*breadth_first(adjacent, hub), *ids]))
    first, later = order[: len(order) // 2], order[len(order) // 2 :]

    def portion(total: int, step: int) -> range:
        return range(total * step // steps, total * (step + 1) // steps)

    present, plan = set(first), []
    for step in range(steps):
        gone = rng.sample(sorted(present), len(portion(len(order) // 5, step)))
        new = [later[at] for at in portion(len(later), step)]
        present = present.difference(gone).union(new)
        plan.append((new, gone))
    return set(first), plan


def measure_drift(table: Table, folder: Path, steps: int = 50) -> None:
    add, graph = partial(table.add, folder.name), Graph.read(folder)
    present, plan = changes(graph, steps)
    with tempfile.TemporaryDirectory() as start, benchmark_model(keep_prompts=False) as model:
        graph.among(present).write(Path(start))
        with open_bench(Path(start), model) as bench:
            bench.run("refresh")
            spent = 0
            for new, gone in plan:
                present = present.difference(gone).union(new)
                arrived, rows = set(new), graph.among(present).relationships
                links = [row for row in rows if {row["source"], row["target"]} & arrived]
                bench.remove_entities(gone)
                bench.add(Graph(graph.among(arrived).nodes, links))
                bench.run("refresh")
                spent += prompt_tokens(model.calls)
            drifted = bench.report_count(), bench.share_inside_leaves(rows)
            bench.run("drop", "--yes")
            bench.run("refresh")
            fresh = bench.report_count(), bench.share_inside_leaves(rows)
    add(f"Drift: prompt tokens of {steps} refreshes", spent)
    measures = (("reports", "count"), ("inside one leaf", "share"))
    for (name, unit), after, anew in zip(measures, drifted, fresh, strict=True):
        add(f"Drift: {name} after {steps} refreshes", after, unit)
        add(f"Drift: {name} in a fresh build", anew, unit)
        change = abs(after / anew - 1) if anew else None
        add(f"Drift: {name}, change from a fresh build", change, "share")
