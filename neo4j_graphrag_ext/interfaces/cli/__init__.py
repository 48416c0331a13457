"""The command. Results go to stdout and all else to stderr. Imports wait until they are needed."""

import click

from neo4j_graphrag_ext.interfaces.cli import building, reading, serving, starting
from neo4j_graphrag_ext.interfaces.cli.process import run_guarded


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="neo4j-graphrag-ext")
def cli() -> None:
    """Cited answers to whole-corpus questions over a Neo4j knowledge graph.

    New here? Run `demo`. With a graph of your own: `check`, `refresh`, then `ask`.
    """


for command in (*starting.COMMANDS, *building.COMMANDS, *reading.COMMANDS, *serving.COMMANDS):
    cli.add_command(command)


def main() -> None:
    run_guarded(cli)
