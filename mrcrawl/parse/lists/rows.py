"""The runs of like elements on a page, one of which may be a list's entries."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Final

from turbohtml import Element, Node, Text

from mrcrawl.parse.dates import parse_date

DATE: Final = re.compile(
    r"[0-9０-９٠-٩۰-۹]"  # Quicker to find than \d.
    r"(?:\d\d\d ?[-/.年년] ?\d\d? ?[-/.月월] ?\d\d?|\d?[-/.]\d\d?[-/.](?:19|20)?\d\d\b"
    r"|\d?(?:\.|st|nd|rd|th)?[ -](?:de )?[^\W\d]{3,10}\.?,?[ -](?:de )?(?:19|20)\d\d"
    r"|(?<=[^\W\d][. ]\d)\d?(?:st|nd|rd|th)?, (?:19|20)\d\d|(?<![\d-]\d)\d[-月][0-3]\d(?![\d-]))"
)
"""A date in any language. Where the month comes first, the match starts after it."""

ENTRY_CHARACTERS: Final = 1200
"""The most that a list says of each entry, on average."""

_ROW_CHARACTERS: Final = 250
_TITLE_BYTES: Final = 16
_MONTH_BEFORE: Final = re.compile(r"[^\W\d]{3,10}\.? $")
_MOST_JUDGED: Final = 60
"""Rows of one run that are looked into."""
_day_of: Final = lru_cache(maxsize=4096)(parse_date)


@dataclass(frozen=True)
class Run:
    """Sibling elements that each hold something to click, in the same place."""

    controls: Sequence[Element]
    """One for each row."""
    levels: int
    """How far a row is above its control."""

    @cached_property
    def rows(self) -> list[Element]:
        return [above(control, self.levels) for control in self.controls[:_MOST_JUDGED]]

    @cached_property
    def sidebar(self) -> Element | None:
        """The one that it stands in, if any."""
        return self.controls[0].closest("aside, [class*=sidebar i], [id*=sidebar i]")

    @cached_property
    def texts(self) -> list[str]:
        return [_row_text(row, later) for row, later in pairwise([*self.rows, None]) if row]

    @cached_property
    def samples(self) -> list[str]:
        """The start of the longest text in each of a few rows."""
        rows = (above(node, self.levels) for node in self.controls[:: len(self.controls) // 3 or 1])
        return [
            " ".join(max(row.stripped_strings, key=len, default="").split())[:20] for row in rows
        ]

    @cached_property
    def size(self) -> int:
        """Characters in all its rows."""
        return sum(map(len, self.texts)) * len(self.controls) // len(self.texts)

    @cached_property
    def is_dated(self) -> bool:
        dated = sum(5 < len(DATE.sub("", text)) < len(text) for text in self.texts)
        return dated >= max(2, 0.7 * len(self.texts))

    @cached_property
    def could_be_entries(self) -> bool:
        """Long rows need titles to their links, which the posts of a thread or a page lack."""
        titles = sorted(len(node.text.strip().encode()) for node in self.controls[:_MOST_JUDGED])
        most = ENTRY_CHARACTERS if titles[len(titles) // 2] >= _TITLE_BYTES else _ROW_CHARACTERS
        return self.size <= most * len(self.controls)

    def is_unordered(self) -> bool:
        """Whether its dates show that the newest entries do not come first."""
        dated = [days for text in self.texts if (days := list(days_in(text)))]
        columns = [list(pairwise(column)) for column in zip(*dated, strict=False)]
        return len(dated) > 2 and not any(map(falls, columns))


def runs_of(controls: Sequence[Element]) -> list[Run]:
    """Group controls whose paths differ only in which child of one element they are in."""
    paths: dict[Node | None, str] = {}
    latest: dict[str, Element] = {}
    grouped: dict[tuple[str, Node | None, int], list[Element]] = {}
    for node in controls:
        if earlier := latest.get(path := _path(node, paths)):
            ours, theirs, levels = node.parent, earlier.parent, 0
            while ours and theirs and ours != theirs:
                ours, theirs, levels = ours.parent, theirs.parent, levels + 1
            grouped.setdefault((path, ours, levels), [earlier]).append(node)
        latest[path] = node
    return [Run(nodes, levels) for (_, _, levels), nodes in grouped.items()]


def _path(node: Node | None, known: dict[Node | None, str]) -> str:
    """The tags from the root down to a node."""
    if node not in known:
        known[node] = f"{_path(node.parent, known)}/{node.tag}" if type(node) is Element else ""
    return known[node]


def stands_alone(node: Element) -> bool:
    """Whether a control is neither a bare number, as a calendar's are, nor part of a sentence."""
    if len(text := node.text.strip()) < 4 and text.isdecimal():
        return False
    before, after = node.previous_sibling, node.next_sibling
    size = len(before.data.strip()) if type(before) is Text else 0
    return size + (len(after.data.strip()) if type(after) is Text else 0) < 70


def above(node: Element, levels: int) -> Element:
    for _ in range(levels):
        node = parent if isinstance(parent := node.parent, Element) else node
    return node


def spaced_text(node: Element) -> str:
    return " ".join(node.stripped_strings)


def _row_text(row: Element, later: Element | None) -> str:
    """With what follows it before the next row, as a `dd` follows its `dt`."""
    pieces = [spaced_text(row)]
    for count, node in enumerate(row.next_siblings):
        if node == later or count > 8 or (isinstance(node, Element) and node.tag == row.tag):
            break
        pieces.append(spaced_text(node) if isinstance(node, Element) else node.text.strip())
    return " ".join(filter(None, pieces))[:1500]


def days_in(text: str) -> Iterator[str]:
    for match in DATE.finditer(text):
        if day := _day_of(match[0]):
            yield day
        elif month := _MONTH_BEFORE.search(text, max(match.start() - 12, 0), match.start()):
            yield from filter(None, [_day_of(month[0] + match[0])])


def falls(pairs: list[tuple[str, str]]) -> bool:
    """A pinned entry or two may stand before the newest."""
    rises, falls = sum(a < b for a, b in pairs), sum(a > b for a, b in pairs)
    return rises <= falls and rises <= max(2, len(pairs) // 5)
