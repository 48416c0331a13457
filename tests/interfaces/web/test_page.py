"""The page in Chromium, from the server and from a file."""

import json
import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from neo4j_graphrag_ext import GraphRAGError
from neo4j_graphrag_ext.interfaces.page import snapshot
from neo4j_graphrag_ext.interfaces.page.html import as_json
from tests.ask.parts import planning
from tests.scripted_model import Reply

PHONE = {"width": 390, "height": 760}
QUESTION = "What turns on the floodlights?"
IS_CLIPPED = "e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1"


def ask(page, question):
    page.get_by_role("textbox", name="Question").fill(question)
    page.keyboard.press("Enter")
    turn = page.locator(".turn").last
    expect(turn.locator("h2")).to_have_text(question)
    return turn


def answered(turn):
    expect(turn.locator(".receipt")).to_be_visible()
    return turn


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def chunk_text(graph, record):
    return graph.value("MATCH (c:Chunk {id: $id}) RETURN c.text", id=record.chunks[0])


@pytest.mark.parametrize("source", ["server", "file"])
def test_browsing_and_search(source, demo, page, serve, saved):
    page.goto((serve() if source == "server" else saved(demo.explore())) + "#/item")
    panel, root = page.locator("#panel"), demo.tree().communities[0]
    title = panel.locator("h2")
    expect(title).to_have_text(root.title)
    expect(page.locator("#breadcrumbs")).to_have_text(root.title)
    expect(page.locator("#index-facts")).to_have_text(re.compile(r"152 entities.* \d+, 20\d\d"))

    # A finding opens down to its records.
    trace = demo.show(demo.show(root.id).findings[0].id)
    panel.locator("summary").first.click()
    for finding in trace.findings:
        panel.locator("details:not([open]) > summary", has_text=finding.text).first.click()
    for record in trace.records:
        expect(panel.locator(".record", has_text=record.text).first).to_be_visible()

    # The second click of a double-click finds another tile under the pointer.
    face = page.locator(".outer > .face").first
    address, box = face.get_attribute("href"), face.bounding_box()
    page.mouse.click(box["x"] + 20, box["y"] + 12)
    expect(title).to_have_text(demo.show(address[1:]).title)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate("location.hash") == address

    # By keyboard alone: across the map, in and out, and down the tree.
    page.locator(".outer > .face").first.focus()
    page.keyboard.press("ArrowRight")
    moved_to = page.evaluate("document.activeElement.hash")
    assert moved_to != page.locator(".outer > .face").first.get_attribute("href")
    page.keyboard.press("Enter")
    expect(title).to_have_text(demo.show(moved_to[1:]).title)
    page.keyboard.press("Escape")
    expect(title).to_have_text(demo.show(demo.tree(moved_to[1:]).communities[0].parent_id).title)
    page.get_by_role("button", name="Tree").press("Enter")
    while len(page.locator("#tree a").all()) < len(demo.tree(depth=9).communities):
        expect(page.locator("#tree [aria-busy]")).to_have_count(0)
        for twist in page.locator("#tree [aria-expanded=false]").all()[:1]:
            twist.press("Enter")

    [place] = demo.entity("Dusk Sensor").entities
    page.keyboard.press("/")
    for text in ('"forgotten photocell"', "photocell forgotten", "dusk sen", "dusk sensor"):
        page.get_by_role("searchbox").fill(text)
        expect(title).to_contain_text(text)
        expect(panel.get_by_role("link").first).to_have_text("Dusk Sensor")
    panel.get_by_role("link").first.click()
    expect(title).to_have_text("Dusk Sensor")
    for text in ("A forgotten photocell", place.leaf.title, *(f.text for f in place.findings)):
        expect(panel).to_contain_text(text)
    neighbour = page.locator("#drawing a").first
    name = neighbour.locator(".name").inner_text()
    expect(panel.locator(".record", has_text=name).first).to_be_visible()
    neighbour.click()
    expect(title).to_have_text(name)

    page.goto(page.url.partition("#")[0] + "#grc-nothing")
    expect(title).to_have_text("Not found")


def test_an_answer_is_checked_and_followed_up(graph, demo, model, page, serve):
    page.goto(serve(budget=6000))
    turn, panel = answered(ask(page, QUESTION)), page.locator("#panel")
    answer = demo.ask(QUESTION, budget=6000)
    source = next(s for s in answer.sources if s.kind != "finding" and s.chunks)
    turn.get_by_role("link", name=source.marker, exact=True).first.click()
    for text in (source.text, source.documents[0], chunk_text(graph, source)):
        expect(panel).to_contain_text(text)
    page.keyboard.press("Escape")

    pin = page.locator("#map .citation").first
    [pinned] = [s for s in answer.sources if s.marker == pin.inner_text()]
    pin.click()
    expect(panel).to_contain_text(pinned.text)

    turn.get_by_role("link", name="Plan and receipt").click()
    expect(panel).to_contain_text(f"{answer.receipt.entities_read} read")
    expect(panel).to_contain_text(f"{answer.receipt.entities_summarised} only summarised")
    expect(panel).to_contain_text("An overview of the graph")
    colour = "e => getComputedStyle(e).backgroundColor"
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        shown = f"""() => {{
          const all = (selector) => [...document.querySelectorAll(selector)].map({colour});
          return all(".solid").every((one) => all("#legend .swatch").includes(one));
        }}"""
        assert page.evaluate(shown)

    page.get_by_role("searchbox").fill("what turns on")
    expect(panel.get_by_role("link", name=QUESTION)).to_be_visible()

    page.goto(page.url.partition("#")[0] + f"#{source.community_id}")
    page.get_by_role("button", name="Ask about this community").click()
    model.reset()
    follow_up = answered(ask(page, "Who would be harmed?"))
    assert QUESTION in model.calls[0].prompt
    expect(follow_up).to_contain_text(f"Within {demo.show(source.community_id).title}")
    expect(page.locator("#map .solid:has(.citation)")).to_have_count(1)

    page.reload()
    expect(page.locator(".turn")).to_have_count(2)
    page.get_by_role("button", name="New conversation").click()
    expect(page.locator(".turn")).to_have_count(0)

    page.get_by_role("button", name="Narrow the scope").click()
    expect(page.locator(f'#scope-names [value="{source.documents[0]}"]')).to_be_attached()
    page.keyboard.type("No such file\n")
    expect(ask(page, QUESTION)).to_contain_text("No record has the document 'No such file'")


def test_a_table_opens_its_cypher(graph, villages, model, page, serve):
    count = {"title": "Villagers", "columns": [{"aggregate": "count", "field": "n0"}]}
    model.script = planning("fact", queries=[count])
    page.goto(serve())
    turn = answered(ask(page, "How many villagers are there?"))
    expect(turn.locator("td")).to_have_text(["48"])
    turn.locator(".answer").get_by_role("link", name="t1").click()
    assert graph.value(page.locator("#panel pre").inner_text()) == 48


def test_an_answer_streams_and_can_be_stopped(villages, model, page, serve):
    stopped, cut_short = threading.Event(), threading.Event()

    def pieces():
        yield "The first words "
        stopped.wait(30)
        try:
            while not cut_short.wait(0.02):
                yield "and more "
        finally:
            cut_short.set()

    model.script = lambda call: Reply(pieces=pieces()) if call.body.get("stream") else None
    page.goto(serve())
    turn = ask(page, "Who trades?")
    expect(turn.locator(".answer")).to_have_text("The first words")
    page.get_by_role("button", name="Stop").click()
    expect(turn).to_contain_text("Stopped.")
    stopped.set()
    try:
        assert cut_short.wait(30), "the model was left writing"
    finally:
        cut_short.set()
    model.script = None
    turn.get_by_role("button", name="Ask again").click()
    answered(page.locator(".turn").nth(1))


def test_a_phone_reads_every_label_and_keeps_its_place(graph, demo, page, saved):
    answer = demo.ask(QUESTION, budget=6000)
    page.set_viewport_size(PHONE)
    page.goto(saved(demo.explore(answer)))
    names = page.locator("#map .name")
    expect(names).to_have_count(demo.tree().communities[0].child_count)
    assert not any(name.evaluate(IS_CLIPPED) for name in names.all())

    source = [s for s in answer.sources if s.kind != "finding" and s.chunks][-1]
    page.locator(".turn summary").last.click()
    link = page.locator(".source").nth(answer.sources.index(source))
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    expect(page.locator("#panel")).to_contain_text(chunk_text(graph, source))
    assert fits_its_width(page)
    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == place > 0


def test_the_graphs_and_the_models_text_stay_text(graph, model, open_index, page, serve, saved):
    markup = "</script><img src=x><b>孙悟空"
    graph.add_villages(2)
    graph.add(
        [{"id": markup, "description": f"Talks {markup} " + "on and on. " * 900 + "The end."}],
        [{"source": markup, "target": "v0p0", "description": markup}],
    )
    index = open_index(prompt_tokens=2000)
    index.refresh()
    url = serve()
    said = f"![logo]({url}/logo) [here]({url}/here) {markup}\n\n| a | b |\n|-|-|\n| 1 | 2 |"
    model.script = lambda call: Reply(said) if call.body.get("stream") else None
    page.set_viewport_size(PHONE)
    page.goto(url)
    answered(ask(page, "Who talks?"))
    for address in (url, saved(index.explore(index.ask("Who talks?")))):
        page.goto(address)
        expect(page.locator(".answer p")).to_have_text(said.partition("\n")[0])
        expect(page.locator(".answer td")).to_have_text(["1", "2"])
        expect(page.locator(".answer a")).to_have_count(0)
        page.get_by_role("searchbox").fill("talks")
        page.locator("#panel").get_by_role("link", name=markup, exact=True).first.click()
        expect(page.locator("#panel h2")).to_have_text(markup)
        expect(page.locator("#panel .lead")).to_contain_text("The end.")
        expect(page.locator("b, img")).to_have_count(0)
        assert fits_its_width(page)
        page.goto(f"{address}#/left-out")
        expect(page.locator("#panel")).to_contain_text("long record")


def test_the_token_is_entered_once_and_opens_changes_and_status(graph, villages, page, serve):
    graph.add([{"id": "Newcomer", "description": "Has just moved in."}])
    graph.run("MATCH (n {id: 'v2p7'}) DETACH DELETE n")
    villages.refresh()
    page.goto(serve(token="sesame"))
    panel = page.locator("#panel")
    page.get_by_label("Token").fill("barley")
    page.keyboard.press("Enter")
    expect(panel).to_contain_text("not the right one")
    page.get_by_label("Token").fill("sesame")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Changes").click()
    expect(panel).to_contain_text("Newcomer: Has just moved in.")
    expect(panel).to_contain_text("Removed in all: 1 entity")
    page.reload()
    page.get_by_role("link", name="Status").click()
    [status] = villages.status().indexes
    tokens = sum(day.usage.prompt_tokens + day.usage.output_tokens for day in status.spending)
    expect(panel).to_contain_text(f"{status.reports} of {status.reports}")
    expect(panel).to_contain_text(f"{tokens:,} tokens")


def test_a_file_is_bounded_and_says_what_it_leaves_out(demo, page, saved, monkeypatch):
    assert "this file holds 2" not in (whole := demo.explore())
    monkeypatch.setattr(snapshot, "MOST_BYTES", 40_000)
    html = demo.explore()
    data = re.search(r'type="application/json">(.*?)</script>', html)[1]
    assert len(data) < 41_000 and len(html) < len(whole)
    page.goto(saved(html))
    reports, of = len(json.loads(data)["reports"]), demo.status().indexes[0].reports
    expect(page.locator("#partial")).to_contain_text(f"holds {reports} of {of} reports")
    page.locator(".face").first.click()
    expect(page.locator("#panel")).to_contain_text("This file does not hold it")


def test_the_commands_write_one_tenant_at_one_version(graph, open_index, command, tmp_path):
    graph.add_villages(1, prefix="north", tenant="north")
    graph.add_villages(1, prefix="south", tenant="south")
    index = open_index(tenant_property="tenant")
    index.refresh()
    assert command("explore", "--tenant", "north").stdout == "graphrag-ext.html\n"
    command("ask", "Who trades?", "--index", "north", "--html", "answer.html")
    for name in ("graphrag-ext.html", "answer.html"):
        html = (tmp_path / name).read_text("utf-8")
        assert "northv0p1" in html and "southv0" not in html
    answer = index.ask("Who trades?", index="north")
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


@given(st.lists(st.sampled_from(["</script>", "<!--", "\u2028", "\n", "$$"]) | st.text()))
def test_any_text_is_embedded_unchanged(pieces):
    embedded = as_json({"text": "".join(pieces)})
    assert embedded.isascii() and not {"<", "\n"} & set(embedded)
    assert json.loads(embedded) == {"text": "".join(pieces)}
