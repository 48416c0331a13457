import pytest
from hypothesis import given

from neo4j_graphrag_ext.build.planning.passages import Citations, passages_of
from neo4j_graphrag_ext.index.ids import record_id
from tests.build.planning.sketches import (
    Link,
    Sketch,
    leaf_with,
    planned,
    rngs,
    seeded,
    sketches,
    star,
)


def passages_in(tree):
    for leaf in tree.root.leaves():
        leaf.passages = passages_of(leaf)
    return [passage for leaf in tree.root.leaves() for passage in leaf.passages]


@seeded
@given(sketches)
def test_every_record_is_on_the_one_line_that_cites_it(sketch):
    tree = planned(sketch)
    lines = {
        record_id(passage.id, at): line
        for passage in passages_in(tree)
        for at, line in enumerate(passage.lines)
    }
    cite = Citations(tree)
    assert lines == {cite(record): record.text for record in tree.leaf_of}
    assert len(lines) == len(tree.leaf_of)


@seeded
@given(sketches, rngs)
def test_the_cut_depends_on_neither_order_nor_degrees(sketch, rng):
    for leaf in planned(sketch).root.leaves():
        before = passages_of(leaf)
        rng.shuffle(leaf.records)
        for record in leaf.records:
            record.degree = rng.randrange(9)
        assert passages_of(leaf) == before


def test_an_entity_shares_a_short_passage_with_its_relationships():
    sketch = star(30) + Sketch({f"spoke-{at}": "long" * 50 for at in range(30)})
    for passage in passages_in(planned(sketch)):
        assert sum(map(len, passage.lines)) <= 640
        assert all(r.source in passage.records for r in passage.records if r.source)


@pytest.mark.parametrize(
    "text",
    [" ".join(map(str, range(20_000))), "x" * 100_000, "取经" * 20_000],
    ids=["words", "unbroken", "chinese"],
)
def test_a_long_record_is_spread_over_passages_with_nothing_lost(text):
    tree = planned(Sketch({"Ada": text, "Bo": ""}, [Link("Bo", "Ada")]))
    pieces = [
        line
        for passage in passages_of(leaf_with(tree, "Ada"))
        for record, line in zip(passage.records, passage.lines, strict=True)
        if record.key == "Ada"
    ]
    assert all(piece.startswith("Ada") and len(piece.encode()) < 4100 for piece in pieces)
    joined = "".join(piece.partition(":")[2] for piece in pieces).replace(" ", "")
    if len(set(text)) > 2:
        assert joined == text.replace(" ", "")
    else:  # equal pieces are stored once
        assert set(joined) == set(text)
