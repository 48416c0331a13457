"""Graphs that known writers leave need no settings, and are left as they were."""

import pytest

from neo4j_graphrag_ext import SCHEMA_NAMES
from neo4j_graphrag_ext.errors import SettingsError
from tests.graph.writers import WRITERS


@pytest.mark.parametrize("shape", WRITERS)
def test_a_writers_graph_is_detected_built_and_cited(shape, graph, model, open_index):
    graph.run(WRITERS[shape])
    index = open_index(member_links=True, excerpts=True)

    assert index.refresh().shape == shape
    [status] = index.status().indexes
    assert (status.counts.entities, status.counts.relationships) == (3, 2)
    assert status.counts.claims == (shape == "microsoft-import")
    [call] = model.calls
    assert "UNREAD" not in call.prompt + graph.our_text()
    assert "0.25" not in call.prompt

    [report] = index.tree().communities
    records = [r for f in index.show(report.id).findings for r in index.show(f.id).records]
    assert {r.name for r in records if r.kind == "entity"} == {"Ines", "Mill", "Estate"}
    documents = [] if shape == "ms-graphrag-neo4j" else ["mill.md"]
    assert all(record.chunks and record.documents == documents for record in records)
    # Our nodes and links are there now, and are not read.
    assert index.refresh().runs[0].outcome == "unchanged"


@pytest.mark.core
def test_drop_restores_the_graph_and_its_schema(graph, open_index):
    graph.clear(our_schema=True)
    graph.run("CREATE CONSTRAINT their_id FOR (n:__Entity__) REQUIRE n.id IS UNIQUE")
    graph.run("CREATE FULLTEXT INDEX entities FOR (n:__Entity__) ON EACH [n.id]")
    graph.run(WRITERS["graph-builder"])
    before = graph.snapshot()
    names = "MATCH (n) UNWIND labels(n) AS name RETURN name UNION MATCH ()-[r]->() "
    names += "RETURN type(r) AS name"
    theirs = set(graph.column(names))

    index = open_index(member_links=True, embedding_model="hashed")
    index.refresh()
    assert set() < set(graph.column(names)) - theirs <= set(SCHEMA_NAMES)
    index.drop()
    assert graph.snapshot() == before


def test_member_links_come_and_go_with_their_setting(graph, model, open_index):
    graph.run(WRITERS["default"])
    linked = "MATCH (:GraphRAGCommunity)--(n:__Entity__) RETURN count(n)"
    for setting, links in ((None, 0), (True, 3), (None, 3), (False, 0)):
        open_index(member_links=setting).refresh()
        assert graph.value(linked) == links
    assert len(model.calls) == 1


def test_a_list_and_joined_text_read_as_prose(graph, read):
    graph.run(WRITERS["ms-graphrag-neo4j"])
    assert {"Ines (Person): A miller.", "Mill (Place): Old. Grinds rye."} < read()
    graph.clear()
    graph.run(WRITERS["lightrag"])
    assert {"Ines (person): Tall. Kind.", "Mill -keeps- Ines: She keeps it."} < read()


def test_graphiti_keeps_a_summary_that_no_superseded_fact_touches(graph, read):
    graph.run(WRITERS["graphiti"])
    assert {"Ines", "Mill: Grinds rye.", "Estate"} < read(excerpts=True)


def test_excerpts_are_read_only_when_asked_for_and_needed(graph, read):
    graph.run(WRITERS["langchain"])
    graph.run("MATCH (n {id: 'Mill'}) SET n.description = 'Grinds rye.'")
    assert "Ines (Person)" in read()
    assert {
        'Ines (Person): Excerpt: "Ines keeps the Mill."',
        "Mill (Place): Grinds rye.",
    } < read(excerpts=True)


def test_an_unknown_shape_sends_nothing_and_points_to_init(graph, model, open_index):
    graph.run("CREATE (:Film {title: 'Low Tide'})<-[:ACTED_IN]-(:Actor {name: 'Ines'})")
    before = graph.snapshot()
    with pytest.raises(SettingsError, match=r"Actor, Film\. Run `graphrag-ext init`"):
        open_index().refresh()
    assert (model.calls, graph.snapshot()) == ([], before)


def test_a_misspelt_shape_is_named(read):
    with pytest.raises(SettingsError, match="Did you mean 'lightrag'"):
        read(shape="light-rag")
