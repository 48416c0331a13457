"""From a graph to reports to a cited answer, through the command."""

import json
import random

import pytest

pytestmark = pytest.mark.core


def test_build_ask_show_and_drop(graph, model, command):
    graph.clear(our_schema=True)
    graph.add_demo()
    before = graph.snapshot()

    built = json.loads(command("refresh", "--json", leaf_tokens=1000).stdout)
    assert built["usage"]["calls"] == len(model.calls) > 10
    shown = "\n".join(call.data for call in model.calls)
    descriptions = graph.column("MATCH (n:__Entity__)-[r]-(:__Entity__) RETURN r.description")
    descriptions += graph.column("MATCH (n:__Entity__|__Claim__) RETURN n.description")
    assert all(description in shown for description in descriptions)

    asked = command("ask", "What turns on the floodlights?", "--json")
    answer = json.loads(asked.stdout)
    assert asked.returncode == 0
    assert "Dusk Sensor" in answer["answer"]
    source = answer["sources"][0]
    assert f"[{source['marker']}]" in answer["answer"]
    assert source["text"] in command("show", source["id"]).stdout

    tree = json.loads(command("show", "--json").stdout)["communities"]
    assert {community["level"] for community in tree} == {0, 1, 2}
    [status] = json.loads(command("status", "--check", "--json").stdout)["indexes"]
    assert (status["reports"], status["stale"]) == (len(tree), False)

    assert command("drop").returncode == 2
    assert command("drop", "--yes").returncode == 0
    assert graph.snapshot() == before


def test_an_edit_rewrites_one_path(graph, model, open_index):
    graph.add_villages()
    index = open_index(leaf_tokens=600, embedding_model="hashed")
    index.refresh()
    model.reset()
    assert index.refresh().runs[0].outcome == "unchanged"
    assert model.calls == []

    graph.run("MATCH (n {id: 'v2p3'}) SET n.description = 'Breeds llamas.'")
    [run] = index.refresh().runs
    [place] = index.entity("v2p3").entities
    assert run.reports_written == len(model.calls_of("report")) == place.leaf.level + 1
    assert "v2p3x" not in graph.our_text()
    answer = index.ask("Who breeds llamas?")
    assert answer.receipt.search == "text and vectors"
    assert "v2p3" in {record.key for source in answer.sources for record in source.records}


def test_the_order_of_writing_does_not_change_the_tree(graph, open_index):
    # A grid, where Leiden meets nothing but ties.
    cells = [(x, y) for x in range(20) for y in range(20)]
    entities = [{"id": f"{x}-{y}"} for x, y in cells]
    links = [
        {"source": f"{x}-{y}", "target": f"{x + right}-{y + 1 - right}"}
        for x, y in cells
        for right in (0, 1)
        if max(x + right, y + 1 - right) < 20
    ]
    trees = []
    for seed in range(3):
        graph.clear()
        shuffled = [random.Random(seed).sample(rows, len(rows)) for rows in (entities, links)]
        graph.add(*shuffled)
        open_index(leaf_tokens=600, extractive=True).refresh()
        query = "MATCH (c:GraphRAGCommunity) RETURN c.id, c.parent_id, c.member_keys ORDER BY c.id"
        trees.append(graph.run(query))
    assert len(trees[0]) > 20
    assert trees[0] == trees[1] == trees[2]
