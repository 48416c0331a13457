"""The material for "What changed this week?": the recorded changes, and nothing else."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import zip_longest

from neo4j_graphrag_ext.ask.material import Item, Match
from neo4j_graphrag_ext.ask.ranking import Pool
from neo4j_graphrag_ext.index.bounds import Bounds
from neo4j_graphrag_ext.index.changes import KEPT_FOR, changes_since
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.results.changes import ChangeList, CommunityChanges
from neo4j_graphrag_ext.results.reports import CommunitySummary
from neo4j_graphrag_ext.results.runs import Counts
from neo4j_graphrag_ext.text import counted, shorten


def recorded_changes(
    reader: IndexReader, bounds: Bounds, within: timedelta, words: str
) -> tuple[list[Match], list[str], bool]:
    """The changes, those with the words first, notes that count them, and if there are more."""
    changes = changes_since(reader, datetime.now(UTC) - min(within, KEPT_FOR))
    ids = [one.community_id for one in changes.communities]
    communities = {community.id: community for community in reader.communities(ids)}
    columns = [
        list(_matches(one, communities[one.community_id], bounds)) for one in changes.communities
    ]
    matches = [match for row in zip_longest(*columns) for match in row if match]
    scores = Pool(match.item for match in matches).scores(words, loose=True)
    matches.sort(key=lambda match: -scores.get(match.item, 0))
    notes = [_summary(changes, matches, bounds)]
    if within > KEPT_FOR:
        notes.append(f"Changes are recorded for only {KEPT_FOR.days} days.")
    return matches, notes, bool(changes.not_listed)


def _matches(
    changes: CommunityChanges, community: CommunitySummary, bounds: Bounds
) -> Iterator[Match]:
    is_inside = bounds.holds_report(community.id)
    place = f' in "{shorten(community.title, 80)}"' if is_inside else ""
    for changed in (*changes.entities, *changes.relationships, *changes.claims):
        if bounds.holds(changed.record):
            heading = f"{changed.change.title()} on {changed.changed_at:%Y-%m-%d}{place}:"
            yield Match(Item.of_record(changed.record), heading)
    for finding in changes.findings if is_inside else ():
        yield Match(Item.of_finding(finding, community), f"Findings written anew{place}:")


def _summary(changes: ChangeList, matches: list[Match], bounds: Bounds) -> str:
    since = f"{changes.since:%Y-%m-%d %H:%M %Z}"
    removed = changes.removed
    if bounds.scope:  # nothing is kept of what went, so only a whole community's can be counted
        inside = (
            one.removed for one in changes.communities if bounds.holds_report(one.community_id)
        )
        removed = Counts(**sum((Counter(dict(counts)) for counts in inside), Counter[str]()))
    records = sum(bool(match.item.record) for match in matches)
    doubts = ""
    if changes.not_listed:
        doubts += f" There were too many changes, so {changes.not_listed:,} were not looked at."
    if removed != changes.removed:
        doubts += " Records were removed that may have been in this scope."
    if not (matches or str(removed) or doubts):
        return (
            f"No refresh has found a change{' in this scope' * bool(bounds.scope)} since {since}."
        )
    return (
        f"Since {since}, refreshes found {'at least ' * bool(changes.not_listed)}"
        f"{counted(records, 'new or amended record')}."
        + (f" Removed, with no text kept: {removed}." if str(removed) else "")
        + doubts
    )
