"""The commands that build, watch and remove an index."""

import sys
from typing import Any

import click

from neo4j_graphrag_ext.cli import options
from neo4j_graphrag_ext.cli.terminal import asking, emit
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.text import listed


@click.command()
@options.dry_run
@click.option("--rebuild", is_flag=True, help="Cluster afresh and write every report again.")
@click.option("--accept-deletions", is_flag=True, help="Go on though over half has been deleted.")
@click.option("--retry-failed", is_flag=True, help="Try the model again on stand-in reports now.")
@click.option("--yes", "-y", is_flag=True, help="Go on when the estimate is above the daily cap.")
@options.extractive
@options.index
@options.config
@options.as_json
def refresh(
    dry_run: bool,
    rebuild: bool,
    accept_deletions: bool,
    retry_failed: bool,
    yes: bool,
    as_json: bool,
    **given: Any,
) -> int:
    """Build the index, or rewrite only what the graph's changes have outdated."""
    with options.open_index(**given) as index:
        result = index.refresh(
            dry_run=dry_run,
            rebuild=rebuild,
            accept_deletions=accept_deletions,
            retry_failed=retry_failed,
            confirm=asking(yes, "Spend it anyway?"),
        )
    return emit(result, as_json)


@click.command()
@click.option("--check", is_flag=True, help="Compare with the graph. Exits 10 when stale.")
@click.option(
    "--runs", type=click.IntRange(0, 1000), default=5, show_default=True, help="Runs to list."
)
@options.index
@options.config
@options.as_json
def status(check: bool, runs: int, as_json: bool, **given: Any) -> int:
    """Show each index's size, age, drift and latest runs."""
    with options.open_index(**given) as index:
        return emit(index.status(check=check, runs=runs), as_json)


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@options.index
@options.config
@options.as_json
def drop(yes: bool, as_json: bool, **given: Any) -> int:
    """Remove an index and its reports. Your graph is left as it was."""

    def confirm(names: list[str]) -> bool:
        if not sys.stdin.isatty():
            raise SettingsError(f"This would drop {listed(names)}. Pass --yes to go ahead.")
        return asking(False, "Drop?")(f"Paid reports will be lost: {listed(names)}.")

    with options.open_index(**given) as index:
        dropped = index.drop(confirm=None if yes else confirm)
    return emit(dropped, as_json) or int(not dropped.indexes)


COMMANDS = (refresh, status, drop)
