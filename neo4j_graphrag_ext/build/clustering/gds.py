"""The seam to Graph Data Science: degrees and Leiden, on edges that we hand over as numbers."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np
from neo4j.exceptions import ServiceUnavailable
from pydantic import SecretStr
from tenacity import retry, retry_if_exception, stop_after_attempt

from neo4j_graphrag_ext.build.clustering.edges import Edges, Integers
from neo4j_graphrag_ext.errors import DatabaseError, SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.settings import Settings

if TYPE_CHECKING:
    from graphdatascience import GraphDataScience

logger = logging.getLogger(__name__)

_SEED = 42
_EDGES_WORTH_AN_ESTIMATE = 100_000
_ON_AURA = "AuraDB has no GDS library, so clustering runs on the embedded server, on this machine"
# The client's `graph.construct` took 3.2 s for 186,000 edges, and this with Leiden 1.4 s.
_PROJECT = """
UNWIND range(0, size($sources) - 1) AS i
RETURN gds.graph.project($name, $sources[i], $targets[i],
  {relationshipProperties: {weight: $weights[i]}},
  {undirectedRelationshipTypes: ['*'], readConcurrency: 1})"""
# The client's `leiden.stream` fetches a row for each node: 3.4 s for 117,000, against 0.9 s.
_COMMUNITIES = """
CALL gds.graph.nodeProperty.stream($name, 'community', ['*'], {concurrency: 1})
YIELD nodeId, propertyValue
RETURN collect(nodeId) AS items, collect(propertyValue) AS communities"""
_SHAPE = {
    "nodeProjection": "*",
    "relationshipProjection": {
        "ALL": {"type": "*", "orientation": "UNDIRECTED", "properties": "weight"}
    },
}
# The client's `graph.list` asks for the degree distribution of every graph, the user's included.
_OURS = "CALL gds.graph.list() YIELD graphName WHERE graphName STARTS WITH $prefix RETURN graphName"


class _AuraError(DatabaseError):
    """AuraDB lists the procedures, but they only drive sessions that are billed apart."""


class Gds:
    """Connects on first use: to the data's server, or to the one that `gds_uri` names."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._data = database
        self._settings = settings
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._server: Database | None = None
        self._version = ""
        self._member = ""
        self._is_aura = False

    def close(self) -> None:
        self._resources.close()

    def require(self) -> None:
        """Fail now if there is no GDS to be had."""
        self._connected()

    def version(self) -> str:
        self._connected()
        return self._version

    def place(self) -> str:
        """Where clustering runs, as a sentence with no full stop."""
        self._connected()
        if self._is_aura:
            return _ON_AURA
        uri = self._settings.gds_uri
        return f"Clustering runs on {'the embedded server' if uri == 'embedded' else self._member}"

    def try_clustering(self) -> None:
        """Procedures that are listed may still be barred from running."""
        self.leiden(Edges.of([0], [1], [1]), 1, "check")

    def leiden(self, edges: Edges, gamma: float, tag: str) -> tuple[Integers, Integers]:
        """The items that have an edge, and the community of each."""
        if len(edges) >= _EDGES_WORTH_AN_ESTIMATE:
            self._refuse_if_too_large(len(np.union1d(edges.sources, edges.targets)), len(edges))

        def cluster(gds: GraphDataScience, graph: Any) -> Any:
            gds.leiden.mutate(
                graph,
                mutate_property="community",
                relationship_weight_property="weight",
                gamma=float(gamma),
                random_seed=_SEED,
                concurrency=1,  # the seed repeats a result at no other
            )
            return gds.run_cypher(_COMMUNITIES, {"name": graph.name()}).iloc[0]

        found = self._on_projection(edges, tag, cluster)
        return np.array(found["items"], np.int64), np.array(found["communities"], np.int64)

    def drop_leftovers(self, tag: str) -> None:
        """Drop the projections of an index that a killed process left behind."""

        def drop(gds: GraphDataScience) -> None:
            if names := list(gds.run_cypher(_OURS, {"prefix": _prefix(tag)})["graphName"]):
                gds.graph.drop(names, fail_if_missing=False)

        if self._settings.gds_uri != "embedded" and not self._is_aura:
            with suppress(DatabaseError):  # and no embedded server is started for this
                server = self._server or self._named_server()
                server.patiently(lambda: self._on_member(server, drop))

    @retry(
        # A second refresh of the same index may have taken our projection for a leftover.
        retry=retry_if_exception(lambda error: "does not exist" in str(error)),
        stop=stop_after_attempt(3),
        reraise=True,
    )
    def _on_projection(
        self, edges: Edges, tag: str, algorithm: Callable[[GraphDataScience, Any], Any]
    ) -> Any:
        server = self._connected()
        names: list[Any] = []

        def drop(gds: GraphDataScience) -> None:
            gds.graph.drop(names, fail_if_missing=False)
            names.clear()

        def run(gds: GraphDataScience) -> Any:
            # A new name each try: one that was cut off may have made its projection all the same.
            names.append(_prefix(tag) + uuid4().hex)
            graph, _ = gds.graph.project.cypher(
                _PROJECT,
                name=names[-1],
                sources=edges.sources.tolist(),
                targets=edges.targets.tolist(),
                weights=edges.weights.tolist(),
            )
            found = algorithm(gds, graph)
            drop(gds)
            return found

        try:
            return server.patiently(lambda: self._on_member(server, run))
        finally:
            if names:
                with suppress(DatabaseError), server.explaining_errors():
                    self._on_member(server, drop)

    def _refuse_if_too_large(self, nodes: int, edges: int) -> None:
        server = self._connected()
        shape = _SHAPE | {"nodeCount": nodes, "relationshipCount": 2 * edges}
        estimate = server.patiently(
            lambda: self._on_member(server, lambda gds: gds.leiden.estimate(shape, concurrency=1))
        )
        if estimate.heap_percentage_min >= 1:
            is_embedded = self._is_aura or self._settings.gds_uri == "embedded"
            heap = "`embedded_heap`" if is_embedded else "server.memory.heap.max_size"
            raise DatabaseError(
                f"GDS needs about {estimate.bytes_min >> 20:,} MB to cluster this graph, more than "
                f"its server has. Raise {heap}, or set `gds_uri` to a larger server. Nothing was "
                "spent."
            )

    def _on_member[Result](
        self, server: Database, work: Callable[[GraphDataScience], Result]
    ) -> Result:
        """A projection lives in one member's memory, so all work goes to the first with GDS."""
        from neo4j_graphrag_ext.build.clustering.gds_client import NoGds, open_client

        known, lacking = self._member, {}
        with closing(server.members()) as members:
            for address, transaction in members:
                if address in lacking or known not in ("", address):
                    continue
                try:
                    gds = open_client(server, transaction)
                except NoGds as refusal:
                    lacking[address] = str(refusal)
                    continue
                self._member = address
                return work(gds)
        if known:
            raise ServiceUnavailable(f"{known}, the member that has GDS, is gone.")
        is_aura = "versionless" in str(lacking) or server.version.endswith("aura")
        raise (_AuraError if is_aura else DatabaseError)(
            "This Neo4j has no Graph Data Science library. Install GDS 2.13 or newer, or set "
            "GRAPHRAG_EXT_GDS_URI to a server that has it, or to `embedded`."
        )

    def _connected(self) -> Database:
        with self._lock:
            if self._server is None:
                try:
                    self._server = self._greeted(self._named_server())
                except _AuraError:
                    if self._settings.gds_uri:
                        raise
                    logger.info("%s.", _ON_AURA)
                    self._is_aura = True
                    self._server = self._greeted(self._embedded_server())
            return self._server

    def _greeted(self, server: Database) -> Database:
        self._version = server.patiently(
            lambda: self._on_member(server, lambda gds: str(gds.server_version()))
        )
        return server

    def _named_server(self) -> Database:
        settings = self._settings
        if not settings.gds_uri:
            return self._data
        if settings.gds_uri == "embedded":
            return self._embedded_server()
        login = settings.gds_uri, settings.gds_username, settings.gds_password
        return self._open(*login, settings.gds_database)

    def _embedded_server(self) -> Database:
        from neo4j_graphrag_ext.embedded import EmbeddedServer

        try:
            server = self._resources.enter_context(
                EmbeddedServer(heap=self._settings.embedded_heap)
            )
        except SettingsError as error:
            raise SettingsError(f"{_ON_AURA}. {error}") if self._is_aura else error from None
        return self._open(server.uri, server.username, SecretStr(server.password), None)

    def _open(self, uri: str, user: str, password: SecretStr | None, name: str | None) -> Database:
        seconds = self._settings.neo4j_retry_seconds
        server = Database.connect(uri, user, password, name, "GRAPHRAG_EXT_GDS_", seconds)
        self._resources.enter_context(closing(server.driver))
        return server


def _prefix(tag: str) -> str:
    return f"graphrag-ext-{tag}-"
