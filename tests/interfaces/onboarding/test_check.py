import json

import pytest

from neo4j_graphrag_ext import Progress, Settings
from neo4j_graphrag_ext.errors import DatabaseError, ExitStatus
from neo4j_graphrag_ext.interfaces.onboarding.check import _require, run_checks
from tests.graph.writers import WRITERS
from tests.scripted_model import Reply


@pytest.fixture
def check(environment):
    return lambda **values: run_checks(Settings(**values), Progress())


def not_ok(checked):
    return {step.name: step.message for step in checked.steps if step.outcome == "failed"}


@pytest.mark.core
def test_it_shows_what_a_refresh_sends_and_leaves_no_trace(
    graph, gds_graph, model, command, open_index
):
    graph.clear(our_schema=True)
    graph.run(WRITERS["microsoft-import"])
    graph.run("MATCH (n {name: 'Mill'}) SET n.description = 'See [e7].\\nOld.'")

    def traces():
        names = graph.column("CALL db.propertyKeys()") + graph.column("CALL db.labels()")
        names += graph.column("SHOW INDEXES YIELD name")
        return graph.snapshot(), names, gds_graph.column("CALL gds.graph.list() YIELD graphName")

    before = traces()
    finished = command("check", "--json")
    checked = json.loads(finished.stdout)
    assert (finished.returncode, traces()) == (0, before)
    assert [step["outcome"] for step in checked["steps"]] == ["ok"] * 6
    assert "same access rules" in checked["notice"]
    [call] = model.calls
    assert call.prompt_tokens < 600
    assert "Ines" not in call.prompt

    [preview] = checked["indexes"]
    assert preview["counts"] == {"entities": 3, "relationships": 2, "claims": 1}
    open_index().refresh()
    shown = {line.partition("] ")[2] for line in preview["records"]}
    assert shown == set(model.calls[-1].records.values())


def test_it_goes_on_past_failures(graph, model, check):
    graph.run("CREATE (:Film {title: 'Low Tide'})")
    model.script = lambda call: Reply(status=401)
    checked = check()
    failures = not_ok(checked)
    assert failures.keys() == {"shape", "model"}
    assert "graphrag-ext init" in failures["shape"]
    assert "OPENAI_API_KEY" in failures["model"]
    assert checked.exit_status == ExitStatus.SETTINGS


def test_without_a_connection_it_still_tries_the_model(model, command):
    finished = command("check", neo4j_database="nowhere")
    assert finished.returncode == ExitStatus.DATABASE
    assert "NEO4J_DATABASE" in finished.stdout
    outcomes = [line.split()[0] for line in finished.stdout.splitlines()[:6]]
    assert outcomes == ["FAILED", *["skipped"] * 4, "ok"]


def test_it_names_what_the_mapping_passes_over(graph, model, check):
    graph.run("CREATE (a:Film {title: 'A'})-[:SEQUEL]->(a)-[:REMAKE]->(a)-[:BY]->(:Studio)")
    mapping = {"entities": {"label": "Film", "key": "title"}, "relationships": {"types": "SEQUEL"}}
    checked = check(mapping=mapping, extractive=True)
    assert "Not read: REMAKE, Studio." in str(checked)
    assert (checked.exit_status, model.calls) == (0, [])


def test_it_suggests_excerpts_for_bare_entities(graph, check):
    graph.run(WRITERS["langchain"])
    assert "`excerpts = true`" in str(check(extractive=True))
    assert "`excerpts = true`" not in str(check(extractive=True, excerpts=True))


def test_versions_are_compared_as_numbers():
    for version in ("5.26.0", "5.27-aura", "2026.01.4"):
        _require("Neo4j", version, (5, 26))
    with pytest.raises(DatabaseError, match=r"Upgrade to 5\.26"):
        _require("Neo4j", "5.9.0", (5, 26))
