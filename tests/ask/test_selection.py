from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.ask.material import Match
from neo4j_graphrag_ext.ask.selection import (
    budgeted_cut,
    fill_depth,
    interest_by_community,
    level_cut,
    room_for_breadth,
)
from neo4j_graphrag_ext.results.reports import CommunitySummary
from tests.ask.parts import record

shapes = st.recursive(
    st.integers(1, 50), lambda below: st.lists(below, min_size=2, max_size=4), max_leaves=30
)


class Tree:
    """From nested lists of leaf sizes. A community's id is its path."""

    def __init__(self, shape):
        self.all = []
        self.root = self._add(shape, "0", None)

    def _add(self, shape, id, parent_id):
        parts = shape if isinstance(shape, list) else []
        below = [self._add(part, f"{id}{at}", id) for at, part in enumerate(parts)]
        community = CommunitySummary.model_construct(
            id=id,
            parent_id=parent_id,
            level=len(id) - 1,
            child_count=len(below),
            entity_count=sum(child.entity_count for child in below) or shape,
            report_tokens=100,
        )
        self.all.append(community)
        return community

    def children(self, ids):
        return [community for community in self.all if community.parent_id in ids]

    def is_covered_once(self, cut):
        leaves = [community.id for community in self.all if not community.child_count]
        covered = Counter(leaf for leaf in leaves for c in cut if leaf.startswith(c.id))
        return covered == Counter(leaves)


def match(text, community_id="0", kind="entity"):
    return Match(record(text, kind=kind, community_id=community_id), "Found:")


def size(item):
    return len(item.text)


@given(shapes, st.integers(0, 6))
def test_a_level_covers_every_entity_once(shape, level):
    tree = Tree(shape)
    cut = level_cut([tree.root], level, tree.children)
    assert tree.is_covered_once(cut)
    assert all(c.level == level or (c.level < level and not c.child_count) for c in cut)


@given(shapes, st.integers(100, 4000))
def test_a_budgeted_cut_covers_every_entity_once_and_uses_its_room(shape, room):
    tree = Tree(shape)
    cut = budgeted_cut([tree.root], room, {}, tree.children, 100)
    assert tree.is_covered_once(cut)
    assert 100 * len(cut) <= room
    assert all(100 * (len(cut) + c.child_count - 1) > room for c in cut if c.child_count)


def test_the_cut_opens_where_the_question_matches():
    tree = Tree([[50, 50], [1, 1]])
    interest = interest_by_community([match("x", "011")], {"011": ["011", "01", "0"]})
    assert [c.id for c in budgeted_cut([tree.root], 300, {}, tree.children, 100)] == [
        "001",
        "000",
        "01",
    ]
    cut = budgeted_cut([tree.root], 300, interest, tree.children, 100)
    assert {community.id for community in cut} == {"00", "010", "011"}


@given(st.lists(st.integers(1, 90)), st.lists(st.integers(1, 90)), st.integers(0, 600))
def test_every_match_is_read_or_counted(record_sizes, finding_sizes, room):
    records = [match("r" * length) for length in record_sizes]
    findings = [match("f" * length, kind="claim") for length in finding_sizes]
    taken, unread = fill_depth([(findings, 0.15), (records, 1)], room, size)
    assert Counter(taken + unread) == Counter(records + findings)
    assert sum(size(one.item) for one in taken) <= room
    assert not unread or sum(record_sizes + finding_sizes) > room


def test_breadth_gets_what_the_matches_cannot_use():
    assert room_for_breadth(1000, [match("x" * 100)], size, 0.5) == 900
    assert room_for_breadth(1000, [match("x" * 100)] * 20, size, 0.5) == 500
