"""A model that fails on a few communities, against one that fails outright."""

import json

import pytest

from neo4j_graphrag_ext.errors import ExitStatus, ModelError, ModelOutageError
from tests.scripted_model import Reply

REFUSED, GARBLED = Reply(refusal="No."), Reply("Hm.")
SMALL = {"leaf_tokens": 600, "prompt_tokens": 2500}


def balking_at(word, reply=REFUSED):
    return lambda call: reply if word in call.data else None


def kinds(graph):
    return dict(
        graph.column("MATCH (r:GraphRAGReport) WITH r.kind AS k, count(*) AS n RETURN [k, n]")
    )


def reports(graph):
    return graph.column("MATCH (r:GraphRAGReport) RETURN properties(r) ORDER BY r.id")


def edit(graph, text):
    graph.run("MATCH (n {id: 'v2p3'}) SET n.description = $text", text=text)


@pytest.mark.parametrize("reply", [REFUSED, GARBLED, Reply(status=400), Reply(status=500)])
def test_one_community_does_not_block_the_rest(reply, graph, model, open_index, short_pauses):
    graph.add_villages()
    model.script = balking_at("v2p3x", reply)
    index = open_index(**SMALL)
    result = index.refresh()
    assert (result.exit_status, result.runs[0].stand_ins) == (ExitStatus.PARTIAL, 1)
    [place] = index.entity("v2p3").entities
    assert index.show(place.leaf.id).kind == "stand-in"
    assert kinds(graph)["stand-in"] == 1
    assert kinds(graph).keys() == {"model", "stand-in"}


def test_the_command_and_status_say_so_until_it_is_mended(graph, model, command):
    graph.add_villages()
    model.script = balking_at("v2p3x")
    built = command("refresh", **SMALL)
    assert built.returncode == 6
    assert "1 stand-in" in built.stdout
    assert "refused" in built.stderr
    assert "--retry-failed" in command("status").stdout

    model.script = None
    assert command("refresh", "--retry-failed", **SMALL).returncode == 0
    assert json.loads(command("status", "--json").stdout)["indexes"][0]["stand_ins"] == 0


def test_it_is_tried_again_once_a_day(graph, model, open_index):
    def calls_after(hours):
        graph.run(
            "MATCH (i:GraphRAGIndex) "
            "SET i.stand_ins_tried_at = i.stand_ins_tried_at - duration({hours: $hours})",
            hours=hours,
        )
        model.reset()
        assert index.refresh().exit_status == (ExitStatus.PARTIAL if model.script else 0)
        return len(model.calls)

    graph.add_villages()
    model.script = balking_at("v2p3x")
    index = open_index(**SMALL)
    index.refresh()
    before = reports(graph)
    assert [calls_after(hours) for hours in (0, 23, 2, 0, 23)] == [0, 0, 1, 0, 0]
    assert reports(graph) == before

    model.script = None
    [place] = index.entity("v2p3").entities
    assert calls_after(2) == place.leaf.level + 1
    assert kinds(graph).keys() == {"model"}


def test_an_edit_elsewhere_does_not_try_it_again(graph, model, open_index):
    graph.add_villages()
    model.script = balking_at("v5p3x")
    index = open_index(**SMALL)
    index.refresh()
    [place] = index.entity("v5p3").entities
    before = index.show(place.leaf.id)
    edit(graph, "Breeds llamas.")
    assert index.refresh().runs[0].stand_ins == 1
    assert index.show(place.leaf.id) == before


def test_a_model_that_fails_on_harmless_text_too_is_an_outage(graph, model, open_index):
    graph.add_villages(villages=12)
    model.script = lambda call: None if call.number < 3 else REFUSED
    index = open_index(**SMALL, concurrency=1)
    with pytest.raises(ModelOutageError, match="harmless"):
        index.refresh()
    assert len(model.calls) <= 3 + 4 + 1 + 2  # with the control, and those that were under way
    assert (kinds(graph)["model"], kinds(graph).keys()) == (3, {"model", "extract"})


def test_an_outage_publishes_what_was_paid_for(graph, model, command):
    graph.add_villages(villages=12)
    model.script = lambda call: None if call.number < 5 else Reply(status=503)
    stopped = command("refresh", **SMALL, retry_seconds=0)
    assert (stopped.returncode, kinds(graph)["model"]) == (4, 5)
    assert "answered 503" in stopped.stderr
    paid = {call.data for call in model.calls if call.status == 200}

    model.script = None
    model.reset()
    [run] = json.loads(command("refresh", "--json", **SMALL).stdout)["runs"]
    assert (run["outcome"], run["reports_reused"], len(paid)) == ("published", 5, 5)
    assert paid.isdisjoint(call.data for call in model.calls)


@pytest.mark.parametrize("reply", [REFUSED, GARBLED, Reply(status=500), Reply(status=401)])
def test_a_broken_model_leaves_no_stand_in(reply, graph, model, open_index, short_pauses):
    graph.add_villages()
    index = open_index(**SMALL)
    index.refresh()
    edit(graph, "Breeds llamas.")
    model.script = lambda call: reply
    with pytest.raises(ModelError):
        index.refresh()
    assert "stand-in" not in kinds(graph)  # which would rest for a day
    assert index.status().indexes[0].runs[0].outcome == "failed"


def test_deleted_text_goes_though_the_only_community_is_refused(graph, model, open_index):
    graph.add_villages(villages=3)
    index = open_index()
    assert index.refresh().runs[0].reports_written == 1
    edit(graph, "Brews poison.")
    model.script = balking_at("poison")
    assert index.refresh().exit_status == ExitStatus.PARTIAL
    assert "v2p3x" not in graph.our_text()


def test_false_evidence_is_dropped_and_counted(graph, model, open_index):
    graph.add_villages(villages=1)
    findings = [
        {"text": "Half true.", "evidence": ["e1", "e999"]},
        {"text": "Made up.", "evidence": ["r999", "grr-1"]},
    ]
    model.script = lambda call: Reply(json.dumps({"title": "T", "findings": findings}))
    index = open_index()
    index.refresh()
    report = index.show(index.tree().communities[0].id)
    assert report.invalid_citations == 3
    assert [len(finding.evidence) for finding in report.findings] == [1, 0]
    assert "Made up. [no evidence]" in str(report)


def test_many_refusals_end_a_refresh_and_the_next_goes_on(graph, model, open_index):
    graph.add({"id": f"n{n}", "description": "Keeps a ledger. " * 12} for n in range(24))
    index = open_index(leaf_tokens=50, concurrency=1)
    model.script = balking_at("ledger")
    with pytest.raises(ModelOutageError, match="20 communities in a row"):
        index.refresh()
    assert kinds(graph)["stand-in"] == 20
    assert index.refresh().exit_status == ExitStatus.PARTIAL
    assert kinds(graph).keys() == {"stand-in"}


def test_a_refused_amendment_leaves_the_report_standing(graph, model, open_index):
    graph.add_villages()
    index = open_index(**SMALL)
    index.refresh()
    edit(graph, "A villager who keeps ledger v2p3x. Brews poison.")
    model.script = balking_at("poison")
    model.reset()
    assert [index.refresh().exit_status for _ in range(2)] == [ExitStatus.PARTIAL] * 2
    assert (kinds(graph).keys(), len(model.calls_of("amendment"))) == ({"model"}, 1)
    assert index.entity("v2p3").entities[0].leaf.freshness == "behind"


def test_a_failure_ends_with_the_record_that_was_refused(graph, model, open_index):
    graph.add_villages()
    index = open_index(**SMALL)
    index.refresh()
    graph.run("MATCH (n {id: 'v2p3'}) CREATE (n)-[:RELATED {description: 'Brews poison.'}]->(n)")
    model.script = balking_at("poison")
    assert index.refresh().exit_status == ExitStatus.PARTIAL
    graph.run("MATCH ()-[r {description: 'Brews poison.'}]->() DELETE r")
    assert index.refresh().exit_status == ExitStatus.OK
