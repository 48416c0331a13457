from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.build.planning.difference import compare
from tests.build.planning.sketches import (
    LIMITS,
    Link,
    Sketch,
    assert_sound,
    leaf_with,
    manifest,
    members,
    plan_of,
    planned,
    rngs,
    scattered,
    seeded,
    sketches,
    village,
    villages,
)

LAND = villages(12)
TREE = planned(LAND)


def replanned(sketch):
    tree = planned(sketch, TREE)
    assert_sound(tree, sketch)
    return tree


def touched(after, before=TREE):
    """The ids of leaves that are new, gone or different."""
    old, new = ({(c.id, manifest(c)) for c in tree.root.leaves()} for tree in (before, after))
    return {id for id, _ in old ^ new}


def parents(tree):
    return {saved.community_id: saved.parent_id for saved in plan_of(tree).values()}


def leaves_with(*keys):
    return {leaf_with(TREE, key).id for key in keys}


def edited(sketch, rng, step):
    keys = list(sketch.entities)
    some = rng.sample(keys, rng.randrange(len(keys)))
    size, prefix = rng.choice([1, 5, 60]), f"step{step}-"
    return rng.choice(
        [
            sketch + scattered(rng, size, prefix, keys),
            sketch + scattered(rng, size, prefix),
            scattered(rng, size, prefix),
            sketch.without(set(some)),
            sketch.without(set(some[:2])),
            sketch + Sketch(dict.fromkeys(some[:5], "word " * rng.choice([0, 40, 200]))),
            sketch + Sketch(names=dict.fromkeys(some[:3], f"Renamed {step}")),
            sketch.merged(*some[:2]) if len(some) > 1 else sketch,
            replace(sketch, links=rng.sample(sketch.links, len(sketch.links) * 3 // 4)),
        ]
    )


@seeded
@given(sketches, rngs)
def test_any_sequence_of_edits_leaves_a_sound_and_settled_tree(sketch, rng):
    tree = planned(sketch)
    for step in range(5):
        sketch, before = edited(sketch, rng, step), tree
        tree = planned(sketch, before)
        assert_sound(tree, sketch)
        assert plan_of(planned(sketch.shuffled(rng), before)) == plan_of(tree)
        assert plan_of(planned(sketch, tree)) == plan_of(tree)


@seeded
@given(sketches, rngs, st.sampled_from(["add", "edit", "delete"]))
def test_one_changed_relationship_changes_one_leaf(sketch, rng, change):
    link = Link(*rng.choices(list(sketch.entities), k=2), "zzz old")
    had = [] if change == "add" else [link]
    has = [] if change == "delete" else [replace(link, text="zzz new")]
    limits = replace(LIMITS, leaf=400, leaf_most=500)
    before = planned(sketch + Sketch(links=had), limits=limits)
    after = planned(sketch + Sketch(links=has), before, limits)
    assert len(touched(after, before)) == 1
    assert parents(after) == parents(before)
    assert list(map(members, after.root.leaves())) == list(map(members, before.root.leaves()))


def test_a_relationship_keeps_its_leaf_when_the_degrees_turn():
    [road] = [r for r in TREE.leaf_of if r.text == "v1-0 -> v0-3: visits"]
    [owner] = [end.key for end in road.ends if TREE.leaf_of[end] is TREE.leaf_of[road]]
    tree = replanned(LAND + Sketch(links=[Link(owner, f"{owner[:2]}-{n}") for n in (1, 2)]))
    assert touched(tree) == leaves_with(owner)


def test_a_new_weight_changes_nothing():
    heavier = replace(LAND, links=[replace(link, weight=9) for link in LAND.links])
    assert plan_of(replanned(heavier)) == plan_of(TREE)


def test_a_rename_reaches_every_leaf_that_shows_the_name():
    far = Sketch(links=[Link("v0-1", f"v{at}-1", "writes to", 0.1) for at in (4, 8)])
    before = planned(LAND + far)
    after = planned(LAND + far + Sketch(names={"v0-1": "Ada"}), before)
    assert touched(after, before) == {leaf_with(before, f"v{at}-1").id for at in (0, 4, 8)}
    assert not [record for record in after.leaf_of if "v0-1" in record.text]


def test_a_merge_touches_the_leaves_of_both_entities_at_most():
    tree = replanned(LAND.merged("v2-1", "v7-1"))
    assert leaves_with("v2-1") <= touched(tree) <= leaves_with("v2-1", "v7-1")


def test_a_chain_of_new_entities_joins_the_best_connected_leaf():
    links = [Link("a", "v5-1"), Link("a", "v5-2"), Link("a", "v9-1"), Link("b", "a")]
    tree = replanned(LAND + Sketch({"a": "", "b": ""}, links))
    assert {leaf_with(tree, key).id for key in "ab"} == leaves_with("v5-1")


def test_a_new_loner_joins_a_leaf_and_gets_no_report_of_its_own():
    tree = replanned(LAND + Sketch({"loner": ""}))
    assert len(touched(tree)) == 1
    assert parents(tree) == parents(TREE)


def test_an_overfull_leaf_is_split_into_siblings():
    longer = Sketch(dict.fromkeys(village("v3").entities, "word " * 30))
    tree = replanned(LAND + longer)
    parts = {leaf_with(tree, key) for key in longer.entities}
    assert len(parts) > 1
    assert len({part.parent for part in parts}) == 1
    assert touched(tree) == {part.id for part in parts} > leaves_with("v3-0")


def test_a_large_new_region_is_clustered_on_its_own():
    region = villages(6, "new")
    tree = replanned(LAND + region)
    new = [leaf for leaf in tree.root.leaves() if leaf.id in touched(tree)]
    assert sorted(map(len, map(members, new))) == [6] * 6
    assert touched(tree).isdisjoint(parents(TREE))


def test_an_empty_leaf_goes():
    tree = replanned(LAND.without(village("v11").entities))
    assert leaves_with("v11-0").isdisjoint(parents(tree))
    assert touched(tree) <= leaves_with("v11-0", "v10-0")


def test_a_nearly_empty_leaf_merges_into_its_neighbour():
    tree = replanned(LAND.without({f"v11-{at}" for at in range(1, 6)}))
    assert {leaf_with(tree, "v11-0").id} == leaves_with("v10-0")


def test_the_last_leaf_becomes_the_root():
    tree = replanned(village("v4"))
    assert {tree.root.id} == leaves_with("v4-0")


def test_a_lower_limit_reopens_only_leaves_that_have_no_report_yet():
    lower, unwritten = replace(LIMITS, leaf=50, leaf_most=60), leaves_with("v6-0")
    tree = planned(LAND, TREE, lower, is_written=lambda leaf: leaf.id not in unwritten)
    assert touched(tree) & parents(TREE).keys() == unwritten
    assert all(leaf_with(tree, key).tokens <= 60 for key in village("v6").entities)


def test_changes_are_counted_by_kind():
    changed = LAND.without({"v0-1"}) + Sketch({"v1-1": "moved away"}, claims=[("v2-1", "", "x")])
    difference = compare(changed.graph(), plan_of(TREE))
    assert difference.added == {"claim": 1}
    assert difference.edited == {"entity": 1}
    assert difference.removed == {"entity": 1, "relationship": 2}


def test_a_leaf_too_full_for_newcomers_keeps_its_id_and_its_report():
    sketch = LAND + Sketch({"saga": "word " * 200})
    before = planned(sketch)
    after = planned(
        sketch + Sketch({"a": "", "b": ""}, [Link("a", "b"), Link("a", "saga")]), before
    )
    assert leaf_with(after, "saga").id == leaf_with(before, "saga").id
