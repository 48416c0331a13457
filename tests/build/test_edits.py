"""A refresh pays for what changed, and for nothing else."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.build.invariants import assert_fresh, assert_whole, published, state_of, users_graph

EDITS = {
    "add an entity": (
        "MATCH (a {id: 'v1p1'}) CREATE (a)-[:RELATED {description: 'new1x'}]->"
        "(:__Entity__ {id: 'new', description: 'new2x'})",
        "added 1 entity, 1 relationship",
    ),
    "add an isolated entity": (
        "CREATE (:__Entity__ {id: 'new', description: 'new1x'})",
        "added 1 entity",
    ),
    "add a claim": (
        "MATCH (a {id: 'v1p1'}) CREATE (a)<-[:ABOUT]-(:__Claim__ {id: 'c', description: 'new1x'})",
        "added 1 claim",
    ),
    "edit an entity": ("MATCH (a {id: 'v1p1'}) SET a.description = 'new1x'", "edited 1 entity"),
    "delete a relationship": (
        "MATCH ()-[r {description: 'Trades under deal3x.'}]->() DELETE r",
        "removed 1 relationship",
    ),
    "delete an entity": ("MATCH (a {id: 'v1p0'}) DETACH DELETE a", "removed 1 entity, "),
    "rename": ("MATCH (a {id: 'v1p0'}) SET a.name = 'new1x'", "edited 1 entity, "),
    "change a key": ("MATCH (a {id: 'v1p0'}) SET a.id = 'other'", "removed 1 entity, "),
    "delete a village": (
        "MATCH (a:__Entity__) WHERE a.id STARTS WITH 'v3' DETACH DELETE a",
        "removed 8 entities, ",
    ),
}


def test_no_change_makes_no_call_and_writes_only_its_run(graph, model, index):
    content = (
        "MATCH (n) WHERE NOT n:GraphRAGIndex|GraphRAGRun "
        "RETURN elementId(n) AS id, properties(n) ORDER BY id"
    )
    before, state = graph.run(content), state_of(graph)
    [run] = index.refresh().runs
    assert (run.outcome, run.reports_reused, model.calls) == (
        "unchanged",
        state["report_count"],
        [],
    )
    assert graph.run(content) == before
    moved = {name for name, value in state_of(graph).items() if value != state[name]}
    assert moved == {"revision", "refreshed_at"}


@pytest.mark.core
def test_a_changed_relationship_rewrites_its_leaf_and_ancestors_only(graph, model, open_index):
    graph.add_villages(16)
    index = open_index()
    index.refresh()
    before = published(graph)
    path = [
        graph.value(
            "MATCH (p:GraphRAGPassage) WHERE p.text CONTAINS 'deal3x' RETURN p.community_id"
        )
    ]
    while parent := before[path[-1]].get("parent_id"):
        path.append(parent)
    model.reset()

    graph.run("MATCH ()-[r {description: 'Trades under deal3x.'}]->() SET r.description = 'new1x'")
    [run] = index.refresh().runs
    after = published(graph)
    assert len(path) == len(model.calls) == run.reports_written == 3
    assert run.reports_reused == len(before) - 3
    assert after.keys() == before.keys()
    assert {id for id in after if after[id] != before[id]} == set(path)
    assert_fresh(graph)


@pytest.mark.parametrize("edit", EDITS)
def test_each_kind_of_edit(graph, model, index, edit):
    statement, summary = EDITS[edit]
    graph.run(statement)
    own = users_graph(graph)
    [run] = index.refresh().runs
    assert summary in str(run.changes)
    assert run.reports_reused > 0
    assert run.reports_written == len(model.calls) > 0
    assert users_graph(graph) == own
    assert_fresh(graph)


def test_an_old_name_leaves_every_leaf_that_showed_it(graph, index):
    for name in ("Old1x", "New1x"):
        graph.run("MATCH (a:__Entity__) WHERE a.id ENDS WITH 'p0' SET a.name = $name", name=name)
        index.refresh()
    assert "Old1x" not in graph.our_text()


def test_a_new_region_leaves_the_old_leaves_alone(graph, index):
    leaves = {id: c["findings"] for id, c in published(graph).items() if c["leaf"]}
    graph.add_villages(12, prefix="far")
    index.refresh()
    after = published(graph)
    assert {id: after[id]["findings"] for id in leaves} == leaves
    assert_fresh(graph)


def test_a_resolver_merges_entities_and_moves_member_links(graph, open_index):
    graph.add_villages()
    index = open_index(member_links=True)
    index.refresh()
    graph.run(
        "MATCH (kept {id: 'v0p1'}), (twin {id: 'v4p1'}) "
        "CALL (*) { MATCH (c)-[:GRAPHRAG_HAS_MEMBER]->(twin) "
        "  CREATE (c)-[:GRAPHRAG_HAS_MEMBER]->(kept) } "
        "CALL (*) { MATCH (twin)-[r:RELATED]-(other) "
        "  CREATE (kept)-[:RELATED {description: r.description}]->(other) } "
        "DETACH DELETE twin"
    )
    index.refresh()
    assert "v4p1" not in graph.our_text()
    assert_fresh(graph)


def test_member_links_come_are_mended_and_go_with_no_call(graph, model, index, open_index):
    open_index(member_links=True).refresh()
    assert graph.value("MATCH ()-[r:GRAPHRAG_HAS_MEMBER]->() RETURN count(r)") == 48
    graph.run("MATCH (n:__Entity__) DETACH DELETE n")
    graph.add_villages()
    assert index.refresh().runs[0].outcome == "unchanged"
    assert state_of(graph)["member_links"]
    assert_fresh(graph)
    open_index(member_links=False).refresh()
    assert graph.value("MATCH ()-[r:GRAPHRAG_HAS_MEMBER]->() RETURN count(r)") == 0
    assert model.calls == []


def test_a_deleted_source_goes_with_no_call(graph, model, index):
    graph.run(
        "MATCH (n {id: 'v1p1'}) CREATE (:Chunk {id: 'c', document: 'diary'})-[:MENTIONS]->(n)"
    )
    index.refresh()
    assert "diary" in graph.our_text()
    graph.run("MATCH (c:Chunk) DETACH DELETE c")
    index.refresh()
    assert "diary" not in graph.our_text()
    assert model.calls == []


def test_an_edit_during_a_refresh_is_taken_by_the_next(graph, model, index):
    graph.run("MATCH (n {id: 'v1p1'}) SET n.description = 'first1x'")

    def delete_it(call):
        graph.run("MATCH (n:__Entity__ {id: 'v1p1'}) DETACH DELETE n")

    model.script = delete_it
    index.refresh()
    assert_whole(graph)
    assert index.status(check=True).indexes[0].stale
    assert "removed 1 entity" in str(index.refresh())
    assert_fresh(graph)


def test_a_node_that_took_over_an_element_id_is_not_linked(graph, open_index):
    graph.add_villages(1)

    def reuse(estimate):
        graph.run("MATCH (n {id: 'v0p1'}) REMOVE n:__Entity__ SET n:Invoice")
        graph.run("MATCH (n {id: 'v0p2'}) SET n.id = 'stranger'")
        return True

    open_index(member_links=True, daily_token_cap=0).refresh(confirm=reuse)
    linked = graph.column("MATCH ()-[:GRAPHRAG_HAS_MEMBER]->(n) RETURN n.id ORDER BY n.id")
    assert linked == [f"v0p{n}" for n in (0, 3, 4, 5, 6, 7)]


def test_refreshes_beside_a_busy_writer(graph, open_index):
    graph.add_villages()
    index, done = open_index(member_links=True), threading.Event()

    def write():
        for n in itertools.takewhile(lambda _: not done.wait(0.005), itertools.count()):
            graph.run(
                "MATCH (a:__Entity__ {id: $to}) CREATE (a)-[:RELATED {description: $id}]->"
                "(:__Entity__ {id: $id}) WITH a "
                "MATCH (old:__Entity__ {id: $old}) DETACH DELETE old",
                to=f"v{n % 6}p{n % 8}",
                id=f"guest{n}x",
                old=f"guest{n - 10}x",
            )

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            for _ in range(5):
                index.refresh()
                assert_whole(graph)
        finally:
            done.set()
    writing.result()
    index.refresh()
    assert_fresh(graph)


def test_the_old_key_of_a_claims_object_goes(graph, open_index):
    graph.add_villages()
    graph.add([{"id": "ben@old.example", "name": "Ben"}], [])
    graph.run(
        "MATCH (far {id: 'v5p1'}), (ben {name: 'Ben'}), (subject {id: 'v0p1'}) "
        "CREATE (ben)-[:KNOWS]->(far), "
        "(subject)<-[:ABOUT]-(:__Claim__ {id: 'c', description: 'Owes.'})-[:OBJECT]->(ben)"
    )
    index = open_index()
    index.refresh()
    assert "ben@old" in repr(graph.column("MATCH (p) WHERE 'claim' IN p.kinds RETURN p.targets"))
    graph.run("MATCH (n {name: 'Ben'}) SET n.id = 'u42'")
    index.refresh()
    assert "ben@old" not in graph.our_text()
