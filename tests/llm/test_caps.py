"""The daily caps on what refreshes spend."""

import os
import pty
import subprocess

import pytest

from neo4j_graphrag_ext import Settings
from neo4j_graphrag_ext.errors import SpendingError
from neo4j_graphrag_ext.llm.usage import Allowance
from tests.conftest import COMMAND
from tests.scripted_model import Reply

SMALL = {"leaf_tokens": 600, "prompt_tokens": 2500}


def tokens(usage):
    return usage.of("report").tokens


def at_a_terminal(typed, *arguments):
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, typed)
        return subprocess.run(
            [COMMAND, *arguments], stdin=terminal, capture_output=True, text=True, timeout=120
        )
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_the_cap_is_on_by_default():
    assert Settings().daily_token_cap == 5_000_000


def test_calls_in_flight_cannot_overrun_it_together(model, caller):
    model.latency = 0.02
    model.script = lambda call: Reply(completion_tokens=4000)
    run = caller(allowances={"report": Allowance("daily_token_cap", 30_000, 3000)})
    with pytest.raises(SpendingError, match="`daily_token_cap`"):
        run.reports(50)
    last_reply = 4000
    assert 27_000 - last_reply < tokens(run.meter.usage) < 27_000 + last_reply
    assert model.peak_in_flight > 1


def test_with_nobody_to_ask_it_refuses_before_spending(graph, model, command):
    graph.add_villages()
    before = graph.snapshot()
    refused = command("refresh", daily_token_cap=1000)
    assert (refused.returncode, model.calls) == (7, [])
    assert "GRAPHRAG_EXT_DAILY_TOKEN_CAP" in refused.stderr
    assert graph.snapshot() == before
    assert command("refresh", "--yes", daily_token_cap=1000).returncode == 0
    assert command("refresh", daily_token_cap=0).returncode == 0  # nothing to do costs nothing


def test_at_a_terminal_it_asks(graph, model, environment, monkeypatch):
    graph.add_villages()
    monkeypatch.setenv("GRAPHRAG_EXT_DAILY_TOKEN_CAP", "1000")
    declined = at_a_terminal(b"\n", "refresh")
    assert (declined.returncode, model.calls) == (7, [])
    assert "output tokens" in declined.stderr.partition("[y/N]")[0]
    assert at_a_terminal(b"y\n", "refresh").returncode == 0
    assert graph.value("MATCH (r:GraphRAGReport) RETURN count(r)") == len(model.calls) > 0


def test_reaching_it_stops_cleanly_and_the_next_day_resumes(graph, model, open_index):
    graph.add_villages(villages=12)
    estimate = open_index(**SMALL).refresh(dry_run=True).usage
    index = open_index(**SMALL, daily_token_cap=tokens(estimate))
    model.script = lambda call: Reply(completion_tokens=3000)  # reasoning, which no estimate knows
    with pytest.raises(SpendingError, match=r"saved.*`daily_token_cap`"):
        index.refresh()
    [status] = index.status().indexes
    paid = len(model.calls)
    assert status.state == "unfinished"
    assert 0 < status.runs[0].usage.calls == paid < estimate.calls
    assert tokens(status.runs[0].usage) < tokens(estimate) + 3000

    model.script = None
    with pytest.raises(SpendingError, match="must wait"):
        index.refresh()
    graph.run("MATCH (r:GraphRAGRun) SET r.updated_at = r.updated_at - duration('PT25H')")
    [run] = index.refresh().runs
    assert (run.outcome, run.reports_reused) == ("published", paid)
    assert len(model.calls) == estimate.calls


def test_a_yes_covers_the_estimate_not_any_amount(graph, model, open_index):
    graph.add_villages(villages=12)
    model.script = lambda call: Reply(completion_tokens=4000)
    shown = []
    index = open_index(**SMALL, daily_token_cap=1)
    with pytest.raises(SpendingError, match="you agreed to"):
        index.refresh(confirm=lambda estimate: not shown.append(estimate.usage))
    spent = index.status().indexes[0].runs[0].usage
    assert tokens(shown[0]) < tokens(spent) < 1.25 * tokens(shown[0]) + 4000


def test_it_counts_all_indexes_and_no_questions(graph, model, open_index):
    graph.add_villages()
    estimate = tokens(open_index().refresh(dry_run=True).usage)
    first = open_index(index="first")
    spent = tokens(first.refresh().usage)
    too_little = open_index(index="second", daily_token_cap=spent + estimate - 1)
    assert too_little.refresh(dry_run=True).over_cap
    with pytest.raises(SpendingError):
        too_little.refresh()
    assert open_index(index="first", daily_token_cap=0).ask("Who trades?").sources
    assert (
        not open_index(index="second", daily_token_cap=spent + estimate)
        .refresh(dry_run=True)
        .over_cap
    )


def test_embeddings_have_their_own(graph, model, open_index):
    graph.add_villages()
    embedding = {"embedding_model": "hashed", "embedding_batch": 2}
    estimate = open_index(**embedding).refresh(dry_run=True).usage.of("embedding")
    with pytest.raises(SpendingError, match="GRAPHRAG_EXT_DAILY_EMBEDDING_TOKEN_CAP"):
        open_index(**embedding, daily_embedding_token_cap=estimate.tokens - 1).refresh()
    assert model.calls == []

    model.script = lambda call: Reply(prompt_tokens=3 * call.prompt_tokens)
    capped = open_index(**embedding, daily_embedding_token_cap=estimate.tokens, concurrency=1)
    with pytest.raises(SpendingError, match="`daily_embedding_token_cap`"):
        capped.refresh()
    assert 0 < len(model.calls_of("embed")) < estimate.calls

    assert open_index(**embedding).refresh().runs[0].outcome == "published"
    embedded = [text for call in model.calls_of("embed") for text in call.body["input"]]
    assert len(embedded) == len(set(embedded))
