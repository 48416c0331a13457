"""Carrying out a prepared refresh of one index, under its lease."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

from neo4j_graphrag_ext.build.drift import drift_properties
from neo4j_graphrag_ext.build.job import Job
from neo4j_graphrag_ext.build.journal import Journal
from neo4j_graphrag_ext.build.passages import purge_passages, store_passages
from neo4j_graphrag_ext.build.planning.tree import compare
from neo4j_graphrag_ext.build.preparation import Preparation, Work
from neo4j_graphrag_ext.build.reporting.writer import Tolerance, Writer
from neo4j_graphrag_ext.graph.reader import read_graph
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.index.drafts import DraftSaver, load_plan, save_plan
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.members import mend_member_links
from neo4j_graphrag_ext.index.publishing import publish
from neo4j_graphrag_ext.index.removal import delete_drafts, drop_index, empty_index
from neo4j_graphrag_ext.llm.client import Model
from neo4j_graphrag_ext.parallel import Workers

_WITHHELD = (
    "Over half of its entities have gone, so it answers no questions, and nothing was spent. "
    "Restore them and refresh, or run `refresh --accept-deletions`."
)


@dataclass
class Execution:
    job: Job
    prepared: Preparation
    lease: Lease
    journal: Journal
    model: Model
    tolerance: Tolerance

    def run(self) -> None:
        prepared, state = self.prepared, self.prepared.state
        self.journal.note(changes=prepared.changes, reports_reused=prepared.reports_kept)
        if prepared.work:
            self._update(prepared.work)
        elif prepared.verdict == "withhold":
            self.lease.update(withheld=True)
            self.journal.note(outcome="withheld", error=_WITHHELD)
        elif prepared.verdict == "remove":
            (empty_index if state.tenant is None else drop_index)(self.lease, state)
            self.journal.note(outcome="dropped")
        else:
            self._confirm_unchanged()

    def _confirm_unchanged(self) -> None:
        graph, state = self.prepared.graph, self.prepared.state
        if self.job.recipe.member_links:
            leaf_of = compare(graph, load_plan(self.lease.database, state.name)).planned_in
            mend_member_links(self.lease, {e: leaf_of[r] for e, r in graph.by_element_id.items()})
        self.lease.update(refreshed_at=self.job.started_at)
        self.journal.note(outcome="unchanged", stand_ins=state.stand_in_count)

    def _update(self, work: Work) -> None:
        job, lease, state = self.job, self.lease, self.prepared.state
        self.journal.save_and_tidy(leased=True)
        job.gds.drop_leftovers(lease.tag)
        save_plan(lease, work.old_plan, work.tree.plan(), self._intentions(work))
        with Workers[dict[str, Any]](1, job.stop) as background:
            background.start(
                lambda: store_passages(
                    job, lease, state, work.passages, self.model, self.journal.meter
                )
            )
            writer = self._write_reports(work)
            [properties] = background.finished()
        properties |= self._figures(work) | drift_properties(self.prepared, work)
        if writer.last_failure:
            properties["stand_ins_tried_at"] = datetime.now(UTC)
        self._publish(work, properties)
        self._clean_up(work)

    def _intentions(self, work: Work) -> dict[str, Any]:
        """What a later refresh must know if this one does not finish."""
        state, recipe, services = self.prepared.state, self.job.recipe, self.job.services
        vector_properties = {*state.vector_properties, work.passages.vector_property} - {""}
        return {
            **recipe.properties(),
            **({"configured_at": datetime.now(UTC)} if recipe != state.recipe else {}),
            **({} if services.settings.extractive else {"model_host": services.endpoint.host}),
            "unfinished": True,
            "rebuilding": state.rebuilding or self.job.options.rebuild,
            "pending_changes": self.prepared.changes.model_dump_json(),
            "epoch": work.epoch,
            "vector_properties": sorted(vector_properties),
            "withheld": state.withheld and self.job.options.accept_deletions,
        }

    def _write_reports(self, work: Work) -> Writer:
        job, services = self.job, self.job.services
        extractive = services.settings.extractive
        writer = Writer(
            work.composer,
            work.shelf,
            None if extractive else self.model,
            "" if extractive else services.endpoint.report_model,
            self.journal.meter,
            self.tolerance,
            DraftSaver(self.lease, self.journal.count_drafts).save,
            self.journal.keep_up,
        )
        outstanding = work.shelf.outstanding(work.tree.root)
        writer.write(outstanding, services.settings.concurrency, job.stop, job.progress)
        reused = len(work.shelf.heads) - writer.written
        self.journal.note(reports_written=writer.written, reports_reused=reused)
        return writer

    def _figures(self, work: Work) -> dict[str, Any]:
        graph, shelf = self.prepared.graph, work.shelf
        kinds = Counter(head.kind for head in shelf.heads.values())
        sizes = [
            report.tokens
            if (report := shelf.unpublished.get(community))
            else work.published.report_tokens[community.id]
            for community, head in shelf.heads.items()
            if head.kind == "model"
        ]
        return {
            "root_id": work.tree.root.id,
            "refreshed_at": self.job.started_at,
            "graph_digest": self.prepared.graph_digest,
            "entity_count": len(graph.entities),
            "relationship_count": len(graph.relationships),
            "claim_count": len(graph.claims),
            "report_count": len(shelf.heads),
            "mean_report_tokens": round(fmean(sizes)) if sizes else None,
            "level_count": work.tree.root.height + 1,
            "extract_count": kinds["extract"],
            "stand_in_count": kinds["stand-in"],
            "left_out_count": sum(head.left_out for head in shelf.heads.values()),
            "published_epoch": work.epoch,
            "pending_changes": "{}",
            "withheld": False,
        }

    def _publish(self, work: Work, properties: dict[str, Any]) -> None:
        state, job = self.prepared.state, self.job
        job.stop.check()
        self.journal.note(stand_ins=properties["stand_in_count"])
        is_new = bool(work.shelf.unpublished) or any(
            properties[name] != getattr(state, name)
            for name in ("root_id", "vector_property", "vector_indexed")
        )
        if not is_new:
            self.lease.update(**properties)
            self.journal.note(outcome="unchanged")
            return
        properties |= {"version": state.version + 1, "published_at": datetime.now(UTC)}
        reports = list(work.shelf.unpublished.values())
        job.progress.expect("Publishing", 1)
        publish(self.lease, work.tree.root, work.passages.ids, reports, work.published, properties)
        job.progress.advance("Publishing")
        self.journal.note(outcome="published", version=properties["version"])

    def _clean_up(self, work: Work) -> None:
        """Until all this is done the index stays unfinished, so the next refresh completes it."""
        lease, state = self.lease, self.prepared.state
        purge_passages(lease, state, work.passages)
        delete_drafts(lease)
        members = self._members_still_there() if self.job.recipe.member_links else {}
        if members or state.revision:
            mend_member_links(lease, {e: work.tree.leaf_of[r].id for e, r in members.items()})
        kept = list(filter(None, [work.passages.vector_property]))
        lease.update(unfinished=False, rebuilding=False, vector_properties=kept)

    def _members_still_there(self) -> dict[str, Record]:
        """By element id. Since the graph was read, one may have passed to another node."""
        mapping = self.job.recipe.mapping.model_copy(
            update={"relationships": (), "claims": None, "sources": None}
        )
        now = read_graph(self.lease.database, mapping, self.prepared.scope).by_element_id
        then = self.prepared.graph.by_element_id
        return {e: record for e, record in then.items() if e in now and now[e].key == record.key}
