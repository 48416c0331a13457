"""The page in real Chromium, on a small fictional index."""

import json
import re
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from neo4j_graphrag_ext.errors import NotFoundError
from neo4j_graphrag_ext.interfaces.explore.page import render_page

PHONE = {"width": 375, "height": 700}
NO_LOSS = dict.fromkeys(
    ["entities", "relationships", "claims", "shortened", "findings", "links"], 0
)


def community(name, parent, level, size, rating, findings, members=(), kind="model", **left_out):
    return {
        "id": name.lower(),
        "parent_id": parent,
        "level": level,
        "entity_count": size,
        "relationship_count": size,
        "claim_count": 0,
        "member_names": list(members),
        "report": {
            "title": name,
            "summary": f"All about the {name.lower()} district.",
            "rating": rating,
            "rating_reason": "It matters.",
            "kind": kind,
            "model": "sample-model",
            "findings": [
                {"id": f"grf-{name.lower()}{n}", "text": text, "evidence": evidence}
                for n, (text, evidence) in enumerate(findings.items(), 1)
            ],
            "left_out": {**NO_LOSS, "record_ids": [], **left_out},
        },
    }


def record(text, home):
    origins = {"chunks": ["chunk-7"], "documents": ["log.txt"]}
    return {"kind": "entity", "text": text, "community_id": home, **origins}


@pytest.fixture
def data():
    sailors = [f"Sailor {n}" for n in range(70)]
    docks = {"The ferry runs daily.": ["grp-ferry", "grp-absent"], "Gulls vote.": []}
    losses = {"entities": 2, "record_ids": ["grp-buoy", "grp-absent"]}
    return {
        "index": {
            "name": "sample",
            "version": 3,
            "published_at": "2026-01-02T03:04:05+00:00",
            "entities": 120,
            "relationships": 120,
            "claims": 0,
        },
        "communities": [
            community("Island", None, 0, 120, 7, {"Trade is by sea.": ["grf-coast1"]}, links=4),
            community("Coast", "island", 1, 90, 8, {"Boats link towns.": ["grf-docks1"]}),
            community("Docks", "coast", 2, 70, 9, docks, sailors, **losses),
            community("Dunes", "coast", 2, 20, 5, {}, ["灯塔 (C++)"], kind="extract"),
            community("Hills", "island", 1, 30, 2, {"Goats.": ["grp-goat"]}, kind="stand-in"),
        ],
        "records": {
            "grp-ferry": record("Ferry: a flat boat.", "docks"),
            "grp-buoy": record("Buoy: it floats.", "docks"),
            "grp-goat": record("Goat: it climbs.", "hills"),
        },
        "answer": None,
    }


@pytest.fixture
def answered(data):
    ferry = {"id": "grf-docks1", "text": "The ferry runs daily.", "community_id": "docks"}
    buoy = {"id": "grp-buoy", "text": "Buoy: it floats.", "community_id": "docks"}
    trade = {"id": "grf-island1", "text": "Trade is by sea.", "community_id": "island"}
    data["answer"] = {
        "question": "How do people travel?",
        "text": "By **ferry** [f1, e2] [f3].\n\n- Not by air [f9]\n- 2**3 or 4**5 ![a](a.png)",
        "extractive": False,
        "receipt": "Read 2 reports",
        "sources": [{"marker": "f1"} | ferry, {"marker": "e2"} | buoy, {"marker": "f3"} | trade],
        "reports_read": ["coast", "hills"],
        "findings_read": ["grf-docks1", "grf-island1"],
        "records_read": ["grp-buoy"],
    }
    return data


@pytest.fixture
def show(page, tmp_path):
    def open_page(data, address=""):
        path = tmp_path / "page.html"
        path.write_text(render_page(data), encoding="utf-8")
        page.goto(path.as_uri() + address)
        return page.locator("#panel")

    return open_page


def tile(page, name):
    return page.locator(f'.tile[data-id="{name}"] > .face')


def test_tiles_are_sized_by_entities_and_darker_for_higher_ratings(page, show, data):
    show(data)
    boxes = [tile(page, name).bounding_box() for name in ("coast", "hills")]
    coast, hills = (box["width"] * box["height"] for box in boxes)
    assert coast / hills == pytest.approx(3, rel=0.05)
    colours = [
        tile(page, name).evaluate("face => getComputedStyle(face.parentNode).backgroundColor")
        for name in ("hills", "dunes", "docks")
    ]
    low, middle, high = (sum(map(int, re.findall(r"\d+", colour))) for colour in colours)
    assert low > middle > high
    page.get_by_label("Levels").select_option("1")
    expect(page.locator(".tile")).to_have_count(2)


def test_zooming_breadcrumbs_and_history(page, show, data):
    page.emulate_media(reduced_motion="no-preference")
    show(data)
    tile(page, "docks").click()
    expect(page.locator("#breadcrumbs a")).to_have_text(["Island", "Coast", "Docks"])
    expect(tile(page, "hills")).to_have_count(0)
    page.locator("#breadcrumbs").get_by_text("Island").click()
    expect(tile(page, "hills")).to_be_visible()
    page.go_back()
    expect(page.locator("h2")).to_have_text("Docks")


def test_keyboard_alone_moves_through_the_map_and_a_report(page, show, data):
    panel = show(data)
    for key in ["/", "Tab", "Tab", "Tab"]:
        page.keyboard.press(key)
    expect(tile(page, "coast")).to_be_focused()
    steps = [
        ("ArrowRight", "hills"),
        ("ArrowLeft", "coast"),
        ("Enter", "docks"),
        ("Escape", "coast"),
    ]
    for key, focused in steps:
        page.keyboard.press(key)
        expect(tile(page, focused)).to_be_focused()
    for key in ["Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(panel).to_contain_text("Boats link towns.")


def test_a_finding_opens_down_to_its_documents(show, data):
    panel = show(data)
    for finding in ["Trade is by sea.", "Boats link towns.", "The ferry runs daily."]:
        panel.get_by_text(finding).click()
    expect(panel.locator(".record")).to_contain_text(re.compile("flat boat.*log.txt.*chunk-7"))
    expect(panel).to_contain_text("Not included in this page: grp-absent")


@pytest.mark.parametrize(
    ("address", "title", "text"),
    [
        ("#docks", "Docks", "Gulls vote.unsupported"),
        ("#dunes", "Dunes", "made without a model"),
        ("#hills", "Hills", "The model refused"),
        ("#grf-docks1", "Docks", "Ferry: a flat boat."),
        ("#grp-ferry", "Record", "The ferry runs daily."),
        ("#grp-buoy", "Record", "left out of its report's prompt"),
        ("#constructor", "Not in this page", "#constructor"),
        ("#%", "Not in this page", "#%"),
        ("#/answer", "Not in this page", "#/answer"),
    ],
)
def test_deep_links(show, data, address, title, text):
    panel = show(data, address)
    expect(panel.locator("h2")).to_have_text(title)
    expect(panel).to_contain_text(text)


def test_reports_without_a_model_are_labelled_in_the_map_lists_and_search(page, show, data):
    panel = show(data)
    expect(tile(page, "hills")).to_contain_text("stand-in")
    expect(tile(page, "dunes")).to_contain_text("extract")
    expect(panel.locator(".row", has_text="Hills")).to_contain_text("stand-in")
    page.get_by_role("searchbox").fill("goats")
    expect(panel.locator("li", has_text="Goats.")).to_contain_text("stand-in")


def test_what_was_left_out(page, show, data):
    panel = show(data, "#/left-out")
    expect(panel).to_contain_text("2 of 5 reports")
    expect(panel.locator(".some strong")).to_have_text(["2 entities left out", "4 links left out"])
    panel.get_by_role("link", name="Docks").click()
    panel.get_by_text("2 records left out or shortened").click()
    expect(panel.locator(".record")).to_contain_text("Buoy: it floats.")
    expect(panel).to_contain_text("Not included in this page: 1 record.")


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("HILLS", "Hills"),
        ("district coast", "Coast"),
        ("daily ferry", "Docks"),
        ("灯塔", "Dunes"),
        ("(c++", "Dunes"),
        ("sailor 69", "Docks"),
    ],
)
def test_search_leads_to_the_match(page, show, data, query, title):
    panel = show(data)
    page.keyboard.press("/")
    page.keyboard.type(query)
    page.keyboard.press("Enter")
    expect(panel.locator("h2")).to_have_text(f"1 match for “{query}”")
    page.keyboard.press("Enter")
    expect(panel.locator("h2")).to_have_text(title)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value(query)


def test_long_lists_come_in_pages(show, data):
    panel = show(data, "#docks")
    panel.get_by_role("button", name="Show more (10 left)").click()
    expect(panel.locator(".members li")).to_have_count(70)


def test_citations_open_their_sources_and_lead_back(page, show, answered):
    panel = show(answered)
    expect(panel.locator(".answer a")).to_have_text(["f1", "e2", "f3"])
    expect(panel.locator(".answer li")).to_have_text(
        ["Not by air [f9]", "2**3 or 4**5 ![a](a.png)"]
    )
    citation = panel.get_by_role("link", name="f1", exact=True)
    citation.click()
    expect(panel.locator(".target")).to_contain_text("Ferry: a flat boat.")
    expect(page.locator(".tile.selected")).to_have_attribute("data-id", "docks")
    page.keyboard.press("Escape")
    expect(citation).to_be_focused()


def test_the_map_shows_what_was_read_and_cited(page, show, answered):
    answered["answer"]["extractive"] = True
    panel = show(answered)
    depths = {"coast": "Report read", "dunes": "Covered by", "docks": "Records read · cited"}
    for name, depth in depths.items():
        expect(tile(page, name)).to_have_accessible_name(re.compile(depth))
    expect(page.locator("#map .pin")).to_have_text(["f1", "e2"])
    expect(page.locator("#breadcrumbs .pin")).to_have_text(["f3"])
    expect(panel).to_contain_text("2 reports at level 1, covering 120 entities")
    expect(panel).to_contain_text("made without a model")
    page.get_by_label("Colour").select_option("rating")
    expect(page.locator("#legend")).to_contain_text("Rating 0")


@pytest.mark.parametrize(
    "text",
    [
        "</script><b>bold</b><img src=x>",
        "<!--<script>",
        "$script ${records} $$ {{style}} %s \\1 &amp;",
        "孙悟空 مرحبا 🐒",
        "W" * 400,
    ],
    ids=["markup", "comment", "placeholders", "scripts", "long"],
)
def test_graph_text_is_only_text_and_fits_a_phone(page, show, answered, text):
    answered["index"]["name"] = text
    answered["answer"] |= {"question": text, "text": text, "receipt": text}
    for each in answered["communities"]:
        each["member_names"] = [text]
        each["report"] |= {"title": text, "summary": text, "rating_reason": text, "model": text}
        for finding in each["report"]["findings"]:
            finding["text"] = text
    for each in [*answered["records"].values(), *answered["answer"]["sources"]]:
        each |= {"text": text, "documents": [text]}
    page.set_viewport_size(PHONE)
    views = {
        "": ".answer",
        "#/answer/f1": ".record .words",
        "#/left-out": ".row a",
        "#grf-docks1": ".members span",
        "#/search/" + quote(text[:3], safe=""): ".hit",
    }
    for address, selector in views.items():
        panel = show(answered, address)
        expect(panel.locator(selector).first).to_have_text(text)
        expect(page.locator("h1")).to_have_text(text)
        expect(page.locator("b, img")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_dark_scheme(page, show, data):
    show(data)
    expect(page.locator("#panel")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("#panel")).to_have_css("background-color", "rgb(25, 30, 39)")


def test_one_community(page, show, data):
    data["communities"] = [community("Rock", None, 0, 0, 0, {}, kind="extract")]
    panel = show(data)
    tile(page, "rock").click()
    page.keyboard.press("Escape")
    expect(panel.locator("h2")).to_have_text("Rock")
    expect(page.locator("#legend")).to_contain_text("All reports are extracts")


def test_no_communities_is_a_clear_error(data):
    with pytest.raises(NotFoundError, match="refresh"):
        render_page(data | {"communities": []})


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text() | st.sampled_from(["</script>", "<!--", "$style", "\ud800"])))
def test_any_text_is_embedded_unchanged(pieces):
    records = {"grp-1": record("".join(pieces), "rock")}
    communities = [community("Rock", None, 0, 1, 0, {})]
    html = render_page({"index": {}, "communities": communities, "records": records})
    embedded = re.search(rb'id="records-json"[^>]*>([^<]*)</script>', html.encode())
    assert json.loads(embedded[1]) == records
