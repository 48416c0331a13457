import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.build.planning.appends import keeps_all, text_of
from neo4j_graphrag_ext.build.planning.passages import lines_of
from neo4j_graphrag_ext.graph.records import Record, entity


@pytest.mark.parametrize(
    ("old", "new", "has_items", "is_gain"),
    [
        ("Ada: Sings.", "Ada: Sings. Dances.", False, True),
        ("Ada: Sings. (age: 3)", "Ada: Sings. Sings. (age: 3)", False, True),
        ("Ada: 唱歌。", "Ada: 唱歌。跳舞。", False, True),
        ("Ada", "Ada: Sings.", False, True),
        ("Ada: sings", "Ada: sings dances", True, True),
        ("Ada: Sings. (tags: a)", "Ada: Sings. (tags: a, b)", True, True),
        ("Ada: tags: a; age: 3", "Ada: tags: a, b; age: 3", False, True),
        ("Ada: sings", "Ada: sings no more", False, False),
        ("Ada: sings", "Ada: sings, they lie", False, False),
        ("Ada: Owes 3.", "Ada: Owes 3.5", False, False),
        ("Ada: Owes 10.", "Ada: Owes 100.", True, False),
        ("Ada: Sings.", "Ada: Never. Sings.", False, False),
        ("Ada: Sings. Dances.", "Ada: Sings.", False, False),
    ],
)
def test_what_counts_as_appending(old, new, has_items, is_gain):
    assert keeps_all(old, Record("entity", new, has_items=has_items)) == is_gain


@given(st.text("ab .,;()", max_size=12), st.text("ab .,;()", max_size=16), st.booleans())
def test_a_gain_keeps_every_character(old, new, has_items):
    if keeps_all(old, Record("entity", new, has_items=has_items)):
        kept = iter(new)
        assert all(character in kept for character in old)


@pytest.mark.parametrize("joiner", [" ", "经"])
def test_a_long_record_is_put_together_again(joiner):
    record = entity("a", "Ada", "", joiner.join(map(str, range(3000))))
    assert len(lines := lines_of(record)) > 2
    assert text_of(lines, record.text + " More.") == record.text
