"""The commands that read an index."""

import json
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.interfaces.cli import options, terminal
from neo4j_graphrag_ext.interfaces.cli.conversation import converse
from neo4j_graphrag_ext.interfaces.cli.serving import open_served
from neo4j_graphrag_ext.interfaces.cli.terminal import emit, say

if TYPE_CHECKING:
    from neo4j_graphrag_ext.results.answers import Answer


@click.command()
@click.argument("question", nargs=-1)
@click.option(
    "--document",
    "documents",
    metavar="NAME",
    multiple=True,
    help="Read only this document. Repeat it for more.",
)
@click.option(
    "--label",
    "labels",
    metavar="LABEL",
    multiple=True,
    help="Read only entities with this label. Repeat it for more.",
)
@click.option("--under", metavar="ID", help="Read only this community and those under it.")
@click.option("--budget", type=int, help="Prompt tokens, all calls together. [default: 24000]")
@click.option("--level", type=int, help="Read every report at this depth instead. 0 is the root.")
@click.option("--yes", "-y", is_flag=True, help="Go on when a level takes over a million tokens.")
@options.dry_run
@click.option("--explain", is_flag=True, help="Print the plan, and the receipt in full.")
@click.option("--html", type=options.FILE, help="Also write the answer on a map, to this file.")
@options.extractive
@options.index
@options.config
@options.as_json
def ask(
    question: tuple[str, ...],
    yes: bool,
    dry_run: bool,
    explain: bool,
    html: Path | None,
    as_json: bool,
    **given: Any,
) -> int:
    """Answer a question about the graph, with citations. With no QUESTION, hold a conversation."""
    asked = {name: given.pop(name) for name in ("documents", "labels", "under", "budget", "level")}
    if not question and (dry_run or as_json or not sys.stdin.isatty()):
        raise click.UsageError(
            "Missing argument 'QUESTION'. A conversation needs a terminal, and goes without "
            "--dry-run and --json."
        )
    if html:
        terminal.check_page_path(html)
    with options.open_index(**given) as index:
        history: list[Answer] = []

        def answer_to(text: str) -> int:
            answer = index.ask(
                text,
                history=history,
                on_text=None if as_json else terminal.stream,
                confirm=terminal.asking(yes, "Spend it?"),
                **asked,
            )
            history.append(answer)
            status = emit(answer, True) if as_json else terminal.finish_answer(answer, explain)
            if html:
                terminal.save_page(html, index.explore(answer))
                say(f"Wrote {html}.", err=True)
            return status

        if dry_run:
            return emit(index.estimate(" ".join(question), **asked), as_json)
        if question:
            return answer_to(" ".join(question))
        index.estimate("Is there an index?", **asked)  # a wrong option fails before any typing
        return converse(answer_to, history.clear)


@click.command()
@click.argument("id", required=False)
@click.option("--entity", metavar="NAME", help="Show where an entity is, and what cites it.")
@click.option("--depth", type=click.IntRange(0), help="Levels of the tree, from ID or the root.")
@options.index
@options.config
@options.as_json
def show(id: str | None, entity: str | None, depth: int | None, as_json: bool, **given: Any) -> int:
    """Show the tree, or the report, finding or record with an ID."""
    if entity is not None and (id or depth is not None):
        raise click.UsageError("--entity goes without an ID or --depth. Quote a name with spaces.")
    with options.open_index(**given) as index:
        if entity is not None:
            return emit(index.entity(entity), as_json)
        return emit(
            index.show(id) if id and depth is None else index.tree(id, depth=depth), as_json
        )


@click.command()
@click.option(
    "--output",
    "-o",
    type=options.FILE,
    default="graphrag-ext.html",
    show_default=True,
    help="The file to write.",
)
@options.index
@options.config
@options.as_json
def explore(output: Path, as_json: bool, **given: Any) -> None:
    """Write a map of the index as one HTML file that needs no network."""
    terminal.check_page_path(output)
    with options.open_index(**given) as index:
        terminal.save_page(output, index.explore())
    say(json.dumps({"path": str(output)}) if as_json else output)


@click.command()
@options.served
def mcp(names: tuple[str, ...], **given: Any) -> None:
    """Serve indexes, read-only, to an MCP client on stdin and stdout."""
    try:
        from neo4j_graphrag_ext.interfaces.mcp_server import build_server
    except ImportError as error:
        raise SettingsError(
            'The MCP server needs the `mcp` extra. Run `pip install ".[mcp]"` in the project\'s '
            "checkout.",
            str(error),
        ) from None
    # There is nothing to save, and unwinding would wait for the thread that reads stdin.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)
    with open_served(options.settings_from(**given), names) as (graph, chosen):
        build_server(graph, chosen).run("stdio")


COMMANDS = (ask, show, explore, mcp)
