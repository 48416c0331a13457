"""The seam to Graph Data Science: degrees and Leiden, on edges that we hand over as numbers."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np
from pydantic import SecretStr
from tenacity import retry, retry_if_exception, stop_after_attempt

from neo4j_graphrag_ext.build.clustering.edges import Edges, Integers
from neo4j_graphrag_ext.errors import DatabaseError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.settings import Settings

if TYPE_CHECKING:
    from graphdatascience import GraphDataScience

_SEED = 42
_EDGES_WORTH_AN_ESTIMATE = 100_000
_PROJECT = """
UNWIND range(0, size($sources) - 1) AS i
WITH gds.graph.project($name, $sources[i], $targets[i],
  {relationshipProperties: {weight: $weights[i]}},
  {undirectedRelationshipTypes: ['*'], readConcurrency: 1}) AS graph
RETURN graph.nodeCount AS nodes"""
_DEGREES = """
CALL gds.degree.stream($name, {concurrency: 1}) YIELD nodeId, score
RETURN collect(nodeId) AS items, collect(toInteger(score)) AS values"""
# The seed repeats a result only at concurrency 1.
_LEIDEN = """
CALL gds.leiden.stream($name,
  {relationshipWeightProperty: 'weight', gamma: $gamma, randomSeed: $seed, concurrency: 1})
YIELD nodeId, communityId
RETURN collect(nodeId) AS items, collect(communityId) AS values"""
_MEMORY = """
CALL gds.leiden.stream.estimate(
  {nodeCount: $nodes, relationshipCount: 2 * $edges, nodeProjection: '*',
   relationshipProjection: {ALL: {type: '*', orientation: 'UNDIRECTED', properties: 'weight'}}},
  {concurrency: 1})
YIELD bytesMin, heapPercentageMin
RETURN bytesMin AS needed, heapPercentageMin AS share"""
_DROP = "CALL gds.graph.drop($name, false) YIELD graphName RETURN graphName"
_DROP_ALL = """
CALL gds.graph.list() YIELD graphName AS name WHERE name STARTS WITH $prefix
CALL gds.graph.drop(name, false) YIELD graphName RETURN graphName"""


class Gds:
    """Connects on first use: to the data's server, or to the one that `gds_uri` names."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._data = database
        self._settings = settings
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._connection: tuple[Database, GraphDataScience] | None = None

    def close(self) -> None:
        self._resources.close()

    def version(self) -> str:
        return str(self._connected()[1].server_version())

    def try_clustering(self) -> None:
        """Procedures that are listed may still be barred from running."""
        self.leiden(Edges.of([0], [1], [1]), 1, "check")

    def degrees(self, edges: Edges, count: int, tag: str) -> Integers:
        self._connected()  # so that a missing GDS shows on the first refresh, however small
        if len(edges) >= _EDGES_WORTH_AN_ESTIMATE:
            self._refuse_if_too_large(count, len(edges))
        degrees = np.zeros(count, np.int64)
        if len(edges):
            items, values = self._on_projection(edges, tag, _DEGREES)
            degrees[items] = values
        return degrees

    def leiden(self, edges: Edges, gamma: float, tag: str) -> tuple[Integers, Integers]:
        """The items that have an edge, and the community of each."""
        return self._on_projection(edges, tag, _LEIDEN, gamma=float(gamma), seed=_SEED)

    def drop_leftovers(self, tag: str) -> None:
        """Drop the projections of an index that a killed process left behind."""
        if self._settings.gds_uri != "embedded":
            with suppress(DatabaseError):
                self._run(_DROP_ALL, prefix=_prefix(tag))

    @retry(
        # A second refresh of the same index may have taken our projection for a leftover.
        retry=retry_if_exception(lambda error: "does not exist" in str(error)),
        stop=stop_after_attempt(3),
        reraise=True,
    )
    def _on_projection(
        self, edges: Edges, tag: str, query: str, **parameters: Any
    ) -> tuple[Integers, Integers]:
        with self._projected(edges, tag) as name:
            [row] = self._run(query, name=name, **parameters)
        return np.array(row["items"], np.int64), np.array(row["values"], np.int64)

    @contextmanager
    def _projected(self, edges: Edges, tag: str) -> Iterator[str]:
        name = _prefix(tag) + uuid4().hex
        try:
            self._run(
                _PROJECT,
                name=name,
                sources=edges.sources.tolist(),
                targets=edges.targets.tolist(),
                weights=edges.weights.tolist(),
            )
            yield name
        finally:
            with suppress(DatabaseError):  # a server that went away took the projection with it
                self._run(_DROP, name=name)

    def _refuse_if_too_large(self, nodes: int, edges: int) -> None:
        [estimate] = self._run(_MEMORY, nodes=nodes, edges=edges)
        if estimate["share"] >= 1:
            raise DatabaseError(
                f"GDS needs about {estimate['needed'] >> 20:,} MB to cluster this graph, more than "
                "its server has. Raise server.memory.heap.max_size, or set `gds_uri` to a larger "
                "server. Nothing was spent."
            )

    def _run(self, query: str, **parameters: Any) -> list[dict[str, Any]]:
        database, client = self._connected()
        # The client's typed calls wait up to ten minutes for a lost server, and fetch row by row.
        with database.explaining_errors():
            rows: list[dict[str, Any]] = client.run_cypher(query, parameters).to_dict("records")
        return rows

    def _connected(self) -> tuple[Database, GraphDataScience]:
        with self._lock:
            if self._connection is None:
                database = self._open_database()
                self._connection = database, _client_for(database)
            return self._connection

    def _open_database(self) -> Database:
        settings = self._settings
        if not settings.gds_uri:
            return self._data
        login = (
            settings.gds_uri,
            settings.gds_username,
            settings.gds_password,
            settings.gds_database,
        )
        if settings.gds_uri == "embedded":
            from neo4j_graphrag_ext.embedded import EmbeddedServer

            server = self._resources.enter_context(EmbeddedServer(heap=settings.embedded_heap))
            login = server.uri, server.username, SecretStr(server.password), None
        database = Database.connect(*login, prefix="GRAPHRAG_EXT_GDS_")
        self._resources.enter_context(closing(database.driver))
        return database


def _client_for(database: Database) -> GraphDataScience:
    # Asked first, because the client would retry a wrong address or password for a minute.
    if not database.read("SHOW PROCEDURES YIELD name WHERE name = 'gds.leiden.stream'"):
        raise DatabaseError(
            "This Neo4j has no Graph Data Science library. Install GDS 2.13 or newer, or set "
            "GRAPHRAG_EXT_GDS_URI to a server that has it, or to `embedded`."
        )
    from graphdatascience import GraphDataScience

    return GraphDataScience(
        database.driver, database=database.name, arrow=False, show_progress=False
    )


def _prefix(tag: str) -> str:
    return f"graphrag-ext-{tag}-"
