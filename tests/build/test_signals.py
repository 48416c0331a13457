"""A signal ends the command wherever it arrives."""

import subprocess
import sys

import pytest

IN_A_FINALIZER = """
import signal, time, click
from neo4j_graphrag_ext.interfaces.cli.process import run_guarded

class Litter:
    def __del__(self):
        signal.raise_signal(signal.{name})

@click.command()
def work():
    Litter()
    time.sleep(20)

run_guarded(work)
"""


@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 143), ("SIGINT", 130)])
def test_a_signal_that_lands_in_a_finalizer_is_not_lost(name, status):
    script = IN_A_FINALIZER.format(name=name)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (status, "Stopped.")
