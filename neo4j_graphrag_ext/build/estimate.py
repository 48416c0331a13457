"""What a refresh of one index would do and cost, as a dry run shows it."""

from neo4j_graphrag_ext.build.reporting.backlog import estimate
from neo4j_graphrag_ext.build.request import RefreshRequest
from neo4j_graphrag_ext.build.spending import priced
from neo4j_graphrag_ext.build.update import Update
from neo4j_graphrag_ext.results.runs import Outcome, Run
from neo4j_graphrag_ext.results.usage import Stage, StageUsage

_OUTCOMES: dict[str, Outcome] = {"withhold": "withheld", "remove": "dropped"}
_NODES_OF_A_COMMUNITY = 11  # itself, its plan, its report and about eight findings


def estimate_of(request: RefreshRequest, update: Update) -> Run:
    state, backlog = update.state, update.rebuild.backlog if update.rebuild else update.backlog
    stages: dict[Stage, StageUsage] = {"report": estimate(update.owed)}
    if update.embedding:
        stages["embedding"] = update.embedding.estimate()
    reports, written, nodes = state.figures.report_count, len(update.owed), 0
    if backlog:
        edition = backlog.edition
        reports = len(edition.communities)
        written = written if request.wants_model else len(edition.reports.replaced)
        nodes = (reports - len(update.published)) * _NODES_OF_A_COMMUNITY
        nodes += len(edition.passages) - len(update.stored)
    return Run(
        index=state.name,
        outcome=_OUTCOMES.get(update.verdict, "dry run"),
        started_at=request.started_at,
        version=state.version,
        changes=update.changes,
        reports_written=written,
        reports_amended=sum(owed.way == "amend" for owed in update.owed),
        reports_reused=0 if update.verdict in _OUTCOMES else max(0, reports - written),
        nodes_added=max(0, nodes),
        usage=priced(request.services.settings, [stages]),
    )
