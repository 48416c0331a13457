"""The commands that build, watch and remove an index."""

import gc
import logging
import sys
import time
from datetime import UTC, datetime
from typing import Any

import click

from neo4j_graphrag_ext.errors import ExitStatus, SettingsError
from neo4j_graphrag_ext.interfaces.cli import options
from neo4j_graphrag_ext.interfaces.cli.process import stamp_log_lines
from neo4j_graphrag_ext.interfaces.cli.terminal import asking, emit
from neo4j_graphrag_ext.text import listed

logger = logging.getLogger(__name__)


@click.command()
@options.dry_run
@click.option("--rebuild", is_flag=True, help="Cluster afresh and write every report again.")
@click.option("--accept-deletions", is_flag=True, help="Go on though over half has been deleted.")
@click.option("--retry-failed", is_flag=True, help="Try the model again on stand-in reports now.")
@click.option("--yes", "-y", is_flag=True, help="Pay for all of an estimate that is above the cap.")
@click.option("--paced", is_flag=True, help="Pay for a report at most once in each interval.")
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
    paced: bool,
    as_json: bool,
    **given: Any,
) -> int:
    """Build the index, or update only what the graph's changes have outdated."""
    with options.open_index(**given) as index:
        result = index.refresh(
            dry_run=dry_run,
            rebuild=rebuild,
            accept_deletions=accept_deletions,
            retry_failed=retry_failed,
            paced=paced,
            confirm=asking(yes, "Pay for all of it now?"),
        )
    return emit(result, as_json)


@click.command()
@click.option("--cron", metavar="EXPR", help="When to refresh, such as '0 3 * * *'.")
@click.option("--every", metavar="TIME", help="Refresh now, and then this often, such as 15m.")
@click.option(
    "--timezone", metavar="ZONE", default="UTC", show_default=True, help="For --cron and the log."
)
@options.extractive
@options.index
@options.config
def schedule(cron: str | None, every: str | None, timezone: str, **given: Any) -> None:
    """Refresh, paced, until stopped. A failed run is logged, and the next one goes ahead."""
    from neo4j_graphrag_ext.api import GraphRAGIndex
    from neo4j_graphrag_ext.build.schedule import Cron, Every, run_forever, zone_named
    from neo4j_graphrag_ext.interfaces.cli.bars import Lines
    from neo4j_graphrag_ext.llm.endpoint import Endpoint

    if (cron is None) == (every is None):
        raise SettingsError("Pass one of --cron and --every, like --every 15m.")
    zone = zone_named(timezone)
    ticks = Every.parse(every or "") if cron is None else Cron(cron, zone)
    # Wrong settings should show now, not at three in the morning.
    with options.open_index(**given) as index:
        if not index.settings.extractive:
            endpoint = Endpoint(index.settings)
            endpoint.require(endpoint.report_model)

    def refresh_once() -> None:
        with GraphRAGIndex(options.settings_from(**given), progress=Lines()) as index:
            logger.info("%s", index.refresh(paced=True))

    def sleep(seconds: float) -> None:
        gc.collect()  # the last run's graph is held in cycles
        time.sleep(seconds)

    stamp_log_lines(zone)
    run_forever(ticks, zone, refresh_once, lambda: datetime.now(UTC), sleep)


@click.command()
@click.option("--check", is_flag=True, help="Compare with the graph. Exits 10 when stale.")
@click.option(
    "--runs", type=click.IntRange(0, 1000), default=5, show_default=True, help="Runs to list."
)
@options.index
@options.config
@options.as_json
def status(check: bool, runs: int, as_json: bool, **given: Any) -> int:
    """Show each index's size, age, backlog, spending and latest runs."""
    with options.open_index(**given) as index:
        return emit(index.status(check=check, runs=runs), as_json)


@click.command()
@click.option(
    "--since", metavar="TIME", default="7d", show_default=True, help="Such as 12h, or a date."
)
@options.index
@options.config
@options.as_json
def changes(since: str, as_json: bool, **given: Any) -> int:
    """List what is new or amended, by community, with counts of what went."""
    with options.open_index(**given) as index:
        return emit(index.changes(since), as_json)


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
    return emit(dropped, as_json) or (ExitStatus.OK if dropped.indexes else ExitStatus.DECLINED)


COMMANDS = (refresh, schedule, status, changes, drop)
