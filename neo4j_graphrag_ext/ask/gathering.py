"""Loading a question's material from Neo4j: never the graph, and never all reports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from neo4j_graphrag_ext.ask.changes import recorded_changes
from neo4j_graphrag_ext.ask.material import Excerpt, Item, Match, Material, Subject, caveat
from neo4j_graphrag_ext.ask.prompts import Prompts
from neo4j_graphrag_ext.ask.request import QuestionRequest
from neo4j_graphrag_ext.ask.searching import Embed, Found
from neo4j_graphrag_ext.ask.selection import (
    budgeted_cut,
    fill_depth,
    interest_by_community,
    level_cut,
    room_for_breadth,
    spread,
)
from neo4j_graphrag_ext.ask.subjects import Surroundings, connections, subjects_of
from neo4j_graphrag_ext.ask.wording import without_framing
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.index.bounds import Bounds
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.search import Search
from neo4j_graphrag_ext.results.questions import Plan
from neo4j_graphrag_ext.results.reports import CommunitySummary

Group = tuple[Sequence[Match], float]
"""Matches, the best first, and the share of the room that they may take before those after them."""

_TOKENS_PER_PASSAGE_FETCHED = 50  # in a scope, a passage may hold only one record to read
_TOKENS_PER_FINDING_FETCHED = 400
_TOKENS_PER_RELATIONSHIP = 6  # the least that a line costs
_MATCHES_THAT_STEER = 60
_LONGEST_WHOLE_REPORT = 1500
_BREADTH = 0.4
_WANTED_WHOLE, _PATHS, _DESCRIPTIONS, _FINDINGS = 0.9, 0.4, 0.25, 0.1
_NEIGHBOURS = {"fact": 0.3, "topic": 0.08, "overview": 0.08}
_SAMPLE_HEADING = "Further records, on which there is no report:"


@dataclass(frozen=True)
class Gatherer:
    reader: IndexReader
    bounds: Bounds
    prompts: Prompts

    def level(self, level: int) -> Material:
        if not self.bounds.tops:
            raise SettingsError(
                "Every report spans more than this scope, so --level reads none. Leave it out."
            )
        cut = level_cut(self.bounds.tops, level, self.reader.children)
        return Material(self.bounds, self._excerpts(cut, None))

    def planned(
        self,
        request: QuestionRequest,
        plan: Plan,
        room: int,
        embed: Embed | None,
        needs_reports: bool,
    ) -> Material:
        """With `needs_reports`, they stand in where no search finds anything."""
        own = own_words(request, plan)
        if plan.changes_within:
            words = " ".join([*plan.entities, *plan.everything_about, *plan.searches])
            changes, notes, more = recorded_changes(
                self.reader, self.bounds, plan.changes_within, words
            )
            depth, unread = fill_depth([(changes, 1)], room, self.prompts.size)
            return Material(self.bounds, depth=depth, unread=unread, notes=notes, more_matches=more)
        passages = 20 + room // _TOKENS_PER_PASSAGE_FETCHED
        found = Found(self.reader, self.bounds, own, plan.searches, passages, embed)
        around = Surroundings(self.reader, self.bounds)
        subjects = subjects_of(around, found.pool, plan, own[0], room // _TOKENS_PER_RELATIONSHIP)
        found.pool.add(item for subject in subjects for item in (*subject.own, *subject.about))
        records = found.records()
        paths, notes = connections(around, subjects)
        findings = found.findings(10 + room // _TOKENS_PER_FINDING_FETCHED)
        whole = [subject for subject in subjects if subject.is_wanted_whole]
        first: list[Group] = [
            (_about(whole, records, with_own=True), _WANTED_WHOLE),
            (paths, _PATHS),
            ([Match(i, _heading(s)) for s in subjects for i in s.own], _DESCRIPTIONS),
            (_about(subjects, records), _NEIGHBOURS[plan.kind]),
        ]
        material = Material(
            self.bounds, subjects=subjects, notes=notes, search=found.kind, more_matches=found.more
        )
        matches = [*chain.from_iterable(group for group, _ in first), *records]
        if plan.kind == "overview" or (needs_reports and not matches and not findings):
            sample = self._sample(passages)
            matches += sample
            wanted = sum(self.prompts.size(match.item) for match in first[0][0])
            material, room = self._with_breadth(material, matches, room, wanted)
            shown = {line.source for excerpt in material.reports for line in excerpt.lines}
            findings = [item for item in findings if item not in shown]
            first.append((sample, 0.5 * (not material.reports)))
            material = replace(
                material, more_matches=found.more or len(self.bounds.unreported) > passages
            )
        groups = [
            *first,
            (list(map(_found_finding, findings)), _FINDINGS),
            (records, 1),
        ]
        depth, unread = fill_depth(groups, room, self.prompts.size)
        leaves = sorted({match.item.community_id for match in depth}) if material.reports else []
        return replace(material, depth=depth, unread=unread, above=self.reader.paths(leaves))

    def _with_breadth(
        self, material: Material, matches: list[Match], room: int, wanted_whole: int
    ) -> tuple[Material, int]:
        """With a cut of reports, and the room that it leaves."""
        share = max(0.1, min(_BREADTH, 1 - wanted_whole / _WANTED_WHOLE / room))
        breadth = room_for_breadth(room, matches, self.prompts.size, share)
        breadth = max(
            breadth,
            min(room, *(top.report_tokens for top in self.bounds.tops), _LONGEST_WHOLE_REPORT),
        )
        longest = max(breadth // 3, min(breadth, _LONGEST_WHOLE_REPORT))
        steering = matches[:_MATCHES_THAT_STEER]
        paths = self.reader.paths(sorted({match.item.community_id for match in steering}))
        interest = interest_by_community(steering, paths)
        cut = budgeted_cut(self.bounds.tops, breadth, interest, self.reader.children, longest)
        excerpts = self._excerpts(cut, longest)
        covered, whole = (sum(c.entity_count for c in part) for part in (cut, self.bounds.tops))
        more = covered < whole or any(c.child_count or c.report_tokens > longest for c in cut)
        left = room - sum(min(community.report_tokens, longest) for community in cut)
        return replace(material, reports=excerpts, more_reports=more), left

    def _excerpts(self, cut: list[CommunitySummary], longest: int | None) -> list[Excerpt]:
        reports = self.reader.reports([community.id for community in cut])
        return [self.prompts.excerpt(*pair, longest) for pair in zip(cut, reports, strict=True)]

    def _sample(self, passages: int) -> list[Match]:
        """Where a scope has no report to give breadth, its records do, evenly spread."""
        ids = spread(self.bounds.unreported, passages)
        records = Search(self.reader, self.bounds).records(ids)
        records.sort(key=lambda record: int(record.id.rpartition("-")[2]))
        return [Match(Item.of_record(record), _SAMPLE_HEADING) for record in records]


def own_words(request: QuestionRequest, plan: Plan) -> list[str]:
    """A follow-up that no plan has reworded takes its subject from the question before."""
    own = [plan.question]
    if plan.question == request.text and not plan.searches:
        own += [message.text for message in request.history if message.role == "user"][-1:]
    return [without_framing(text[:1000], plan.framing) for text in own]


def _found_finding(item: Item) -> Match:
    return Match(item, f"Findings of reports{caveat(item.community) if item.community else ''}:")


def _heading(subject: Subject) -> str:
    return f"About {subject.name}:"


def _about(
    subjects: Iterable[Subject], ranked: Sequence[Match], with_own: bool = False
) -> list[Match]:
    """The subjects take turns, each with what matches the searches best."""
    rank = {match.item: at for at, match in enumerate(ranked)}
    columns = [
        [
            Match(item, _heading(subject))
            for item in subject.own * with_own
            + sorted(subject.about, key=lambda i: rank.get(i, len(rank)))
        ]
        for subject in subjects
    ]
    return [match for row in zip_longest(*columns) for match in row if match]
