"""Lengths of time as people write them, such as 15m, 1h30m or 7 days."""

import re
from datetime import timedelta

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN = (
    r"(\d+(?:\.\d+)?) *"
    r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) *"
)
_LONGEST = timedelta(days=366)


def interval_in(text: str) -> timedelta | None:
    """None if the text is no interval of up to a year."""
    spelled = text.strip().lower()
    if not re.fullmatch(f"(?:{_SPAN})+", spelled):
        return None
    spans = re.findall(_SPAN, spelled)
    seconds = sum(float(number) * _UNIT_SECONDS[unit[0]] for number, unit in spans)
    return timedelta(seconds=seconds) if seconds <= _LONGEST.total_seconds() else None


def as_interval(value: object) -> object:
    """For a setting. A bare number is seconds, as in `timeout`."""
    if not isinstance(value, str):
        return value
    interval = interval_in(value) if value.strip("0123456789. ") else interval_in(f"{value}s")
    if interval is None:
        raise ValueError("write a time like 90s, 15m, 12h or 2d")
    return interval
