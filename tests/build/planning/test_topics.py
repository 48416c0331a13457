"""Leaves where relationships are missing, or say little."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from neo4j_graphrag_ext.build.clustering.ties import ties
from neo4j_graphrag_ext.build.planning import affinity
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
    villages,
)
from tests.build.planning.test_replanning import touched

ENGLISH = {
    "sea": "harbour ferry sailor anchor tide mast cargo",
    "law": "court judge appeal verdict lawyer trial fine",
    "farm": "barn wheat tractor harvest cattle plough hay",
    "song": "choir melody violin chorus tempo opera drum",
}
CHINESE = {
    "sea": "港口 渡轮 水手 船锚 潮汐 桅杆 货物",
    "law": "法院 法官 上诉 判决 律师 审判 罚款",
    "farm": "谷仓 小麦 农机 收割 牲畜 犁地 干草",
    "song": "合唱 旋律 提琴 副歌 节奏 歌剧 锣鼓",
}
ROOMY = replace(LIMITS, leaf=400, leaf_most=500)


def loners(topics, each=16, joiner=" "):
    """Keys end in the topic. In alphabetical order, the topics take turns."""
    rng = random.Random(1)
    entities = {
        f"{at:03}-{topic}": joiner.join(rng.sample(words.split(), 4))
        for at in range(each)
        for topic, words in topics.items()
    }
    return Sketch(entities, names={key: str(at) for at, key in enumerate(entities)})


def topics_of(tree):
    return [{key.split("-")[1] for key in members(leaf)} for leaf in tree.root.leaves()]


def trade(customers=24):
    """Orders by customer and shipper, and products by supplier."""
    rng, sketch = random.Random(1), Sketch()

    def add(label, count):
        keys = [f"{label}{at}" for at in range(count)]
        sketch.entities |= dict.fromkeys(keys, "")
        sketch.labels |= dict.fromkeys(keys, label)
        return keys

    buyers, shippers = add("Customer", customers), add("Shipper", 2)
    suppliers, products = add("Supplier", 8), add("Product", 24)
    for at, product in enumerate(products):
        sketch.links.append(Link(suppliers[at % 8], product, "", type="SUPPLIES"))
    for at, order in enumerate(add("Order", 5 * customers)):
        sketch.links += [
            Link(buyers[at % customers], order, "", type="PLACED"),
            Link(order, rng.choice(shippers), "", type="SHIPPED_BY"),
            *(Link(order, product, "", type="HOLDS") for product in rng.sample(products, 3)),
        ]
    return sketch


@seeded
@given(rngs)
def test_ties_are_few_positive_and_only_between_items_that_share_a_term(rng):
    terms = [rng.choices(range(40), k=rng.randrange(6)) for _ in range(rng.randrange(1, 200))]
    seekers = np.array([rng.random() < 0.7 for _ in terms])
    found = list(ties(terms, seekers))
    for source, target, weight in found:
        assert seekers[source] and source != target and 0 < weight <= 1
        assert set(terms[source]) & set(terms[target])
    assert max(Counter(source for source, _, _ in found).values(), default=0) <= 24


@pytest.mark.parametrize(
    "sketch", [loners(ENGLISH), loners(CHINESE, 32, "")], ids=["English", "Chinese"]
)
def test_entities_with_no_relationship_are_grouped_by_their_words(sketch):
    tree = planned(sketch)
    assert_sound(tree, sketch)
    assert [len(topics) for topics in topics_of(tree)] == [1] * 4


def test_entities_with_no_text_are_grouped_by_their_sources():
    sketch = loners(ENGLISH, 40)
    chunks = {key: (f"chunk of {key[4:]}",) for key in sketch.entities}
    bare = replace(sketch, entities=dict.fromkeys(sketch.entities, ""), chunks=chunks)
    assert [len(topics) for topics in topics_of(planned(bare))] == [1] * 4


def test_topics_that_shade_into_each_other_take_no_more_leaves_than_plain_packing():
    rng = random.Random(1)
    words = [a + b + "x" for a in "bcdfghjklm" for b in "bcdfghjklm"]
    texts = {str(at): " ".join(rng.sample(words, 5)) for at in range(600)}
    leaves = planned(Sketch(texts), limits=ROOMY).root.leaves()
    assert len(leaves) <= sum(leaf.tokens for leaf in leaves) // ROOMY.leaf + 1


def test_ties_do_not_count_as_relationships():
    tree = planned(loners(ENGLISH))
    assert {(record.kind, record.degree) for record in tree.leaf_of} == {("entity", 0)}


@pytest.mark.parametrize("topic", ENGLISH)
def test_a_new_loner_joins_its_topic_and_no_other_leaf_changes(topic):
    sketch = loners(ENGLISH) + villages(3)
    before = planned(sketch)
    after = planned(sketch + Sketch({"new": " ".join(ENGLISH[topic].split()[:2])}), before)
    assert touched(after, before) == {leaf_with(before, f"000-{topic}").id}


def test_a_new_topic_gets_a_leaf_of_its_own():
    known = {topic: words for topic, words in ENGLISH.items() if topic != "song"}
    before = planned(loners(known))
    songs = loners({"song": ENGLISH["song"]})
    after = planned(loners(known) + replace(songs, names={}), before)
    assert touched(after, before) == {leaf_with(after, "000-song").id}
    assert members(leaf_with(after, "000-song")) == songs.entities.keys()


def test_no_ties_are_computed_where_relationships_place_every_new_entity(monkeypatch):
    sketch = loners(ENGLISH) + villages(3)
    before = planned(sketch)
    monkeypatch.delattr(affinity, "ties")
    more = Sketch({"new": "", "000-sea": "tide"}, [Link("new", "v1-1")])
    assert_sound(planned(sketch + more, before), sketch + more)


def test_customers_keep_their_orders_and_suppliers_their_products():
    sketch = trade()
    tree = planned(sketch, limits=ROOMY)
    assert_sound(tree, sketch, ROOMY)
    owned = [record for record in tree.leaf_of if record.type in ("PLACED", "SUPPLIES")]
    assert tree.inside_share(owned) == 1
    for leaf in tree.root.leaves():
        assert not {"Customer", "Supplier"} <= {record.type for record in leaf.records}


def test_a_new_customer_and_its_orders_arrive_together():
    before = planned(trade(), limits=ROOMY)
    links = [Link("new", order, "", type="PLACED") for order in "ab"] + [
        Link("a", "Product0", "", type="HOLDS"),
        Link("b", "Shipper1", "", type="SHIPPED_BY"),
    ]
    labels = {"new": "Customer", "a": "Order", "b": "Order"}
    more = Sketch(dict.fromkeys(labels, ""), links, labels=labels)
    after = planned(trade() + more, before, ROOMY)
    assert len({leaf_with(after, key) for key in labels}) == 1


def test_what_two_hubs_share_fills_several_leaves_and_one_more_link_changes_one():
    calls = [Link("a", "b", f"call {at:03}") for at in range(200)]
    sketch = Sketch({"a": "", "b": ""}, calls)
    before = planned(sketch)
    assert max(leaf.tokens for leaf in before.root.leaves()) <= LIMITS.leaf_filled
    assert plan_of(planned(sketch, before)) == plan_of(before)
    after = planned(sketch + Sketch(links=[Link("a", "b", "call 200")]), before)
    assert len(touched(after, before)) == 1
