"""`explore` and `ask --html`, from the command to Chromium, on a built index."""

import json
import re

import pytest
from playwright.sync_api import expect

from neo4j_graphrag_ext import GraphRAGError
from tests.scripted_model import Reply

PHONE = {"width": 375, "height": 700}


@pytest.fixture
def demo(graph, open_index):
    graph.add_demo()
    index = open_index(leaf_tokens=1000)
    index.refresh()
    return index


@pytest.fixture
def visit(page, tmp_path):
    def open_page(html, address=""):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "page.html").as_uri() + address)
        return page.locator("#panel")

    return open_page


def test_explore_maps_the_index_and_opens_a_finding_to_its_documents(demo, command, page, tmp_path):
    assert command("explore").stdout == "graphrag-ext.html\n"
    page.goto((tmp_path / "graphrag-ext.html").as_uri())
    panel = page.locator("#panel")
    root, *below = demo.tree(depth=9).communities
    expect(page.locator("#index-facts")).to_contain_text("152 entities · 225 relationships")
    expect(page.locator(".tile")).to_have_count(len(below))
    expect(panel.locator("h2")).to_have_text(root.title)

    trace = demo.show(demo.show(root.id).findings[0].id)
    panel.get_by_text(trace.finding.text).first.click()
    for finding in trace.findings:
        panel.locator("summary", has_text=finding.text).last.click()
    assert any(record.documents for record in trace.records)
    for record in trace.records:
        shown = panel.locator(".record", has_text=record.text).first
        for name in [*record.documents, *record.chunks]:
            expect(shown).to_contain_text(name)
    expect(panel).not_to_contain_text("Not included in this page")

    page.get_by_role("searchbox").fill("dusk sensor")
    [place] = demo.entity("Dusk Sensor").entities
    expect(panel).to_contain_text(place.leaf.title)


def test_ask_html_shows_what_was_read_and_every_source(demo, command, page, tmp_path):
    question = "What turns on the floodlights?"
    asked = command("ask", question, "--budget", "6000", "--json", "--html", "answer.html")
    answer = json.loads(asked.stdout)
    page.goto((tmp_path / "answer.html").as_uri())
    panel = page.locator("#panel")
    expect(panel.locator("h2")).to_have_text(question)
    expect(panel).to_contain_text(f"Read {answer['receipt']['records_read']} of")
    assert answer["sources"]
    for source in answer["sources"]:
        panel.locator(".answer").get_by_role(
            "link", name=source["marker"], exact=True
        ).first.click()
        expect(panel.locator(".target")).to_contain_text(source["records"][0]["text"][:20])
        page.keyboard.press("Escape")
    leaf = demo.entity("Dusk Sensor").entities[0].leaf
    face = page.locator(f'.tile[data-id="{leaf.id}"] > .face')
    expect(face).to_have_accessible_name(re.compile("Records read · cited"))


def test_losses_stand_ins_and_markup_from_the_graph(graph, model, open_index, page, visit):
    markup = "</script><img src=x><b>孙悟空"
    graph.add_villages(3)
    graph.add([{"id": markup, "description": "Talks on and on. " * 600}])
    model.script = lambda call: Reply(refusal="No.") if call.number == 0 else None
    index = open_index(prompt_tokens=2000, concurrency=1)
    index.refresh()
    page.set_viewport_size(PHONE)
    panel = visit(index.explore(), "#/left-out")
    expect(page.locator("#map")).to_contain_text("stand-in")
    expect(panel).to_contain_text("shortened")
    panel = visit(index.explore(), "#" + index.entity(markup).entities[0].leaf.id)
    panel.get_by_text("1 record left out or shortened").click()
    expect(panel.locator(".record").first).to_contain_text(markup)
    expect(page.locator("b, img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_an_answer_that_found_nothing_has_a_page(demo, model, visit):
    model.script = lambda _: Reply('{"points": []}')
    answer = demo.ask("Who flies a zeppelin?", level=1)
    expect(visit(demo.explore(answer)).locator(".answer")).to_have_text(answer.answer)


def test_a_page_holds_one_tenant_at_one_version(graph, open_index):
    graph.add_villages(1, prefix="north", tenant="north")
    graph.add_villages(1, prefix="south", tenant="south")
    index = open_index(tenant_property="tenant")
    index.refresh()
    answer = index.ask("Who trades?", index="north")
    for html in (index.explore(index="north"), index.explore(answer)):
        assert "northv0p1" in html and "southv0" not in html
    graph.run("MATCH (n {id: 'northv0p1'}) DETACH DELETE n")
    index.refresh()
    with pytest.raises(GraphRAGError, match="Ask again"):
        index.explore(answer)


def test_a_bad_path_costs_nothing_and_overwrites_nothing(command, model, tmp_path):
    (tmp_path / "notes.txt").write_text("Mine.")
    for path, message in [("notes.txt", "not a web page"), ("absent/a.html", "does not exist")]:
        refused = command("ask", "Who trades?", "--html", path)
        assert refused.returncode == 2 and message in refused.stderr
    assert (tmp_path / "notes.txt").read_text() == "Mine."
    assert model.calls == []
