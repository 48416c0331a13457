"""Links lead somewhere, and the pages that mirror the code match it."""

import asyncio
import inspect
import re
from urllib.parse import unquote, urlsplit

import pytest

from docs.generate import pages
from neo4j_graphrag_ext import GraphRAGIndex
from neo4j_graphrag_ext.interfaces.mcp_server import build_server
from tests.docs.pages import PAGES, ROOT, code_in, prose, sections, table_rows

LINK = re.compile(r"\]\(([^)\s]+)|(?:src|href)=\"([^\"]+)")
PYTHON = sections(ROOT / "docs/python.md")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in map("".join, LINK.findall(prose(page))):
        parts = urlsplit(link)
        target = page.parent / unquote(parts.path) if parts.path else page
        if not parts.scheme and not (
            target.exists() and (not parts.fragment or parts.fragment in anchors(target))
        ):
            broken.append(link)
    assert broken == []


@pytest.mark.parametrize("path", pages(), ids=lambda path: path.name)
def test_generated_pages_are_current(path):
    assert path.read_text("utf-8") == pages()[path], "Run `python docs/generate.py`."


def test_every_method_is_listed_with_arguments_that_it_has():
    calls = [code_in(row[0])[0] for row in table_rows(PYTHON["The Python API"])]
    listed = {name: arguments for name, *arguments in (re.findall(r"\w+", call) for call in calls)}
    assert {*listed, "close", "services"} == {
        name for name in vars(GraphRAGIndex) if name[0] != "_"
    }
    for name, arguments in listed.items():
        assert set(arguments) <= inspect.signature(getattr(GraphRAGIndex, name)).parameters.keys()


def test_every_mcp_tool_is_listed_with_its_arguments(graph, open_index):
    graph.add_villages(1)
    index = open_index(extractive=True)
    index.refresh()
    tools = asyncio.run(build_server(index).list_tools())
    assert {code_in(row[0])[0]: set(code_in(row[1])) for row in table_rows(PYTHON["MCP"])} == {
        tool.name: set(tool.input_schema["properties"]) for tool in tools
    }
