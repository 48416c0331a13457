"""Which reports are owed, what each would cost, whose turn it is, and which go first. No I/O."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from neo4j_graphrag_ext.build.editions.edition import Edition, revise
from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.context import (
    measure,
    replaced_by_reports,
    tokens_saved_by_lists,
)
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.index.plan import Lineage
from neo4j_graphrag_ext.llm.prompt import Template
from neo4j_graphrag_ext.llm.usage import TYPICAL_REPLY_TOKENS
from neo4j_graphrag_ext.results.usage import StageUsage

type Way = Literal["afresh", "amend"]

NEVER = datetime.fromtimestamp(0, UTC)

# Past these, amendments would make a worse report than a fresh one.
_MOST_OF_A_LEAF_AMENDED = 1 / 3
_MOST_OF_A_PARENT_AMENDED = 1 / 2
_MOST_FINDINGS = 16
_NEW_SHARE_THAT_CANNOT_WAIT = 1 / 5
_LIKELY_REPORT_TOKENS = 400  # models differ, so not the upper size that planning leaves room for
_LIKELY_FIGURE_TOKENS = 80
_LIKELY_FINDINGS = 8
_LIKELY_AMENDMENT_TOKENS = 150


@dataclass(frozen=True)
class Pace:
    now: datetime
    interval: timedelta | None
    """None brings everything up to date."""
    retries_failures: bool

    def has_waited(self, paid_at: datetime | None) -> bool:
        return self.interval is None or self.now - (paid_at or NEVER) >= self.interval

    def is_turn_of(self, community: Community) -> bool:
        lineage = community.lineage
        if lineage.is_failed:
            return self.retries_failures
        is_void_leaf = lineage.kind != "model" and not community.children
        return (
            is_void_leaf
            or self.has_waited(lineage.paid_at)
            or _new_share(community) >= _NEW_SHARE_THAT_CANNOT_WAIT
        )


@dataclass(frozen=True)
class Owed:
    community: Community
    way: Way
    prompt_tokens: int

    @property
    def output_tokens(self) -> int:
        return TYPICAL_REPLY_TOKENS if self.way == "afresh" else _LIKELY_AMENDMENT_TOKENS

    @property
    def rank(self) -> tuple[bool, int, float]:
        """Void reports first, and then those furthest behind, each from the leaves up."""
        community = self.community
        return community.lineage.kind == "model", community.height, -_new_share(community)


class Backlog:
    def __init__(self, edition: Edition, amending: Template, report_tokens: int | None) -> None:
        """`report_tokens` is the mean size of the index's reports so far."""
        self.edition = edition
        self.amending = amending
        self._report_tokens = report_tokens or _LIKELY_REPORT_TOKENS

    def owed(self, is_turn_of: Callable[[Community], bool] = lambda community: True) -> list[Owed]:
        """From the bottom up. A parent is listed if its children's turns may give it news."""
        found: dict[Community, Owed] = {}
        for community in self.edition.communities.values():
            below = [found[child] for child in community.children if child in found]
            expected = sum(_LIKELY_FINDINGS if owed.way == "afresh" else 1 for owed in below)
            if (way := self.way(community, expected)) and is_turn_of(community):
                found[community] = Owed(community, way, self._tokens(community, way, expected))
        return list(found.values())

    def way(self, community: Community, expected: int = 0) -> Way | None:
        """`expected` counts the findings that are still to come from below."""
        lineage = community.lineage
        if lineage.kind != "model" or lineage.is_split or lineage.style != self.edition.style:
            return "afresh"
        if not (news := self.news(community) + expected):
            return None
        most = _MOST_OF_A_LEAF_AMENDED * community.tokens
        if community.children:
            heard = sum(len(child.lineage.findings) for child in community.children)
            most = _MOST_OF_A_PARENT_AMENDED * heard
        is_worn = lineage.amended + news >= most or len(lineage.findings) >= _MOST_FINDINGS
        fits = self._tokens(community, "amend", expected) <= self.edition.composer.limit
        return "amend" if fits and not is_worn else "afresh"

    def forget_needless_failures(self) -> None:
        """What the model balked at may have gone, and left nothing to try again."""
        for community in self.edition.communities.values():
            if community.lineage.is_failed and not self.way(community):
                revise(community, is_failed=False)

    def news(self, community: Community) -> int:
        """In the unit of `Lineage.amended`."""
        if community.children:
            return sum(map(len, self.edition.unheard(community).values()))
        return sum(measure(record, self.amending.counter) for record in unseen(community))

    def properties(self) -> dict[str, Any]:
        """Those of the index, for `status` and for a refresh that finds the graph unchanged."""
        owed = self.owed()
        usage = estimate(owed)
        waiting = self.owed(lambda community: not community.lineage.is_failed)
        paid = (one.community.lineage.paid_at or NEVER for one in waiting)
        return {
            "backlog_calls": usage.calls,
            "backlog_prompt_tokens": usage.prompt_tokens,
            "backlog_output_tokens": usage.output_tokens,
            "backlog_paid_at": min(paid, default=None),
        }

    def _tokens(self, community: Community, way: Way, expected: int) -> int:
        composer = self.edition.composer
        if way == "amend":
            each = self._report_tokens // _LIKELY_FINDINGS if community.children else 1
            news = (self.news(community) + expected) * each
            return self.amending.overhead + community.lineage.tokens + news
        if not community.children:
            needed = community.tokens - tokens_saved_by_lists(community.records, composer.counter)
        else:
            sizes = {child: self._size(child.lineage) for child in community.children}
            replaced, needed = replaced_by_reports(sizes, composer.room)
            needed += composer.tokens_of_links(community, replaced, composer.room - needed)
        return composer.overhead + min(needed + _LIKELY_FIGURE_TOKENS, composer.room)

    def _size(self, lineage: Lineage) -> int:
        return lineage.tokens if lineage.kind == "model" else self._report_tokens


def unseen(leaf: Community) -> list[Record]:
    ids = set(leaf.lineage.unseen)
    return [record for record in leaf.records if record.id in ids] if ids else []


def estimate(owed: list[Owed]) -> StageUsage:
    return StageUsage(
        calls=len(owed),
        prompt_tokens=sum(one.prompt_tokens for one in owed),
        output_tokens=sum(one.output_tokens for one in owed),
    )


def affordable(owed: Iterable[Owed], tokens: int) -> set[Community]:
    """The most urgent that some tokens pay for."""
    chosen = set()
    for one in sorted(owed, key=lambda one: one.rank):
        if (tokens := tokens - one.prompt_tokens - one.output_tokens) < 0:
            break
        chosen.add(one.community)
    return chosen


def _new_share(community: Community) -> float:
    if not (gained := community.lineage.gained):
        return 0
    return gained / sum(len(leaf.records) for leaf in community.leaves())
