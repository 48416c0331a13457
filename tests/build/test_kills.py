"""Real signals to real processes: the old version answers, and no saved reply is bought twice."""

import itertools
import os
import signal
import time

import neo4j
import pytest

from neo4j_graphrag_ext.embedded import EmbeddedServer
from neo4j_graphrag_ext.errors import ExitStatus
from tests.build.invariants import assert_fresh, assert_whole, published, state_of
from tests.build.processes import holding_replies, lapse_leases, locking, until
from tests.graphs import Graph

QUESTION = "Who keeps ledgers?"
KILLED = -signal.SIGKILL


def edit(graph, mark, villages="v"):
    graph.run(
        "MATCH (n:__Entity__) WHERE n.id STARTS WITH $villages AND n.id ENDS WITH 'p1' "
        "SET n.description = 'A villager who keeps ledger ' + $mark",
        villages=villages,
        mark=mark,
    )


def each_kill(start, graph, prepare, *arguments, **settings):
    """Yields after a kill before the command's first write, its second, and so on to its last."""
    for write in itertools.count(1):
        prepare(write)
        process = start(*arguments, killed_at=write, **settings)
        if (status := process.wait()) != KILLED:
            assert (status, write > 5) == (0, True), process.output
            return
        lapse_leases(graph)
        yield write


@pytest.mark.slow
@pytest.mark.parametrize("rebuild", [False, True])
def test_a_kill_before_any_write(graph, model, open_index, start, rebuild):
    graph.add_villages(3)
    index = open_index(member_links=True, embedding_model="hashed")
    index.refresh()
    versions, answering = [], set()

    def prepare(write):
        edit(graph, f"round{write}x", "v1")
        graph.run("MATCH ()-[r:GRAPHRAG_HAS_MEMBER]->({id: 'v0p0'}) DELETE r")
        versions.append(state_of(graph)["version"])
        model.reset()

    options = ["--rebuild"] if rebuild else []
    for write in each_kill(start, graph, prepare, "refresh", *options, concurrency=1):
        saved = graph.value("MATCH (d:GraphRAGDraft) WHERE d.draft IS NOT NULL RETURN count(d)")
        paid = len(model.calls_of("report"))
        context = index.context(f"Who keeps ledger round{write}x?")
        answering.add(is_new := context.receipt.version > versions[-1])
        found = index.entity("v1p1").entities[0].record.text
        assert (f"round{write}x" in found) == is_new
        assert len(index.tree(depth=9).communities) == state_of(graph)["report_count"]
        [status] = index.status().indexes
        if is_new and status.state == "ready":
            assert status.void == 0
            continue  # only its record was left to write

        [run] = index.refresh(rebuild=rebuild and paid == 0).runs
        due = state_of(graph)["report_count"] if rebuild else 2
        assert run.usage.calls <= due - saved
        assert due <= paid + run.usage.calls <= due + 1
        assert len(model.calls_of("embed")) <= 3  # the question, the passages, and one in flight
        assert_fresh(graph)
    assert answering == {False, True}


@pytest.mark.slow
def test_a_kill_before_any_write_of_a_first_build(graph, model, open_index, start):
    index = open_index()

    def prepare(write):
        graph.clear()
        graph.add_villages(3)
        model.reset()

    for _ in each_kill(start, graph, prepare, "refresh", concurrency=1):
        index.refresh()
        assert len(model.calls) <= len(published(graph)) + 1
        assert_fresh(graph)


@pytest.mark.slow
def test_the_next_refresh_completes_the_purge_of_a_tenant(graph, open_index, start):
    graph.add_villages(1, prefix="bob", owner="bob")
    index = open_index(tenant_property="owner")

    def prepare(write):
        graph.add_villages(1, prefix="ann", owner="ann")
        index.refresh()
        graph.run("MATCH (n {owner: 'ann'}) DETACH DELETE n")

    for _ in each_kill(start, graph, prepare, "refresh", "--accept-deletions", "--index", "ann"):
        has_begun = [one.state for one in index.status().indexes] != ["ready", "ready"]
        assert index.refresh(accept_deletions=not has_begun).exit_status == ExitStatus.OK
        assert "annv" not in graph.our_text()
        assert [one.index for one in index.status().indexes] == ["default/bob"]


def test_a_kill_while_a_version_is_copied_into_place(graph, model, index, start):
    edit(graph, "new1x")
    with locking(graph, "MATCH (n:GraphRAGReport {level: 0})") as is_blocked:
        process = start("refresh", lease_seconds=4)
        until(is_blocked)
        process.send(signal.SIGKILL)
        assert process.wait() == KILLED
        assert index.status().indexes[0].state == "unfinished"
        assert index.show(index.tree().communities[0].id).freshness == "void"
        read = index.context("Who has v1p1x or new1x?").model_dump_json(exclude={"question"})
        assert "new1x" in read and "keeps ledger v1p1x" not in read
    index.refresh()
    assert_fresh(graph)


def test_after_a_kill_the_next_run_waits_out_the_lease(graph, model, index, start):
    edit(graph, "new1x")
    due = index.refresh(dry_run=True).runs[0].reports_written
    with holding_replies(model, after=2):
        process = start("refresh", lease_seconds=4, concurrency=1)
        until(lambda: len(model.calls) == 3 and index.status().indexes[0].runs[0].usage.calls)
        process.send(signal.SIGKILL)
    rerun = start("refresh")
    assert rerun.wait() == 0
    assert "holds the lease" in rerun.output
    assert len(model.calls) == due + 1
    [status] = index.status().indexes
    assert [run.outcome for run in status.runs] == ["published", "killed", "published"]
    assert status.runs[1].usage.calls > 0


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_polite_signal_saves_the_calls_in_flight(graph, model, index, start, number, status):
    edit(graph, "new1x")
    with holding_replies(model):
        process = start("refresh", concurrency=2)
        until(lambda: len(model.calls) == 2)
        process.send(number)
        time.sleep(1)
    assert (process.wait(), len(model.calls)) == (status, 2)
    [state] = index.status().indexes
    assert (state.state, state.lease_holder) == ("unfinished", None)
    assert (state.runs[0].outcome, state.runs[0].reports_written) == ("stopped", 2)
    index.refresh()
    assert len({call.prompt for call in model.calls}) == len(model.calls)


@pytest.mark.slow
def test_sigterm_gives_up_on_a_silent_model_and_frees_every_tenant(graph, model, open_index, start):
    for tenant in ("ann", "bob"):
        graph.add_villages(1, prefix=tenant, owner=tenant)
    with holding_replies(model):
        process = start("refresh", tenant_property="owner")
        until(lambda: len(model.calls) == 2)
        process.send(signal.SIGTERM)
        assert process.wait() == ExitStatus.STOPPED
    states = open_index().status().indexes
    assert [(one.lease_holder, one.runs[0].outcome) for one in states] == [(None, "stopped")] * 2


def test_a_second_ctrl_c_does_not_wait(graph, model, index, start):
    edit(graph, "new1x")
    with holding_replies(model):
        process = start("refresh")
        until(lambda: model.calls)
        process.send(signal.SIGINT)
        time.sleep(0.5)
        process.send(signal.SIGINT)
        assert process.wait(5) == 130


@pytest.mark.slow
def test_neo4j_dies_under_a_schedule_which_outlives_it(model, start):
    with EmbeddedServer(heap="512m") as server:
        settings = {"neo4j_uri": server.uri, "neo4j_password": server.password}
        settings["neo4j_retry_seconds"] = 1
        with neo4j.GraphDatabase.driver(server.uri, auth=("neo4j", server.password)) as driver:
            graph = Graph(driver)
            graph.add_villages()
            assert start("refresh", **settings).wait() == 0
            edit(graph, "new1x")
            model.reset()
            with holding_replies(model, after=2):
                process = start("schedule", "--every", "1s", concurrency=1, **settings)
                until(lambda: len(model.calls) == 3)
                os.kill(server.pid, signal.SIGKILL)
            until(lambda: process.output.count("Error: Cannot reach Neo4j") >= 2)

            with holding_replies(model):
                server.restart()
                assert_whole(graph)
                assert start("ask", QUESTION, **settings).wait() == 0
            until(lambda: "default published" in process.output)
            process.send(signal.SIGTERM)
            assert process.wait() == ExitStatus.STOPPED
            prompts = [call.prompt for call in model.calls_of("report")]
            assert len(prompts) == len(set(prompts)) + 1
            assert "new1x" in repr(assert_whole(graph))
