"""Dates as documents write them, and the one that a text gives as its publication date."""

import re
import unicodedata
from datetime import UTC, date, datetime
from typing import Final

_MONTHS: Final = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH: Final = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY: Final = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR: Final = r"(?P<year>(?:19|20)\d\d)"
_SPELLINGS: Final = [
    re.compile(r"[\s\[【(]*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?" + spelling)
    for spelling in (
        rf"{_YEAR} ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\d{{6}})?(?!\d)",
        rf"{_DAY}[ -](?:of )?{_MONTH},?[ -]{_YEAR}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark){_YEAR}",
    )
]
_NUMERALS: Final = re.compile("[〇○零一二三四五六七八九十]+")
_DIGITS: Final = str.maketrans("〇○零一二三四五六七八九", "000123456789")

# Searching for a plain word is many times faster than a regular expression over the whole text.
_CJK_CUES: Final = ("时间", "日期", "发布", "发表", "時間", "發布", "公開日", "掲載日")
_LATIN_CUES: Final = ("ubli", "osted", "Date", "ssued", "ffentlicht")
_LABELS: Final = [
    re.compile(rf"(?:{label})[\s:：\]】]*")
    for label in (
        r"(?:发布|发表|發[布佈表]|公告|公示|信息|刊登) ?(?:时间|日期|時間)|发[布表]于|公開日|掲載日"
        r"|\b(?:[Pp]ublished|[Pp]osted)(?: on| at| date)?|[Pp]ubli(?:cation|sh) [Dd]ate"
        r"|Date of [Pp]ublication|Veröffentlicht(?: am)?",
        # A bare label counts only when it stands alone: 开标时间 and Closing Date are other dates.
        r"(?:发文|发稿|添加|录入|上传)(?:时间|日期)|Issued(?: on)?"
        r"|(?:(?<![^\n\t|【\[])|(?<=[^a-zA-Z] ))(?:时间|日期|時間|Date)(?=\s*[:：\t])",
    )
]
_EVENT_BEFORE: Final = re.compile(r"(?:开标|开启|截止|获取|提交|递交|报名)(?![^\n]*公[告示])")
_EVENT_AFTER: Final = re.compile(r"[^\n]{0,30}[至到前]|[^\n]{0,60}\n?地点")
_REACH: Final = 2000
_TAIL: Final = 500
_HEAD: Final = 400


def parse_date(text: str) -> str | None:
    """The ISO date that `text` starts with. None if there is none, or if it reads two ways."""
    text = unicodedata.normalize("NFKC", text[:60]).lower()
    text = _NUMERALS.sub(_in_digits, text)
    for spelling in _SPELLINGS:
        if not (match := spelling.match(text)):
            continue
        day, name = int(match["day"]), match["month"]
        month = int(name) if name.isdigit() else _MONTHS.index(name) + 1
        if match.groupdict().get("mark") in ("/", "-"):
            if day != month and max(day, month) <= 12:
                return None
            month, day = sorted((day, month))
        try:
            return date(int(match["year"]), month, day).isoformat()
        except ValueError:
            return None
    return None


def parse_moment(text: str) -> float | None:
    """Seconds since the epoch for a sitemap's or feed's time. Without a zone it is UTC."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        from email.utils import parsedate_to_datetime

        try:
            moment = parsedate_to_datetime(text)
        except (ValueError, OverflowError):
            if not (day := parse_date(text)):
                return None
            moment = datetime.fromisoformat(day)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def stated_date(text: str) -> str | None:
    """The date after a label such as 发布时间 or Published. A list of many such dates has none."""
    if len(text) > _REACH + _TAIL:
        text = f"{text[:_REACH]}\n{text[-_TAIL:]}"
    if not any(map(text.__contains__, ("20", "19", "２", "年"))):
        return None
    places = [p for cue in _CJK_CUES + _LATIN_CUES if cue in text for p in _all(text, cue)]
    for label in _LABELS:
        found = {
            match.end(): day
            for place in places
            if label is _LABELS[0] or (place < _HEAD and not _is_of_an_event(text, place))
            if (match := label.search(text, max(place - 10, 0), place + 40))
            if (day := parse_date(text[match.end() : match.end() + 60]))
        }
        if found:
            return found[min(found)] if len(set(found.values())) < 3 else None
    return None


def _is_of_an_event(text: str, place: int) -> bool:
    return bool(
        _EVENT_BEFORE.search(text, max(place - 30, 0), place) or _EVENT_AFTER.match(text, place)
    )


def _all(text: str, cue: str) -> list[int]:
    places = [text.find(cue)]
    while len(places) < 30 and (place := text.find(cue, places[-1] + 1)) > 0:
        places.append(place)
    return places


def _in_digits(match: re.Match[str]) -> str:
    tens, ten, units = match[0].translate(_DIGITS).partition("十")
    return (tens or "1") + (units or "0") if ten else tens
