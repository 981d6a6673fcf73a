"""The edits between two versions of a page. Which of them are noise, its site shows later."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Final

from mrcrawl.parse.dates import plain
from mrcrawl.parse.lists.labels import says_empty
from mrcrawl.records import HTMLPage
from mrcrawl.urls.identity import Parameters
from mrcrawl.urls.links import looks_like_file
from mrcrawl.watch import figures
from mrcrawl.watch.align import hunks, label_of, pairs
from mrcrawl.watch.edits import Edit, Kind, LineComparison
from mrcrawl.watch.entries import Entry, split, tags_of
from mrcrawl.watch.layout import Line
from mrcrawl.watch.view import View
from mrcrawl.watch.wording import words

_MOST_EDITS: Final = 400
_BADGE_BYTES: Final = 6
_COMMON: Final = Parameters()


def is_opaque(old: HTMLPage, new: HTMLPage) -> bool:
    """Whether a file may hold more than its text shows, as a scan or a damaged file does."""
    return any(
        page.format != "html"
        and (page.scanned or page.truncated or page.parse_error or not page.text.strip())
        for page in (old, new)
    )


class Comparison(LineComparison):
    def __init__(
        self, old: View, new: View, listing: bool = False, parameters: Parameters = _COMMON
    ) -> None:
        if old.has_links != new.has_links:
            old, new = View(old.page), View(new.page)
        super().__init__(old, new, parameters)
        self._listing = listing
        self.edits: list[Edit] = []
        self.entries: tuple[list[Entry], list[Entry]] = [], []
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

    def _of_entries(self, were: list[Entry], are: list[Entry]) -> Iterator[Edit]:
        """Only those in the main text count, or on a list that has none there, all of them."""
        if not self._listing:
            # Whatever such a link says, it is template if most pages say so at once.
            edits = self._of_side_links(were, are)
            yield from (edit._replace(kind=Kind.ASIDE, is_own=False) for edit in edits)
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
            elif tags_of(earlier.line) != tags_of(entry.line):
                continue  # It has moved to a box that says other things of it.
            elif not _is_same_but_for_badge(earlier.line.text, entry.line.text):
                amended += (
                    e._replace(target=target) for e in self._of_lines(earlier.line, entry.line)
                )
        # A column that changes for several entries at once is a counter.
        counts = Counter(edit.shape for edit in amended if edit.kind == Kind.COUNT)
        slots = Counter(slot for edit in amended for slot in edit.slots)
        counted = {slot for edit in amended if edit.kind == Kind.COUNT for slot in edit.slots}
        stayed = len(old.keys() & new.keys())
        ticking = {
            s for s, n in slots.items() if n > 1 and (s in counted or n > max(stayed / 2, 2))
        }
        for edit in amended:
            if edit.slots and ticking.issuperset(edit.slots):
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
                yield from (
                    () if self._sibling(entry.line) else self._of_lines(earlier.line, entry.line)
                )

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
