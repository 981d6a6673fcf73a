"""Reading a list page by page, until it ends or has nothing new."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Final, TypeAlias

from mrcrawl.parse.lists.labels import says_empty
from mrcrawl.parse.lists.rows import falls
from mrcrawl.recipes.answers import MisfitError, Received
from mrcrawl.recipes.rows import MOST_ROWS, Entry, Fields, entry_of, rows_in
from mrcrawl.recipes.session import Session, checked, is_refused
from mrcrawl.records import Gap
from mrcrawl.settings.recipes import Entries

PAGE_SIZES: Final = (5, 6, 8, 9, 10, 12, 15, 16, 20, 24, 25, 30, 40, 50, 100)
"""A first page with so many entries may well have a second."""
_OUTCOME: Final = re.compile(r"(?i)\w*(?:code|status|success)|ok|state|ret|err(?:ors?|no)?")

HasNews: TypeAlias = Callable[[list[str]], bool]
"""Whether any of some URLs is new to the crawl."""


@dataclass(slots=True)
class Listing:
    """The entries of the pages that have been read."""

    has_news: HasNews = lambda _: True
    entries: dict[str, Entry] = field(default_factory=dict)
    gap: Gap | None = None
    said: str | None = None
    """Why the list broke off."""

    @property
    def has_dead(self) -> bool:
        """Whether entries lack an address. A few rows with no date either may be headings."""
        dead = [entry for entry in self.entries.values() if not entry.url]
        return 2 * len(dead) >= len(self.entries) or any(entry.date for entry in dead)

    def add(self, page: Sequence[Entry], earlier: Sequence[Entry] = ()) -> bool:
        """Take in a page of one list, after its earlier ones. Return whether to read on."""
        self.entries |= {entry.url or entry.title: entry for entry in page}
        urls = [entry.url for entry in page if entry.url]
        return not (urls and is_newest_first([*earlier, *page])) or self.has_news(urls)


def is_newest_first(entries: Sequence[Entry]) -> bool:
    """Whether the dates show it, or else the numbers in the addresses."""
    numbers = (re.findall(r"\d+", (entry.url or "").split("/", 3)[-1]) for entry in entries)
    serials = ["".join(number.zfill(20) for number in some) for some in numbers]
    for column in ([entry.date for entry in entries], serials):
        if pairs := [(a, b) for a, b in pairwise(filter(None, column)) if a != b]:
            return falls(pairs)
    return False


@dataclass(slots=True)
class Page:
    """The rows of one answer."""

    rows: list[Fields]
    keys: set[str]
    _indexes: dict[tuple[str, ...], dict[object, Fields]] = field(default_factory=dict)

    def row_with(self, wanted: Fields) -> Fields | None:
        if (names := tuple(wanted)) not in self._indexes:
            self._indexes[names] = {tuple(map(row.get, names)): row for row in self.rows[::-1]}
        return self._indexes[names].get(tuple(wanted.values()))


def _page_in(answer: Received, ask: Entries, base: str) -> Page:
    name = repr([ask, base.partition("#")[0]])
    if not (page := answer.readings.get(name)):
        rows = rows_in(checked(answer), ask)
        entries = ((entry_of(row, ask, base), row) for row in rows)
        keys = {entry.url or entry.title or str(row) for entry, row in entries}
        page = answer.readings[name] = Page(rows, keys)
    return page


def pages_of(session: Session, ask: Entries) -> Iterator[Page]:
    """Yield the rows of each page. Past the first, sites mark the end in any way they like."""
    sizes: list[int] = []
    seen: set[str] = set()
    first = None
    for answer in session.answers(ask):
        first, is_short = first or answer, bool(sizes) and sizes[-1] < max(sizes)
        if is_short and answer.status >= 300:
            return
        try:
            page = _page_in(answer, ask, session.base)
        except MisfitError:
            if not sizes or is_refused(answer) or (not is_short and _is_web_page(answer)):
                raise
            page = Page([], set())
        was_full = not is_short and (len(sizes) > 1 or sum(sizes) in PAGE_SIZES)
        if was_full and not page.rows and (error := _error_in(answer, first)):
            raise MisfitError(f"it answers {error}")
        if page.keys <= seen:
            return
        yield page
        seen |= page.keys
        sizes.append(len(page.rows))


def _error_in(answer: Received, first: Received) -> str | None:
    """What JSON says of its own success, if that is not what came with the first page's rows."""
    data, usual = (a.data if isinstance(a.data, dict) else {} for a in (answer, first))
    now = {k: v for k, v in data.items() if _OUTCOME.fullmatch(k) and v != usual.get(k)}
    if answer.status >= 300 or not any(k in usual or v or v is False for k, v in now.items()):
        return None
    said = json.dumps(answer.data, ensure_ascii=False)[:200]
    return None if says_empty(said) or {"204", "404"} & set(map(str, now.values())) else said


def _is_web_page(answer: Received) -> bool:
    """In place of data, that is a login or a firewall's warning sooner than a list's end."""
    return answer.status < 300 and answer.data is None and "<html" in answer.text[:1000].lower()


def read_list(session: Session, has_news: HasNews = lambda _: True) -> Listing:
    """Raise MisfitError if the recipe gives no entry, or the first page of a request fails."""
    listing = Listing(has_news)
    for ask in session.recipe.entries:
        earlier: list[Entry] = []
        try:
            if not _read_to_the_end(session, ask, listing, earlier):
                continue
        except MisfitError as error:
            if not earlier:
                raise
            if len(listing.entries) != _total(session, ask):
                listing.gap, listing.said = Gap.PAGER, f"A later page failed: {error}."
        # A count may take in a few entries that the list hides.
        if len(listing.entries) < 0.9 * _total(session, ask) - 1:
            listing.gap = listing.gap or Gap.PAGER
    if not listing.entries:
        raise MisfitError("it gives no entries")
    return listing


def _read_to_the_end(session: Session, ask: Entries, listing: Listing, read: list[Entry]) -> bool:
    """Add one request's pages to the listing and to `read`, until one has no news."""
    for number, rows in enumerate((page.rows for page in pages_of(session, ask)), 1):
        page = [entry_of(row, ask, session.base) for row in rows]
        page = [entry for entry in page if entry.url or entry.title]
        if ask.link and not any(entry.url for entry in page):
            raise MisfitError(f"its entries lack the fields of {ask.link[0]}")
        if not listing.add(page, read):
            return False
        read += page
        if 1 < number == ask.pages or max(len(rows), len(read)) >= MOST_ROWS:
            listing.gap = Gap.ALL_NEW
            break
    return True


def _total(session: Session, ask: Entries) -> int:
    total = (ask.total and session.value_at(ask.total)) or ""
    return int(total) if total.isdecimal() and len(total) < 12 else 0
