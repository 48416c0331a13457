from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given

from neo4j_graphrag_ext.build.planning.limits import TYPICAL_REPORT_TOKENS, Limits
from tests.build.planning.sketches import (
    LIMITS,
    Link,
    Sketch,
    assert_sound,
    leaf_with,
    members,
    plan_of,
    planned,
    rngs,
    seeded,
    sketches,
    star,
    village,
    villages,
)

NEW = replace(LIMITS, children_most=LIMITS.children)
CLIQUE = [f"c{at}" for at in range(25)]
ODD = {
    "one entity": Sketch({"a": ""}),
    "no relationships": Sketch({f"n{at}": "alone" for at in range(300)}),
    "self-loops": Sketch(dict.fromkeys(CLIQUE, "vain"), [Link(key, key) for key in CLIQUE]),
    "parallel links": Sketch({"a": "", "b": ""}, [Link("a", "b")] * 100),
    "star": star(300),
    "clique": Sketch(dict.fromkeys(CLIQUE, ""), [Link(*two) for two in combinations(CLIQUE, 2)]),
    "claims about no entity": Sketch({"a": ""}, [], [("x", "", f"is {n}") for n in range(90)]),
}


@seeded
@given(sketches)
def test_any_graph_gives_a_sound_tree_with_room_to_grow(sketch):
    tree = planned(sketch)
    assert_sound(tree, sketch, NEW)
    assert all(c.tokens <= LIMITS.leaf_filled or len(members(c)) <= 1 for c in tree.root.leaves())


@pytest.mark.parametrize("name", ODD)
def test_odd_graphs_give_a_sound_tree(name):
    assert_sound(planned(ODD[name]), ODD[name], NEW)


@seeded
@given(sketches, rngs)
def test_the_order_of_writing_does_not_matter(sketch, rng):
    assert plan_of(planned(sketch.shuffled(rng))) == plan_of(planned(sketch))


def test_leaves_follow_the_links():
    leaves = planned(villages(12)).root.leaves()
    assert sorted(sorted(members(leaf)) for leaf in leaves) == sorted(
        list(village(f"v{at}").entities) for at in range(12)
    )


def test_a_relationship_belongs_with_its_end_of_lower_degree():
    tree = planned(star(100))
    links = [record for record in tree.leaf_of if record.kind == "relationship"]
    assert all(tree.leaf_of[link] is tree.leaf_of[link.source] for link in links)
    assert 0 < tree.inside_share(links) < 0.5


def test_a_claim_belongs_with_its_subject_or_else_its_object():
    claims = [("v0-1", "v2-1", "first"), ("a stranger", "v2-1", "second")]
    tree = planned(villages(3) + Sketch(claims=claims))
    leaf_of = {r.text.split()[-1]: leaf for r, leaf in tree.leaf_of.items() if r.kind == "claim"}
    assert leaf_of == {"first": leaf_with(tree, "v0-1"), "second": leaf_with(tree, "v2-1")}


@pytest.mark.parametrize("name", ["no relationships", "star"])
def test_what_cannot_be_clustered_is_packed_into_full_leaves(name):
    sizes = sorted(leaf.tokens for leaf in planned(ODD[name]).root.leaves())
    assert sizes[1] > 0.9 * LIMITS.leaf


@pytest.mark.parametrize("room", [400, 2000, 7570, 100_000])
@pytest.mark.parametrize("leaf_tokens", [None, 100, 10**6])
def test_limits_stay_within_the_prompt(room, leaf_tokens):
    limits = Limits.within(room, leaf_tokens)
    assert limits.leaf <= limits.leaf_most <= room
    assert 3 <= limits.children <= limits.children_most <= max(3, room // TYPICAL_REPORT_TOKENS)
