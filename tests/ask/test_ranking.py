from datetime import timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.ask.paths import paths_between
from neo4j_graphrag_ext.ask.ranking import Facet, Pool, fuse
from neo4j_graphrag_ext.ask.wording import changes_within, without_framing
from neo4j_graphrag_ext.index.terms import phrases_of, stems_of
from tests.ask.parts import record


def ranked(texts, *searches):
    matches = fuse(Pool(map(record, texts)), [Facet(search) for search in searches])
    return [match.item.record.name for match in matches]


def test_phrases_keep_a_name_whole_and_drop_function_words():
    assert phrases_of("What does libc6-dev's owner do?") == ["libc6-dev", "libc6", "dev", "owner"]
    assert phrases_of("谁是孙悟空?") == ["谁是", "是孙", "孙悟", "悟空"]
    assert phrases_of("Who told us about it?") == ["told"]
    assert "who" in phrases_of("The Who")


def test_stems_join_the_forms_of_a_word():
    assert stems_of("The baker's ovens burned") == stems_of("bakers oven burning")


def test_framing_is_not_searched_for_unless_it_is_a_name():
    assert phrases_of(without_framing("What are the main themes, and what changed?")) == []
    assert phrases_of(without_framing("What did we ship?", ["ship"])) == []
    assert phrases_of(without_framing("Which ship sails the Main?")) == ["ship", "sails", "main"]


@pytest.mark.parametrize(
    ("question", "days"),
    [
        ("What changed this week?", 7),
        ("what's new", 7),
        ("What has changed in the last 3 days?", 3),
        ("What changed since yesterday?", 2),
        ("What changed in Scrooge this week?", None),
    ],
)
def test_a_question_on_changes_is_known_by_its_wording(question, days):
    assert changes_within(question) == (days and timedelta(days))


def test_a_small_facet_gets_its_best_record_beside_a_large_one():
    stalls = [f"Stall {n}: sells red apples and red pears" for n in range(30)]
    order = ranked([*stalls, "Forge: shoes horses and oxen"], "red apples and pears", "horses")
    assert "Forge" in order[:2]


def test_a_longer_name_hides_one_inside_it_and_numbers_are_never_other_forms():
    pool = Pool(map(record, ["Mill: a", "Old Mill: b", "Order 10248: c", "Order 10249: d"]))
    named = pool.named_in("Did the Old Mill send order 10248?")
    assert [[item.record.name for item in items] for items in named] == [
        ["Old Mill"],
        ["Order 10248"],
    ]


@given(
    st.lists(st.tuples(st.sampled_from("abcdefghij"), st.sampled_from("abcdefghij")), max_size=14)
)
def test_paths_are_real_and_the_first_is_a_shortest_one(pairs):
    links = [record("", "relationship", source=a, target=b).record for a, b in pairs]

    def about(keys):
        found = {key: [link for link in links if key in (link.source, link.target)] for key in keys}
        return {key: (own, len(own)) for key, own in found.items()}

    reached, distance = {"a"}, 0
    while "j" not in reached and distance < 7:
        reached |= {end for pair in pairs if reached & set(pair) for end in pair}
        distance += 1
    paths = paths_between({"a"}, {"j"}, about)
    assert [len(path) - 1 for path in paths.keys[:1]] == [distance] * (distance <= 6)
    for path, steps in zip(paths.keys, paths.links, strict=True):
        assert (path[0], path[-1], len(set(path))) == ("a", "j", len(path))
        assert {frozenset((s.source, s.target)) for s in steps} == set(
            map(frozenset, pairwise(path))
        )
