"""No read but a refresh's looks through the user's graph."""

import neo4j
import pytest

from tests.cypher.files import NAMES, load_query
from tests.cypher.plans import database_hits, foreign_scans, profile

STRANGERS = 20_000


def assert_none_scans(graph, statements):
    """By the plans, and by the work done once the user's graph has grown far past the index."""
    before = [profile(graph.driver, *statement) for statement in statements]
    graph.run(
        "UNWIND range(1, $half) AS n "
        "CREATE (:__Entity__ {id: 'a' + n})-[:RELATED]->(:__Entity__ {id: 'b' + n})",
        half=STRANGERS // 2,
    )
    for statement, earlier in zip(statements, before, strict=True):
        later = profile(graph.driver, *statement)
        assert foreign_scans(earlier) == foreign_scans(later) == [], statement[0]
        assert database_hits(later) < database_hits(earlier) + STRANGERS / 4, statement[0]


@pytest.mark.parametrize(
    "statement",
    [
        "MATCH (n {id: 'x'}) RETURN n",
        "MATCH (n:__Entity__) WHERE n.id = 'x' RETURN n",
        "MATCH ()-[r:RELATED]->() RETURN r",
        "MATCH (i:GraphRAGIndex) RETURN i, COLLECT { MATCH (n) RETURN n.id }",
    ],
)
def test_a_scan_would_be_noticed(graph, statement):
    assert foreign_scans(profile(graph.driver, statement, {}))


def test_the_queries_in_the_cypher_folder(graph, open_index):
    graph.add_demo()
    open_index(extractive=True, leaf_tokens=1000, member_links=True).refresh()
    queries = [load_query(name, graph.driver) for name in NAMES]
    assert_none_scans(graph, [(query.statement, query.parameters) for query in queries])


def test_ask_show_status_and_explore(graph, open_index, monkeypatch):
    graph.add_villages(4, tenant="north")
    open_index(leaf_tokens=600, embedding_model="hashed", member_links=True).refresh()
    # A small tenant's vectors are scanned rather than indexed.
    open_index(index="split", tenant_property="tenant", embedding_model="hashed").refresh()
    sent, run = {}, neo4j.Session.run

    def recording(session, query, parameters=None, **named):
        sent.setdefault(query, dict(parameters or {}, **named))
        return run(session, query, parameters, **named)

    with monkeypatch.context() as patched:
        patched.setattr(neo4j.Session, "run", recording)
        for name in ("default", "north"):
            index = open_index(index=name)
            answer = index.ask("Who keeps ledger v1p2x?", budget=4000)
            assert answer.receipt.search == "text and vectors"
            index.ask("Who trades?", level=1)
            report = index.show(index.tree().communities[0].id)
            trace = index.show(report.findings[0].id)
            index.show(trace.records[0].id)
            index.entity("v1p2")
            index.status()
            index.explore(answer)

    assert len(sent) > 15
    assert_none_scans(graph, list(sent.items()))
