"""What a typed query asks for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Final, NamedTuple

from mrcrawl.base.errors import UsageError
from mrcrawl.base.stopwords import FUNCTION_WORDS
from mrcrawl.base.words import words
from mrcrawl.parse.dates import parse_date
from mrcrawl.search.tokens import phrase_tokens, pieces
from mrcrawl.urls.normalize import normalize

MAX_QUERY_CHARACTERS: Final = 2000

_OPERATORS: Final = {
    "site": "site",
    "format": "format",
    "filetype": "format",
    "lang": "language",
    "language": "language",
    "after": "after",
    "since": "after",
    "before": "before",
    "date": "date",
    "title": "title",
    "intitle": "title",
}
_PLAINLY_A_VALUE: Final = r"[\w*:/-]+\.\w|\d{4}|(?:pdf|docx?|xlsx?|pptx?|html)\b"
"""Only this may follow an operator after a space: "Language: a history" is three words."""
_NOT: Final = r"(?-i:(?<= )NOT +(?![A-Z]{2}))"
"""Among other capitals it is a word: IS NOT NULL."""
_PART: Final = re.compile(
    rf"(?P<minus>(?<!\S)(?:[-–−]|{_NOT})(?=[\w\"]))?(?:(?P<operator>{'|'.join(_OPERATORS)}):"
    rf"(?: +(?={_PLAINLY_A_VALUE}))?)?"
    r'(?:"(?P<quoted>[^"]*)"?|(?P<bare>[^\s"]+))',
    re.IGNORECASE,
)
_BRACKETS: Final = re.compile(r"(?<!\S)\(++|(?<!\))\)++(?!\S)")
_COMMA: Final = re.compile(r"(?<!\d),|,(?!\d)|[;。]")
_QUOTES: Final = str.maketrans(dict.fromkeys("“”„«»「」『』", '"'))
_YEAR_OR_MONTH: Final = re.compile(r"([12][0-9]{3})(?:[-/.年](0?[1-9]|1[0-2])月?|年)?")
_FORMAT_NAMES: Final = {
    "txt": "text",
    "htm": "html",
    "rss": "feed",
    "word": "doc docx",
    "excel": "xls xlsx",
    "powerpoint": "ppt pptx",
}


class Term(NamedTuple):
    """Words that must stand together."""

    text: str
    in_title: bool = False


Choice = list[list[Term]]
"""A page must have all the terms of one of these lists."""


@dataclass(slots=True)
class Query:
    wanted: list[Choice] = field(default_factory=list)
    unwanted: list[Term] = field(default_factory=list)
    filters: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By field, the values of which a page must have one. `-site` has those that it must not."""
    first_day: date = date.min
    end_day: date = date.max
    """The first day that is too late."""
    typed: list[str] = field(default_factory=list)
    """The wanted words as they were typed. A page ranks higher for having them in this order."""

    @property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(t for choice in self.wanted for terms in choice for t in terms))


def parse_query(typed: str) -> Query:
    """Anything is a query. UsageError says that it is too long, or has a date that is none."""
    if len(typed) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters at most.")
    text = unicodedata.normalize("NFKC", typed.encode(errors="replace").decode())
    query, joined = Query(), False
    parts = list(_PART.finditer(_BRACKETS.sub(" ", text.translate(_QUOTES))))
    for part in parts:
        value = part["bare"] or part["quoted"]
        operator = _OPERATORS.get((part["operator"] or "").casefold())
        if part[0] in ("OR", "|", "AND") and part is not parts[0] and part is not parts[-1]:
            joined = part[0] != "AND"
            continue
        if operator in ("after", "before", "date"):
            _limit_days(query, operator, value, part["minus"])
        elif operator and operator != "title":
            query.filters[f"-{operator}" if part["minus"] else operator] += _values(operator, value)
        else:
            texts = _COMMA.split(value) if part["bare"] else [value]
            if part["bare"] and not part["minus"]:
                texts = [word for text in texts for word in _cut(text)]
            terms = [Term(text, bool(operator)) for text in texts if phrase_tokens(text)]
            if part["minus"]:
                query.unwanted += terms
            elif terms:
                if not (joined and query.wanted):
                    query.wanted.append([])
                query.wanted[-1].append(terms)
                query.typed.append(value)
        joined = False
    return query


def _cut(typed: str) -> Iterator[str]:
    """The words of a Chinese sentence may stand apart; those of pg_dump or A-17 may not."""
    for number, piece in enumerate(pieces(typed)):
        if number % 2 == 0 or len(piece) <= 3:
            yield piece
            continue
        # Single signs in a row are a name that the dictionary lacks.
        name = ""
        for word in words(piece):
            if len(word) == 1:
                name += word
            else:
                yield from ("" if name in FUNCTION_WORDS else name, word)
                name = ""
        yield name


def _values(operator: str, typed: str) -> list[str]:
    if operator == "site":
        return [_site(typed)]
    names = [name.lstrip(".") for name in re.split("[,|、]", typed.lower()) if name]
    if operator == "language":
        return [re.split("[-_]", name)[0] for name in names]
    return [each for name in names for each in _FORMAT_NAMES.get(name, name).split(" ")]


def _site(typed: str) -> str:
    """A host with what follows it, in normal form."""
    address = typed.split("://", 1)[-1].lstrip("*.")
    url = normalize(f"http://{address}")
    if url is None:
        raise UsageError(f"site:{typed} names no host. Write site:example.org or site:gov.cn.")
    return url.removeprefix("http://")


def _limit_days(query: Query, operator: str, typed: str, minus: str | None) -> None:
    if minus:
        raise UsageError("A date cannot be left out with a minus. Use before: or after:.")
    low, dots, high = typed.partition("..")
    if dots and operator == "date":
        first, end = _period(low)[0] if low else date.min, _period(high)[1] if high else date.max
    else:
        first, end = _period(typed)
    if operator == "before":
        first, end = date.min, first
    elif operator == "after":
        end = date.max
    query.first_day, query.end_day = max(query.first_day, first), min(query.end_day, end)


def _period(typed: str) -> tuple[date, date]:
    """The first day of a year, month or day, and the first day after it."""
    if match := _YEAR_OR_MONTH.fullmatch(typed):
        year, last = int(match[1]), int(match[2] or 12)
        return date(year, int(match[2] or 1), 1), date(year + last // 12, last % 12 + 1, 1)
    if day := parse_date(typed):
        return date.fromisoformat(day), date.fromisoformat(day) + timedelta(days=1)
    raise UsageError(
        f"{typed!r} is no date, or can be read in two ways. Write 2025-03-10, 2025-03 or 2025."
    )
