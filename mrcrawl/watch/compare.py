"""The edits between two versions of a page. Which of them are noise, its site shows later."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import Final, NamedTuple

from mrcrawl.parse.dates import plain
from mrcrawl.parse.lists.labels import says_empty
from mrcrawl.records import HTMLPage
from mrcrawl.urls.identity import Parameters
from mrcrawl.urls.links import looks_like_file
from mrcrawl.watch import figures
from mrcrawl.watch.align import cells_of, hunks, label_of, pairs
from mrcrawl.watch.entries import TITLE_BYTES, Entry, split
from mrcrawl.watch.view import PICTURE, Line, View
from mrcrawl.watch.wording import words

LIVE_FORMATS: Final = ("html", "feed", "text", "json", "xml")
"""Servers build these for each request, so they may hold noise."""
_MOST_EDITS: Final = 400
_BADGE_BYTES: Final = 6
_SHORT_VALUE: Final = 24
_COMMON: Final = Parameters()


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


def is_opaque(old: HTMLPage, new: HTMLPage) -> bool:
    """Whether a file may hold more than its text shows, as a scan or a damaged file does."""
    return any(
        page.format != "html"
        and (page.scanned or page.truncated or page.parse_error or not page.text.strip())
        for page in (old, new)
    )


class Comparison:
    def __init__(
        self, old: View, new: View, listing: bool = False, parameters: Parameters = _COMMON
    ) -> None:
        self._parameters = parameters
        if old.has_links != new.has_links:
            old, new = View(old.page), View(new.page)
        self.old, self.new, self._listing = old, new, listing
        self._live = new.page.format in LIVE_FORMATS
        self.edits: list[Edit] = []
        self.entries: tuple[list[Entry], list[Entry]] = [], []
        self.is_list = False
        """It is taken for a list, and has the entries to bear that out."""
        # The same bytes are never a change, although two releases may read them differently.
        if old.page.digest == new.page.digest or (old.title, old.lines) == (new.title, new.lines):
            return
        (before, were), (after, are) = split(old, listing), split(new, listing)
        self.entries = were, are
        self._places = Counter((line.path, label_of(line)) for line in after)
        most = max(sum(entry.is_own for entry in entries) for entries in self.entries)
        self.is_list = listing and most >= 2
        edits = [*self._of_lines(Line(old.title, path="title"), Line(new.title, path="title"))]
        moves = list(self._of_entries(were, are))
        moved = listing and {entry.href for entry in were} != {entry.href for entry in are}
        for ours, theirs in hunks(*self._without_moves(before, after)):
            for pair in pairs(ours[:_MOST_EDITS], theirs[:_MOST_EDITS]):
                found = (e for e in self._of_lines(*pair) if not self._is_of_list(e, moved))
                edits += (edit._replace(is_own=self._is_own(*pair)) for edit in found)
            if len(edits) > _MOST_EDITS:
                break
        self.edits = edits + moves

    def _without_moves(
        self, before: list[Line], after: list[Line]
    ) -> tuple[list[Line], list[Line]]:
        """Beside the main text, the order of lines does not matter."""
        if [line.key for line in before] == [line.key for line in after]:
            return [], []
        both = {(n.label, n.key) for n in before} & {(n.label, n.key) for n in after}
        stays = {
            line.key
            for line in after
            if self.new.is_in_content(line) or (line.label, line.key) not in both
        }
        stays |= {line.key for line in before if (line.label, line.key) not in both}
        return [n for n in before if n.key in stays], [n for n in after if n.key in stays]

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
        sibling = self._sibling(new) if label else None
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
            kind = Kind.ASIDE if name == PICTURE else Kind.WORDS
            shape = f"{figures.shape_of(name)} leads to *"
        texts = (f"{name} {was}", f"{name} {now}")
        yield Edit(kind, shape, old._replace(text=texts[0]), new._replace(text=texts[1]))

    def _is_time(self, parameter: str) -> bool:
        """Whether it only keeps caches from answering, by telling when its page was sent."""
        value = parameter.partition("=")[2] or parameter
        times = (view.page.fetched_at for view in (self.old, self.new))
        return value.isdecimal() and any(figures.is_clock(value, t, value, t) for t in times)

    def _of_entries(self, were: list[Entry], are: list[Entry]) -> Iterator[Edit]:
        """Only those in the main text count, or on a list that has none there, all of them."""
        if not self._listing:
            yield from self._of_side_links(were, are)
        if not self._listing or any(entry.is_own for entry in (*were, *are)):
            own = {entry.href for entry in (*were, *are) if entry.is_own}
            texts = {entry.line.text for entry in were} & {entry.line.text for entry in are}
            for view, each in ((self.old, were), (self.new, are)):
                own |= {e.href for e in each if e.line.text in texts and view.is_in_content(e.line)}
            were, are = ([entry for entry in each if entry.href in own] for each in (were, are))
        old, new = _by_href(were), _by_href(are)
        left = {entry.line.text: entry for href, entry in old.items() if href not in new}
        amended: list[Edit] = []
        for href, entry in new.items():
            target, earlier = (
                self.new.target(href),
                old.get(href) or left.pop(entry.line.text, None),
            )
            if earlier is None:
                yield Edit(Kind.ENTRY, entry.anchor, None, entry.line, target)
            elif earlier.href != href:
                for edit in self._of_targets(
                    earlier.line, entry.line, earlier.href, href, entry.anchor
                ):
                    yield edit._replace(target=target) if self._listing else edit
            elif not _is_same_but_for_badge(earlier.line.text, entry.line.text):
                amended += (
                    e._replace(target=target) for e in self._of_lines(earlier.line, entry.line)
                )
        # A column that changes for several entries at once is a counter.
        counts = Counter(edit.shape for edit in amended if edit.kind == Kind.COUNT)
        slots = Counter(slot for edit in amended if edit.kind == Kind.COUNT for slot in edit.slots)
        for edit in amended:
            if edit.slots and all(slots[slot] > 1 for slot in edit.slots):
                continue
            if edit.kind == Kind.COUNT and counts[edit.shape] == 1:
                yield edit
            elif edit.kind != Kind.COUNT:
                yield edit._replace(kind=Kind.ENTRY)
        for entry in left.values():
            yield Edit(Kind.ENTRY, entry.anchor, entry.line, None, self.old.target(entry.href))

    def _of_side_links(self, were: list[Entry], are: list[Entry]) -> Iterator[Edit]:
        """Links beside a page's text come and go, but for its documents and a link by itself."""
        sizes, old = Counter(entry.box for entry in are), _by_href(were)
        files = (n for n in self.new.lines if any(looks_like_file(*link) for link in n.links))
        documents = {line.trail[:-1] for line in files if line.path.endswith(("li", "tr"))}
        for entry in (entry for entry in are if not entry.is_own):
            if (earlier := old.get(entry.href)) is None:
                if entry.line.trail[:-1] in documents and len(are) > len(were):
                    yield from self._of_lines(None, entry.line)
            elif sizes[entry.box] == 1 and earlier.anchor != entry.anchor:
                edits = self._of_lines(earlier.line, entry.line)
                yield from (e._replace(is_own=False) for e in edits if not self._sibling(e.new))

    def _is_of_list(self, edit: Edit, moved: bool) -> bool:
        """Whether an edit is one that a list makes when its entries move: a total, a day."""
        if not moved or edit.kind == Kind.TERM:
            return False
        was, now = (_letters(line) if line else "" for line in (edit.old, edit.new))
        if (was or now) and not (was and now):  # It may have become a pager, or have been one.
            other = self.new if was else self.old
            pagers = (line for line in other.lines if line.links and len(line.text) < 80)
            was, now = (was + now,) * 2 if was + now in map(_letters, pagers) else (was, now)
        is_empty = not all(any(entry.is_own for entry in each) for each in self.entries)
        is_total = was == now and (not was or "@" not in edit.shape)
        return is_total or says_empty(was + now) or (is_empty and len(was + now) < 80)


def _by_href(entries: list[Entry]) -> dict[str, Entry]:
    """An entry that is there twice belongs to the longer list."""
    sizes = Counter(entry.box for entry in entries)
    best = {entry.href: entry for entry in sorted(entries, key=lambda entry: sizes[entry.box])}
    return {entry.href: best[entry.href] for entry in entries}


def _letters(line: Line) -> str:
    return re.sub(r"[\W_]", "", figures.shape_of(line.text))


def _without_origin(url: str, view: View) -> str:
    return url.removeprefix("/".join(view.page.url.split("/", 3)[:3]))


def _is_same_but_for_badge(old: str, new: str) -> bool:
    """An entry loses its "new" as it ages, in any language."""
    was, now = (
        Counter(re.findall(r"\w+", words("ornaments").sub("", plain(t)))) for t in (old, new)
    )
    lost = "".join((was - now).elements())
    is_badge = (
        lost.isalpha() and len(lost.encode()) <= _BADGE_BYTES and not words("terms").search(lost)
    )
    return old == new or (not now - was and (is_badge or (not lost and len(old) != len(new))))
