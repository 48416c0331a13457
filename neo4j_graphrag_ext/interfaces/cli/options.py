"""Options that several commands share, and opening an index with them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from neo4j_graphrag_ext.api import GraphRAGIndex
    from neo4j_graphrag_ext.settings import Settings

FILE = click.Path(dir_okay=False, path_type=Path)

config = click.option("--config", type=FILE, help="The settings file. [default: graphrag-ext.toml]")
_index = click.option("--index", metavar="NAME", help="The index, where there are several.")
_tenant = click.option("--tenant", metavar="NAME", help="The tenant, where each has an index.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
extractive = click.option(
    "--extractive", is_flag=True, default=None, help="Use labelled extracts and no model."
)
dry_run = click.option("--dry-run", is_flag=True, help="Print the cost. Spend and write nothing.")


def index[Command: Callable[..., Any]](command: Command) -> Command:
    return _index(_tenant(command))


def served[Command: Callable[..., Any]](command: Command) -> Command:
    """The options of a command that answers other programs."""
    names = click.option(
        "--index",
        "names",
        metavar="NAME",
        multiple=True,
        help="An index to serve. Repeat it for more. Needed when there are several.",
    )
    budget = click.option(
        "--budget", type=int, help="The most prompt tokens for one question. [default: 24000]"
    )
    return names(_tenant(budget(extractive(config(command)))))


def settings_from(**given: Any) -> Settings:
    """Options that were not given leave their settings alone."""
    from neo4j_graphrag_ext.settings import Settings

    return Settings(**{name: value for name, value in given.items() if value is not None})


def open_index(**given: Any) -> GraphRAGIndex:
    from neo4j_graphrag_ext.api import GraphRAGIndex
    from neo4j_graphrag_ext.interfaces.cli.bars import progress_for_stderr

    return GraphRAGIndex(settings_from(**given), progress=progress_for_stderr())
