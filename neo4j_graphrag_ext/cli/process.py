"""The process around a command: logging, signals, and errors as messages and exit statuses."""

import gc
import json
import logging
import os
import signal
import sys
from typing import NoReturn

import click

from neo4j_graphrag_ext.errors import ExitStatus, GraphRAGError
from neo4j_graphrag_ext.text import printable

_INTERRUPTED = 130


class Terminated(BaseException):
    """SIGTERM. Like Ctrl-C, it unwinds the stack so that paid replies are saved."""


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        lead = "Warning: " if record.levelno == logging.WARNING else ""
        tqdm.write(printable(lead + record.getMessage()), file=sys.stderr)


def run_guarded(group: click.Group) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logger = logging.getLogger("neo4j_graphrag_ext")
    logger.addHandler(_StderrHandler())
    logger.setLevel(logging.INFO)
    logging.getLogger("neo4j").addHandler(logging.NullHandler())  # its errors reach us as errors
    gc.set_threshold(200_000, 20, 100)  # a refresh makes millions of objects that all stay alive
    signal.signal(signal.SIGTERM, _terminate)
    try:
        sys.exit(group.main(prog_name="graphrag-ext", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except GraphRAGError as error:
        click.echo(printable(f"Error: {error}"), err=True)
        if "--json" in sys.argv:
            click.echo(json.dumps({"error": str(error), "exit_status": error.exit_status}))
        sys.exit(error.exit_status)
    except (click.Abort, Terminated) as stop:
        click.echo("Stopped.", err=True)
        # Threads may still be waiting on a model, and a normal exit would wait for them.
        os._exit(ExitStatus.STOPPED if isinstance(stop, Terminated) else _INTERRUPTED)


def _terminate(*_: object) -> NoReturn:
    raise Terminated
