"""The values that a query gives to `site:`, `format:`, dates and amounts."""

import math
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Final

from mrcrawl.base.errors import UsageError
from mrcrawl.parse.dates import parse_date
from mrcrawl.search.conditions import Filter, Range, clock_seconds
from mrcrawl.settings.values import seconds
from mrcrawl.urls.normalize import host_of, normalize

Span = tuple[float, float]
"""The first value that something stands for, and the first after it."""

_FORMAT_NAMES: Final = {
    "txt": "text",
    "htm": "html",
    "rss": "feed",
    "word": "doc docx",
    "excel": "xls xlsx",
    "powerpoint": "ppt pptx",
}
_COMPARISON: Final = re.compile(r"([<>]=?|[≤≥=])? *(.*)", re.DOTALL)
_AMOUNT: Final = re.compile(r"(-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)(\D*?)元?")
_FACTORS: Final = {"": 0, "k": 3, "m": 6, "bn": 9, "千": 3, "万": 4, "萬": 4, "w": 4}
_FACTORS.update({"十万": 5, "百万": 6, "千万": 7, "亿": 8, "億": 8})
_YEAR_OR_MONTH: Final = re.compile(r"([12][0-9]{3})(?:[-/.年](0?[1-9]|1[0-2])月?|年)?")
_DAYS_AHEAD: Final = {"today": 0, "tomorrow": 1, "yesterday": -1, "今天": 0, "明天": 1, "昨天": -1}
_RELATIVE: Final = re.compile(rf"(now|{'|'.join(_DAYS_AHEAD)})(?:([+-])(\d.*[a-z]))?")
_WITH_TIME: Final = re.compile(r"(.+?)[t ](\d\d?):(\d\d)")
_DAY_SECONDS: Final = 86400


def filters(name: str, typed: str) -> list[Filter]:
    """The filters of which a page must pass one."""
    if name == "site":
        return [Filter(name, _site(typed))]
    value = typed.lower().lstrip(".")
    if name == "language":
        return [Filter(name, re.split("[-_]", value)[0])]
    return [Filter(name, each) for each in _FORMAT_NAMES.get(value, value).split(" ")]


def _site(typed: str) -> str:
    """A host with what follows it, in normal form."""
    address = typed.split("://", 1)[-1].lstrip("*.")
    url = normalize(f"http://{address}")
    if url is None:
        raise UsageError(f"site:{typed} names no host. Write site:example.org or site:gov.cn.")
    return url.removeprefix("http://")


def site_parts(value: str) -> tuple[str, str, str]:
    """The host of a `site` filter, its port with the colon or else nothing, and its path."""
    authority, _, path = value.partition("/")
    port = re.search(r":\d+$", authority)
    return host_of(f"http://{value}"), port[0] if port else "", path


def range_of(name: str, typed: str, read: Callable[[str], Span]) -> Range:
    """Read `5`, `>5`, `<=5`, `5..9`, or `*` for any value."""
    sign, value = _COMPARISON.findall(typed)[0]
    first, dots, last = ("", "..", "") if typed == "*" else value.partition("..")
    if dots and not sign:
        low, end = read(first)[0] if first else -math.inf, read(last)[1] if last else math.inf
        return Range(name, low, end)
    low, end = read(value)
    match sign:
        case ">":
            return Range(name, end, math.inf)
        case ">=" | "≥":
            return Range(name, low, math.inf)
        case "<":
            return Range(name, -math.inf, low)
        case "<=" | "≤":
            return Range(name, -math.inf, end)
    return Range(name, low, end)


def amount(typed: str) -> Span:
    parts = _AMOUNT.fullmatch(typed.lower())
    if not parts or parts[2] not in _FACTORS:
        raise UsageError(f"{typed!r} is no amount. Write 500000, 500,000, 0.5m or 50万.")
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", typed):
        raise UsageError(f"{typed!r} can be read in two ways. Write {typed.replace('.', '')}.")
    number = float(Decimal(parts[1].replace(",", "")).scaleb(_FACTORS[parts[2]]))
    return number, math.nextafter(number, math.inf)


def period(typed: str) -> Span:
    """A year, month, day or minute."""
    try:
        return _period(typed.lower())
    except (ValueError, OverflowError):
        raise UsageError(
            f"{typed!r} is no date, or can be read in two ways. "
            "Write 2025-03-10, 2025-03, 2025, today or today+7d."
        ) from None


def _period(text: str) -> Span:
    if parts := _YEAR_OR_MONTH.fullmatch(text):
        year, last = int(parts[1]), int(parts[2] or 12)
        end = datetime(year + last // 12, last % 12 + 1, 1)
        return clock_seconds(datetime(year, int(parts[2] or 1), 1)), clock_seconds(end)
    if parts := _RELATIVE.fullmatch(text):
        shift = timedelta(seconds=seconds(parts[3] or "0")) * (-1 if parts[2] == "-" else 1)
        if parts[1] == "now":
            return (now := clock_seconds(datetime.now() + shift)), now
        text = str(date.today() + timedelta(_DAYS_AHEAD[parts[1]]) + shift)
    clock = _WITH_TIME.fullmatch(text)
    if ".." in text or (":" in text and not clock):
        raise ValueError(text)
    day = datetime.fromisoformat(parse_date(clock[1] if clock else text) or "")
    if clock:
        day = day.replace(hour=int(clock[2]), minute=int(clock[3]))
    return clock_seconds(day), clock_seconds(day) + (60 if clock else _DAY_SECONDS)
