"""Loading a question's material from Neo4j: never the graph, and never all reports."""

import logging
from collections.abc import Callable

from neo4j_graphrag_ext.ask.material import Material
from neo4j_graphrag_ext.ask.prompts import Prompts
from neo4j_graphrag_ext.ask.ranking import RecordRanking, rank_findings
from neo4j_graphrag_ext.ask.selection import (
    budgeted_cut,
    fill_depth,
    interest_by_community,
    level_cut,
    room_for_breadth,
)
from neo4j_graphrag_ext.errors import GraphRAGError, SettingsError
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.search import PassageHit, Search
from neo4j_graphrag_ext.index.terms import phrases_of
from neo4j_graphrag_ext.results.answers import SearchKind
from neo4j_graphrag_ext.results.reports import CommunitySummary

logger = logging.getLogger(__name__)

Embed = Callable[[str], list[float]]
"""The question's vector by the named model."""

_TOKENS_PER_PASSAGE_FETCHED = 100  # about three times as many passages as would fit whole
_TOKENS_PER_FINDING_FETCHED = 400
_MATCHES_THAT_STEER = 60


def gather_level(reader: IndexReader, level: int) -> Material:
    state = reader.state
    cut = level_cut(_root(reader, state), level, reader.children)
    return Material(cut, reader.reports([community.id for community in cut]), [], [], "none")


def gather_budgeted(
    reader: IndexReader,
    question: str,
    budget: int,
    prompts: Prompts,
    embed: Embed | None,
) -> Material:
    state, search = reader.state, Search(reader)
    root, room = _root(reader, state), prompts.room(budget)
    if room < root.report_tokens:
        raise SettingsError(
            f"A budget of {budget:,} tokens cannot hold even the top report. Pass --budget "
            f"{prompts.least_budget(root.report_tokens)} or more."
        )
    phrases, most = phrases_of(question), 20 + room // _TOKENS_PER_PASSAGE_FETCHED
    by_vector, kind = _by_vector(search, state, embed, most // 2)
    ranking = RecordRanking(question, search.passages(phrases, most), by_vector)
    # Without vectors, this is the only way to a record that shares no word with the question.
    if not by_vector and (words := ranking.related_words()):
        ranking.add_related(words, search.passages(words, most // 3))
    records = ranking.matches()
    findings = rank_findings(search.findings(phrases, 10 + room // _TOKENS_PER_FINDING_FETCHED))

    steering = records[:_MATCHES_THAT_STEER]
    paths = reader.paths(sorted({match.item.community_id for match in steering}))
    cut = budgeted_cut(
        root,
        room_for_breadth(room, [*records, *findings], prompts.size),
        interest_by_community(steering, paths),
        reader.children,
    )
    read = [community.id for community in cut]
    findings = [match for match in findings if match.item.community_id not in read]
    room -= sum(community.report_tokens for community in cut)
    depth, unread = fill_depth(records, findings, room, prompts.size)
    return Material(cut, reader.reports(read), depth, unread, kind)


def _root(reader: IndexReader, state: IndexState) -> CommunitySummary:
    return reader.communities([state.root_id or ""])[0]


def _by_vector(
    search: Search, state: IndexState, embed: Embed | None, most: int
) -> tuple[list[PassageHit], SearchKind]:
    if not (embed and state.vector_model):
        return [], "text"
    try:
        return search.similar_passages(embed(state.vector_model), most), "text and vectors"
    except GraphRAGError as error:
        logger.warning("Vector search failed, so only text search is used. %s", error)
        return [], "text (vectors failed)"
