"""What we add to a prompt, or fold in it: counts, bundles of bare links, and namesakes' tags."""

from dataclasses import replace

import pytest
from hypothesis import given

from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.bundles import unbundled
from neo4j_graphrag_ext.build.reporting.context import leaf_context, parent_context
from neo4j_graphrag_ext.build.reporting.figures import figures
from neo4j_graphrag_ext.graph.namesakes import explained_line, tagged_text
from tests.build.planning.sketches import WORDS, Link, Sketch, seeded, sketches
from tests.build.planning.test_topics import trade
from tests.build.reporting.test_context import report, texts
from tests.build.reporting.writing import written


def bare(source, target, type="HOLDS"):
    return Link(source, target, "", type=type)


def namesakes(*keys):
    links = [bare(key, "Acme", "WORKS_AT") for key in keys]
    entities = {key: f"lives in town {at}" for at, key in enumerate(keys)}
    return Sketch(entities | {"Acme": ""}, links, names=dict.fromkeys(keys, "Alex Kim"))


def test_the_root_is_told_the_counts_of_all_records_under_it():
    result = written(trade(), 3000)
    assert result.tree.root.children
    counts, central, *_ = result.asked[result.tree.root].prompt.user.split("\n")
    assert counts == (
        "Counted in this community: "
        "178 entities (Order 120, Customer 24, Product 24, Supplier 8, Shipper 2); "
        "624 relationships (HOLDS 360, PLACED 120, SHIPPED_BY 120, SUPPLIES 24)."
    )
    busiest = max(result.tree.leaf_of, key=lambda record: record.degree)
    assert f"graph: {busiest.name} ({busiest.degree}), Shipper" in central


def test_counts_lose_detail_to_fit_and_still_add_up():
    records = list(trade().graph())
    [counts, _] = figures(records, 36, WORDS)
    assert "178 entities (Order 120, Customer 24, others 34)" in counts
    assert figures(records, 3, WORDS) == []


def test_bare_links_of_one_kind_are_one_line_that_cites_them_all():
    links = [bare("box", item) for item in "abcda"] + [bare("e", "box"), Link("box", "e", "lost")]
    graph = Sketch(dict.fromkeys(["box", *"abcde"], ""), links).graph()
    context = leaf_context(list(graph), 1000, WORDS)
    lines = [line for line in context.lines if line.letter == "r"]
    assert {line.text for line in lines} == {
        "5 relationships: box -HOLDS-> a (2 times); b; c; d",
        "e -HOLDS-> box",
        "box -> e: lost",
    }
    assert set(unbundled([line.source for line in lines])[0]) == set(graph.relationships)


@seeded
@given(sketches)
def test_folding_loses_no_record_and_counts_its_tokens(sketch):
    records = list(replace(sketch, links=[bare(k.source, k.target) for k in sketch.links]).graph())
    context = leaf_context(records, 900, WORDS)
    shown, _ = unbundled([line.source for line in context.lines if line.letter])
    assert sorted(r.id for r in shown + context.left_out) == sorted(r.id for r in records)
    assert context.tokens == sum(map(WORDS.line, texts(context))) <= 900


def test_a_parent_gets_one_tally_for_each_kind_of_bare_link():
    links = [r for r in trade().graph().relationships if r.type != "PLACED"]
    children = [Community(name, tokens=5000) for name in "ab"]
    context = parent_context(children, {c: report(c.id) for c in children}, links, 1000, WORDS)
    tallies = [line.text for line in context.lines if line.letter == "r"]
    assert [text.partition(";")[0] for text in tallies] == [
        "360 relationships: Order -HOLDS-> Product",
        "120 relationships: Order -SHIPPED_BY-> Shipper",
        "24 relationships: Supplier -SUPPLIES-> Product",
    ]
    first = sum(link.target.name == "Shipper0" for link in links)
    assert f"Shipper0 ({first})" in tallies[1]
    assert context.links_left_out == 0


def test_only_names_that_clash_get_a_tag_and_no_digest_changes():
    links = [Link("p1", "p2", "", type="KNOWS"), Link("p2", "Acme", "Acme fired Alex Kim.")]
    graph = (namesakes("p1", "p2") + Sketch(links=links, claims=[("p1", "", "late")])).graph()
    assert set(map(tagged_text, graph)) == {
        "Acme",
        "Alex Kim #p1: lives in town 0",
        "Alex Kim #p2: lives in town 1",
        "Alex Kim #p1 -WORKS_AT-> Acme",
        "Alex Kim #p2 -WORKS_AT-> Acme",
        "Alex Kim #p1 -KNOWS-> Alex Kim #p2",
        "Acme fired Alex Kim #p2.",
        "Claim about Alex Kim #p1: late",
    }
    assert {r.digest for r in namesakes("p1").graph()} < {r.digest for r in graph}


@pytest.mark.parametrize("key", ["kim{}@example.org", "555-010-123{}", "x" * 40 + "{}"])
def test_a_personal_or_long_key_stays_out_of_the_tag(key):
    tags = {e.tag for e in namesakes(key.format(1), key.format(2)).graph().entities if e.tag}
    assert [len(tag) for tag in tags] == [5, 5]


def test_a_stored_line_says_who_the_namesake_is():
    links = namesakes("p1", "p2").graph().relationships
    assert {explained_line(link, link.text) for link in links} == {
        "Alex Kim #p1 (lives in town 0) -WORKS_AT-> Acme",
        "Alex Kim #p2 (lives in town 1) -WORKS_AT-> Acme",
    }
