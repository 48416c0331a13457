"""The commands of a first hour."""

from pathlib import Path

import click

from neo4j_graphrag_ext.cli import options


@click.command()
@click.argument("question", required=False)
@click.option(
    "--graph",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with nodes.jsonl and relationships.jsonl, in place of the built-in graph.",
)
@click.option("--keep", is_flag=True, help="Leave the server up until Ctrl-C.")
@click.option("--yes", "-y", is_flag=True, help="Go on when the estimate is above the daily cap.")
@options.extractive
def demo(
    question: str | None, graph: Path | None, keep: bool, yes: bool, extractive: bool | None
) -> int:
    """Try it all on a private, temporary Neo4j. It needs no key and no Java."""
    from neo4j_graphrag_ext.cli.demo import run_demo

    return run_demo(options.settings_from(extractive=extractive), graph, question, keep, yes)


COMMANDS = (demo,)
