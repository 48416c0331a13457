"""The schedule, on a clock that only moves when told to."""

import re
import signal
from datetime import UTC, datetime, timedelta

import pytest

from neo4j_graphrag_ext.build.schedule import Cron, Every, run_forever, zone_named
from neo4j_graphrag_ext.errors import DatabaseError, ExitStatus, SettingsError
from tests.build.processes import until
from tests.scripted_model import Reply

BERLIN = zone_named("Europe/Berlin")


def starts(ticks, runs, since="2026-01-01 12:01"):
    """When each run began, in UTC. A run is its length in minutes, or what it raises."""
    clock = [datetime.fromisoformat(since).replace(tzinfo=UTC)]
    began = []

    def sleep(seconds):
        clock[0] += timedelta(seconds=seconds)

    def job():
        if len(began) == len(runs):
            raise KeyboardInterrupt
        run = runs[len(began)]
        began.append(f"{clock[0]:%d %H:%M}")
        if isinstance(run, Exception):
            raise run
        sleep(60 * run)

    with pytest.raises(KeyboardInterrupt):
        run_forever(ticks, BERLIN, job, lambda: clock[0], sleep)
    return began


def test_an_interval_starts_at_once_keeps_its_beat_and_skips_missed_ticks():
    began = starts(Every.parse("15m"), [4, 50, 0, 0])
    assert began == ["01 12:01", "01 12:16", "01 13:16", "01 13:31"]


def test_cron_waits_for_its_tick_and_skips_missed_ones():
    assert starts(Cron("*/10 * * * *", UTC), [0, 35, 0]) == ["01 12:10", "01 12:20", "01 13:00"]


def test_a_clock_that_is_set_back_repeats_no_tick():
    assert starts(Cron("@hourly", UTC), [-5, 0]) == ["01 13:00", "01 14:00"]
    assert starts(Every.parse("1h"), [-5, 0]) == ["01 12:01", "01 13:01"]


@pytest.mark.parametrize(
    ("expression", "since", "expected"),
    [
        ("30 2 * * *", "2026-03-28 00:00", ["28 01:30", "29 01:00", "30 00:30"]),
        ("30 2 * * *", "2026-10-24 00:00", ["24 00:30", "25 00:30", "26 01:30"]),
        ("30 2 * * *", "2026-10-25 01:10", ["26 01:30", "27 01:30", "28 01:30"]),
        ("30 * * * *", "2026-10-25 00:00", ["25 00:30", "25 01:30", "25 02:30"]),
    ],
)
def test_daylight_saving_loses_and_doubles_nothing(expression, since, expected):
    assert starts(Cron(expression, BERLIN), [1, 1, 1], since) == expected


def test_it_outlives_any_failure(caplog):
    began = starts(Every.parse("1h"), [DatabaseError("Neo4j is away."), KeyError("a bug"), 0])
    assert began == ["01 12:01", "01 13:01", "01 14:01"]
    assert "Neo4j is away." in caplog.text
    assert "a bug" in caplog.text


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("15 min", 900), (" 1H30M ", 5400), ("1.5 hours", 5400), ("2d", 172800)],
)
def test_intervals_as_people_write_them(text, seconds):
    assert Every.parse(text).interval.total_seconds() == seconds


@pytest.mark.parametrize("text", ["", "15", "0m", "-5m", "500ms", "1 month", "9" * 400 + "d"])
def test_a_bad_interval(text):
    with pytest.raises(SettingsError, match="like 15m"):
        Every.parse(text)


@pytest.mark.parametrize("expression", ["", "* * *", "61 * * * *", "0 0 30 2 *", "@reboot"])
def test_a_bad_expression(expression):
    with pytest.raises(SettingsError, match="minute, hour"):
        Cron(expression, UTC).first(datetime.now(UTC))


def test_zones():
    assert zone_named("europe/berlin") == BERLIN
    with pytest.raises(SettingsError, match="America/New_York"):
        zone_named("America/New York")


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        ([], {}, "--cron and --every"),
        (["--cron", "@daily", "--every", "1h"], {}, "--cron and --every"),
        (["--cron", "daily"], {}, "is not usable"),
        (["--cron", "@daily"], {"concurrency": 0}, "concurrency"),
        (["--cron", "@daily"], {"openai_base_url": "localhost"}, "OPENAI_BASE_URL"),
    ],
)
def test_mistakes_end_the_command_at_once(start, arguments, settings, words):
    process = start("schedule", *arguments, **settings)
    assert process.wait() == ExitStatus.SETTINGS
    assert words in process.output


def test_the_command_logs_stamped_lines_and_goes_on_after_a_failure(graph, model, start):
    graph.add_villages(1)
    model.script = lambda call: Reply(status=401) if call.number == 0 else None
    process = start("schedule", "--every", "1s", "--timezone", "Asia/Kolkata")
    until(lambda: "default unchanged" in process.output)
    process.send(signal.SIGTERM)
    assert process.wait() == ExitStatus.STOPPED
    assert re.search("Error: .*default published.*Stopped", process.output, re.DOTALL)
    assert all(re.match(r"\S+T\S+\+05:30 ", line) for line in process.output.splitlines())
