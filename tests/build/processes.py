"""The command in a real process that can be signalled, and ways to hold it at a chosen point."""

import itertools
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.interfaces.cli import main

# Forked from a server that has done the imports, a process starts in milliseconds.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["openai.resources", "graphdatascience", "neo4j_graphrag_ext.build.refresh"]
)


class Running:
    """With `killed_at=n`, the process gets SIGKILL just before its nth write to Neo4j."""

    def __init__(self, environment, arguments, killed_at=None, **settings):
        variables = {f"GRAPHRAG_EXT_{name.upper()}": str(value) for name, value in settings.items()}
        self._log = Path(tempfile.mkdtemp(dir=Path.cwd())) / "log"
        self._log.touch()
        self._process = _CONTEXT.Process(
            target=_run, args=(environment | variables, arguments, killed_at, self._log)
        )
        self._process.start()

    @property
    def output(self):
        return self._log.read_text()

    def send(self, number):
        os.kill(self._process.pid, number)

    def wait(self, seconds=90):
        """The exit status."""
        self._process.join(seconds)
        assert "Traceback" not in self.output, self.output
        return self._process.exitcode

    def end(self):
        self._process.kill()
        self._process.join()


def _run(variables, arguments, killed_at, log):
    os.environ.update(variables)
    sys.argv[1:] = arguments
    sys.stdout = sys.stderr = log.open("a", buffering=1)
    write, writes = Database.write, itertools.count(1)

    def write_or_die(*arguments, **parameters):
        if next(writes) == killed_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return write(*arguments, **parameters)

    Database.write = write_or_die
    main()


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)


def lapse_leases(graph):
    """Spares a test the wait."""
    graph.run("MATCH (i:GraphRAGIndex) SET i.lease_until = null, i.publishing_until = null")


@contextmanager
def holding_replies(model, after=0):
    """Calls after the first few get no reply until the block ends, or the event is set."""
    released = threading.Event()

    def script(call):
        if call.kind == "report" and call.number >= after:
            released.wait()

    model.script = script
    try:
        yield released
    finally:
        model.script = None
        released.set()


@contextmanager
def locking(graph, match):
    """Holds the nodes `n`. Yields whether a statement is now waiting for them."""
    waiting = "SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked' RETURN status"
    with graph.driver.session() as session, session.begin_transaction() as transaction:
        transaction.run(f"{match} SET n.held = true").consume()
        yield lambda: bool(graph.run(waiting))
        transaction.rollback()
