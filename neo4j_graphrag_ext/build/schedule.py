"""When refreshes are due, and the loop that runs them. The time is always handed in."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NoReturn, Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from neo4j_graphrag_ext.errors import GraphRAGError, SettingsError
from neo4j_graphrag_ext.intervals import interval_in
from neo4j_graphrag_ext.text import nearest

logger = logging.getLogger(__name__)

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}
_LONGEST_SLEEP = 30  # a sleep does not count the time that the machine is suspended


def zone_named(name: str) -> ZoneInfo:
    known = {zone.casefold(): zone for zone in available_timezones()}
    if found := known.get(name.strip().casefold()):
        return ZoneInfo(found)
    example = nearest(name, known.values()) or "Europe/Berlin"
    raise SettingsError(f"--timezone {name!r} is not known. Give an IANA name, such as {example}.")


@dataclass(frozen=True)
class Every:
    """At once, and then at whole multiples of an interval."""

    interval: timedelta

    @classmethod
    def parse(cls, text: str) -> Self:
        interval = interval_in(text)
        if not interval or interval < timedelta(seconds=1):
            raise SettingsError(
                f"--every {text!r} is not a time from 1s to 366d. Write it like 15m, 1h30m or 2d."
            )
        return cls(interval)

    def first(self, now: datetime) -> datetime:
        return now

    def after(self, due: datetime, now: datetime) -> datetime:
        return due + self.interval * (max(0, (now - due) // self.interval) + 1)


@dataclass(frozen=True)
class Cron:
    expression: str
    zone: tzinfo

    def first(self, now: datetime) -> datetime:
        expression = _NICKNAMES.get(self.expression.strip().lower(), self.expression)
        try:
            ticks = (
                tick.astimezone(UTC) for tick in CronSim(expression, now.astimezone(self.zone))
            )
            # In the hour that repeats when clocks go back, the next tick may lie in the past.
            return next(tick for tick in ticks if tick > now)
        except (CronSimError, StopIteration) as error:
            raise SettingsError(
                f"--cron {self.expression!r} is not usable: {str(error) or 'It is never due'}. "
                "Give minute, hour, day, month and weekday in quotes, like '0 3 * * *'."
            ) from None

    def after(self, due: datetime, now: datetime) -> datetime:
        return self.first(max(due, now))


def run_forever(
    ticks: Every | Cron,
    zone: tzinfo,
    job: Callable[[], object],
    now: Callable[[], datetime],
    sleep: Callable[[float], object],
) -> NoReturn:
    """One job at a time. Ticks that pass while it runs are skipped."""
    due = ticks.first(now())
    while True:
        if due > now():
            logger.info("Next refresh at %s.", f"{due.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}")
        while (left := (due - now()).total_seconds()) > 0:
            sleep(min(left, _LONGEST_SLEEP))
        try:
            job()
        except GraphRAGError as error:
            logger.error("%s", error)
        except Exception:
            logger.exception("The refresh failed unexpectedly.")
        due = ticks.after(due, now())
