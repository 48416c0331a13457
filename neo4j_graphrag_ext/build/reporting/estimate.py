"""What the outstanding reports will cost, worked out without a model."""

from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.composer import Composer
from neo4j_graphrag_ext.build.reporting.context import replaced_by_reports
from neo4j_graphrag_ext.llm.usage import TYPICAL_REPLY_TOKENS
from neo4j_graphrag_ext.results.usage import StageUsage

_LIKELY_REPORT_TOKENS = 400  # models differ, so not the upper size that planning leaves room for


def estimate_reports(
    outstanding: list[Community], composer: Composer, report_tokens: int | None
) -> StageUsage:
    """`report_tokens` is the mean size of the index's reports so far."""
    size = report_tokens or _LIKELY_REPORT_TOKENS
    tokens = 0
    for community in outstanding:
        needed = community.tokens
        if community.children:
            replaced, needed = replaced_by_reports(
                dict.fromkeys(community.children, size), composer.room
            )
            needed += composer.tokens_of_links(community, replaced, composer.room - needed)
        tokens += composer.overhead + min(needed, composer.room)
    calls = len(outstanding)
    return StageUsage(calls=calls, prompt_tokens=tokens, output_tokens=calls * TYPICAL_REPLY_TOKENS)
