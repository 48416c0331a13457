"""Running a file of cypher/ as a reader would."""

import neo4j
import pytest

from tests.cypher.files import load_query


@pytest.fixture
def query(driver):
    """`query("tree", depth=1)` gives the rows, with the file's own parameters for the rest."""

    def run(name, **given):
        loaded = load_query(name, driver)
        assert given.keys() <= loaded.parameters.keys()
        result = driver.execute_query(
            loaded.statement, loaded.parameters | given, routing_=neo4j.RoutingControl.READ
        )
        return [record.data() for record in result.records]

    return run
