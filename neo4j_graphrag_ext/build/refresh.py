"""One refresh of a family of indexes, from reading the graph to the result."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from neo4j_graphrag_ext.build.clustering.gds import Gds
from neo4j_graphrag_ext.build.execution import Execution
from neo4j_graphrag_ext.build.family import Family, find_family
from neo4j_graphrag_ext.build.job import Job, Options
from neo4j_graphrag_ext.build.journal import Journal
from neo4j_graphrag_ext.build.preparation import Preparation, prepare
from neo4j_graphrag_ext.build.recipe import no_entities
from neo4j_graphrag_ext.build.reporting.writer import Tolerance
from neo4j_graphrag_ext.build.spending import Caps, priced
from neo4j_graphrag_ext.errors import (
    ExitStatus,
    GraphRAGError,
    LeaseError,
    UnusableReplyError,
)
from neo4j_graphrag_ext.index.indexes import (
    IndexState,
    load_index,
)
from neo4j_graphrag_ext.index.lease import Lease, naming, when_free
from neo4j_graphrag_ext.index.naming import Address, IndexName, known_addresses, require_unambiguous
from neo4j_graphrag_ext.index.removal import drop_schema_if_unused, empty_index
from neo4j_graphrag_ext.index.schema import ensure_schema
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Workers, each
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.runs import Outcome, RefreshResult, Run
from neo4j_graphrag_ext.services import Services

logger = logging.getLogger(__name__)

Confirm = Callable[[RefreshResult], bool]

_TRIES = 7
_PREPARING_THREADS = 4
_MOST_TENANTS_AT_ONCE = 16


def refresh(
    services: Services, options: Options, confirm: Confirm | None, progress: Progress
) -> RefreshResult:
    family = find_family(services.database, services.settings)
    family.require_shared_recipe()
    if options.accept_deletions:
        known = known_addresses(services.database)
        require_unambiguous(IndexName.of(services.settings), family.address, known)
    logger.info("Shape: %s.", family.recipe.shape)
    with closing(Gds(services.database, services.settings)) as gds:
        run = _Refresh(Job(services, family.recipe, options, gds, progress), family)
        return run.estimate(run.prepare()) if options.dry_run else run.execute(confirm)


class _Refresh:
    def __init__(self, job: Job, family: Family) -> None:
        self._job = job
        self._family = family
        self._database = job.services.database
        self._settings = job.services.settings
        self._caps = Caps(job)
        self._model = job.services.model(job.stop, _TRIES)
        self._journals: dict[str, Journal] = {}
        self._failures: list[GraphRAGError] = []

    def prepare(self) -> list[Preparation]:
        job = self._job
        targets = self._family.targets(self._database)
        prepared = each(lambda target: prepare(job, target), targets, _PREPARING_THREADS, job.stop)
        if not any(p.graph.entities or p.state.root_id or p.state.dropping for p in prepared):
            raise no_entities(self._database, "No node matches the mapping's entities.")
        return [p for p in prepared if p.graph.entities or p.state.revision or p.state.dropping]

    def estimate(self, prepared: list[Preparation]) -> RefreshResult:
        outcomes: dict[str, Outcome] = {"withhold": "withheld", "remove": "dropped"}
        runs = [
            Run(
                index=one.state.name,
                outcome=outcomes.get(one.verdict, "dry run"),
                started_at=self._job.started_at,
                version=one.state.version,
                changes=one.changes,
                reports_written=one.reports_due,
                reports_reused=one.reports_kept,
                usage=priced(self._settings, [one.estimate]),
            )
            for one in prepared
        ]
        result = self._result(runs, dry_run=True)
        if result.usage.stages:
            self._caps.update()
        return result.model_copy(update={"over_cap": bool(self._caps.exceeded_by(result.usage))})

    def execute(self, confirm: Confirm | None) -> RefreshResult:
        with self._recording_early_failure():
            if not self._settings.extractive:
                endpoint = self._job.services.endpoint
                endpoint.require(endpoint.report_model)
                for state in self._family.states or self._family.stored:
                    endpoint.require_chosen(state.model_host)
            states = (when_free(self._database, state) for state in self._family.states)
            current = [self._as_configured(state) for state in states if state]
            self._family = replace(self._family, stored=current)
            with self._loading_ahead():
                prepared = self.prepare()
            tolerance = Tolerance(sum(one.reports_due + one.reports_kept for one in prepared))
            # Erased data must stop answering even when the rest is too dear.
            self._run_all([p for p in prepared if p.verdict in ("withhold", "remove")], tolerance)
            self._approve(self.estimate(prepared), confirm)
            rest = [one for one in prepared if one.verdict in ("work", "unchanged")]
            # A tenant that failed before may do so again, and must not hold up the others.
            self._run_all([one for one in rest if not one.state.unfinished], tolerance)
            self._run_all([one for one in rest if one.state.unfinished], tolerance)
            if any(one.verdict == "remove" for one in prepared):
                drop_schema_if_unused(self._database)
            if self._failures:
                raise self._failures[0]
        return self._result([self._journals[one.state.name].run for one in prepared], False)

    @contextmanager
    def _loading_ahead(self) -> Iterator[None]:
        """What a first build is sure to need can load while Neo4j is at work."""
        services = self._job.services
        with Workers[object](1, self._job.stop) as background:
            if not (self._settings.extractive or any(s.root_id for s in self._family.states)):
                background.start(lambda: (services.counter, services.connection.client()))
            yield
            background.finished()

    def _approve(self, estimate: RefreshResult, confirm: Confirm | None) -> None:
        if estimate.over_cap:
            if not (confirm and confirm(estimate)):
                raise self._caps.refusal(estimate.usage)
            self._caps.lift_for(estimate.usage)
        elif estimate.usage.stages:
            logger.info("Estimate: %s.", estimate.usage)

    def _run_all(self, prepared: list[Preparation], tolerance: Tolerance) -> None:
        if any(one.work for one in prepared):
            ensure_schema(self._database)
        threads = min(_MOST_TENANTS_AT_ONCE, self._settings.concurrency)
        each(lambda one: self._run_one(one, tolerance), prepared, threads, self._job.stop)

    def _run_one(self, prepared: Preparation, tolerance: Tolerance) -> None:
        state = prepared.state
        try:
            with (
                Lease(self._database, state, self._settings.lease_seconds) as lease,
                self._journal(state).recording() as journal,
            ):
                lease.on_renewal = lambda: self._keep_accounts(journal)
                if lease.revision != state.revision + 1 or state.dropping:
                    prepared = self._prepared_again(lease, state)
                    journal.note(version=prepared.state.version)
                Execution(self._job, prepared, lease, journal, self._model, tolerance).run()
        except (LeaseError, UnusableReplyError) as error:
            self._failures.append(error)  # it says nothing about the other tenants

    def _prepared_again(self, lease: Lease, before: IndexState) -> Preparation:
        """Another refresh ran while this one was preparing, or left a removal half done."""
        state = self._as_configured(load_index(self._database, before.name) or before)
        if state.dropping:
            empty_index(lease, state)
            state = load_index(self._database, before.name) or before
        self._caps.update()
        ensure_schema(self._database)
        [target] = replace(
            self._family, stored=[state], address=Address(state.family, state.tenant)
        ).targets(self._database)
        return prepare(self._job, target)

    def _as_configured(self, state: IndexState) -> IndexState:
        """Going on with a recipe that another has since replaced would undo their change."""
        known = [before.recipe for before in self._family.states if before.name == state.name]
        if state.recipe not in [self._job.recipe, *known]:
            raise LeaseError(
                "Another refresh has just changed the settings of this index. Run again.",
                naming(state.name),
            )
        return state

    def _keep_accounts(self, journal: Journal) -> None:
        if journal.meter.usage.stages:
            journal.save()
            self._caps.update()

    def _journal(self, state: IndexState) -> Journal:
        meter = Meter(self._settings, self._caps.allowances)
        journal = self._journals[state.name] = Journal(self._job, state, meter)
        return journal

    @contextmanager
    def _recording_early_failure(self) -> Iterator[None]:
        """Give the indexes whose turn never came a record of why."""
        try:
            yield
        except BaseException as error:
            for state in self._family.states:
                if state.name not in self._journals and not self._journal(state).fail(error):
                    break  # the database is away, and each try would take seconds
            raise

    def _result(self, runs: list[Run], dry_run: bool) -> RefreshResult:
        status = ExitStatus.OK
        if any(run.outcome == "withheld" for run in runs):
            status = ExitStatus.WITHHELD
        elif any(run.stand_ins for run in runs):
            status = ExitStatus.PARTIAL
        return RefreshResult(
            shape=self._job.recipe.shape,
            dry_run=dry_run,
            runs=runs,
            usage=priced(self._settings, (run.usage.stages for run in runs)),
            exit_status=status,
        )
