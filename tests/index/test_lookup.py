"""Finding records through the database index."""

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index.naming import IndexName
from neo4j_graphrag_ext.index.reader import read_index


def test_an_entity_with_its_relationships_from_both_ends(graph, open_index):
    graph.add_villages()
    graph.run("MATCH (n {id: 'v2p0'}) SET n.name = 'Åsa \"the\" OR Elder'")
    open_index(index="other", extractive=True).refresh()
    index = open_index(index="default", extractive=True, leaf_tokens=300)
    index.refresh()

    def read(load):
        return read_index(Database(graph.driver, None), IndexName("default"), load)

    found = read(lambda reader: reader.entities(['åsa "the" or elder', "v2p0", "nobody"]))
    assert [[entity.key for entity in some] for some in found.values()] == [["v2p0"], ["v2p0"], []]
    degree = graph.value("MATCH ({id: 'v2p0'})-[r:RELATED]-() RETURN count(r)")
    links, total = read(lambda reader: reader.records_about(["v2p0"], 99))["v2p0"]
    assert len(links) == total == degree
    assert len({link.community_id for link in links}) > 1
    few, total = read(lambda reader: reader.records_about(["v2p0"], 2))["v2p0"]
    assert (len(few), total) == (2, degree)


def test_a_stable_id_outlasts_edits_of_other_records(graph, open_index):
    graph.add_villages(2)
    index = open_index(extractive=True)
    index.refresh()
    ids = (
        "MATCH (p:GraphRAGPassage) UNWIND range(0, size(p.kinds) - 1) AS line "
        "RETURN [p.stable_ids[line], split(p.text, '\\n')[line]]"
    )
    before = dict(graph.column(ids))
    graph.run("MATCH (a)-[:RELATED]->(b) CREATE (a)-[:RELATED {description: 'Also.'}]->(b)")
    index.refresh()
    assert before.items() < dict(graph.column(ids)).items()
    id, text = next(iter(before.items()))
    assert index.show(id).text == text
