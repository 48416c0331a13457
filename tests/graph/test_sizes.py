"""A graph past a limit is refused before it is read."""

import pytest

from neo4j_graphrag_ext import Settings
from neo4j_graphrag_ext.build.clustering.edges import Edges
from neo4j_graphrag_ext.build.clustering.gds import Gds
from neo4j_graphrag_ext.errors import DatabaseError, SettingsError
from neo4j_graphrag_ext.graph import sizes
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.scopes import list_scopes

PEOPLE = {"label": "Person", "key": "id", "where": "n.id < 4"}


@pytest.mark.parametrize(("what", "size"), [("entities", 4), ("relationships", 6), ("tenants", 2)])
def test_only_what_the_mapping_selects_counts(graph, monkeypatch, what, size):
    graph.run("UNWIND range(0, 9) AS id CREATE (:Person {id: id, team: id % 2})-[:OWNS]->(:Pet)")
    graph.run("MATCH (a:Person), (b:Person) WHERE a.id < b.id CREATE (a)-[:KNOWS]->(b)")
    database = Database(graph.driver, None)
    mapping = Mapping(entities=PEOPLE, tenant_property="team")

    monkeypatch.setattr(sizes, f"MOST_{what.upper()}", size)
    assert len(list_scopes(database, mapping)) == 2
    monkeypatch.setattr(sizes, f"MOST_{what.upper()}", size - 1)
    with pytest.raises(SettingsError, match=f"more than {size - 1} {what}"):
        list_scopes(database, mapping)


def test_more_than_gds_has_memory_for_is_refused(graph, monkeypatch):
    gds = Gds(Database(graph.driver, None), Settings())
    chain = Edges.of(range(100_000), range(1, 100_001), [1] * 100_000)
    assert len(gds.leiden(chain, 1, "test")[0]) == 100_001
    monkeypatch.setattr(Edges, "__len__", lambda _: 500_000_000)
    with pytest.raises(DatabaseError, match=r"GDS needs about [\d,]+ MB"):
        gds.leiden(chain, 1, "test")
