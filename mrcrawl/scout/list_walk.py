"""Following one list of a page in the browser, through its pages and back from its entries."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Final

from turbohtml import Element

from mrcrawl.recipes.lists import PAGE_SIZES
from mrcrawl.scout.controls import (
    acts_at,
    is_safe,
    lone_button,
    opener_in,
    pager_controls,
    shows_number,
)
from mrcrawl.scout.entries import Column, Shown
from mrcrawl.scout.view import key_of
from mrcrawl.scout.walk import Opened, Walk
from mrcrawl.urls.normalize import route_of

_MOST_CONTROLS: Final = 3
_LEAST_NEWS: Final = 20
"""Characters that a press must bring up, to have opened something."""


class ListWalk:
    def __init__(self, walk: Walk, column: Column) -> None:
        self.walk, self._first = walk, column
        self.seen = {entry.key: entry for entry in column.entries}
        self._number = 1
        self._ways = [(_title, False), (_button, False), (_title, True)]
        """What to press of an entry, and whether twice."""
        self.is_stuck = False
        """The page seems to have more of the list, which has not been brought up."""

    @property
    def shown(self) -> list[Shown]:
        return self._first.in_view(self.walk.view).entries

    def turn(self) -> list[Shown]:
        """Return the entries that the next page adds; none at the end of the list."""
        before = {entry.key for entry in self.shown}
        news = [entry for entry in self._turn(before) if entry.key not in self.seen]
        self.seen |= {entry.key: entry for entry in news}
        return news

    def _turn(self, before: Collection[object]) -> list[Shown]:
        walk, url = self.walk, self.walk.view.url
        for move in self._moves():
            move()
            if news := [entry for entry in self.shown if entry.key not in before]:
                self._number += 1
                return news
            if not self.shown:
                walk.come_back(url)
        if rows := self._first.in_view(walk.view).rows:
            is_first_of_more = self._number == 1 and len(rows) in PAGE_SIZES
            self.is_stuck = shows_number(walk.view, rows, self._number + 1) or (
                is_first_of_more and lone_button(walk.view, rows)
            )
        return []

    def _moves(self) -> Iterator[Callable[[], object]]:
        """The ways to bring up more. Each is worked out from what the one before has left."""
        walk = self.walk
        for tried in range(_MOST_CONTROLS):
            rows = self._first.in_view(walk.view).rows
            controls = pager_controls(walk.view, rows, self._number) if rows else []
            if tried < len(controls):
                yield partial(walk.press, controls[tried], follows=True)
        # A list that draws only the rows in sight would skip some, if it were scrolled to its end.
        for to_end in (False, True):
            if shown := self.shown:
                yield partial(walk.scroll_past, shown[-1].node, to_end)

    def reach(self, entry: Shown) -> Shown | None:
        """Bring an entry into view again. The list may have gone back to its first page."""
        first = self._first.entries[0].key
        for may_reload in (True, False):
            keys = [other.key for other in self.shown]
            if entry.key not in keys and (keys[:1] == [first] or not may_reload):
                self._number = 1
                for _ in self.seen:
                    if entry.key in keys or not self._turn(keys):
                        break
                    keys = [other.key for other in self.shown]
            if found := next((other for other in self.shown if other.key == entry.key), None):
                return found
            if may_reload:
                self.walk.start()
        return None

    def open(self, entry: Shown, follows: bool = False) -> Opened | None:
        """Press an entry, and come back. None if that opens nothing."""
        if entry.href and acts_at(entry.href):
            return None
        for control, twice in list(self._ways):
            if not (found := self.reach(entry)):
                return None
            url, node = self.walk.view.url, control(found)
            opened = self.walk.press(node, twice, follows) if node else None
            if opened and (opened.address or _has_news(opened)):
                self._ways = [(control, twice)]
                self.walk.come_back(url)
                if not self.shown:
                    self.walk.start()
                    self._number = 1
                return opened._replace(address=_with_route(opened.address, entry.href))
        return None


def _title(entry: Shown) -> Element | None:
    return entry.node if is_safe(entry.node, entry.row) else None


def _button(entry: Shown) -> Element | None:
    return opener_in(entry.row)


def _has_news(opened: Opened) -> bool:
    news = set(opened.view.texts.values()) - set(opened.before.texts.values())
    return len(key_of("".join(news))) >= _LEAST_NEWS


def _with_route(address: str | None, href: str | None) -> str | None:
    return href if href and (not address or route_of(href)) else address
