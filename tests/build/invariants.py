"""What must hold of a published index, checked in Cypher against the user's graph."""

import re
from collections import Counter

from tests.graphs import IS_OURS


def marks_in(text):
    """Tests end each unique word of theirs with a digit and an x. The text may be a repr."""
    return set(re.findall(r"\b\w+\dx\b", text.replace("\\n", " ")))


def users_graph(graph):
    nodes = f"MATCH (n) WHERE NOT {IS_OURS} RETURN elementId(n) AS id, labels(n), properties(n)"
    links = (
        "MATCH (a)-[r]->(b) WHERE NOT type(r) STARTS WITH 'GRAPHRAG_' "
        "RETURN elementId(r) AS id, elementId(a), elementId(b), type(r), properties(r)"
    )
    return [graph.run(f"{query} ORDER BY id") for query in (nodes, links)]


def published(graph, index="default"):
    """Each community with its report and findings, by id."""
    rows = graph.column(
        "MATCH (c:GraphRAGCommunity {index: $index}) "
        "RETURN c {.*, reports: [(c)-[:GRAPHRAG_HAS_REPORT]->(r) | properties(r)], "
        "parents: [(p)-[:GRAPHRAG_HAS_CHILD]->(c) | p.id], findings: COLLECT { "
        "MATCH (c)-[:GRAPHRAG_HAS_REPORT]->()-[:GRAPHRAG_HAS_FINDING]->(f) "
        "RETURN f {.*, cites: COLLECT { MATCH (f)-[:GRAPHRAG_CITES]->(g) RETURN g.id "
        "ORDER BY g.id }} ORDER BY f.position }}",
        index=index,
    )
    return {row["id"]: row for row in rows}


def state_of(graph, index="default"):
    return graph.value("MATCH (i:GraphRAGIndex {name: $index}) RETURN properties(i)", index=index)


def assert_whole(graph):
    """One version is there in full, whatever a refresh left beside it. Returns its passages."""
    communities, state = published(graph), state_of(graph)
    assert [id for id, c in communities.items() if not c["parents"]] == [state["root_id"]]
    assert len(communities) == state["report_count"]
    assert graph.value("MATCH (r:GraphRAGReport) RETURN count(r)") == len(communities)
    children = Counter(parent for c in communities.values() for parent in c["parents"])
    for id, community in communities.items():
        [report] = community["reports"]
        parent = communities.get(community.get("parent_id"))
        assert community["parents"] == ([parent["id"]] if parent else [])
        assert report["level"] == community["level"] == (parent["level"] + 1 if parent else 0)
        assert (community["child_count"], community["leaf"]) == (children[id], not children[id])

    stored = {p["id"]: p for p in graph.column("MATCH (p:GraphRAGPassage) RETURN properties(p)")}
    passages = [stored[id] for c in communities.values() for id in c.get("passage_ids", [])]
    records = {f"{p['id']}-{line}" for p in passages for line in range(len(p["kinds"]))}
    findings = {f["id"]: f for c in communities.values() for f in c["findings"]}
    assert graph.value("MATCH (f:GraphRAGFinding) RETURN count(f)") == len(findings)
    for finding in findings.values():
        assert set(finding["record_ids"]) <= records
        assert finding["cites"] == sorted(set(finding["evidence"]) - records)
    return passages


def freshness(graph):
    return Counter(graph.column("MATCH (r:GraphRAGReport) RETURN r.freshness"))


def assert_synced(graph):
    """What any refresh that ends by itself leaves, for a graph in the default shape."""
    passages, communities = assert_whole(graph), published(graph)
    assert graph.value("MATCH (p:GraphRAGPassage) RETURN count(p)") == len(passages)

    keys = graph.column("MATCH (n:__Entity__) RETURN n.id")
    members = [(id, key) for id, c in communities.items() for key in c.get("member_keys", [])]
    assert sorted(key for _, key in members) == sorted(keys)
    ends = graph.column("MATCH (a:__Entity__)-->(b:__Entity__) RETURN [a.id, b.id]")
    assert sorted(ends) == sorted(
        [p["sources"][line], p["targets"][line]]
        for p in passages
        for line, kind in enumerate(p["kinds"])
        if kind == "relationship"
    )
    claims = graph.value("MATCH (c:__Claim__) RETURN count(c)")
    assert sum(p["kinds"].count("claim") for p in passages) == claims

    in_graph = marks_in(repr(users_graph(graph)))
    assert marks_in(graph.our_text()) == in_graph

    state = state_of(graph)
    links = graph.column(
        f"MATCH (c)-[r]-(n) WHERE type(r) STARTS WITH 'GRAPHRAG_' AND NOT {IS_OURS} "
        "RETURN [c.id, n.id]"
    )
    assert sorted(map(tuple, links)) == (sorted(members) if state["member_links"] else [])
    return passages


def assert_fresh(graph):
    """What a successful one leaves."""
    passages, state = assert_synced(graph), state_of(graph)
    assert graph.value("MATCH (d:GraphRAGDraft) RETURN count(d)") == 0
    planned = graph.column("MATCH (p:GraphRAGPlan) RETURN p.community_id")
    assert sorted(planned) == sorted(published(graph))
    vectors = {state.get("vector_property", "")} - {""}
    assert all({name for name in p if name.startswith("vector_")} == vectors for p in passages)
    indexed = graph.column("SHOW VECTOR INDEXES YIELD properties RETURN properties[0]")
    assert set(indexed) == vectors
    assert not (state["phase"] != "ready" or state.get("lease_token"))
