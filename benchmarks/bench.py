"""A fresh Neo4j server that holds one graph, and the product pointed at it and at the model."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import neo4j

from benchmarks.folder import Graph, Row, read_rows
from benchmarks.process import Finished, measure
from neo4j_graphrag_ext import GraphRAGIndex, Settings
from neo4j_graphrag_ext.embedded import EmbeddedServer
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.interfaces.demo.folder import load_folder
from tests.scripted_model import ScriptedModel

SLOTS = 16
QUESTION = "What are the main themes in this data?"
PRODUCT_PREFIXES = ("NEO4J_", "OPENAI_", "AZURE_OPENAI_", "GRAPHRAG_EXT_")


@dataclass
class Bench:
    driver: neo4j.Driver
    model: ScriptedModel
    environment: dict[str, str]
    directory: Path
    index_option: list[str]  # picks one index where the graph has tenants

    def run(self, *arguments: str) -> Finished:
        """Run `graphrag-ext`. Afterwards `model.calls` holds this command's calls only."""
        self.model.reset()
        command = Path(sys.executable).with_name("graphrag-ext")
        return measure([str(command), *arguments], self.environment, self.directory)

    @contextmanager
    def index(self) -> Iterator[GraphRAGIndex]:
        """The Python API in this process, with the command's settings."""
        with (
            chdir(self.directory),
            patch.dict(os.environ, self.environment, clear=True),
            GraphRAGIndex(Settings()) as index,
        ):
            yield index

    def add(self, graph: Graph) -> None:
        for label in sorted({node["label"] for node in graph.nodes}):
            self.driver.execute_query(
                f"UNWIND $rows AS row CREATE (:__Entity__:{_quoted(label)} "
                "{id: row.id, name: row.name, description: row.description})",
                rows=[node for node in graph.nodes if node["label"] == label],
            )
        for kind in sorted({row["type"] for row in graph.relationships}):
            self.driver.execute_query(
                "UNWIND $rows AS row "
                "MATCH (source:__Entity__ {id: row.source}), (target:__Entity__ {id: row.target}) "
                f"CREATE (source)-[:{_quoted(kind)} "
                "{id: row.id, description: row.description, weight: row.weight}]->(target)",
                rows=[row for row in graph.relationships if row["type"] == kind],
            )

    def remove_relationships(self, rows: list[Row]) -> None:
        result = self.driver.execute_query(
            "UNWIND $rows AS row "
            "MATCH (:__Entity__ {id: row.source})-[r {id: row.id}]->(:__Entity__) DELETE r",
            rows=rows,
        )
        assert result.summary.counters.relationships_deleted == len(rows)

    def remove_entities(self, ids: list[str]) -> None:
        query = "UNWIND $ids AS id MATCH (entity:__Entity__ {id: id}) DETACH DELETE entity"
        assert self.driver.execute_query(query, ids=ids).summary.counters.nodes_deleted == len(ids)

    def report_count(self) -> int:
        return self.driver.execute_query("MATCH (r:GraphRAGReport) RETURN count(r)").records[0][0]

    def share_inside_leaves(self, relationships: Iterable[Row]) -> float | None:
        query = "MATCH (leaf:GraphRAGCommunity {leaf: true}) RETURN leaf.member_keys"
        leaves = self.driver.execute_query(query).records
        leaf_of = {key: number for number, [keys] in enumerate(leaves) for key in keys}
        inside = [leaf_of[row["source"]] == leaf_of[row["target"]] for row in relationships]
        return sum(inside) / len(inside) if inside else None


@contextmanager
def open_bench(folder: Path, model: ScriptedModel, **settings: str) -> Iterator[Bench]:
    """Keywords are further settings of the product, such as `embedding_model`."""
    tenant = next(read_rows(folder / "nodes.jsonl")).get("tenant")
    settings = {
        "model": "scripted",
        "concurrency": str(SLOTS),
        "daily_token_cap": str(10**12),
        "daily_embedding_token_cap": str(10**12),
        **({"tenant_property": "tenant"} if tenant else {}),
        **settings,
    }
    with (
        EmbeddedServer(heap="4g") as server,
        neo4j.GraphDatabase.driver(server.uri, auth=(server.username, server.password)) as driver,
        tempfile.TemporaryDirectory() as directory,
    ):
        load_folder(Database(driver, "neo4j"), folder)
        environment = {
            **{k: v for k, v in os.environ.items() if not k.upper().startswith(PRODUCT_PREFIXES)},
            **{f"GRAPHRAG_EXT_{name.upper()}": value for name, value in settings.items()},
            "NEO4J_URI": server.uri,
            "NEO4J_USERNAME": server.username,
            "NEO4J_PASSWORD": server.password,
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "unused",
        }
        index_option = ["--index", tenant] if tenant else []
        yield Bench(driver, model, environment, Path(directory), index_option)


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
