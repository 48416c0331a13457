"""What a build, a refresh and a question cost, counted at the model server."""

from functools import partial
from pathlib import Path
from statistics import fmean, median

from benchmarks.bench import QUESTION, SLOTS, open_bench
from benchmarks.folder import Graph
from benchmarks.graphs import small_edit
from benchmarks.model import benchmark_model, prompt_tokens, spooled_prompts
from benchmarks.shown import Shown
from benchmarks.table import Table

REBUILD_BELOW = 50_000  # entities; on larger graphs the JVM's warm-up is lost in the total
REBUILDS = 7  # about what the JVM takes to compile all that a build runs
WARM_BUILD = "Build: wall time, warm server"


def measure_cost(table: Table, folder: Path) -> None:
    add = partial(table.add, folder.name)
    with benchmark_model(keep_prompts=False) as model, open_bench(folder, model) as bench:
        with spooled_prompts(model) as spool:
            build = bench.run("refresh")
            spool.seek(0)
            shown = Shown(line.decode() for line in spool)
        add("Build: model calls", len(model.calls))
        add("Build: prompt tokens", prompt_tokens(model.calls))
        add("Build: largest prompt, tokens", max(call.prompt_tokens for call in model.calls))
        add("Build: wall time", build.seconds, "seconds")
        builds = [build]

        graph = Graph.read(folder)
        if len(graph.nodes) < REBUILD_BELOW and not bench.index_option:
            for _ in range(REBUILDS):
                bench.run("drop", "--yes")
                builds.append(bench.run("refresh"))
            add("Build: wall time, second on this server", builds[1].seconds, "seconds")
            add(WARM_BUILD, median(run.seconds for run in builds[-3:]), "seconds")

        names = {node["id"]: node["name"] for node in graph.nodes}
        covered = [shown.relationship(row, names) for row in graph.relationships]
        entities = [shown.entity(node) for node in graph.nodes]
        add("Records in no prompt", entities.count(False) + covered.count(False))
        add("Entities in some prompt", fmean(entities), "share")
        if covered:
            add("Relationships in some prompt", fmean(covered), "share")
            inside = bench.share_inside_leaves(graph.relationships)
            add("Relationships inside one leaf", inside, "share")

        unchanged = bench.run("refresh")
        add("No change: model calls", len(model.calls))
        add("No change: wall time", unchanged.seconds, "seconds")
        fastest = min(run.seconds for run in builds)
        add("No change: share of build time", unchanged.seconds / fastest, "share")
        runs = [*builds, unchanged]

        removed, added = small_edit(graph)
        if removed:
            bench.remove_relationships(removed)
            bench.add(Graph([], added))
            runs.append(bench.run("refresh"))
            add("0.1% edited: model calls", len(model.calls))
            add("0.1% edited: prompt tokens", prompt_tokens(model.calls))
            add("0.1% edited: wall time", runs[-1].seconds, "seconds")

        runs.append(bench.run("ask", QUESTION, *bench.index_option))
        add("Question: model calls", len(model.calls))
        add("Question: prompt tokens", prompt_tokens(model.calls))
        add("Question: wall time", runs[-1].seconds, "seconds")
        add("Peak memory", max(run.megabytes for run in runs), "megabytes")


def measure_slots(table: Table, folder: Path) -> None:
    with benchmark_model(latency=1.0, keep_prompts=False) as model:
        with open_bench(folder, model) as bench:
            bench.run("refresh")
        span = max(call.end for call in model.calls) - min(call.start for call in model.calls)
        busy = sum(call.end - call.start for call in model.calls)
        table.add(folder.name, "Model slots busy, 16 at 1 s a call", busy / SLOTS / span, "share")
        table.add(folder.name, "Most calls in flight", model.peak_in_flight)


def compare_build_times(table: Table) -> None:
    """Add the ratios between builds of this run."""
    for graph in dict.fromkeys(graph for graph, _ in table.figures):
        build = table.get(graph, "Build: wall time")
        if build.ours and (build.peer or graph == "wordnet-20k"):
            faster = build.peer and build.peer / build.ours
            table.add(graph, "Build: times faster than the peer", faster, "ratio")
        if build.peer and (warm := table.get(graph, WARM_BUILD).ours):
            table.add(graph, "Build: times faster, warm server", build.peer / warm, "ratio")
        if build.ours and graph == "million":
            wordnet = table.get("wordnet", "Build: wall time").ours
            slower = wordnet and build.ours / wordnet
            table.add(graph, "Build: times full WordNet's time", slower, "ratio")
