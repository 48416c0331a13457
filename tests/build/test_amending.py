"""Reports that only gained are amended, and a schedule paces what it pays for."""

import json

import pytest

from neo4j_graphrag_ext.errors import ExitStatus
from tests.build.invariants import assert_fresh, freshness, published
from tests.scripted_model import Reply

NOTHING = Reply(json.dumps({"findings": [], "title": None, "summary": None}))


@pytest.fixture
def index(graph, model, open_index):
    """Twelve villages, on three levels."""
    graph.add_villages(12)
    built = open_index(prompt_tokens=4000)
    built.refresh()
    model.reset()
    return built


def link(graph, text, village="v1"):
    graph.run(
        "MATCH (a {id: $v + 'p3'}), (b {id: $v + 'p5'}) "
        "CREATE (a)-[:RELATED {description: $text}]->(b)",
        v=village,
        text=text,
    )


def age(graph, hours):
    graph.run(
        "MATCH (n:GraphRAGPlan|GraphRAGIndex) "
        "SET n.paid_at = n.paid_at - duration({hours: $hours}), "
        "n.backlog_paid_at = n.backlog_paid_at - duration({hours: $hours})",
        hours=hours,
    )


def texts(graph):
    return dict(graph.column("MATCH (f:GraphRAGFinding) RETURN [f.id, f.text]"))


def test_a_gain_is_paid_for_by_the_record_and_findings_keep_their_ids(graph, model, index):
    before = texts(graph)
    link(graph, "Is new1x.")
    [run] = index.refresh().runs
    leaf, *above = model.calls
    assert {call.kind for call in model.calls} == {"amendment"}
    assert [id for id in leaf.ids if id[0] != "k"] == ["r1"]
    assert all([id for id in call.ids if id[0] != "k"] == ["f1"] for call in above)
    assert run.reports_amended == len(model.calls) == 3
    assert before.items() < texts(graph).items()
    assert_fresh(graph)


def test_a_parent_is_left_alone_while_its_childrens_findings_stand(graph, model, index):
    model.script = lambda call: NOTHING
    link(graph, "Is new1x.")
    index.refresh()
    assert (len(model.calls), freshness(graph).keys()) == (1, {"current"})


def test_a_parent_cites_the_successor_of_a_replaced_finding(graph, model, open_index):
    graph.add_villages(3, people=24)
    index = open_index(leaf_tokens=1500, prompt_tokens=2500)  # so the root is shown findings
    index.refresh()
    model.reset()
    cited, key = graph.value(
        "MATCH (:GraphRAGFinding)-[:GRAPHRAG_CITES]->(f)<-[:GRAPHRAG_HAS_FINDING]-()"
        "<-[:GRAPHRAG_HAS_REPORT]-(leaf {leaf: true}) "
        "RETURN [f.position, leaf.member_keys[0]] ORDER BY f.id LIMIT 1"
    )
    finding = {"text": "Reworded.", "evidence": ["r1"], "replaces": f"k{cited}"}
    model.script = lambda call: (
        NOTHING if call.number else Reply(json.dumps({"findings": [finding]}))
    )
    graph.run("MATCH (a {id: $key}) CREATE (a)-[:RELATED {description: 'new1x'}]->(a)", key=key)
    index.refresh()
    assert graph.column("MATCH ()-[:GRAPHRAG_CITES]->(f {text: 'Reworded.'}) RETURN f.change")
    assert_fresh(graph)


@pytest.mark.parametrize(
    ("description", "kind"),
    [
        ("A villager who keeps ledger v1p3x. Also sings.", "amendment"),
        ("A villager who keeps ledger v1p3x no longer.", "report"),
    ],
)
def test_only_a_whole_new_sentence_is_a_gain(graph, model, index, description, kind):
    graph.run("MATCH (n {id: 'v1p3'}) SET n.description = $text", text=description)
    index.refresh()
    assert model.calls[0].kind == kind


def test_text_that_an_amendment_was_shown_voids_the_report(graph, model, index):
    link(graph, "Is secret1x.")
    index.refresh()
    graph.run("MATCH ()-[r {description: 'Is secret1x.'}]->() DELETE r")
    model.reset()
    index.refresh()
    assert [call.kind for call in model.calls] == ["report"] * 3
    assert "secret1x" not in graph.our_text() + "".join(call.prompt for call in model.calls)


def test_once_a_third_is_amended_the_leaf_is_written_afresh(graph, model, index):
    model.script = lambda call: NOTHING if call.kind == "amendment" else None
    kinds = []
    for step in range(4):
        link(graph, f"Step{step}x " + "is a long affair. " * 12)
        model.reset()
        index.refresh()
        kinds.append(model.calls[0].kind)
    assert kinds[0] == "amendment" and "report" in kinds


def test_a_report_that_waits_for_its_turn_is_no_failure(graph, model, index):
    for step in range(2):
        link(graph, f"Is new{step}x.")
        assert index.refresh(paced=True).exit_status == ExitStatus.OK
    status = index.status(check=True)
    assert (model.calls, status.exit_status, status.indexes[0].behind) == ([], ExitStatus.OK, 3)
    assert status.indexes[0].backlog.calls == 3
    assert "[behind: 2 records not seen]" in str(index.show(index.tree().communities[0].id))
    assert index.refresh(paced=True).runs[0].outcome == "unchanged"

    age(graph, 25)
    index.refresh(paced=True)
    assert (len(model.calls), freshness(graph).keys()) == (3, {"current"})
    [today] = index.status().indexes[0].spending
    assert today.usage.calls == len(published(graph)) + 3


def test_a_record_that_no_report_saw_goes_for_nothing(graph, model, index):
    link(graph, "Is new1x.")
    index.refresh(paced=True)
    graph.run("MATCH ()-[r {description: 'Is new1x.'}]->() DELETE r")
    index.refresh()
    assert (model.calls, freshness(graph).keys()) == ([], {"current"})
    assert_fresh(graph)


def test_pacing_writes_a_void_leaf_and_a_fifth_that_is_new_at_once(graph, model, index):
    graph.run("MATCH (n {id: 'v7p3'}) SET n.description = 'Gone.'")
    for step in range(9):
        link(graph, f"n{step}x")
    index.refresh(paced=True)
    assert len(model.calls) == 2
    assert freshness(graph)["void"] == 2  # the parents wait
