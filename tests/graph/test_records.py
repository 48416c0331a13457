import random

import pytest

from neo4j_graphrag_ext.graph.records import (
    assemble,
    claim,
    entity,
    key_of,
    kind_of,
    relationship,
    slot_of,
)
from tests.build.planning.sketches import Link, Sketch


def named(name):
    return entity(name, name, "", "")


def identities(graph):
    return [(record.id, record.digest) for record in graph]


def test_an_entity_is_one_line_of_what_it_has():
    assert entity("1", "Ada", "Person", "A countess.").text == "Ada (Person): A countess."
    assert named("Ada").text == "Ada"


@pytest.mark.parametrize(
    ("source", "target", "type", "body", "text"),
    [
        ("Ada", "Bo", "OWNS", "", "Ada -OWNS-> Bo"),
        ("Ada", "Bo", "RELATED", "", "Ada -RELATED-> Bo"),
        ("Ada", "Bo", "RELATED", "Old friends.", "Ada -> Bo: Old friends."),
        ("Ada", "Bo", "RELATED", "Bo met Ada.", "Bo met Ada."),
        ("Ada", "Bo", "PAYS", "Ada and Bo agreed.", "PAYS: Ada and Bo agreed."),
        ("Ada", "Bo", "PAYS", "Bo and Ada agreed.", "Ada -PAYS-> Bo: Bo and Ada agreed."),
        ("Ada", "Bo", "RELATED", "Ada met Bob.", "Ada -> Bo: Ada met Bob."),
        ("Ada", "Ada Lee", "RELATED", "Ada Lee left.", "Ada -> Ada Lee: Ada Lee left."),
        ("Ada", "Ada Lee", "IS", "Ada is Ada Lee.", "IS: Ada is Ada Lee."),
        ("Ada", "Ada", "RELATED", "Ada left.", "Ada -> Ada: Ada left."),
        ("行者", "阴山", "RELATED", "行者在阴山降妖。", "行者在阴山降妖。"),
        ("IBM", "李明", "RELATED", "李明在IBM工作。", "李明在IBM工作。"),
        ("行者", "孙行者", "RELATED", "孙行者的别名。", "行者 -> 孙行者: 孙行者的别名。"),
        ("天", "行者", "RELATED", "行者今天到了。", "天 -> 行者: 行者今天到了。"),
    ],
)
def test_a_relationship_names_its_ends_unless_its_text_clearly_does(
    source, target, type, body, text
):
    assert relationship(named(source), named(target), type, body).text == text


def test_an_undirected_relationship_has_no_arrow():
    assert relationship(named("Ada"), named("Bo"), "MET", "", directed=False).text == "Ada -MET- Bo"


@pytest.mark.parametrize(
    ("weight", "used"),
    [
        *((odd, 1) for odd in (None, 0, -3, float("nan"), float("-inf"), "heavy", [2])),
        ("2.5", 2.5),
        (float("inf"), 1e6),
        (1e-300, 1e-6),
    ],
)
def test_weights_are_positive_and_finite(weight, used):
    assert relationship(named("Ada"), named("Bo"), "", "", weight).weight == used


def test_a_claim_names_ends_that_are_not_entities_too():
    bo = named("Bo")
    made = claim("1", "A stranger", bo, "Debt", "Owes 5.")
    assert made.text == "Claim about A stranger and Bo (Debt): Owes 5."
    assert (made.source, made.target) == (None, bo)


def test_an_id_lasts_through_edits_and_the_digest_does_not():
    before = Sketch({"a": "old", "b": "old"}, [Link("a", "b", "old")]).graph()
    after = Sketch({"a": "new", "b": "new"}, [Link("a", "b", "new")]).graph()
    for old, new in zip(before, after, strict=True):
        lasting = slot_of if old.kind == "relationship" else int  # it has no key of its own
        assert lasting(old.id) == lasting(new.id) and old.digest != new.digest


def test_a_rename_changes_a_relationship_even_if_its_text_stays():
    sketch = Sketch({"Ada Lee": "", "Bo": ""}, [Link("Ada Lee", "Bo", "Ada Lee met Bo")])
    [old] = sketch.graph().relationships
    [new] = (sketch + Sketch(names={"Ada Lee": "Ada"})).graph().relationships
    assert old.text == new.text and old.digest != new.digest


def test_duplicates_get_ids_and_keys_of_their_own():
    graph = Sketch({"a": "", "b": ""}, [Link("a", "b")] * 2, [("a", "", "same")] * 2).graph()
    assert len({record.id for record in graph}) == 6
    assert all(kind_of(record.id) == record.kind for record in graph)
    assert list(map(key_of, graph.relationships)) == ["a -[RELATED]-> b", "a -[RELATED]-> b #2"]


def test_twins_are_told_apart_by_their_relationships_in_any_order():
    def read(seed):
        entities = [named(name) for name in ("Twin", "Twin", "Ada", "Bo")]
        links = [relationship(entities[at], entities[at + 2], "MET", "") for at in (0, 1)]
        random.Random(seed).shuffle(entities)
        return identities(assemble(entities, links, []))

    assert all(read(seed) == read(0) for seed in range(1, 9))


def test_the_digest_of_a_graph_covers_provenance():
    graph = Sketch({"a": ""}).graph()
    before = graph.digest()
    graph.entities[0].chunks = ("chunk-1",)
    assert graph.digest() != before
