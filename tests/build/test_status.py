"""What `status` tells of an index and its runs."""

import json

import pytest

from neo4j_graphrag_ext.errors import ExitStatus, ModelError
from tests.scripted_model import Reply


def test_runs_are_recorded_without_the_servers_words(graph, model, index):
    graph.run("MATCH (n {id: 'v1p1'}) SET n.description = 'new1x'")
    model.script = lambda call: Reply(status=401, error={"message": "Echoing quoted1x"})
    with pytest.raises(ModelError):
        index.refresh()
    model.script = None
    [done] = index.refresh().runs
    latest, failed, first = index.status().indexes[0].runs
    assert latest.model_copy(update={"seconds": done.seconds}) == done
    assert (str(failed.changes), latest.usage.calls) == ("edited 1 entity", 2)
    assert (failed.outcome, bool(failed.error)) == ("failed", True)
    assert first.changes.added.entities == 48
    assert "quoted1x" not in graph.our_text()


def test_check_exits_non_zero_when_stale_and_writes_nothing(graph, model, index, start):
    assert start("status", "--check").wait() == 0
    graph.run("MATCH (n {id: 'v1p1'}) SET n.description = 'new1x'")
    before = graph.snapshot()
    assert start("status").wait() == 0
    checked = start("status", "--check", "--json")
    assert checked.wait() == ExitStatus.STALE
    [status] = json.loads(checked.output)["indexes"]
    assert status["stale"]
    assert status["age_seconds"] >= 0
    assert (graph.snapshot(), model.calls) == (before, [])


def test_check_sees_a_new_tenant(graph, open_index):
    graph.add_villages(1, prefix="ann", owner="ann")
    index = open_index(tenant_property="owner")
    index.refresh()
    graph.add_villages(1, prefix="bob", owner="bob")
    found = [(one.tenant, one.stale) for one in index.status(check=True).indexes]
    assert found == [("ann", False), ("bob", True)]


def test_drift_advises_a_rebuild_which_ends_it(graph, open_index):
    graph.add_villages(12)
    index = open_index(extractive=True)
    index.refresh()
    assert index.status().indexes[0].drift == 0
    # A tree of far smaller leaves than a fresh build would now make.
    open_index(extractive=True, leaf_tokens=120).refresh(rebuild=True)
    graph.run("MATCH (n:__Entity__) WHERE n.id < 'v1' OR n.id > 'v9' SET n.description = 'new1x'")
    index.refresh()
    [status] = index.status().indexes
    assert status.rebuild_advised
    assert "--rebuild" in str(status)
    index.refresh(rebuild=True)
    [rebuilt] = index.status().indexes
    assert (rebuilt.drift, rebuilt.rebuild_advised) == (0, False)
    assert rebuilt.reports < status.reports
