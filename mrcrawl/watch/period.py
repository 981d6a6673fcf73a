"""The stretch of a store's history that `--since` names."""

import re
import time
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Final, NamedTuple

import pyarrow.compute as pc

from mrcrawl.base.arrow import moment
from mrcrawl.base.errors import UsageError
from mrcrawl.parse.dates import parse_date
from mrcrawl.settings.values import seconds


class Latest(NamedTuple):
    """Only so many pages of a period: those that changed last. They are quick to report."""

    pages: int
    since: int | str | None = None


Since = int | str | date | timedelta | Latest | None

_DAYS_BACK: Final = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1, "前天": 2}
_UNITS: Final = {"天": "d", "小时": "h", "分钟": "m", "周": "w"}
_TIME_OF_DAY: Final = re.compile(
    r"(?:(?<=[\dy天])[ t,]+(?:at )?|(?<=[日天]))(?P<hour>\d\d?)(?:[:点时](?P<minute>\d\d)?分?"
    r"(?P<second>:\d\d(?:\.\d+)?)?|(?= ?[ap]m)) ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt"
    r"|[+-]\d\d:?\d\d)?$"
)


def period(since: Since, starts: Sequence[float]) -> pc.Expression:
    """A test for rows that have `pass_number` and `fetched_at`. By default, the last pass.

    `starts` has the time at which each pass began.
    """
    passes = len(starts)
    if isinstance(since, Latest):
        since = since.since
    if isinstance(since, timedelta):
        since = f"{since.total_seconds():f}s"
    typed = str(passes if since is None else since)
    text = " ".join(unicodedata.normalize("NFKC", typed).lower().split())
    if number := re.fullmatch(r"(?:pass ?)?(\d{1,7})", text):
        if int(number[1]) > passes:
            raise UsageError(f"--since {typed}: there is no such pass; the last is {passes}.")
        return pc.field("pass_number") >= int(number[1])
    try:
        start = _start(text)
        # A pass is over when the next begins, whatever a clock that ran ahead has dated its rows.
        over = sum(started_at <= start for started_at in starts[1:])
        return (pc.field("fetched_at") >= moment(start)) & (pc.field("pass_number") > over)
    except (ValueError, OverflowError):
        two_ways = re.match(r"(?:0?\d|1[0-2])[-/](?:0?\d|1[0-2])[-/]\d{4}", text)
        cause = "could be day first or month first" if two_ways else "is no pass, date or duration"
        raise UsageError(
            f"--since {typed!r} {cause}. Write a pass number such as 3, a date such as "
            "2025-03-31 or 2025-03-31 08:00, or a duration such as 36h or 7d."
        ) from None


def _start(text: str) -> float:
    clock = _TIME_OF_DAY.search(text)
    day = text[: clock.start()] if clock else text
    if day in _DAYS_BACK:
        stated = str(date.today() - timedelta(_DAYS_BACK[day]))
    elif not (stated := parse_date(day) or ""):
        span = re.sub(r" ago$|前$", "", text)
        for word, unit in _UNITS.items():
            span = span.replace(word, unit)
        if not span[-1:].isalpha():
            raise ValueError(text)
        return max(time.time() - float(seconds(span)), 0.0)
    elif len(re.findall(r"\d+", day)) > 3 or re.search(r"\d{9}|\d[-/.]\d{3}(?!\d)", day):
        raise ValueError(text)  # The rest of it would be ignored.
    if clock:
        hour = int(clock["hour"])
        if clock["half"]:
            hour = hour % 12 + 12 * (clock["half"] == "pm")
        zone = re.sub("z|utc|gmt", "Z", clock["zone"] or "")
        stated += f"T{hour:02}:{clock['minute'] or '00'}{clock['second'] or ''}{zone}"
    return datetime.fromisoformat(stated).timestamp()
