"""A real Chromium for tests of the page."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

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
def page(browser):
    """An offline tab. A script error, a console error or any request fails the test."""
    problems = []

    def check_message(message):
        if message.type == "error":
            problems.append(message.text)

    def check_request(request):
        if not (request.is_navigation_request() and request.url.startswith("file:")):
            problems.append(f"requested {request.url}")

    tab = browser.new_page(
        viewport={"width": 1280, "height": 800}, offline=True, reduced_motion="reduce"
    )
    tab.on("pageerror", lambda error: problems.append(str(error)))
    tab.on("console", check_message)
    tab.on("request", check_request)
    yield tab
    tab.close()
    assert problems == []
