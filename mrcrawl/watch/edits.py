"""The edits within a pair of lines, each with how much it looks like an amendment."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import Final, NamedTuple

from mrcrawl.parse.dates import plain
from mrcrawl.urls.identity import Parameters
from mrcrawl.urls.links import looks_like_file
from mrcrawl.watch import figures
from mrcrawl.watch.align import cells_of, label_of
from mrcrawl.watch.entries import TITLE_BYTES
from mrcrawl.watch.layout import PICTURE, Line
from mrcrawl.watch.view import View
from mrcrawl.watch.wording import words

LIVE_FORMATS: Final = ("html", "feed", "text", "json", "xml")
"""Servers build these for each request, so they may hold noise."""
_SHORT_VALUE: Final = 24


class Kind(StrEnum):
    """By how much evidence it takes to call an edit noise, the least first."""

    COUNT = "count"
    """A plain number or a token."""
    ASIDE = "aside"
    """Words beside the main text, or a sentence that has a place to itself."""
    WORDS = "words"
    TERM = "term"
    """An amount, a deadline or a status."""
    ENTRY = "entry"
    """An entry has come, gone or been amended. Its page's own row may say so."""


class Edit(NamedTuple):
    kind: Kind
    shape: str
    """What stays the same in it: `views: #`, `weather: *`, or else all its words."""
    old: Line | None
    new: Line | None
    target: str | None = None
    """Of an entry."""
    is_own: bool = True
    slots: tuple[str, ...] = ()
    """Looser shapes, for a count whose words change with it: `left: *#*`."""

    @property
    def line(self) -> Line:
        line = self.new or self.old
        assert line is not None
        return line


class LineComparison:
    def __init__(self, old: View, new: View, parameters: Parameters) -> None:
        self.old, self.new, self._parameters = old, new, parameters
        self._live = new.page.format in LIVE_FORMATS
        self._places = Counter[tuple[str, str]]()
        """How many of the new lines have each path and label."""
        self.is_list = False
        """It is taken for a list, and has the entries to bear that out."""

    def _is_own(self, old: Line | None, new: Line | None) -> bool:
        return bool((old and self.old.is_own(old)) or (new and self.new.is_own(new)))

    def _of_lines(self, old: Line | None, new: Line | None) -> Iterator[Edit]:
        line = new or old
        assert line is not None
        if line.text == PICTURE:
            yield from self._of_picture(old, new)
        elif old and new and old.text.count("\t") == new.text.count("\t"):
            for at, (ours, theirs) in enumerate(zip(cells_of(old), cells_of(new), strict=True)):
                if ours != theirs:
                    yield from self._of_texts(old, new, ours, theirs, at)
            yield from self._of_links(old, new)
        elif old and new:
            yield from self._of_texts(old, new, old.text, new.text)
        elif re.search(r"\w", figures.without_guesses(figures.wording(line.text), self._live).text):
            yield from self._of_words(old, new, line.text)

    def _of_texts(
        self, old: Line, new: Line, ours: str, theirs: str, cell: int = 0
    ) -> Iterator[Edit]:
        was, now = (figures.without_guesses(figures.wording(t), self._live) for t in (ours, theirs))
        found = figures.differing(was, now, self.old.page.fetched_at, self.new.page.fetched_at)
        slots = figures.slots(was, now) if self._places[new.path, label_of(new)] < 2 else ()
        slots = tuple(f"{'/' * cell}{slot}" if ":" not in slot else slot for slot in slots)
        if found is None:
            edits = self._of_words(old, new, theirs)
            yield from (e if e.kind == Kind.TERM else e._replace(slots=slots) for e in edits)
        for figure in found or ():
            is_wordy = (
                len(figure.shape.encode()) > 45 and figure.old.isdecimal() and ours[-1] in ".。"
            )
            kind = Kind.COUNT if figure.is_plain and not is_wordy else Kind.WORDS
            edit = Edit(Kind.TERM if figure.is_term else kind, figure.shape, old, new)
            yield edit._replace(slots=slots) if edit.kind == Kind.COUNT else edit

    def _of_words(self, old: Line | None, new: Line | None, text: str) -> Iterator[Edit]:
        line = new or old
        assert line is not None
        label, is_own, said = label_of(line), self._is_own(old, new), plain(text)
        if words("onward").fullmatch(label.strip(" <>«»‹›←→[]【】")) and self._leads_on(old, new):
            return
        sibling = self._sibling(new) if label or not old else None
        is_short = len(said.removeprefix(label).encode()) <= _SHORT_VALUE
        is_term = (
            words("facts", "terms").search(label)
            or ((is_own or is_short) and words("terms").search(said))
            or (is_own and not label and figures.states_figure(text))
        )
        is_alone = bool(old and new) and self._places[line.path, label] == 1
        if is_term:
            kind, has_place = Kind.TERM, bool(label) and is_alone
        elif is_own:
            is_saying = is_alone and not is_short and not figures.states_figure(text)
            kind, has_place = Kind.ASIDE if is_saying else Kind.WORDS, is_alone
        else:
            kind, has_place = Kind.WORDS if label and is_short else Kind.ASIDE, True
        place = f"{label}: *" if label else "*"
        shape = place if has_place else figures.shape_of(text[:200])
        yield Edit(kind, shape, old, new, None if is_term else sibling)

    def _sibling(self, line: Line | None) -> str | None:
        """The page in the same folder whose title is all of a line but its label, as "next" has."""
        if not line or len(line.links) != 1:
            return None
        (href, anchor), folder = line.links[0], self.new.page.url.rpartition("/")[0]
        is_title = len(anchor.encode()) >= TITLE_BYTES and not looks_like_file(href, anchor)
        target, beside = self.new.target(href), line.text.removesuffix(anchor)
        is_near = target.rpartition("/")[0] == folder and len(beside) <= _SHORT_VALUE
        return target if is_title and is_near else None

    def _leads_on(self, old: Line | None, new: Line | None) -> bool:
        return not self.new.has_links or any(line and line.links for line in (old, new))

    def _of_links(self, old: Line, new: Line) -> Iterator[Edit]:
        """The links whose words have stayed, and that lead elsewhere."""
        hrefs = {anchor: href for href, anchor in old.links}
        kept = {href for href, _ in old.links}
        for href, anchor in new.links:
            counts = self.new.is_in_content(new) or looks_like_file(href, anchor)
            if anchor in hrefs and href not in kept and counts:
                yield from self._of_targets(old, new, hrefs[anchor], href, anchor)

    def _of_picture(self, old: Line | None, new: Line | None) -> Iterator[Edit]:
        if self.is_list or not self._is_own(old, new):
            return
        if old and new:
            yield from self._of_targets(old, new, old.links[0][0], new.links[0][0], PICTURE)
        else:
            was, now = (n and n._replace(text=f"{PICTURE} {n.links[0][0]}") for n in (old, new))
            yield Edit(Kind.WORDS, PICTURE, was, now)

    def _of_targets(
        self, old: Line, new: Line, ours: str, theirs: str, name: str
    ) -> Iterator[Edit]:
        was, now = self.old.target(ours), self.new.target(theirs)
        path, new_path = (
            _without_origin(url.partition("?")[0], view)
            for url, view in ((was, self.old), (now, self.new))
        )
        values = {*was.partition("?")[2].split("&")} ^ {*now.partition("?")[2].split("&")}
        is_token = all("token=" in value.lower() or self._is_time(value) for value in values)
        if (path == new_path and is_token) or self._parameters.are_one(was, now):
            return
        if path == new_path:
            names = "&".join(sorted({re.sub(r"[^=]*$", "*", value, count=1) for value in values}))
            kind, shape = Kind.ASIDE, f"{figures.shape_of(path.rpartition('.')[2])}?{names}"
        else:
            kind = Kind.ASIDE if name in (PICTURE, "") else Kind.WORDS
            shape = f"{figures.shape_of(name)} leads to *"
        texts = (f"{name} {was}", f"{name} {now}")
        yield Edit(kind, shape, old._replace(text=texts[0]), new._replace(text=texts[1]))

    def _is_time(self, parameter: str) -> bool:
        """Whether it only keeps caches from answering, by telling when its page was sent."""
        value = parameter.partition("=")[2] or parameter
        times = (view.page.fetched_at for view in (self.old, self.new))
        return value.isdecimal() and any(figures.is_clock(value, t, value, t) for t in times)


def _without_origin(url: str, view: View) -> str:
    return url.removeprefix("/".join(view.page.url.split("/", 3)[:3]))
