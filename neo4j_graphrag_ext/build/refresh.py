"""One refresh of a family of indexes: sync them all, then catch up with what the caps allow."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from neo4j_graphrag_ext.build.catch_up import CatchUp
from neo4j_graphrag_ext.build.clustering.gds import Gds
from neo4j_graphrag_ext.build.estimate import estimate_of
from neo4j_graphrag_ext.build.family import Family, Target, family_as_stored, find_family
from neo4j_graphrag_ext.build.journal import Journal
from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.recipe import no_entities
from neo4j_graphrag_ext.build.reporting.backlog import affordable
from neo4j_graphrag_ext.build.request import Options, RefreshRequest
from neo4j_graphrag_ext.build.spending import Caps, priced
from neo4j_graphrag_ext.build.sync import sync
from neo4j_graphrag_ext.build.update import Update, plan_update
from neo4j_graphrag_ext.errors import (
    ExitStatus,
    GraphRAGError,
    LeaseError,
    SettingsError,
    SpendingError,
)
from neo4j_graphrag_ext.graph.owners import UnclearOwnerError
from neo4j_graphrag_ext.index.indexes import IndexState, load_index
from neo4j_graphrag_ext.index.lease import Lease, naming, when_free
from neo4j_graphrag_ext.index.naming import Address, IndexName, known_addresses, require_unambiguous
from neo4j_graphrag_ext.index.phases import Phase
from neo4j_graphrag_ext.index.removal import drop_schema_if_unused
from neo4j_graphrag_ext.index.schema import ensure_schema
from neo4j_graphrag_ext.index.vectors import repair_vector_index
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Workers, each
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.runs import RefreshResult, Run
from neo4j_graphrag_ext.services import Services

logger = logging.getLogger(__name__)

Confirm = Callable[[RefreshResult], bool]

_PLANNING_THREADS = 4
_MOST_TENANTS_AT_ONCE = 16


def refresh(
    services: Services, options: Options, confirm: Confirm | None, progress: Progress
) -> RefreshResult:
    obstacle: GraphRAGError | None = None
    try:
        family = find_family(services.database, services.settings)
    except UnclearOwnerError as error:
        stored = family_as_stored(services.database, services.settings)
        if not stored or options.dry_run:
            raise
        family, obstacle = stored, error  # deleted text must go all the same
    family.require_shared_recipe()
    if options.accept_deletions:
        known = known_addresses(services.database)
        require_unambiguous(IndexName.of(services.settings), family.address, known)
    logger.info("Shape: %s.", family.recipe.shape)
    obstacle = obstacle or (None if options.dry_run else _obstacle(services, family))
    with closing(Gds(services.database, services.settings)) as gds:
        request = RefreshRequest(services, family.recipe, options, gds, progress, obstacle)
        run = _Refresh(request, family)
        return run.dry_run() if options.dry_run else run.execute(confirm)


def _obstacle(services: Services, family: Family) -> GraphRAGError | None:
    try:
        if not services.settings.extractive:
            services.endpoint.require(services.endpoint.report_model)
            for state in family.states or family.stored:
                services.endpoint.require_chosen(state.model_host)
    except SettingsError as error:
        return error
    return None


class _Refresh:
    def __init__(self, request: RefreshRequest, family: Family) -> None:
        self._request = request
        self._family = family
        self._database = request.services.database
        self._settings = request.services.settings
        self._caps = Caps(request)
        self._is_first = not family.stored
        self._overtaken: set[str] = set()
        self._journals: dict[str, Journal] = {}
        self._revisions: dict[str, int] = {}
        self._failures: dict[str, GraphRAGError] = {}

    def dry_run(self) -> RefreshResult:
        updates = self._plan()
        self._raise_failures()
        return self._estimate(updates)

    def execute(self, confirm: Confirm | None) -> RefreshResult:
        request = self._request
        with self._recording_early_failure():
            if request.obstacle and self._is_first:
                raise request.obstacle
            with self._loading_ahead():
                updates = self._plan()
            # Where there is no index yet, a no leaves the database as it was.
            chosen = self._approve(updates, confirm) if self._is_first else None
            synced = self._sync_all(updates)
            self._require_entities(updates)
            if request.obstacle:
                raise request.obstacle
            unfinished = [update for update in synced if not update.is_done]
            if chosen is None:
                chosen = self._approve(unfinished, confirm)
            approved = [update for update in unfinished if update.state.name not in self._failures]
            self._each(lambda update: self._catch_up(update, chosen), approved)
        self._raise_failures()
        return self._result([self._journals[update.state.name].run for update in updates], False)

    def _plan(self) -> list[Update]:
        request = self._request

        def plan(target: Target) -> Update | None:
            with self._alone(target.state):
                return self._plan_one(target)
            return None

        targets = self._family.targets(self._database)
        planned = list(filter(None, each(plan, targets, _PLANNING_THREADS, request.stop)))
        if self._is_first or request.options.dry_run:
            self._require_entities(planned)
        updates = [u for u in planned if u.graph.entities or u.state.holder.revision]
        for update in updates if self._family.mixed else ():
            update.needs_yes |= update.target.is_mixed or update.state.root_id is None
        return updates

    def _plan_one(self, target: Target) -> Update:
        request, state = self._request, target.state
        if state.holder.leased and not request.options.dry_run:
            state = self._as_configured(when_free(self._database, state) or state.emptied())
        try:
            return plan_update(request, replace(target, state=state))
        except LookupError:  # as when another refresh published while the stored plan was read
            now = load_index(self._database, state.name)
            if not now or (now.version, now.phase) == (state.version, state.phase):
                raise
            return self._plan_one(replace(target, state=self._as_configured(now)))

    def _require_entities(self, updates: list[Update]) -> None:
        """To find none is a mistake, unless there was an index whose data may have gone."""
        had_index = any(state.phase is not Phase.UNPUBLISHED for state in self._family.stored)
        if not (had_index or self._failures or any(update.graph.entities for update in updates)):
            raise no_entities(self._database, "No node matches the mapping's entities.")

    @contextmanager
    def _loading_ahead(self) -> Iterator[None]:
        """What a first build is sure to need can load while Neo4j is at work."""
        services = self._request.services
        with Workers[object](1, self._request.stop) as background:
            if self._request.has_model and self._is_first:
                background.start(lambda: (services.counter, services.connection.client()))
            yield
            background.finished()

    def _sync_all(self, updates: list[Update]) -> list[Update]:
        """Returns those that succeeded."""
        if not updates:
            return []
        in_order = ensure_schema(self._database)
        removed = [update for update in updates if update.verdict == "remove"]
        kept = [update for update in updates if update.verdict != "remove"]
        self._each(lambda update: self._sync(update, in_order), kept)
        for update in removed:
            # An index that is being split holds the settings until all its successors have them.
            update.keeps_settings = update.target.is_mixed and bool(self._failures)
        self._each(lambda update: self._sync(update, in_order), removed)
        if removed:
            drop_schema_if_unused(self._database)
        return [update for update in updates if update.state.name not in self._failures]

    def _sync(self, update: Update, in_order: set[str]) -> None:
        with self._leased(update) as (lease, journal):
            if update.state.name not in self._overtaken:
                sync(self._request, update, lease, journal)
            if update.verdict in ("unchanged", "sync"):
                repair_vector_index(lease, in_order)

    def _catch_up(self, update: Update, chosen: Collection[Community]) -> None:
        with self._leased(update) as (lease, journal):
            if update.state.name in self._overtaken:  # the cap itself still holds
                chosen = {owed.community for owed in update.owed}
            if not update.is_done and update.backlog:
                CatchUp(self._request, update, lease, journal, chosen).run()
            if waiting := sum(owed.community not in chosen for owed in update.owed):
                raise self._caps.shortfall(waiting)

    def _approve(self, updates: list[Update], confirm: Confirm | None) -> set[Community]:
        """Returns the reports to write. Later work above the cap is done over several days."""
        estimate = self._estimate(updates)
        unasked = [update for update in updates if update.needs_yes and update.owed]
        if not (estimate.over_cap or unasked):
            if estimate.usage.stages:
                logger.info("Estimate: %s.", estimate.usage)
        elif confirm and confirm(estimate):
            self._caps.lift_for(estimate.usage)
        else:
            return self._without_a_yes([u for u in updates if u not in unasked], unasked)
        return {owed.community for update in updates for owed in update.owed}

    def _without_a_yes(self, updates: list[Update], unasked: list[Update]) -> set[Community]:
        for update in unasked:
            self._failures[update.state.name] = SpendingError(
                "An index mixed several owners' data, so each owner now has its own, made of "
                "extracts. Pass --yes to pay for their reports; --dry-run gives the price."
            )
        estimate = self._estimate(updates)
        is_first_build = not any(state.model_host for state in self._family.stored)
        is_new_rebuild = any(update.rebuild and not update.rebuild.is_begun for update in updates)
        if estimate.over_cap and (is_first_build or is_new_rebuild):
            raise self._caps.refusal(estimate.usage)
        owed = (one for update in updates for one in update.owed)
        return affordable(owed, self._caps.allowances["report"].left)

    def _estimate(self, updates: list[Update]) -> RefreshResult:
        result = self._result([estimate_of(self._request, update) for update in updates], True)
        if result.usage.stages:
            self._caps.update()
        return result.model_copy(update={"over_cap": bool(self._caps.exceeded_by(result.usage))})

    def _each(self, work: Callable[[Update], None], updates: list[Update]) -> None:
        def alone(update: Update) -> None:
            with self._alone(update.state):
                work(update)

        threads = min(_MOST_TENANTS_AT_ONCE, self._settings.concurrency)
        each(alone, updates, threads, self._request.stop)

    @contextmanager
    def _alone(self, state: IndexState) -> Iterator[None]:
        """One index's failure says nothing about the others, unless the database is away."""
        try:
            yield
        except GraphRAGError as error:
            self._failures[state.name] = error
            journal = self._journal(state)
            if journal.run.outcome != "failed" and not self._request.options.dry_run:
                journal.fail(error)
            if journal.is_cut_off:
                raise

    @contextmanager
    def _leased(self, update: Update) -> Iterator[tuple[Lease, Journal]]:
        """If another refresh ran since the update was planned, it is planned and synced anew."""
        state = update.state
        expected = self._revisions.get(state.name, state.holder.revision) + 1
        with (
            Lease(self._database, state, self._settings.lease_seconds) as lease,
            self._journal(state).recording() as journal,
        ):
            lease.on_renewal = lambda: self._keep_accounts(journal)
            self._revisions[state.name] = lease.state.holder.revision + 1
            if lease.state.holder.revision != expected:
                self._overtaken.add(state.name)
                journal.overtaken(lease.state)
                vars(update).update(vars(self._planned_again(lease.state)))
                sync(self._request, update, lease, journal)
            yield lease, journal

    def _planned_again(self, state: IndexState) -> Update:
        self._caps.update()
        ensure_schema(self._database)
        address = Address(state.family, state.tenant)
        mixed = self._family.mixed if state.recipe != self._request.recipe else frozenset()
        stored = [self._as_configured(state)]
        family = replace(self._family, stored=stored, address=address, mixed=mixed)
        [target] = [t for t in family.targets(self._database) if t.state.name == state.name]
        return plan_update(self._request, target)

    def _as_configured(self, state: IndexState) -> IndexState:
        """Going on with a recipe that another has since replaced would undo their change."""
        known = [before.recipe for before in self._family.states if before.name == state.name]
        if state.recipe not in [self._request.recipe, *known]:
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
        if state.name not in self._journals:
            meter = Meter(self._settings, self._caps.allowances)
            self._journals[state.name] = Journal(self._request, state, meter)
        return self._journals[state.name]

    @contextmanager
    def _recording_early_failure(self) -> Iterator[None]:
        """Give the indexes that it leaves with work undone a record of why."""
        try:
            yield
        except BaseException as error:
            for state in self._family.states:
                if any(journal.is_cut_off for journal in self._journals.values()):
                    break  # the database is away, and each try would take seconds
                journal = self._journal(state)
                if journal.run.outcome == "running" or journal.run.reports_waiting:
                    journal.fail(error)
            raise

    def _raise_failures(self) -> None:
        # Many tenants may fail in one way, and only the first failure can be raised.
        errors = {str(error): error for _, error in sorted(self._failures.items())}
        for message in list(errors)[1:]:
            logger.error("%s", message)
        for error in errors.values():
            raise error

    def _result(self, runs: list[Run], dry_run: bool) -> RefreshResult:
        status = ExitStatus.OK
        if any(run.outcome == "withheld" for run in runs):
            status = ExitStatus.WITHHELD
        elif any(run.failures for run in runs):
            status = ExitStatus.PARTIAL
        return RefreshResult(
            shape=self._request.recipe.shape,
            dry_run=dry_run,
            runs=runs,
            usage=priced(self._settings, (run.usage.stages for run in runs)),
            exit_status=status,
        )
