"""When over half of an index's entities have gone."""

import re

import pytest

from neo4j_graphrag_ext.errors import ExitStatus, ModelError, NotFoundError, WithheldError
from tests.build.invariants import assert_fresh, assert_synced, published
from tests.scripted_model import Reply

QUESTION = "Who keeps ledgers?"


def keep(graph, entities):
    graph.run("MATCH (n:__Entity__) WITH n ORDER BY n.id SKIP $n DETACH DELETE n", n=entities)


@pytest.fixture
def tenants(graph, model, open_index):
    for tenant in ("ann", "bob"):
        graph.add_villages(2, prefix=tenant, owner=tenant)
    index = open_index(tenant_property="owner", embedding_model="hashed")
    index.refresh()
    model.reset()
    return index


@pytest.mark.parametrize("left", [23, 0])
def test_it_is_withheld_until_the_data_is_back(graph, model, index, left):
    before = published(graph)
    keep(graph, left)
    for rebuild in (False, True):
        assert index.refresh(rebuild=rebuild).exit_status == ExitStatus.WITHHELD
    assert published(graph) == before
    assert index.status(check=True).exit_status == ExitStatus.WITHHELD
    for read in (lambda: index.ask(QUESTION), index.tree, index.explore):
        with pytest.raises(WithheldError, match="--accept-deletions"):
            read()

    keep(graph, 0)
    graph.add_villages()
    assert index.refresh().exit_status == ExitStatus.OK
    assert model.calls == []
    assert index.ask(QUESTION).outcome == "answered"


def test_half_is_an_ordinary_edit(graph, index):
    keep(graph, 24)
    assert index.refresh().runs[0].outcome == "published"
    assert_fresh(graph)


def test_a_dry_run_does_not_withhold(graph, index):
    keep(graph, 5)
    result = index.refresh(dry_run=True)
    assert result.exit_status == ExitStatus.WITHHELD
    assert "would be withheld" in str(result)
    assert index.status().indexes[0].state == "ready"


def test_accepted_deletions_are_purged_though_the_model_fails(graph, model, index):
    keep(graph, 5)
    index.refresh()
    model.script = lambda call: Reply(status=401)
    with pytest.raises(ModelError):
        index.refresh(accept_deletions=True)
    model.script = None
    assert_synced(graph)
    assert index.refresh().exit_status == ExitStatus.OK
    assert index.ask(QUESTION).outcome == "answered"
    assert_fresh(graph)


def test_accepting_that_all_has_gone_keeps_only_the_settings_and_runs(graph, index):
    keep(graph, 0)
    assert index.refresh(accept_deletions=True).runs[0].outcome == "dropped"
    assert set(graph.column("MATCH (n) RETURN labels(n)[0]")) == {"GraphRAGIndex", "GraphRAGRun"}
    with pytest.raises(NotFoundError):
        index.ask(QUESTION)
    graph.add_villages()
    index.refresh()
    assert_fresh(graph)


def test_an_erased_tenant_holds_up_no_other_and_is_dropped_on_request(graph, tenants):
    graph.run("MATCH (n {owner: 'ann'}) DETACH DELETE n")
    graph.run("MATCH (n {id: 'bobv0p1'}) SET n.description = 'new1x'")
    result = tenants.refresh()
    assert [run.outcome for run in result.runs] == ["withheld", "published"]
    assert result.exit_status == ExitStatus.WITHHELD
    with pytest.raises(WithheldError):
        tenants.ask(QUESTION, index="ann")
    assert tenants.ask(QUESTION, index="bob").outcome == "answered"

    result = tenants.refresh(accept_deletions=True)
    assert [run.outcome for run in result.runs] == ["dropped", "unchanged"]
    assert not re.search(r"\bann", graph.our_text())
    assert [(one.index, one.stale) for one in tenants.status(check=True).indexes] == [
        ("default/bob", False)
    ]


def test_deletions_are_accepted_for_the_named_tenant_only(graph, tenants, open_index):
    keep(graph, 0)
    tenants.refresh()
    open_index(index="ann").refresh(accept_deletions=True)
    states = [(one.index, one.state) for one in tenants.status().indexes]
    assert states == [("default/bob", "withheld")]
