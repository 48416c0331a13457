"""Catching up: the vectors and reports that a synced index is owed, within the caps."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

from neo4j_graphrag_ext.build.drift import fresh_properties
from neo4j_graphrag_ext.build.editions.rebuilding import as_unpublished
from neo4j_graphrag_ext.build.embedding import Embedder
from neo4j_graphrag_ext.build.journal import Journal
from neo4j_graphrag_ext.build.members import link_members
from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.publication import publish_edition
from neo4j_graphrag_ext.build.reporting.backlog import Backlog
from neo4j_graphrag_ext.build.reporting.writer import Writer
from neo4j_graphrag_ext.build.request import RefreshRequest
from neo4j_graphrag_ext.build.update import Update, pace_of
from neo4j_graphrag_ext.errors import GraphRAGError, ModelError, SpendingError
from neo4j_graphrag_ext.index.drafts import DraftSaver, draft_prefix, save_rebuild
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.llm.client import Model
from neo4j_graphrag_ext.parallel import Stop

_TRIES = 7


@dataclass
class CatchUp:
    request: RefreshRequest
    update: Update
    lease: Lease
    journal: Journal
    chosen: Collection[Community]
    """The owed reports that the cap has room for."""
    _errors: list[GraphRAGError] = field(default_factory=list)
    _properties: dict[str, Any] = field(default_factory=dict)

    def run(self) -> None:
        """What was done is published before an error of the model or a cap is raised."""
        request, update, lease = self.request, self.update, self.lease
        assert update.backlog
        self.journal.note(outcome="running")
        self.journal.save()
        if request.has_model:
            lease.update(model_host=request.services.endpoint.host, needs_yes=None)
        if update.rebuild:
            is_whole = self._rebuild(update.rebuild.backlog)
        else:
            self._embed()
            self._write(update.backlog)
            publish_edition(request, update, update.backlog, lease, self._properties)
            is_whole = self._is_all_chosen
        if is_whole and not self._errors:
            lease.step("finish")
        self.journal.conclude(lease.state)
        if self._errors:
            raise self._errors[0]

    @property
    def _is_all_chosen(self) -> bool:
        return all(owed.community in self.chosen for owed in self.update.owed)

    def _rebuild(self, backlog: Backlog) -> bool:
        """Returns whether it is published."""
        request, update, lease = self.request, self.update, self.lease
        if request.has_model and not lease.state.rebuilding_as:
            save_rebuild(lease, *as_unpublished(backlog.edition))
        self._write(backlog)
        is_wanted = request.has_model or request.options.rebuild
        if self._errors or not self._is_all_chosen or not is_wanted:
            return False
        backlog.edition.reports.removed.clear()
        if not request.wants_model:
            self.journal.note(reports_written=len(backlog.edition.communities))
        properties = fresh_properties(update.graph, backlog.edition.tree) | {"rebuilding_as": None}
        publish_edition(request, update, backlog, lease, self._properties | properties)
        if request.recipe.member_links:
            link_members(request, update, lease, backlog.edition.tree)
        self._embed()
        publish_edition(request, update, backlog, lease, self._properties)
        return True

    def _embed(self) -> None:
        if embedding := self.update.embedding:
            self._apart(Embedder(self.request, self.lease, embedding, self.journal.meter).embed)
            self._note_failures(embedding.failures)

    def _write(self, backlog: Backlog) -> None:
        if any(owed.community in self.chosen for owed in self.update.owed):
            dialects = self.request.services.connection.dialects
            dialects.load("" if self.request.options.rebuild else self.lease.state.dialect)
            self._apart(partial(self._write_reports, backlog))
            if self.request.has_model and dialects.dump() != self.lease.state.dialect:
                self.lease.update(dialect=dialects.dump())

    def _write_reports(self, backlog: Backlog, stop: Stop, model: Model) -> None:
        services, journal = self.request.services, self.journal
        prefix = draft_prefix(self.lease.state, of_rebuild=bool(self.update.rebuild))
        writer = Writer(
            backlog,
            model,
            services.endpoint.report_model,
            journal.meter,
            DraftSaver(self.lease, prefix, journal.count_drafts).save,
            journal.keep_up,
        )
        owed = [owed for owed in self.update.owed if owed.community in self.chosen]
        try:
            writer.write(owed, services.settings.concurrency, stop, self.request.progress)
        finally:
            journal.note(reports_amended=writer.amendments)
            self._note_failures(len(writer.failures))

    def _apart(self, work: Callable[[Stop, Model], None]) -> None:
        """A failure of the model or the embedder ends its own work, and no other."""
        stop = self.request.stop.branch()
        try:
            work(stop, self.request.services.model(stop, _TRIES))
        except (ModelError, SpendingError) as error:
            self._errors.append(error)

    def _note_failures(self, count: int) -> None:
        # Only a retry starts the rest anew, or steady new failures would put it off for ever.
        if count and pace_of(self.request, self.update.state).retries_failures:
            self._properties["stand_ins_tried_at"] = datetime.now(UTC)
