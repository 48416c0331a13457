"""The model seam with no database behind it."""

from contextlib import ExitStack, closing

import pytest

from tests.llm.caller import KEY, Caller


@pytest.fixture
def caller(model):
    """`caller(concurrency=4)` makes the calls of one run, with further settings."""
    usual = {"openai_base_url": model.url, "openai_api_key": KEY}
    with ExitStack() as stack:
        yield lambda **values: stack.enter_context(closing(Caller(**usual | values)))


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr("neo4j_graphrag_ext.llm.gate._FIRST_PAUSE", 0.002)
