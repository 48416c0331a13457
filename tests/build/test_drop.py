"""`drop` leaves the database as it was found."""

import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest

from neo4j_graphrag_ext.errors import NotFoundError, SettingsError
from neo4j_graphrag_ext.index.ids import index_tag
from tests.build.invariants import assert_fresh
from tests.build.processes import lapse_leases
from tests.conftest import COMMAND


@pytest.mark.parametrize(("typed", "status", "left"), [("\n", 1, 1), ("y\n", 0, 0)])
def test_it_asks_at_a_terminal(graph, index, typed, status, left):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    done = subprocess.run([COMMAND, "drop"], stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    assert "Paid reports will be lost: default" in done.stderr
    assert done.returncode == status
    assert graph.value("MATCH (i:GraphRAGIndex) RETURN count(i)") == left


def test_only_the_named_index_goes(graph, open_index):
    graph.add_villages(2)
    for name in ("one", "two", "three"):
        open_index(index=name, member_links=True, embedding_model="hashed").refresh()
    with pytest.raises(SettingsError, match="--index"):
        open_index().drop()
    with pytest.raises(NotFoundError, match="Did you mean 'three'"):
        open_index(index="thre").drop()
    assert open_index(index="one").drop().indexes == ["one"]
    assert index_tag("one") not in graph.our_text()
    assert graph.value("MATCH ()-[r:GRAPHRAG_HAS_MEMBER]->() RETURN count(r)") == 2 * 16
    assert open_index(index="two").ask("Who keeps ledgers?").receipt.search == "text and vectors"


@pytest.mark.slow
@pytest.mark.parametrize("write", [3, 6, 13, 16])
def test_a_second_drop_completes_a_killed_one(graph, open_index, start, write):
    graph.clear(our_schema=True)
    graph.add_villages(2)
    before, index = graph.snapshot(), open_index(member_links=True, embedding_model="hashed")
    index.refresh()
    assert start("drop", "--yes", killed_at=write).wait() == -signal.SIGKILL
    lapse_leases(graph)
    with pytest.raises(NotFoundError):
        index.ask("Who keeps ledgers?")
    with suppress(NotFoundError):
        index.drop()
    assert graph.snapshot() == before


def test_a_refresh_after_a_killed_drop_builds_anew(graph, index, start):
    assert start("drop", "--yes", killed_at=5).wait() == -signal.SIGKILL
    lapse_leases(graph)
    estimate, result = index.refresh(dry_run=True), index.refresh()
    assert estimate.runs[0].reports_written == result.runs[0].reports_written > 0
    assert_fresh(graph)


@pytest.mark.parametrize("action", ["drop", "refresh"])
def test_a_projection_that_a_kill_left_goes(graph, open_index, action):
    graph.add_villages(1)
    index = open_index()
    if action == "drop":
        index.refresh()
    name = f"graphrag-ext-{index_tag('default')}-left"
    graph.run("RETURN gds.graph.project($name, 1, 2)", name=name)
    getattr(index, action)()
    assert graph.column("CALL gds.graph.list() YIELD graphName RETURN graphName") == []
