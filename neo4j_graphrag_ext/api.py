"""The Python API. The command, the retriever and the MCP server are thin layers over it."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

import neo4j

from neo4j_graphrag_ext.ask.control import Control
from neo4j_graphrag_ext.ask.exact.form import Query
from neo4j_graphrag_ext.ask.request import (
    History,
    Names,
    QuestionOptions,
    checked_request,
    checked_scope,
)
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index.naming import IndexName
from neo4j_graphrag_ext.index.reader import IndexReader, read_index
from neo4j_graphrag_ext.llm.client import Connection
from neo4j_graphrag_ext.llm.endpoint import Endpoint
from neo4j_graphrag_ext.llm.gate import Gate
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.answers import (
    Answer,
    Context,
    Matches,
    Neighbourhood,
    Points,
    QuestionEstimate,
)
from neo4j_graphrag_ext.results.changes import ChangeList
from neo4j_graphrag_ext.results.questions import Scope
from neo4j_graphrag_ext.results.reports import EntityPlaces, Hierarchy, Report, StoredRecord, Trace
from neo4j_graphrag_ext.results.runs import Dropped, RefreshResult, Status
from neo4j_graphrag_ext.results.tables import NoFigure, Table
from neo4j_graphrag_ext.services import Services
from neo4j_graphrag_ext.settings import Settings

if TYPE_CHECKING:
    from openai import OpenAI

    from neo4j_graphrag_ext.ask.exact.queries import ExactQueries
    from neo4j_graphrag_ext.ask.question import Question

_SCHEMA_TOKENS = 4000

# Each method imports its own stage, so that a command pays only for what it uses.


class GraphRAGIndex:
    """An index in a Neo4j database, or one for each tenant.

    Methods block and are safe to call from several threads; from async code, use
    `asyncio.to_thread`. A `driver` or `client` that you pass stays yours to close. Where a method
    takes `index` or `tenant`, it replaces the setting of that name for the one call.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        driver: neo4j.Driver | None = None,
        client: OpenAI | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.settings = settings = settings or Settings()
        self._owns_driver = driver is None
        self._progress = progress or Progress()
        patience = settings.neo4j_retry_seconds
        if driver is None:
            login = settings.neo4j_uri, settings.neo4j_username, settings.neo4j_password
            database = Database.connect(*login, settings.neo4j_database, retry_seconds=patience)
        else:
            database = Database(driver, settings.neo4j_database, retry_seconds=patience)
        connection = Connection(Endpoint(settings, client))
        self._services = Services(settings, database, connection, Gate(settings))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def services(self) -> Services:
        """The open connections, for this package's own servers. Not a stable interface."""
        return self._services

    def close(self) -> None:
        self._services.connection.close()
        if self._owns_driver:
            self._services.database.driver.close()

    def refresh(
        self,
        *,
        dry_run: bool = False,
        rebuild: bool = False,
        accept_deletions: bool = False,
        retry_failed: bool = False,
        paced: bool = False,
        confirm: Callable[[RefreshResult], bool] | None = None,
    ) -> RefreshResult:
        """Build the index, or sync its records and update the reports that they have outdated.

        `paced` pays for a report at most once in each `report_interval`. `confirm` gets an
        estimate that is above the spending cap, and says whether to pay all of it now.
        """
        from neo4j_graphrag_ext.build.refresh import refresh
        from neo4j_graphrag_ext.build.request import Options

        options = Options(dry_run, rebuild, accept_deletions, retry_failed, paced)
        return refresh(self._services, options, confirm, self._progress)

    def ask(
        self,
        question: str,
        *,
        history: History | None = None,
        documents: Names | None = None,
        labels: Names | None = None,
        under: str | None = None,
        budget: int | None = None,
        level: int | None = None,
        index: str | None = None,
        tenant: str | None = None,
        on_text: Callable[[str], object] | None = None,
        confirm: Callable[[QuestionEstimate], bool] | None = None,
        control: Control | None = None,
    ) -> Answer:
        """Answer within a budget of prompt tokens, or from every report at a level.

        `history` has the earlier turns of a conversation. `documents`, `labels` and `under` limit
        what is read. `on_text` gets the answer piece by piece, with its citations checked.
        `confirm` gets the estimate for a level that would take over a million tokens, and says
        whether to go on.
        """
        options = QuestionOptions(
            history=history, documents=documents, labels=labels, under=under,
            budget=budget, level=level, index=index, tenant=tenant,
        )  # fmt: skip
        return self._question(question, options, control).answer(confirm, on_text)

    def points(
        self,
        question: str,
        *,
        confirm: Callable[[QuestionEstimate], bool] | None = None,
        **options: Unpack[QuestionOptions],
    ) -> Points:
        """Like `ask`, but the material is always mapped, and there is no reduce."""
        return self._question(question, options).points(confirm)

    def context(self, question: str, **options: Unpack[QuestionOptions]) -> Context:
        """What `ask` would read with no plan. At most the question is embedded."""
        return self._question(question, options).context()

    def estimate(self, question: str, **options: Unpack[QuestionOptions]) -> QuestionEstimate:
        """What `ask` would cost at most. It calls no model."""
        return self._question(question, options).estimate()

    def search(
        self,
        text: str,
        *,
        most: int = 20,
        documents: Names | None = None,
        labels: Names | None = None,
        under: str | None = None,
        index: str | None = None,
        tenant: str | None = None,
    ) -> Matches:
        """The records and findings that match some words. It calls no model."""
        from neo4j_graphrag_ext.ask.lookup import search

        scope = checked_scope(documents, labels, under)
        return self._read(self._name(index, tenant), lambda r: search(r, text, most, scope))

    def neighbours(
        self, name: str, *, most: int = 100, index: str | None = None, tenant: str | None = None
    ) -> list[Neighbourhood]:
        """The entities of a name or key, each with its relationships and claims."""
        from neo4j_graphrag_ext.ask.lookup import neighbours

        return self._read(self._name(index, tenant), lambda r: neighbours(r, name, most))

    def query(
        self,
        form: Query | dict[str, Any],
        *,
        documents: Names | None = None,
        labels: Names | None = None,
        under: str | None = None,
        index: str | None = None,
        tenant: str | None = None,
    ) -> Table | NoFigure:
        """Compute an exact query on the live graph. It calls no model."""
        return self._exact(checked_scope(documents, labels, under), index, tenant).run(form)

    def schema(
        self,
        *,
        documents: Names | None = None,
        labels: Names | None = None,
        under: str | None = None,
        index: str | None = None,
        tenant: str | None = None,
    ) -> str:
        """The labels, relationships and properties that `query` can name."""
        exact = self._exact(checked_scope(documents, labels, under), index, tenant)
        return exact.obstacle or "\n".join(exact.describe(self._services.counter, _SCHEMA_TOKENS))

    def status(self, *, check: bool = False, runs: int = 5) -> Status:
        """Each index with its latest runs. `check` also reads the graph, to see if it is stale."""
        from neo4j_graphrag_ext.build.status import status

        return status(self._services.database, self.settings, check, runs)

    def changes(
        self,
        since: str | timedelta | datetime = "7d",
        *,
        index: str | None = None,
        tenant: str | None = None,
    ) -> ChangeList:
        """What is new or amended, by community, with counts of what went. It calls no model."""
        from neo4j_graphrag_ext.index.changes import changes_since, start_of

        return self._read(self._name(index, tenant), partial(changes_since, since=start_of(since)))

    def tree(
        self,
        top: str | None = None,
        *,
        depth: int | None = None,
        index: str | None = None,
        tenant: str | None = None,
    ) -> Hierarchy:
        """The communities under one, or under the root."""
        from neo4j_graphrag_ext.index.browsing import tree

        return self._read(self._name(index, tenant), lambda reader: tree(reader, top, depth))

    def show(
        self, id: str, *, index: str | None = None, tenant: str | None = None
    ) -> Report | Trace | StoredRecord:
        """A community's report, a finding traced down to its records, or a record."""
        from neo4j_graphrag_ext.index.browsing import open_id

        return self._read(self._name(index, tenant), lambda reader: open_id(reader, id.strip()))

    def entity(
        self, name: str, *, index: str | None = None, tenant: str | None = None
    ) -> EntityPlaces:
        """Where the entities of a name or key are, and how far up findings still cite them."""
        from neo4j_graphrag_ext.index.browsing import find_entity

        return self._read(self._name(index, tenant), lambda reader: find_entity(reader, name))

    def explore(
        self, answer: Answer | None = None, *, index: str | None = None, tenant: str | None = None
    ) -> str:
        """One self-contained HTML page that maps the index, and an answer on it. Save as UTF-8."""
        from neo4j_graphrag_ext.interfaces.page.html import render_page
        from neo4j_graphrag_ext.interfaces.page.snapshot import snapshot

        name = IndexName(answer.receipt.index) if answer else self._name(index, tenant)
        return render_page(self._read(name, partial(snapshot, answer=answer)))

    def drop(self, *, confirm: Callable[[list[str]], bool] | None = None) -> Dropped:
        """Remove the index, or all its tenants'. `confirm` gets their names first."""
        from neo4j_graphrag_ext.build.drop import drop

        return drop(self._services, confirm, self._progress)

    def _question(
        self, text: str, options: QuestionOptions, control: Control | None = None
    ) -> Question:
        from neo4j_graphrag_ext.ask.question import Question

        request = checked_request(text, options, self.settings.budget, self._services.counter)
        control = control or Control()
        control = replace(control, progress=control.progress or self._progress)
        name = self._name(options.get("index"), options.get("tenant"))
        return Question(self._services, request, name, control)

    def _exact(self, scope: Scope, index: str | None, tenant: str | None) -> ExactQueries:
        from neo4j_graphrag_ext.ask.figures import exact_queries
        from neo4j_graphrag_ext.index.bounds import bounds_of

        def load(reader: IndexReader) -> ExactQueries:
            return exact_queries(reader, bounds_of(reader, scope), self.settings)

        return self._read(self._name(index, tenant), load)

    def _name(self, index: str | None, tenant: str | None) -> IndexName:
        return IndexName.of(self.settings, index, tenant)

    def _read[Loaded](self, name: IndexName, load: Callable[[IndexReader], Loaded]) -> Loaded:
        return read_index(self._services.database, name, load)
