"""Typed values as a page's row keeps them: numbers, and times in ISO 8601.

A hook may have left any text in their place.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any, Final

LAST_ZONE: Final = timezone(timedelta(hours=-12))
"""The zone in which a time of day comes last."""


def number_of(value: Any) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def local_time(value: Any, is_end: bool) -> datetime | None:
    """The time on the page's own clock. As an end, a date stands for its last second."""
    time = _time(value, is_end)
    return time and time.replace(tzinfo=None, microsecond=0)


def end_of(value: Any, zone: tzinfo | None) -> float | None:
    """Seconds since the epoch. `zone` is for a time that names none; None is this machine's."""
    time = _time(value, is_end=True)
    return time.replace(tzinfo=time.tzinfo or zone).timestamp() if time else None


def is_barred(when: Iterable[tuple[str, Sequence[str]]], fields: Mapping[str, Any]) -> bool:
    """Whether a field that a condition names has a value, and none of those that it allows."""
    return any(fields.get(name) not in (None, *allowed) for name, allowed in when)


def _time(value: Any, is_end: bool) -> datetime | None:
    try:
        time = datetime.fromisoformat(text := str(value))
    except ValueError:
        return None
    if not 1900 < time.year < 9000:
        return None
    return time.replace(hour=23, minute=59, second=59) if is_end and len(text) <= 10 else time
