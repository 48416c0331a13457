"""Topics, hubs and namesakes, through a real refresh."""

from dataclasses import replace

import pytest

from tests.build.invariants import assert_fresh, marks_in
from tests.build.planning.test_topics import ENGLISH, loners

SKETCH = loners(ENGLISH)


def entities(sketch, **properties):
    return [
        {"id": key, "name": sketch.names[key], "description": text, **properties}
        for key, text in sketch.entities.items()
    ]


def topics(graph):
    leaves = graph.column("MATCH (c:GraphRAGCommunity {leaf: true}) RETURN c.member_keys")
    return sorted(sorted({key.split("-")[1] for key in keys}) for keys in leaves)


@pytest.fixture
def open_index(open_index):
    return lambda **values: open_index(**{"leaf_tokens": 300} | values)


def test_loners_get_a_leaf_for_each_topic_and_a_new_one_joins_its_own(graph, model, open_index):
    graph.add(entities(SKETCH))
    index = open_index()
    index.refresh()
    assert topics(graph) == [[topic] for topic in sorted(ENGLISH)]
    assert not any("[r1]" in call.data or "relationship" in call.data for call in model.calls)

    model.reset()
    graph.add([{"id": "new-law", "name": "Zed", "description": "judge and verdict"}])
    index.refresh()
    assert topics(graph) == [[topic] for topic in sorted(ENGLISH)]
    assert len(model.calls) <= 2
    assert_fresh(graph)


def test_status_advises_a_rebuild_with_its_price_once_leaves_have_no_topic(
    graph, model, open_index
):
    graph.add(entities(replace(SKETCH, entities=dict.fromkeys(SKETCH.entities, "a b c d e f"))))
    index = open_index()
    index.refresh()
    assert not index.status().indexes[0].rebuild_advised
    graph.run(
        "UNWIND $rows AS row MATCH (n:__Entity__ {id: row.id}) SET n.description = row.description",
        rows=entities(SKETCH),
    )
    index.refresh()
    [status] = index.status().indexes
    assert min(map(len, topics(graph))) > 1
    assert status.rebuild_advised
    assert str(status.rebuild_price) in str(status)

    model.reset()
    index.refresh(rebuild=True)
    assert len(model.calls) == status.rebuild_price.calls
    assert topics(graph) == [[topic] for topic in sorted(ENGLISH)]
    assert not index.status().indexes[0].rebuild_advised


def test_every_relationship_between_two_hubs_is_reported_and_can_be_erased(
    graph, model, open_index
):
    calls = [{"source": "a", "target": "b", "description": f"Call no{n}x."} for n in range(300)]
    graph.add([{"id": "a"}, {"id": "b"}], calls)
    index = open_index(prompt_tokens=2000, leaf_tokens=None)
    index.refresh()
    assert len(marks_in(" ".join(call.data for call in model.calls))) == 300
    assert index.status().indexes[0].records_left_out == 0

    model.reset()
    graph.run("MATCH ()-[r {description: 'Call no150x.'}]->() DELETE r")
    index.refresh()
    assert sum("[f1]" not in call.data for call in model.calls) == 1
    assert_fresh(graph)


def test_namesakes_are_told_apart_at_no_cost_to_the_first(graph, model, open_index):
    def add_alex(key, job, employer):
        graph.add(
            [{"id": key, "name": "Alex Kim", "description": job}],
            [{"source": key, "target": employer, "description": "Works there."}],
        )

    graph.add_villages(3)
    add_alex("p1", "A nurse1x.", "v0p1")
    index = open_index(leaf_tokens=600)
    index.refresh()
    assert not any("#" in call.data for call in model.calls)

    model.reset()
    add_alex("p2", "A pilot1x.", "v2p1")
    index.refresh()
    assert "Alex Kim #p2 -> v2p1" in model.calls[0].data
    assert not any("Alex Kim #p1: A nurse1x" in call.data for call in model.calls)
    assert sorted(place.record.text for place in index.entity("Alex Kim").entities) == [
        "Alex Kim #p1: A nurse1x.",
        "Alex Kim #p2: A pilot1x.",
    ]
    [place] = index.entity("Alex Kim #p2").entities
    assert (place.record.key, place.relationships) == ("p2", 1)
    cited = [r.text for s in index.ask("Where does Alex Kim work?").sources for r in s.records]
    assert any("Alex Kim #p1 (A nurse1x.) -> v0p1" in call.data for call in model.calls)
    assert "Alex Kim #p1 (A nurse1x.) -> v0p1: Works there." in cited

    graph.run("MATCH (n:__Entity__ {id: 'p1'}) SET n.description = 'Retired.'")
    index.refresh()
    assert_fresh(graph)
