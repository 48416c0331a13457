"""graphdatascience's client, held to one transaction. Importing this takes half a second."""

from typing import Any

import neo4j
from graphdatascience import GraphDataScience
from graphdatascience.error.gds_not_installed import GdsNotFound
from graphdatascience.error.unable_to_connect import UnableToConnectError
from graphdatascience.query_runner.neo4j_query_runner import Neo4jQueryRunner
from graphdatascience.versions.semantic_version import InvalidServerVersionError

from neo4j_graphrag_ext.graph.database import Database


class NoGds(Exception):
    """This member cannot run GDS. The message is the server's."""


class _Runner(Neo4jQueryRunner):
    """The client's own runner sends a projection to a reader and Leiden to the leader. It also
    repeats a projection under a name that is taken, and waits 600 s for a server that is gone."""

    def __init__(self, database: Database, transaction: neo4j.Transaction) -> None:
        super().__init__(database.driver, "bolt", database=database.name, show_progress=False)
        self._transaction = transaction

    def run_cypher(
        self, query: str, query_type: Any, params: Any = None, *_: Any, **__: Any
    ) -> Any:
        return self._transaction.run(query, dict(params or {})).to_df()

    run_retryable_cypher = run_cypher


def open_client(database: Database, transaction: neo4j.Transaction) -> GraphDataScience:
    try:
        return GraphDataScience(_Runner(database, transaction), arrow=False, show_progress=False)
    except GdsNotFound:
        raise NoGds from None
    except UnableToConnectError as error:  # it wraps whatever asking for the version raised
        cause = error.args[0]
        if isinstance(cause, InvalidServerVersionError) or "versionless" in str(cause):
            raise NoGds(str(cause)) from None
        if isinstance(cause, neo4j.exceptions.CypherSyntaxError):
            raise NoGds from None
        raise cause from None
