import pytest
from neo4j.spatial import CartesianPoint
from neo4j.time import Date, DateTime, Duration

from neo4j_graphrag_ext.graph.values import as_body, as_items, as_key, as_text, excerpts


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, ""),
        (" two\r\n lines\t", "two lines"),
        ("\x1b[2Jred\u202e", "[2Jred"),
        ("one<SEP>two<SEP>one", "one, two"),
        (["one", None, "", 2, "one"], "one, 2"),
        (0, "0"),
        (False, "false"),
        (b"\x00\x01", ""),
        (Date(1843, 12, 19), "1843-12-19"),
        (DateTime(1843, 12, 19, 8, 30), "1843-12-19T08:30:00"),
        (Duration(days=3), "P3D"),
        (CartesianPoint((1, 2)), "point(1.0, 2.0)"),
    ],
)
def test_any_value_is_one_line_of_text(value, text):
    assert as_text(value) == text


def test_a_key_is_kept_to_the_letter():
    assert [as_key(key) for key in (" a\nb ", 7, None)] == [" a\nb ", "7", ""]


@pytest.mark.parametrize("value", [["b", "a", "b", ""], "b<SEP>a"])
def test_items_are_sorted_and_distinct(value):
    assert as_items(value) == ("a", "b")


def test_a_body_is_the_description_and_the_properties_that_are_set():
    names = ["born", "died", "rich"]
    assert as_body(["Tall.", "Kind."], [], []) == "Tall. Kind."
    assert as_body("Tall.", names, [1815, None, False]) == "Tall. (born: 1815; rich: false)"
    assert as_body(None, names, [1815, None, None]) == "born: 1815"


def test_excerpts_are_the_first_sentences_that_name_the_entity():
    chunks = ["It rained. c++ was new! Nobody came.", None, "他学C++。C++ again."]
    assert excerpts("C++", chunks) == 'Excerpt: "c++ was new!" Excerpt: "他学C++。"'


def test_an_excerpt_of_a_long_sentence_is_short_and_holds_the_name():
    excerpt = excerpts("Ada", ["word " * 500 + "Ada" + " word" * 500])
    assert "Ada" in excerpt and len(excerpt) < 260
