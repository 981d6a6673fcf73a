"""Reading a list page by page, until it ends or has nothing new."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

from mrcrawl.parse.lists.rows import falls
from mrcrawl.recipes.answers import MisfitError
from mrcrawl.recipes.rows import Entry, Fields, entry_of, rows_in
from mrcrawl.recipes.session import Session, checked, is_refused
from mrcrawl.records import Gap
from mrcrawl.settings.recipes import Entries

HasNews: TypeAlias = Callable[[list[str]], bool]
"""Whether any of some URLs is new to the crawl."""


@dataclass(slots=True)
class Listing:
    """The entries of the pages that have been read."""

    has_news: HasNews = lambda _: True
    entries: dict[str, Entry] = field(default_factory=dict)
    gap: Gap | None = None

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


def pages_of(session: Session, ask: Entries) -> Iterator[list[Fields]]:
    """Yield the rows of each page. Past the first, sites mark the end in any way they like."""
    sizes: list[int] = []
    seen: set[str] = set()
    for answer in session.answers(ask):
        is_short = bool(sizes) and sizes[-1] < max(sizes)
        try:
            rows = [] if is_short and answer.status >= 300 else rows_in(checked(answer), ask)
        except MisfitError:
            if not sizes or is_refused(answer):
                raise
            return
        entries = (entry_of(row, ask, session.base) for row in rows)
        keys = {
            entry.url or entry.title or str(row) for entry, row in zip(entries, rows, strict=True)
        }
        if keys <= seen:
            return
        seen |= keys
        sizes.append(len(rows))
        yield rows


def read_list(session: Session, has_news: HasNews = lambda _: True) -> Listing:
    """Raise MisfitError if the recipe gives no entry."""
    listing = Listing(has_news)
    for ask in session.recipe.entries:
        earlier: list[Entry] = []
        for number, rows in enumerate(pages_of(session, ask), 1):
            page = [entry_of(row, ask, session.base) for row in rows]
            page = [entry for entry in page if entry.url or entry.title]
            if ask.link and not any(entry.url for entry in page):
                raise MisfitError(f"its entries lack the fields of {ask.link[0]}")
            if not listing.add(page, earlier):
                break
            earlier += page
            if 1 < number == ask.pages:
                listing.gap = Gap.ALL_NEW
        else:
            total = (ask.total and session.value_at(ask.total)) or ""
            # A count may take in a few entries that the list hides.
            if total.isdecimal() and len(listing.entries) < 0.9 * int(total) - 1:
                listing.gap = listing.gap or Gap.PAGER
    if not listing.entries:
        raise MisfitError("it gives no entries")
    return listing
