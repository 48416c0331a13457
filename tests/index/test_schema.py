"""Our constraints and indexes."""

from concurrent.futures import ThreadPoolExecutor

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index.ids import LABELS
from neo4j_graphrag_ext.index.schema import ensure_schema


def test_each_of_several_makers_returns_to_a_whole_schema(graph, driver):
    graph.clear(our_schema=True)

    def make(_):
        ensure_schema(Database(driver, None))
        constraints = graph.column("SHOW CONSTRAINTS YIELD name")
        return len(constraints), set(graph.column("SHOW INDEXES YIELD state"))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(make, range(4))) == [(len(LABELS), {"ONLINE"})] * 4
