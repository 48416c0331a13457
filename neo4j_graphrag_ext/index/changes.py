"""What changed lately. What is new carries its time; of what went, only counts are kept."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import community_id_in
from neo4j_graphrag_ext.index.indexes import native
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.passages import CONTINUED, records_of
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.intervals import interval_in
from neo4j_graphrag_ext.results.changes import ChangedRecord, ChangeList, CommunityChanges
from neo4j_graphrag_ext.results.reports import Finding
from neo4j_graphrag_ext.results.runs import Counts
from neo4j_graphrag_ext.text import one_line, shorten

KEPT_FOR = timedelta(days=30)

_MOST_LISTED = 5000
_PLURALS = {"entity": "entities", "relationship": "relationships", "claim": "claims"}
_REMOVED = _PLURALS | {"finding": "findings"}
_CYPHER = statements.load("changes")


def start_of(since: str | timedelta | datetime) -> datetime:
    """`since` is a length of time, such as 7d, or a date."""
    now = datetime.now(UTC)
    if isinstance(since, str):
        try:
            since = interval_in(since) or datetime.fromisoformat(since.strip())
        except ValueError:
            raise SettingsError(
                f"Cannot read {shorten(one_line(str(since)), 40)!r} as a time. "
                f"Write it like 12h, 7d or {now:%Y-%m-%d}."
            ) from None
    if isinstance(since, timedelta):
        since = now - min(abs(since), 2 * KEPT_FOR)
    start = since if since.tzinfo else since.replace(tzinfo=UTC)
    if start < now - KEPT_FOR:
        raise SettingsError(
            f"Changes reach back {KEPT_FOR.days} days. Ask for {KEPT_FOR.days}d or less."
        )
    return start


def count_removals(lease: Lease, removed: Mapping[str, Counter[str]]) -> None:
    """For the version that is about to be published. `removed` holds kinds, by community id."""
    version = lease.state.version + 1
    properties = {
        f"{plural}_removed": [kinds[kind] for kinds in removed.values()]
        for kind, plural in _REMOVED.items()
    }
    lease.write(
        _CYPHER["count"],
        prefix=f"grh-{lease.tag}-",
        version=version,
        properties=properties | {"community_ids": list(removed)},
        days=KEPT_FOR.days,
    )


def changes_since(reader: IndexReader, since: datetime) -> ChangeList:
    found: dict[str, dict[str, Any]] = defaultdict(lambda: defaultdict(list))
    latest: dict[str, datetime] = defaultdict(lambda: since)
    records, not_listed = _records(reader, since)
    for changed in records:
        id = changed.record.community_id
        found[id][_PLURALS[changed.record.kind]].append(changed)
        latest[id] = max(latest[id], changed.changed_at)
    findings = _findings(reader, since)
    for finding in findings[:_MOST_LISTED]:
        found[id := community_id_in(finding.id)]["findings"].append(finding)
        latest[id] = max(latest[id], finding.changed_at or since)
    total: Counter[str] = Counter()
    for id, kinds in _removals(reader, since).items():
        found[id] |= _counts(kinds)
        total += kinds
    standing = sorted(reader.communities(list(found)), key=lambda c: latest[c.id], reverse=True)
    return ChangeList(
        index=reader.state.name,
        since=since,
        communities=[
            CommunityChanges(community_id=c.id, title=c.title, **found[c.id]) for c in standing
        ],
        not_listed=not_listed + len(findings[_MOST_LISTED:]),
        **_counts(total),
    )


def _counts(kinds: Counter[str]) -> dict[str, Any]:
    return {"removed": Counts(**kinds), "findings_removed": kinds["findings"]}


def _records(reader: IndexReader, since: datetime) -> tuple[list[ChangedRecord], int]:
    [row] = reader.read(_CYPHER["records"], since=since, most=_MOST_LISTED)
    changed = [
        ChangedRecord(
            change="new" if added.to_native() >= since else "amended",
            changed_at=edited.to_native(),
            record=record,
        )
        for passage, *times in row["passages"]
        for record, added, edited in zip(records_of(passage), *times, strict=True)
        if edited.to_native() >= since and CONTINUED not in record.text
    ]
    return changed, row["more"]


def _findings(reader: IndexReader, since: datetime) -> list[Finding]:
    findings = [
        Finding(**native(row["f"])) for row in reader.read(_CYPHER["findings"], since=since)
    ]
    findings += [
        finding
        for new in filter(None, reader.staged.values())
        for finding in new.report.findings
        if finding.changed_at and finding.changed_at >= since
    ]
    return sorted(findings, key=lambda finding: finding.changed_at or since, reverse=True)


def _removals(reader: IndexReader, since: datetime) -> dict[str, Counter[str]]:
    removals: dict[str, Counter[str]] = defaultdict(Counter)
    for row in reader.read(_CYPHER["removals"], since=since, version=reader.state.version):
        for position, id in enumerate(row["h"]["community_ids"]):
            removals[id].update({p: row["h"][f"{p}_removed"][position] for p in _REMOVED.values()})
    return removals
