"""What changed lately, through Python, the command and Cypher."""

import json
from datetime import UTC, datetime

import pytest

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.index.changes import start_of
from tests.cypher.files import load_query


@pytest.mark.core
def test_it_lists_what_is_new_and_only_counts_what_went(graph, model, open_index, command):
    graph.add_villages()
    index = open_index(leaf_tokens=600)
    index.refresh()
    assert "No refresh" in str(index.changes())
    graph.run("MATCH (a {id: 'v1p1'}) CREATE (a)-[:RELATED]->(:__Entity__ {id: 'newcomer'})")
    graph.run("MATCH (n {id: 'v2p2'}) SET n.description = n.description + ' Also sings.'")
    graph.run("MATCH (n {id: 'v4p7'}) DETACH DELETE n")
    index.refresh()
    model.reset()

    found = index.changes(since="1h")
    entities = {(c.record.name, c.change) for one in found.communities for c in one.entities}
    findings = [finding for one in found.communities for finding in one.findings]
    assert entities == {("newcomer", "new"), ("v2p2", "amended")}
    assert any("newcomer" in finding.text for finding in findings)
    assert (found.removed.entities, found.findings_removed > 0) == (1, True)
    assert "v4p7" not in found.model_dump_json() + graph.our_text()
    assert index.changes(since=datetime.now(UTC)).communities == []

    printed = json.loads(command("changes", "--since", "7d", "--json").stdout)
    assert printed["communities"] == json.loads(found.model_dump_json())["communities"]
    query = load_query("changes", graph.driver)
    rows = graph.run(query.statement, **query.parameters)
    assert {(e["name"], e["change"]) for row in rows for e in row["entities"]} == entities
    assert {f["id"] for row in rows for f in row["findings"]} == {f.id for f in findings}
    assert (sum(row["removed"]["entities"] for row in rows), model.calls) == (1, [])


@pytest.mark.parametrize(("since", "words"), [("31d", "30 days"), ("lately", "like 12h")])
def test_a_time_that_it_cannot_serve_is_refused(since, words):
    with pytest.raises(SettingsError, match=words):
        start_of(since)
