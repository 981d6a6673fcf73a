"""The entries of a page: the lines that are there to point to another page.

Those pages have rows of their own, so an entry that comes or goes is no news of its list.
"""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import pairwise
from typing import Final, NamedTuple

from mrcrawl.parse.dates import plain
from mrcrawl.parse.lists.labels import meaning
from mrcrawl.urls.links import looks_like_file
from mrcrawl.watch.figures import shape_of
from mrcrawl.watch.layout import PICTURE, Line
from mrcrawl.watch.view import View, in_frame, is_beside
from mrcrawl.watch.wording import words

TITLE_BYTES: Final = 16
"""A shorter link text names no page of its own."""
_MOST_LINES: Final = 12
_FEW_LETTERS: Final = 6
_NAMES: Final = re.compile(r"[.#][\w-]+")
_NO_LETTER: Final = re.compile(r"[\W\d_]+")
_ORDINAL: Final = re.compile(r"^\W*\d{1,4}(?:[.、)]|\s)(?!\d)")


class Entry(NamedTuple):
    href: str
    anchor: str
    line: Line
    """All that it says, without its number in the list."""
    box: int
    """The same for the entries of one list."""
    is_own: bool
    is_file: bool


def split(view: View, listing: bool) -> tuple[list[Line], list[Entry]]:
    """A version's other lines, and its entries. Menus and pagers are in neither."""
    lines = view.lines
    alike: dict[str, list[int]] = defaultdict(list)
    taken: set[int] = set()
    for at, line in enumerate(lines):
        if in_frame(line) and not view.is_own(line) and not _states_term(line):
            taken.add(at)
        elif line.links and line.text != PICTURE:
            if _is_pager(line):
                taken.add(at)
            else:
                alike[tags_of(line)].append(at)
    entries = []
    for group in sorted(alike.values(), key=len, reverse=True):
        group = [at for at in group if at not in taken]
        depths = [_shared(lines[one], lines[other]) for one, other in pairwise(group)]
        usual = Counter(depths).most_common(1)[0][0] if depths else 0
        for number, at in enumerate(group):
            is_among_others = usual in depths[max(number - 1, 0) : number + 1]
            span = _span(lines, at, usual, listing) if is_among_others else range(at, at + 1)
            is_alone = (
                not is_among_others
                or lines[at].path.endswith(("dd", "tr"))
                or ":" in lines[at].text
            )
            box = hash(lines[at].trail[:usual] if is_among_others else at)
            if at not in taken and (found := _entry(view, at, span, box, is_alone, listing)):
                entries.append((at, found[0]))
                taken.update(found[1])
    rest = [line for at, line in enumerate(lines) if at not in taken]
    return rest, [entry for _, entry in sorted(entries)]


def tags_of(line: Line) -> str:
    """Its path without classes and ids."""
    return _NAMES.sub("", line.path)


def _entry(
    view: View, at: int, span: range, box: int, is_alone: bool, listing: bool
) -> tuple[Entry, range] | None:
    lines, line = view.lines, view.lines[at]
    is_own = view.is_in_content(line) and not is_beside(line) if listing else view.is_own(line)
    href, anchor = max(line.links, key=lambda link: len(link[1]))
    is_file = looks_like_file(href, anchor)
    is_named = line.label or re.search(r"[:：\t]", line.text.removesuffix(anchor)[-3:])
    if (
        is_named
        and len(anchor.encode()) < TITLE_BYTES
        and len(span) == 1
        and not listing
        and is_alone
    ):
        return None  # A value that links to its kind, as in "Status: Open".
    if not listing and (is_file or not all(_is_bare(lines[n]) for n in span)):
        # Beside an article, an entry may have a summary. Within it, a link is one of its words.
        if len(span) > 1:  # Its title may be the page's own, or have strayed into the main text.
            is_own = is_own and any(view.is_own(lines[n]) for n in span if n != at)
        is_teaser = not (is_own or is_file) and len(span) > 1 and _is_bare(line)
        if not is_teaser:
            if is_file or not _is_bare(line):
                return None
            span = range(at, at + 1)
    texts = (lines[n].text for n in span if lines[n].text != PICTURE)
    text = _ORDINAL.sub("", "\t".join(texts), 1).strip()
    return Entry(href, anchor, line._replace(text=text), box, is_own, is_file), span


def _span(lines: list[Line], at: int, depth: int, listing: bool) -> range:
    """The lines of the element that holds one entry, and of a `dd` or summary that follows it."""
    item, start, end = lines[at].trail[: depth + 1], at, at + 1
    if len(item) <= depth:
        return range(start, end)
    while start and at - start < _MOST_LINES and lines[start - 1].trail[: depth + 1] == item:
        start -= 1
    while end < min(len(lines), at + _MOST_LINES):
        line = lines[end]
        follows = listing and not line.links and line.trail[:depth] == item[:depth]
        is_heading = re.search(r"> (?:dt|h\d)[^>]*$", lines[at].path) and len(
            lines[at].trail
        ) == len(item)
        if line.trail[: depth + 1] != item and not (follows and is_heading):
            break
        end += 1
    return range(start, end) if end - start < _MOST_LINES else range(at, at + 1)


def _shared(one: Line, other: Line) -> int:
    """How many elements are around both lines."""
    return sum(a == b for a, b in zip(one.trail, other.trail, strict=False))


def _letters_beside(line: Line) -> int:
    text = line.text
    for _, anchor in line.links[:50]:
        text = text.replace(anchor, " ") if anchor in text else "" if text in anchor else text
    return _letters(text[:200]) if text.strip() else 0


@lru_cache(maxsize=4096)
def _letters(text: str) -> int:
    return len(_NO_LETTER.sub("", shape_of(text)).encode())


def _is_bare(line: Line) -> bool:
    """Whether a line has next to nothing but links and a date."""
    return line.text == PICTURE or (
        _letters_beside(line) <= _FEW_LETTERS and not _states_term(line)
    )


def _states_term(line: Line) -> bool:
    label, colon, _ = plain(line.text[:40]).partition(":")
    is_linked = any(line.text.startswith(anchor) for _, anchor in line.links if anchor)
    return bool(colon and not is_linked and words("facts", "terms").search(label))


def _is_pager(line: Line) -> bool:
    anchors = [anchor for _, anchor in line.links]
    if max(map(len, anchors)) > 16 or "\t" in line.text or _letters_beside(line) > 60:
        return False
    return any(anchor.isdecimal() or meaning(anchor)[1] for anchor in anchors) and not any(
        looks_like_file(*link) for link in line.links
    )
