"""The real server on a loopback port, and a real Chromium."""

import os
import shutil
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from neo4j_graphrag_ext.interfaces.served import Served
from neo4j_graphrag_ext.interfaces.web.app import build_server, listening_socket
from neo4j_graphrag_ext.interfaces.web.guard import Access

NO_BACKGROUND_NETWORKING = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Playwright keeps an event loop running on this thread, so it must not outlive the module.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=NO_BACKGROUND_NETWORKING)


@pytest.fixture
def origins():
    """Those of the servers that this test has started."""
    return []


@pytest.fixture
def serve(open_index, origins):
    """`serve(budget=4000)` starts a server and returns its address."""
    with ExitStack() as stack:

        def start(*names, token="", **settings):
            server = build_server(Served(open_index(**settings), names), Access("127.0.0.1", token))
            socket = stack.enter_context(listening_socket("127.0.0.1", 0))
            origins.append(f"http://127.0.0.1:{socket.getsockname()[1]}")
            thread = threading.Thread(target=server.run, args=([socket],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return origins[-1]

        yield start


@pytest.fixture
def villages(graph, model, open_index):
    graph.add_villages()
    index = open_index(leaf_tokens=600)
    index.refresh()
    model.reset()
    return index


@pytest.fixture
def demo(graph, model, open_index):
    graph.add_demo()
    index = open_index(leaf_tokens=1000)
    index.refresh()
    model.reset()
    return index


@pytest.fixture
def page(browser, origins):
    """A script error, a breach of the page's policy or a request to elsewhere fails the test."""
    problems = []

    def check_message(message):
        if message.type == "error" and "responded with a status" not in message.text:
            problems.append(message.text)

    def check_request(request):
        own = [f"{origin}/{path}" for origin in origins for path in ("api/", "?")]
        if not (request.is_navigation_request() or request.url.startswith(tuple(own))):
            problems.append(f"requested {request.url}")

    tab = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
    tab.on("pageerror", lambda error: problems.append(str(error)))
    tab.on("console", check_message)
    tab.on("request", check_request)
    expect.set_options(timeout=20_000)
    yield tab
    tab.close()
    assert problems == []


@pytest.fixture
def saved(tmp_path):
    """Saves a page, and returns its address."""

    def save(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        return (tmp_path / "page.html").as_uri()

    return save
