import pytest

from neo4j_graphrag_ext import Settings
from neo4j_graphrag_ext.build.family import find_family
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.reader import read_graph


@pytest.fixture
def read_all(graph):
    """`read_all(excerpts=True)` gives the records that a refresh would read, by tenant."""

    def read(**values):
        database = Database(graph.driver, None)
        family = find_family(database, Settings(**values))
        recipe = family.recipe
        return {
            target.scope.tenant: read_graph(database, recipe.mapping, target.scope, recipe.excerpts)
            for target in family.targets(database)
        }

    return read


@pytest.fixture
def read(read_all):
    """The lines of a graph that has one scope."""

    def lines(**values):
        [records] = read_all(**values).values()
        return {record.text for record in records}

    return lines
