import pytest

from neo4j_graphrag_ext.errors import NotFoundError


@pytest.fixture
def index(graph, open_index):
    graph.add_demo()
    index = open_index(leaf_tokens=1000)
    index.refresh()
    return index


def test_a_top_finding_resolves_down_to_chunks_and_documents(index, graph):
    top = index.tree(depth=1).communities
    findings = [finding for community in top for finding in index.show(community.id).findings]
    trace = index.show(next(f.id for f in findings if "grf-" in "".join(f.evidence)))
    assert trace.findings
    for record in (record for record in trace.records if record.kind == "entity"):
        query = "MATCH (c:Chunk)-[:MENTIONS]->({id: $key}) RETURN c.id AS id, c.document AS name"
        chunks = graph.run(query, key=record.key)
        assert set(record.chunks) == {chunk["id"] for chunk in chunks}
        assert set(record.documents) == {chunk["name"] for chunk in chunks}
    assert set(trace.finding.record_ids) <= {record.id for record in trace.records}
    assert index.show(trace.records[0].id) == trace.records[0]


def test_the_tree_opens_from_any_community(index):
    whole = index.tree().communities
    branch = next(c for c in whole if c.level == 1 and c.child_count)
    assert [c.level for c in index.tree(depth=1).communities].count(1) == whole[0].child_count
    below = index.tree(branch.id).communities[1:]
    assert sum(community.entity_count for community in below) == branch.entity_count


def test_an_entity_shows_how_high_it_is_cited(index, graph):
    [root] = index.tree(depth=0).communities
    traces = [index.show(finding.id) for finding in index.show(root.id).findings]
    cited = next(r for trace in traces for r in trace.records if r.kind == "entity")
    [place] = index.entity(cited.name.upper()).entities
    assert (place.seen, place.highest_level) == ("whole", 0)
    assert place.leaf.id == cited.community_id
    names = graph.column("MATCH (n:__Entity__) RETURN n.name ORDER BY n.name LIMIT 30")
    assert {index.entity(name).entities[0].highest_level for name in names} > {0}


def test_unknown_ids_and_names_are_refused(index):
    [root] = index.tree(depth=0).communities
    record_id = index.entity("Dusk Sensor").entities[0].record.id
    for id in ["", "f1", "grc-000000000000", root.id + "0", "grp-x", record_id + "99", "grf-"]:
        with pytest.raises(NotFoundError, match="nothing with the id"):
            index.show(id)
    with pytest.raises(NotFoundError, match="Dusk Sensor"):
        index.entity("dusk sensors")


def test_a_key_is_found_with_or_without_its_label(graph, open_index):
    graph.run("CREATE (:Ward {code: 'W0', name: 'East'})-[:HAS]->(:Bed {code: 7, name: 'Cot'})")
    entities = [{"label": label, "key": "code", "name": "name"} for label in ("Ward", "Bed")]
    index = open_index(mapping={"entities": entities})
    index.refresh()
    assert {index.entity(key).entities[0].record.name for key in ("W0", "Ward:W0")} == {"East"}
