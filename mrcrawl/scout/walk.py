"""One visit of the browser to a page: opening it, turning its list, and opening its entries."""

import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Final, NamedTuple, Protocol

from turbohtml import Element

from mrcrawl.net.browser import STAY, Answer, Reply, Tab
from mrcrawl.net.client import FetchError, Request
from mrcrawl.recipes.answers import Received, received
from mrcrawl.recipes.session import Wire, is_refused
from mrcrawl.scout.controls import acts_at, is_safe, opener_in, pager_controls, shows_number
from mrcrawl.scout.entries import Column, Shown
from mrcrawl.scout.findings import named
from mrcrawl.scout.view import Exchange, View, key_of, name_of
from mrcrawl.urls.links import looks_like_file
from mrcrawl.urls.normalize import domain_of, host_of, normalize, route_of

_OF_TEXT: Final = ("document", "script", "xhr", "fetch")
_OF_LOOKS: Final = (*_OF_TEXT, "frame", "stylesheet")
"""Styles decide what is shown, and what scrolls."""
_MOST_REQUESTS: Final = 100
"""For opening a page, and again for each press."""
_MOST_REPEATS: Final = 6
"""Of one request but for its numbers, between two presses. More are a page polling."""
_MOST_CONTROLS: Final = 3
_LEAST_NEWS: Final = 20
"""Characters that a press must bring up, to have opened something."""
_SCOUTING_TIMES: Final = 4
"""How many times `render_timeout` a walk may take."""


class Port(Wire, Protocol):
    """A page's way to the network and to the browser."""

    failure: str | None
    refusal: str | None

    def answer(self, request: Request, kind: str) -> Reply | None: ...

    def page_cookies(self) -> dict[str, str]: ...

    def tab(
        self, answer: Answer, kinds: Collection[str], times: int
    ) -> AbstractContextManager[Tab]: ...


class Opened(NamedTuple):
    """What has come of pressing something."""

    address: str | None
    """Where a window has gone, or has tried to."""
    exchanges: list[Exchange]
    before: View
    view: View


class Walk:
    tab: Tab

    def __init__(self, port: Port, url: str, first: Reply) -> None:
        self._port, self.url, self._first = port, url, [first]
        self.log: list[Exchange] = []
        self.moves: list[str] = []
        """The pages that windows have asked for since the last press."""
        self.follows = True
        """Whether windows may go to the site's other pages, and not only tell where they would."""
        self._asked = Counter[str]()
        self.view = View(url, "")

    def start(self) -> None:
        self._reset()
        self.tab.open(self.url, self._port.page_cookies())
        self.look()

    @contextmanager
    def elsewhere(self, url: str, first: Reply) -> Iterator[None]:
        """Open another page in the tab, with a log of its own."""
        own = self.url, self.log
        self.url, self.log, self._first = url, [], [first]
        try:
            self.start()
            yield
        finally:
            (self.url, self.log), self.view = own, View(own[0], "")

    @property
    def trouble(self) -> str | None:
        """A request of the page's own that was not made, or was refused."""
        refused = (e for e in self.log if e.kind in ("xhr", "fetch") and is_refused(e.answer))
        answers = (f"{named(e)}: HTTP {e.answer.status}" for e in refused)
        return self._port.refusal or next(answers, None)

    def look(self) -> View:
        self.tab.settle()
        frames = self.tab.shown()
        markup = "".join(re.sub(r"^<body|(?<=</)body>$", _as_div, frame) for frame in frames[1:])
        self.view = View(normalize(self.tab.url) or self.url, "".join(frames[:1]) + markup)
        return self.view

    def press(self, node: Element, twice: bool = False, follows: bool = False) -> Opened:
        before, start = self.view, len(self.log)
        self._reset()
        self.follows = follows
        self.tab.press(name_of(node), twice)
        view, self.follows = self.look(), True
        return Opened(self._address(before, self.log[start:]), self.log[start:], before, view)

    def scroll_past(self, node: Element) -> None:
        self._reset()
        self.tab.scroll_past(name_of(node))
        self.look()

    def come_back(self, url: str) -> None:
        """Leave what a press has opened."""
        self.tab.close_others()
        if normalize(self.tab.url) != url:
            self._reset()
            self.tab.back()
        self.look()

    @property
    def seconds_left(self) -> float:
        return self.tab.deadline - time.monotonic()

    def answer(self, request: Request, kind: str) -> Reply | None:
        if kind == "document" and self._first:
            reply: Reply | None = self._first.pop()
        elif kind == "document" and not self._may_go_to(request):
            return STAY
        else:
            self._asked[shape := re.sub(r"\d{6,}", "", f"{request.url} {request.body!r}")] += 1
            if self._asked.total() > _MOST_REQUESTS:
                self._port.failure = f"more than {_MOST_REQUESTS} requests"
                return None
            if self._asked[shape] > _MOST_REPEATS:
                return None
            reply = self._port.answer(request, kind)
        if reply and kind != "stylesheet":
            is_text = b"\0" not in reply.body[:1024] and not reply.body.startswith(b"%PDF")
            answer = received(reply) if is_text else Received(reply.url, "", reply.status)
            self.log.append(Exchange(kind, request, answer))
        return STAY if kind == "document" and not (reply and reply.is_web_page) else reply

    def _may_go_to(self, request: Request) -> bool:
        """What a form posts to has no address to come back to, so it is seen at once."""
        url, is_posted = normalize(request.url), request.method == "POST"
        if url == self.url.partition("#")[0] or url is None:
            return url is not None
        self.moves += [] if is_posted else [url]
        is_own = domain_of(host_of(url)) == domain_of(host_of(self.url))
        return (self.follows or is_posted) and is_own and not looks_like_file(url, "")

    def _reset(self) -> None:
        self.moves, self._asked = [], Counter()

    def _address(self, before: View, exchanges: Sequence[Exchange]) -> str | None:
        if any(e.kind == "document" and e.request.method == "POST" for e in exchanges):
            return None
        known = [url for url in map(normalize, [*self.tab.destinations(), self.tab.url]) if url]
        if self.moves:
            return next((u for u in known if u.partition("#")[0] == self.moves[0]), self.moves[0])
        return next((url for url in reversed(known) if url != before.url), None)


def _as_div(tag: re.Match[str]) -> str:
    return tag[0].replace("body", "div")


@contextmanager
def walking(port: Port, url: str, first: Reply) -> Iterator[Walk]:
    walk = Walk(port, url, first)
    with port.tab(walk.answer, _OF_LOOKS, _SCOUTING_TIMES) as walk.tab:
        walk.start()
        yield walk


def render(port: Port, url: str, first: Reply, until: str) -> tuple[str, str | None]:
    """Return a page as its scripts leave it, and where they set off to."""
    walk = Walk(port, url, first)
    walk.follows = False
    with port.tab(walk.answer, _OF_TEXT, 1) as tab:
        tab.open(url, port.page_cookies())
        tab.settle()
        if not walk.moves:
            tab.wait_for(until)
        source = tab.source()
    if port.failure:
        raise FetchError(f"rendering needs {port.failure}", answered=True)
    return source, walk.moves[0] if walk.moves else None


class ListWalk:
    """Follows one list of a page, through its pages and back from its entries."""

    def __init__(self, walk: Walk, column: Column) -> None:
        self.walk, self._first = walk, column
        self.seen = {entry.key: entry for entry in column.entries}
        self._number = 1
        self._ways: list[Callable[[Shown], Opened | None]] = [
            lambda entry: walk.press(entry.node) if is_safe(entry.node, entry.row) else None,
            lambda entry: walk.press(node) if (node := opener_in(entry.row)) else None,
            lambda entry: walk.press(entry.node, True) if is_safe(entry.node, entry.row) else None,
        ]
        self.is_stuck = False
        """The pager names a further page, which pressing has not brought up."""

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
        for tried in range(_MOST_CONTROLS + 1):
            if not (shown := self.shown):
                return []
            controls = pager_controls(walk.view, self._first.in_view(walk.view).rows, self._number)
            is_last_try = tried >= min(len(controls), _MOST_CONTROLS)
            if is_last_try:
                walk.scroll_past(shown[-1].node)
            else:
                walk.press(controls[tried], follows=True)
            if news := [entry for entry in self.shown if entry.key not in before]:
                self._number += 1
                return news
            if not self.shown:
                walk.come_back(url)
            if is_last_try:
                break
        rows = self._first.in_view(walk.view).rows
        self.is_stuck = bool(rows) and shows_number(walk.view, rows, self._number + 1)
        return []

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

    def open(self, entry: Shown) -> Opened | None:
        """Press an entry, and come back. None if that opens nothing."""
        if entry.href and acts_at(entry.href):
            return None
        for way in list(self._ways):
            if not (found := self.reach(entry)):
                return None
            url, opened = self.walk.view.url, way(found)
            if opened and (opened.address or _has_news(opened)):
                self._ways = [way]
                self.walk.come_back(url)
                if not self.shown:
                    self.walk.start()
                    self._number = 1
                return opened._replace(address=_with_route(opened.address, entry.href))
        return None


def _has_news(opened: Opened) -> bool:
    news = set(opened.view.texts.values()) - set(opened.before.texts.values())
    return len(key_of("".join(news))) >= _LEAST_NEWS


def _with_route(address: str | None, href: str | None) -> str | None:
    return href if href and (not address or route_of(href)) else address
