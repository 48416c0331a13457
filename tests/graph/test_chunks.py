"""Which chunks' text may be shown."""

import pytest

from neo4j_graphrag_ext.graph.chunks import read_chunks
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping

SOURCES = {"label": "Chunk", "links": "MENTIONS", "key": "id", "text": "text", "document": "file"}
KEYS = ["own", "shared", "theirs", "loose", "secret"]


@pytest.fixture
def texts(graph):
    def read(keys, tenant=None, **entities):
        mapping = Mapping(
            entities={"label": "Person", "key": "id", **entities},
            sources=SOURCES,
            tenant_property="tenant" if tenant else "",
        )
        return {
            c.key: c.text for c in read_chunks(Database(graph.driver, None), mapping, tenant, keys)
        }

    return read


def test_a_chunk_is_held_back_with_whatever_it_tells_of(graph, texts):
    graph.run("""
        CREATE (ada:Person {id: 'ada', tenant: 'north'}), (bo:Person {id: 'bo', tenant: 'south'}),
               (spy:Person {id: 'spy', tenant: 'north', hidden: true}),
               (:Chunk {id: 'own', text: 'a'})-[:MENTIONS]->(ada),
               (bo)<-[:MENTIONS]-(:Chunk {id: 'shared', text: 'b'})-[:MENTIONS]->(ada),
               (:Chunk {id: 'theirs', text: 'c', tenant: 'south'})-[:MENTIONS]->(ada),
               (:Chunk {id: 'loose', text: 'd'}),
               (spy)<-[:MENTIONS]-(:Chunk {id: 'secret', text: 'e'})-[:MENTIONS]->(ada)
    """)
    assert texts(KEYS).keys() == set(KEYS)
    assert texts(KEYS, "north") == {"own": "a", "secret": "e"}
    for setting in ("where", "description_where"):
        assert set(KEYS) - texts(KEYS, **{setting: "n.hidden IS NULL"}).keys() == {"secret"}


def test_what_is_deleted_is_neither_shown_nor_quoted(graph, read):
    graph.run("""
        CREATE (ada:Person {id: 'Ada'}), (bo:Person {id: 'Bo', deleted: true}),
               (:Chunk {id: 'own', text: 'Ada weaves.'})-[:MENTIONS]->(ada),
               (bo)<-[:MENTIONS]-(:Chunk {id: 'shared', text: 'Ada met Bo.'})-[:MENTIONS]->(ada),
               (:Chunk {id: 'secret', text: 'Ada lied.', deleted: true})-[:MENTIONS]->(ada),
               (:File {name: 'f', deleted_at: datetime()})<-[:IN]-
               (:Chunk {id: 'theirs', text: 'Ada fled.'})-[:MENTIONS]->(ada)
    """)
    sources = SOURCES | {"document": [], "document_links": "IN", "document_name": "name"}
    mapping = {"entities": {"label": "Person", "key": "id"}, "sources": sources}
    shown = read_chunks(Database(graph.driver, None), Mapping(**mapping), None, KEYS)
    assert [chunk.key for chunk in shown] == ["own"]
    [line] = read(mapping=mapping, excerpts=True)
    assert [word for word in ("weaves", "met", "lied", "fled") if word in line] == ["weaves"]


def test_a_numbered_chunk_is_found_within_its_document(graph, texts):
    graph.run("""
        CREATE (:Chunk {id: 1, file: 'a', text: 'one'}), (:Chunk {id: 1, file: 'b', text: 'two'}),
               (:Chunk {id: 2, text: 'three'}), (:Chunk {id: 2, text: 'four'})
    """)
    assert texts(["a#1", "2", "gone"]) == {"a#1": "one"}
