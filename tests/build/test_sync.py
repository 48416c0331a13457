"""New records answer and deleted text goes, whatever else fails."""

import socket

import pytest

from neo4j_graphrag_ext.errors import (
    DatabaseError,
    ExitStatus,
    GraphRAGError,
    ModelError,
    SettingsError,
    SpendingError,
)
from tests.build.invariants import assert_fresh, assert_synced, freshness
from tests.scripted_model import Reply

TROUBLES = {
    "no room under the cap": ({"daily_token_cap": 0}, None, SpendingError),
    "no model named": ({"model": None}, None, SettingsError),
    "a bad key": ({}, lambda call: Reply(status=401), ModelError),
    "a model that refuses all": ({}, lambda call: Reply(refusal="No."), ModelError),
    "a broken embedder": (
        {"embedding_model": "hashed"},
        lambda call: Reply(status=401) if call.kind == "embed" else None,
        ModelError,
    ),
}


def edit(graph, prefix=""):
    graph.run("MATCH (n:__Entity__ {id: $id}) DETACH DELETE n", id=f"{prefix}v1p1")
    graph.run("MATCH (n {id: $id}) SET n.description = 'Breeds llama1x.'", id=f"{prefix}v4p2")


@pytest.mark.parametrize("trouble", TROUBLES)
def test_records_are_synced_though_reports_must_wait(graph, model, index, open_index, trouble):
    settings, model.script, error = TROUBLES[trouble]
    edit(graph)
    with pytest.raises(error):
        open_index(**settings).refresh()
    assert_synced(graph)
    assert "llama1x" in index.context("Who breeds llama1x?").model_dump_json()
    status = index.status(check=True)
    assert (status.indexes[0].state, status.exit_status) == ("unfinished", ExitStatus.STALE)
    if trouble != "a broken embedder":
        assert status.indexes[0].void == freshness(graph)["void"] == status.indexes[0].backlog.calls
        assert "[void" in str(index.tree())

    model.script = None
    assert index.refresh().exit_status == ExitStatus.OK
    assert freshness(graph).keys() == {"current"}
    assert_fresh(graph)


def test_deleted_text_goes_though_gds_is_away(graph, index, open_index):
    edit(graph)
    graph.add_villages(3, prefix="far")
    with socket.socket() as closed, pytest.raises(DatabaseError):
        closed.bind(("127.0.0.1", 0))
        away = f"bolt://127.0.0.1:{closed.getsockname()[1]}"
        open_index(gds_uri=away, neo4j_retry_seconds=0).refresh()
    assert "ledger v1p1x" not in graph.our_text()
    index.refresh()
    assert_fresh(graph)


def test_a_void_parent_is_made_of_its_childrens_standing_findings(graph, index, open_index):
    edit(graph)
    with pytest.raises(SpendingError):
        open_index(daily_token_cap=0).refresh()
    root, *leaves = (index.show(community.id) for community in index.tree().communities)
    standing = {f.id: f.text for leaf in leaves if leaf.kind == "model" for f in leaf.findings}
    assert (root.kind, root.freshness) == ("extract", "void")
    assert any(standing.get(finding.evidence[0]) == finding.text for finding in root.findings)


def test_work_above_the_cap_is_done_over_days_void_reports_first(graph, model, index, open_index):
    edit(graph)
    graph.run(
        "MATCH (a {id: 'v0p1'}), (b {id: 'v0p5'}) "
        "CREATE (a)-[:RELATED {description: 'Is new1x.'}]->(b)"
    )
    capped, days = open_index(daily_token_cap=4500), []
    for _ in range(5):
        graph.run("MATCH (r:GraphRAGRun) SET r.updated_at = r.updated_at - duration('PT25H')")
        model.reset()
        try:
            capped.refresh()
        except SpendingError as error:
            assert "must wait" in str(error)
        assert sum(call.prompt_tokens + call.completion_tokens for call in model.calls) <= 4500
        days.append([call.kind for call in model.calls])
    assert set(days[0]) == {"report"}
    assert days[1] and not days[-1]
    assert freshness(graph).keys() == {"current"}


def test_a_passage_too_long_to_embed_holds_up_nothing(graph, model, index, open_index):
    graph.run("MATCH (n {id: 'v1p1'}) SET n.description = $text", text="A long tale. " * 200)

    def script(call):
        if call.kind == "embed" and max(map(len, call.body["input"])) > 1000:
            return Reply(
                error={"message": "Invalid 'input': maximum context length is 8192 tokens"}
            )

    model.script = script
    assert open_index(embedding_model="hashed").refresh().exit_status == ExitStatus.OK
    assert_fresh(graph)


def test_each_tenant_fails_alone(graph, model, open_index):
    for tenant in ("ann", "bob"):
        graph.add_villages(5, prefix=tenant, owner=tenant)
    index = open_index(tenant_property="owner", concurrency=1)
    index.refresh()
    edit(graph, "ann")
    edit(graph, "bob")
    model.script = lambda call: Reply(status=401) if "annv" in call.data else None
    with pytest.raises(GraphRAGError):
        index.refresh()
    ann, bob = index.status().indexes
    assert (ann.state, ann.runs[0].outcome, ann.void > 0) == ("unfinished", "failed", True)
    assert (bob.state, bob.runs[0].outcome, bob.void) == ("ready", "published", 0)
    assert "v1p1x" not in graph.our_text()


def test_dropped_search_indexes_are_made_again(graph, model, index, open_index):
    open_index(embedding_model="hashed").refresh()
    names = "SHOW INDEXES YIELD name, type WHERE type IN ['VECTOR', 'FULLTEXT'] RETURN name"
    before = sorted(graph.column(names))
    for name in before:
        graph.run(f"DROP INDEX {name}")
    model.reset()
    assert (index.refresh().runs[0].outcome, model.calls) == ("unchanged", [])
    assert sorted(graph.column(names)) == before
    assert index.context("Who keeps ledger v1p1x?").receipt.search == "text and vectors"
