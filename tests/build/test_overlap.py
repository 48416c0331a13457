"""Refreshes beside each other, and beside questions."""

import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from neo4j_graphrag_ext.errors import ExitStatus, LeaseError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index.indexes import load_index
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.progress import Progress
from tests.build.invariants import assert_fresh, published, state_of
from tests.build.processes import holding_replies, until


def edit(graph, text):
    graph.run("MATCH (n:__Entity__) SET n.description = $text", text=text)


def test_the_second_says_who_holds_the_lease(graph, model, index, start):
    edit(graph, "new1x")
    with holding_replies(model):
        first = start("refresh")
        until(lambda: model.calls)
        holder = index.status().indexes[0].lease_holder
        second, drop = start("refresh"), start("drop", "--yes")
        assert second.wait() == drop.wait() == ExitStatus.LEASE
    assert first.wait() == 0
    assert re.fullmatch(r"process \d+ on .+", holder)
    assert f"Error: Another refresh holds the lease: {holder}." in second.output
    assert len({call.prompt for call in model.calls}) == len(model.calls)
    assert_fresh(graph)


def test_a_busy_tenant_holds_up_no_other(graph, model, open_index):
    for tenant in ("ann", "bob"):
        graph.add_villages(1, prefix=tenant, owner=tenant)
    index = open_index(tenant_property="owner")
    index.refresh()
    database = Database(graph.driver, None)
    with Lease(database, load_index(database, "default/ann"), 4), pytest.raises(LeaseError):
        index.refresh()
    ann, bob = (one.runs[0] for one in index.status(runs=1).indexes)
    assert (ann.outcome, bob.outcome) == ("failed", "unchanged")


def test_first_builds_that_all_make_the_schema(graph, model, start):
    graph.clear(our_schema=True)
    graph.add_villages()
    processes = [start("refresh") for _ in range(3)]
    statuses = {process.wait() for process in processes}
    assert statuses - {ExitStatus.LEASE} == {0}, [process.output for process in processes]
    assert len(model.calls) == len(published(graph))
    assert_fresh(graph)


@pytest.mark.parametrize("is_overtaken", [False, True])
def test_a_stalled_holder_goes_on_unless_it_was_overtaken(graph, model, index, start, is_overtaken):
    edit(graph, "stalled1x")
    due = index.refresh(dry_run=True).runs[0].reports_written
    with holding_replies(model, after=due - 1):
        stalled = start("refresh", lease_seconds=4)
        until(lambda: len(model.calls) == due)
        stalled.send(signal.SIGSTOP)
    until(lambda: not index.status().indexes[0].lease_holder)
    assert index.status().indexes[0].runs[0].outcome == "killed"
    if is_overtaken:
        edit(graph, "later1x")
        index.refresh()
    before = published(graph)
    stalled.send(signal.SIGCONT)
    assert stalled.wait() == (ExitStatus.LEASE if is_overtaken else ExitStatus.OK)
    assert (published(graph) == before) == is_overtaken
    assert index.refresh().usage.calls == 0
    assert_fresh(graph)


def test_the_publish_itself_checks_the_lease(graph, index, monkeypatch):
    before = published(graph)
    edit(graph, "new1x")
    monkeypatch.setattr(Progress, "expect", lambda _, stage, steps: on_stage(stage))

    def on_stage(stage):
        if stage == "Publishing":
            graph.run("MATCH (i:GraphRAGIndex) SET i.lease_token = 'another'")

    with pytest.raises(LeaseError):
        index.refresh()
    assert published(graph) == before


def overtake(index, other):
    """Runs `other` between this refresh's sync and its writing of reports."""
    return index.refresh(confirm=lambda estimate: bool(other()))


def test_an_older_reading_does_not_replace_a_newer_one(graph, index, open_index):
    edit(graph, "older1x")

    def other():
        edit(graph, "newer1x")
        return index.refresh()

    [run] = overtake(open_index(daily_token_cap=0), other).runs
    assert (run.outcome, run.version, run.usage.calls) == ("published", 5, 0)
    assert_fresh(graph)


def test_settings_that_were_stored_meanwhile_are_not_undone(graph, index, open_index):
    edit(graph, "new1x")
    with pytest.raises(LeaseError, match="changed the settings"):
        overtake(open_index(daily_token_cap=0), open_index(language="Welsh").refresh)
    assert state_of(graph)["language"] == "Welsh"


def test_a_question_during_a_publish_sees_one_version(graph, open_index):
    graph.add_villages(8)
    index, done = open_index(), threading.Event()
    edit(graph, "Keeps ledger edition1x")
    index.refresh()

    def read(**how):
        seen = set()
        while not done.is_set():
            context = index.context("Who keeps a ledger?", **how)
            editions = set(re.findall(r"edition(\d+)x", context.model_dump_json()))
            assert editions <= {str((context.receipt.version + 1) // 2)}
            seen |= editions
        return seen

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read), pool.submit(read, level=1)]
        try:
            for version in range(2, 8):
                edit(graph, f"Keeps ledger edition{version}x")
                index.refresh()
        finally:
            done.set()
    assert all(len(reader.result()) > 1 for reader in readers)
