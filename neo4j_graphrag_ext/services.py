"""The settings and the open connections that all work shares."""

from dataclasses import dataclass

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.llm.client import Connection, Model
from neo4j_graphrag_ext.llm.endpoint import Endpoint
from neo4j_graphrag_ext.llm.gate import Gate
from neo4j_graphrag_ext.llm.tokens import TokenCounter, load_counter
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.settings import Settings


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    connection: Connection
    gate: Gate

    @property
    def endpoint(self) -> Endpoint:
        return self.connection.endpoint

    @property
    def counter(self) -> TokenCounter:
        return load_counter(self.settings.encoding)

    def model(self, stop: Stop, tries: int) -> Model:
        return Model(self.connection, self.gate, stop, tries)
