import pytest

from neo4j_graphrag_ext.ask.exact.queries import ExactQueries
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index.naming import IndexName
from neo4j_graphrag_ext.index.reader import read_index


@pytest.fixture
def exact(graph, open_index):
    """`exact(mapping=...)` builds an index, and gives a function from a scope to its queries."""

    def build(tenant=None, **settings):
        open_index(extractive=True, **settings).refresh()
        database = Database(graph.driver, None)
        reader = read_index(database, IndexName("default", tenant), lambda reader: reader)
        return lambda **scope: ExactQueries(reader, **scope)

    return build
