"""Trying each thing that a refresh needs, and going on past a failure where that is possible."""

import re
from collections.abc import Callable
from contextlib import closing
from functools import partial

import neo4j

from neo4j_graphrag_ext.build.clustering.gds import Gds
from neo4j_graphrag_ext.build.family import find_family
from neo4j_graphrag_ext.build.recipe import OWN_SHAPE, no_entities
from neo4j_graphrag_ext.errors import DatabaseError, GraphRAGError
from neo4j_graphrag_ext.graph.database import Database, quote
from neo4j_graphrag_ext.interfaces.onboarding.preview import passed_over, previews
from neo4j_graphrag_ext.llm.client import Connection, Model
from neo4j_graphrag_ext.llm.endpoint import Endpoint
from neo4j_graphrag_ext.llm.gate import Gate
from neo4j_graphrag_ext.llm.prompt import Line, Template
from neo4j_graphrag_ext.llm.replies import parse_points
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.onboarding import Checked, Preview, Step
from neo4j_graphrag_ext.settings import Settings
from neo4j_graphrag_ext.text import listed

_OLDEST_NEO4J = (5, 26)
_OLDEST_GDS = (2, 13)
_SERVER = """
CALL dbms.components() YIELD name, versions, edition WHERE name = 'Neo4j Kernel'
CALL db.info() YIELD name AS database
RETURN versions[0] AS version, edition, database"""
_A_PROPERTY = "CALL db.propertyKeys() YIELD propertyKey RETURN propertyKey LIMIT 1"


def run_checks(settings: Settings, progress: Progress) -> Checked:
    return _Check(settings, progress).run()


class _Check:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings = settings
        self._progress = progress
        self._steps: list[Step] = []
        self._database: Database | None = None
        self._server: dict[str, str] = {}
        self._shape: str | None = None
        self._previews: list[Preview] = []

    def run(self) -> Checked:
        on_the_database = {
            "version": self._version,
            "GDS": self._gds,
            "write access": self._write_access,
            "shape": self._read,
        }
        self._try("connection", self._connect)
        if database := self._database:
            with closing(database.driver):
                for name, step in on_the_database.items():
                    if self._server:
                        self._try(name, partial(step, database))
        if not self._server:
            for name in on_the_database:
                self._skip(name, "It needs a connection.")
        if self._settings.extractive:
            self._skip("model", "Extracts need none.")
        else:
            self._try("model", self._call_model)
        return Checked(
            steps=self._steps,
            shape=self._shape,
            indexes=self._previews,
            exit_status=next((step.exit_status for step in self._steps if step.exit_status), 0),
        )

    def _try(self, name: str, step: Callable[[], str]) -> None:
        try:
            self._steps.append(Step(name=name, outcome="ok", message=step()))
        except GraphRAGError as error:
            self._steps.append(
                Step(name=name, outcome="failed", message=str(error), exit_status=error.exit_status)
            )

    def _skip(self, name: str, reason: str) -> None:
        self._steps.append(Step(name=name, outcome="skipped", message=reason))

    def _connect(self) -> str:
        settings = self._settings
        login = settings.neo4j_uri, settings.neo4j_username, settings.neo4j_password
        self._database = Database.connect(*login, settings.neo4j_database)
        [self._server] = self._database.read(_SERVER)
        return f"{settings.neo4j_uri}, database {self._server['database']}."

    def _version(self, _: Database) -> str:
        version = self._server["version"]
        _require("Neo4j", version, _OLDEST_NEO4J)
        return f"Neo4j {version} {self._server['edition']}, driver {neo4j.__version__}."

    def _gds(self, database: Database) -> str:
        with closing(Gds(database, self._settings)) as gds:
            _require("GDS", version := gds.version(), _OLDEST_GDS)
            gds.try_clustering()
            return f"{gds.place()}. It has GDS {version}, and Leiden runs."

    def _write_access(self, database: Database) -> str:
        database.rehearse("CREATE ()")
        # Neo4j never forgets a property's name, so the trial borrows one that it has.
        key = quote(next((row["propertyKey"] for row in database.read(_A_PROPERTY)), "id"))
        for kind, rule in (("INDEX", f"ON n.{key}"), ("CONSTRAINT", f"REQUIRE n.{key} IS UNIQUE")):
            database.rehearse(f"CREATE {kind} graphrag_trial FOR (n:GraphRAGTrial) {rule}")
        return "A trial node, index and constraint were accepted, and rolled back."

    def _read(self, database: Database) -> str:
        family = find_family(database, self._settings)
        recipe = family.recipe
        self._shape = recipe.shape
        self._previews = previews(database, family, self._progress)
        if not any(preview.counts.entities for preview in self._previews):
            raise no_entities(database, "No node matches the mapping's entities.")
        notes = [f"{recipe.shape}. Member links are {'on' if recipe.member_links else 'off'}."]
        if recipe.shape == OWN_SHAPE and (names := passed_over(database, recipe.mapping)):
            notes.append(f"Not read: {listed(names)}.")
        if recipe.mapping.sources and not recipe.excerpts and _are_bare(self._previews):
            notes.append("Entities have no descriptions. `excerpts = true` quotes their chunks.")
        return "\n".join(notes)

    def _call_model(self) -> str:
        """One small call, which holds nothing from the graph."""
        settings = self._settings
        endpoint = Endpoint(settings)
        endpoint.require(name := endpoint.report_model)
        lines: list[Line[None]] = [Line("Question: Is it on?"), Line("The lamp is on.", "e")]
        prompt, meter = Template("map", TokenCounter()).render(lines), Meter(settings)
        with closing(Connection(endpoint)) as connection:
            model = Model(connection, Gate(settings), Stop(), tries=1)
            reply = model.complete(name, prompt, parse_points, meter)
        tokens = reply.prompt_tokens + reply.output_tokens
        return f"{name} at {endpoint.host} answered a test of {tokens:,} tokens."


def _are_bare(previews: list[Preview]) -> bool:
    return not any(preview.described_entities for preview in previews)


def _require(product: str, version: str, oldest: tuple[int, int]) -> None:
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < oldest:
        raise DatabaseError(
            f"{product} {version} is too old. Upgrade to {oldest[0]}.{oldest[1]} or newer."
        )
