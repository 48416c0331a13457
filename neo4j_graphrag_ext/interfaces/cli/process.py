"""The process around a command: logging, signals, and errors as messages and exit statuses."""

import gc
import json
import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import NoReturn

import click

from neo4j_graphrag_ext.errors import ExitStatus, GraphRAGError
from neo4j_graphrag_ext.text import printable

logger = logging.getLogger("neo4j_graphrag_ext")

_LEADS = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}


class Terminated(BaseException):
    """SIGTERM. Like Ctrl-C, it unwinds the stack so that paid replies are saved."""


_SIGNALS = {Terminated: signal.SIGTERM, KeyboardInterrupt: signal.SIGINT}


class _StderrHandler(logging.Handler):
    zone: tzinfo | None = None

    def emit(self, record: logging.LogRecord) -> None:
        from neo4j_graphrag_ext.interfaces.cli.bars import write_above_bars

        text = printable(_LEADS.get(record.levelno, "") + self.format(record))
        if self.zone:
            stamp = datetime.fromtimestamp(record.created, self.zone).isoformat(timespec="seconds")
            text = "\n".join(f"{stamp} {line}" for line in text.splitlines())
        with suppress(OSError):  # a full disk or a closed pipe must not end paid work
            write_above_bars(text)


_handler = _StderrHandler()


def stamp_log_lines(zone: tzinfo) -> None:
    _handler.zone = zone


def run_guarded(group: click.Group) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logger.addHandler(_handler)
    logger.setLevel(logging.INFO)
    logging.getLogger("neo4j").addHandler(logging.NullHandler())  # its errors reach us as errors
    gc.set_threshold(200_000, 20, 100)  # a refresh makes millions of objects that all stay alive
    signal.signal(signal.SIGTERM, _terminate)
    sys.unraisablehook = _resend_lost_signal
    try:
        sys.exit(group.main(prog_name="graphrag-ext", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except GraphRAGError as error:
        logger.error("%s", error)
        if "--json" in sys.argv:
            click.echo(json.dumps({"error": str(error), "exit_status": error.exit_status}))
        sys.exit(error.exit_status)
    except (click.Abort, Terminated) as stop:
        logger.info("Stopped.")
        # Threads may still be waiting on a model, and a normal exit would wait for them.
        os._exit(ExitStatus.STOPPED if isinstance(stop, Terminated) else ExitStatus.INTERRUPTED)


def _terminate(*_: object) -> NoReturn:
    raise Terminated


def _resend_lost_signal(lost: sys.UnraisableHookArgs) -> None:
    """Python discards an exception that a signal raises while a finalizer happens to run."""
    if number := _SIGNALS.get(lost.exc_type):
        threading.Timer(0.05, os.kill, (os.getpid(), number)).start()
    else:
        sys.__unraisablehook__(lost)
