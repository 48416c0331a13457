"""How many of the truly nearest vectors Neo4j's index finds, with each release's defaults."""

from contextlib import closing
from itertools import batched
from pathlib import Path

import numpy as np
from pydantic import SecretStr

from benchmarks.folder import Graph
from benchmarks.table import Table
from neo4j_graphrag_ext.embedded import EmbeddedServer
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index.schema import ensure_vector_index, nearest_passages

RELEASES = ("5.26", "2026.08")
MOST_TEXTS, QUERIES = 10_000, 200
NEAREST = 15  # the fewest that a question asks for
SAVE = """UNWIND $rows AS row CREATE (p:GraphRAGPassage {id: row[0]})
WITH p, row CALL db.create.setNodeVectorProperty(p, 'vector', row[1])"""
FIND = (
    "UNWIND $vectors AS vector CALL (vector) { $$NEAREST RETURN collect(p.id) AS ids } RETURN ids"
)


def measure_vectors(table: Table, folder: Path, vector_cache: Path) -> None:
    """The texts are the graph's descriptions. Those that serve as queries are not stored."""
    from benchmarks.minilm import MiniLM

    graph = Graph.read(folder)
    texts = sorted({row.get("description") or "" for row in graph.nodes + graph.relationships})
    chosen = np.random.default_rng(0).permutation(len(texts))[: MOST_TEXTS + QUERIES]
    queries, stored = np.split(
        np.array(MiniLM(vector_cache)([texts[i] for i in chosen])), [QUERIES]
    )
    truths = np.argsort(-queries @ stored.T)[:, :NEAREST].tolist()
    table.add(folder.name, "vectors", len(stored))
    for release in RELEASES:
        with EmbeddedServer(release, gds=False) as server:
            database = Database.connect(server.uri, "neo4j", SecretStr(server.password), None)
            with closing(database.driver):
                ensure_vector_index(database, "vector", stored.shape[1])
                for rows in batched(enumerate(stored.tolist()), 1000, strict=False):
                    database.write(SAVE, rows=rows)
                statement = nearest_passages(database, "vector", FIND)
                found = database.read(statement, vectors=queries.tolist(), most=NEAREST)
        hits = sum(len({*row["ids"]} & {*truth}) for row, truth in zip(found, truths, strict=True))
        table.add(folder.name, f"{release}: nearest found", hits / NEAREST / QUERIES, "share")
