"""What commands print and ask."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.text import printable

if TYPE_CHECKING:
    from neo4j_graphrag_ext.results.answers import Answer
    from neo4j_graphrag_ext.results.base import Result


def say(text: object, err: bool = False) -> None:
    click.echo(printable(str(text)), err=err)


def emit(result: Result, as_json: bool) -> int:
    """Print a result. Returns the exit status that goes with it."""
    if as_json:
        click.echo(result.model_dump_json(indent=2, ensure_ascii=True))
    else:
        say(result)
    return int(getattr(result, "exit_status", 0))


def stream(piece: str) -> None:
    click.echo(piece, nl=False)


def finish_answer(answer: Answer, explain: bool = False) -> int:
    """Print what follows the streamed text."""
    parts = [answer.source_list(), str(answer.receipt)]
    parts += [str(answer.plan or ""), answer.receipt.explain()] if explain else []
    say("\n\n".join(["", *(part for part in parts if part)]))
    return answer.exit_status


def asking(yes: bool, question: str) -> Callable[[object], bool]:
    """A confirmation that shows what is at stake. With nobody to ask, the answer is no."""

    def confirm(stake: object) -> bool:
        if yes or sys.stdin.isatty():
            say(stake, err=True)
        return yes or (sys.stdin.isatty() and click.confirm(question, err=True))

    return confirm


def check_page_path(path: Path) -> None:
    """Before any token is spent on what goes there."""
    if not path.parent.is_dir():
        raise SettingsError(f"The folder {path.parent} does not exist. Create it, or name another.")
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise SettingsError(f"{path} exists and is not a web page. Name a file that ends in .html.")


def save_page(path: Path, page: str) -> None:
    try:
        path.write_bytes(page.encode())
    except OSError as error:
        raise SettingsError(f"Cannot write {path}. Name another file.", str(error)) from None
