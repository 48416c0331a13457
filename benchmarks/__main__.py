"""The command line: `python -m benchmarks`, from the root of a checkout."""

import sys
import traceback
from collections.abc import Callable
from pathlib import Path

import click

from benchmarks.coherence import measure_coherence
from benchmarks.cost import compare_build_times, measure_cost, measure_slots
from benchmarks.drift import measure_drift
from benchmarks.exact import measure_exact
from benchmarks.graphs import NAMES, graph_folder
from benchmarks.interfaces import measure_interfaces
from benchmarks.peer import measure_peer
from benchmarks.recall import measure_recall
from benchmarks.serving import measure_serving
from benchmarks.table import Table
from benchmarks.upkeep import measure_upkeep
from benchmarks.vectors import measure_vectors
from tests.graphs import DEMO

DEFAULT_GRAPHS = {
    "graphs": NAMES,
    "cost": ["wordnet-20k", "debian", "wordnet", "million", "star", "dense", "isolated", "tenants"],
    "peer": ["wordnet-20k"],
    "slots": ["wordnet-20k"],
    "interfaces": ["wordnet"],
    "recall": [str(DEMO)],
    "recall-minilm": [str(DEMO)],
    "exact": ["wordnet", "million"],
    "serving": ["million"],
    "vectors": ["wordnet-20k"],
    "drift": ["wordnet-20k"],
    "upkeep": ["wordnet-20k", "debian"],
    "coherence": ["sparse"],
}


@click.command(epilog=f"Named graphs: {', '.join(NAMES)}.")
@click.argument("parts", nargs=-1, type=click.Choice(list(DEFAULT_GRAPHS)), metavar="[PART]...")
@click.option(
    "--graph",
    "-g",
    "graphs",
    multiple=True,
    help="A named graph or a graph folder, in place of each part's own graphs. Repeatable.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default="build/benchmarks",
    show_default=True,
    help="Where built graphs and embeddings are kept.",
)
@click.option(
    "--peer-python",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The Python of an environment with graphrag==3.3.0. Adds the part `peer`.",
)
def main(
    parts: tuple[str, ...], graphs: tuple[str, ...], data: Path, peer_python: Path | None
) -> None:
    """Measure the product on real Neo4j against a scripted model, and print a table.

    With no PART, all are run. For the quality of answers, see `python -m benchmarks.quality`.

    \b
    graphs         only build the graph folders
    cost           calls, tokens, time and memory of a build, refreshes and a question
    peer           Microsoft GraphRAG's build, with its memory tracing off
    slots          how busy the model's slots are during a build
    interfaces     the time of each command, and of the Python API
    serving        the web page's first view, a search and an entity, in Chromium
    recall         gold records that reach the model, for a graph with questions.jsonl
    recall-minilm  the same with embeddings (needs benchmarks/requirements.txt)
    exact          the time of exact queries
    vectors        the recall of Neo4j's vector index (needs benchmarks/requirements.txt)
    drift          50 refreshes of a growing graph, against a fresh build
    upkeep         prompt tokens for small edits, and for a paced day of 96 ticks
    coherence      whether leaves have a topic (needs benchmarks/requirements.txt)
    """
    if "peer" in parts and not peer_python:
        raise click.UsageError("The part `peer` needs --peer-python.")
    chosen = set(parts or DEFAULT_GRAPHS.keys() - {"graphs", "peer"})
    if peer_python:
        chosen.add("peer")
    table, failed = Table(), []
    measures: dict[str, Callable[[Path], None]] = {
        "graphs": click.echo,
        "cost": lambda folder: measure_cost(table, folder),
        "peer": lambda folder: measure_peer(table, folder, peer_python.absolute()),
        "slots": lambda folder: measure_slots(table, folder),
        "interfaces": lambda folder: measure_interfaces(table, folder),
        "serving": lambda folder: measure_serving(table, folder),
        "recall": lambda folder: measure_recall(table, folder, None),
        "recall-minilm": lambda folder: measure_recall(table, folder, data / "minilm.sqlite"),
        "exact": lambda folder: measure_exact(table, folder),
        "vectors": lambda folder: measure_vectors(table, folder, data / "minilm.sqlite"),
        "drift": lambda folder: measure_drift(table, folder),
        "upkeep": lambda folder: measure_upkeep(table, folder),
        "coherence": lambda folder: measure_coherence(table, folder, data / "minilm.sqlite"),
    }
    jobs = [
        (part, graph_folder(graph, data))
        for part, own_graphs in DEFAULT_GRAPHS.items()
        if part in chosen
        for graph in graphs or own_graphs
    ]
    for part, folder in jobs:
        if part.startswith("recall") and not (folder / "questions.jsonl").exists():
            click.echo(f"Skipping {part}: {folder} has no questions.jsonl.", err=True)
            continue
        try:
            measures[part](folder)
        except Exception:  # one failure must not lose the figures of a long run
            traceback.print_exc()
            failed.append(f"{part} on {folder.name}")
    compare_build_times(table)
    if table.figures:
        click.echo(table)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


main(prog_name="python -m benchmarks")
