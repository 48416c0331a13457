"""The commands of a first hour."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from neo4j_graphrag_ext.interfaces.cli import options
from neo4j_graphrag_ext.interfaces.cli.serving import WebServer
from neo4j_graphrag_ext.interfaces.cli.terminal import emit


@click.command()
@click.argument("question", required=False)
@click.option(
    "--graph",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with nodes.jsonl and relationships.jsonl, in place of the built-in graph.",
)
@click.option("--keep", is_flag=True, help="Leave the server up until Ctrl-C.")
@click.option("--serve", is_flag=True, help="End by serving the web page, until Ctrl-C.")
@click.option("--port", type=click.IntRange(0, 65535), help="Serve on this port, not a free one.")
@click.option("--yes", "-y", is_flag=True, help="Go on when the estimate is above the daily cap.")
@options.extractive
def demo(
    question: str | None,
    graph: Path | None,
    keep: bool,
    serve: bool,
    port: int | None,
    yes: bool,
    extractive: bool | None,
) -> int:
    """Try it all on a private, temporary Neo4j. It needs no key and no Java."""
    from neo4j_graphrag_ext.interfaces.demo.folder import check_folder

    if graph:
        check_folder(graph)

    from neo4j_graphrag_ext.interfaces.cli.demo import run_demo

    settings = options.settings_from(extractive=extractive)
    is_served = serve or port is not None
    with WebServer(settings, port=port or 0) if is_served else nullcontext() as web:
        return run_demo(settings, graph, question, keep, yes, web)


@click.command()
@click.option("--force", is_flag=True, help="Replace the file's mapping and comments if it exists.")
@click.option("--survey", is_flag=True, help="Propose a mapping even for a known shape or index.")
@options.index
@options.config
@options.as_json
def init(
    force: bool,
    survey: bool,
    index: str | None,
    tenant: str | None,
    config: Path | None,
    as_json: bool,
) -> int:
    """Look at the database and write a commented settings file for it."""
    from neo4j_graphrag_ext.index.naming import IndexName
    from neo4j_graphrag_ext.interfaces.cli.bars import progress_for_stderr
    from neo4j_graphrag_ext.interfaces.onboarding.init import initialise

    name = IndexName(index, tenant)
    return emit(initialise(config, name, force, survey, progress_for_stderr()), as_json)


@click.command()
@options.extractive
@options.index
@options.config
@options.as_json
def check(as_json: bool, **given: Any) -> int:
    """Test Neo4j, GDS, the mapping and the model, and show what the model would be sent."""
    from neo4j_graphrag_ext.interfaces.cli.bars import progress_for_stderr
    from neo4j_graphrag_ext.interfaces.onboarding.check import run_checks

    return emit(run_checks(options.settings_from(**given), progress_for_stderr()), as_json)


COMMANDS = (demo, init, check)
