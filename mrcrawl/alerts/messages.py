"""The words of a message. Crawled text stays text in each of its forms."""

import html
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Final, NamedTuple

import pyarrow as pa

from mrcrawl.export.workbook import write_workbook

_UNPRINTABLE: Final = re.compile(r"[\s\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_MARKUP: Final = re.compile(r"[<>`*~]|(?<!\w)@|\](?=[(\[:])|\|(?=\|)|^[#/]")
"""What some chat reads as a mention, a link, a command or a style, even in plain text."""
_MARKUP_IN_URL: Final = re.compile(r"(?<!//)\[(?![0-9a-f:]+\])|\](?=\()|[<>`*|]|(?<!\w)@")
_WIDE: Final = 0xFEE0
"""From a sign of ASCII to its full-width twin."""
_MOST_LISTED: Final = 200
_MOST_LINES: Final = 6
_LONGEST_LINE: Final = 300


class Item(NamedTuple):
    """A notice or a site."""

    key: str
    version: str
    change: str
    title: str
    url: str
    lines: tuple[str, ...]


class Room(NamedTuple):
    """What a channel takes."""

    size: int | None = None
    """The most bytes in a message."""
    files: bool = True
    is_chat: bool = False


class Message(NamedTuple):
    alert: str
    to: str
    """The address's label."""
    subject: str
    items: list[Item]
    listed: int
    """So many are in the text. All are in the workbook."""
    rows: pa.Table | None
    """The workbook's, if the channel takes files."""
    is_chat: bool = False

    @property
    def text(self) -> str:
        blocks: list[str] = []
        for change, items in groupby(self.items[: self.listed], lambda item: item.change):
            blocks += f"{change.capitalize()}:", *(_block(item, self.is_chat) for item in items)
        return "\n\n".join([*blocks, *self._rest])

    @property
    def html(self) -> str:
        parts = []
        for change, items in groupby(self.items[: self.listed], lambda item: item.change):
            parts.append(f"<h3>{html.escape(change.capitalize())}</h3>")
            for item in items:
                title, *lines = map(html.escape, _lines(item))
                url = html.escape(item.url)
                lines.append(f'<a href="{url}">{url}</a>')
                parts.append(f"<p><b>{title}</b><br>\n" + "<br>\n".join(lines) + "</p>")
        return "\n".join([*parts, *(f"<p>{line}</p>" for line in self._rest)])

    @property
    def _rest(self) -> list[str]:
        left = len(self.items) - self.listed
        return [f"And {left:,} more, in the workbook."] if left else []

    def workbook(self) -> bytes | None:
        if self.rows is None:
            return None
        write_workbook(self.rows.to_reader(), output := io.BytesIO(), {})
        return output.getvalue()


def messages(
    alert: str, to: str, items: Sequence[Item], rows: pa.Table, room: Room
) -> Iterator[Message]:
    """One message, unless the channel takes neither so much text nor a file.

    `rows` has a row for each item.
    """
    counts = Counter(item.change for item in items)
    subject = f"{_line(alert)}: " + ", ".join(f"{n:,} {change}" for change, n in counts.items())
    parts = _parts(items, room, len(subject.encode()))
    if room.files:
        yield Message(alert, to, subject, list(items), len(next(parts)), rows, room.is_chat)
        return
    for number, part in enumerate(every := list(parts), 1):
        place = f" ({number} of {len(every)})" if len(every) > 1 else ""
        yield Message(alert, to, subject + place, part, len(part), None, room.is_chat)


def _parts(items: Sequence[Item], room: Room, taken: int) -> Iterator[list[Item]]:
    # The rest is for headings, and for what escaping adds.
    most = 0.9 * room.size - taken - 100 if room.size else float("inf")
    part, size = list[Item](), 0
    for item in items:
        while (own := len(_block(item, room.is_chat).encode()) + 2) > most and item.lines:
            item = item._replace(lines=item.lines[:-1])
        if part and (size + own > most or len(part) == _MOST_LISTED):
            yield part
            part, size = [], 0
        part.append(item)
        size += own
    yield part


def _block(item: Item, is_chat: bool) -> str:
    lines, url = _lines(item), item.url
    if is_chat:
        lines = [_MARKUP.sub(lambda sign: chr(ord(sign[0]) + _WIDE), line) for line in lines]
        url = _MARKUP_IN_URL.sub(lambda sign: f"%{ord(sign[0]):02X}", url)
    return "\n  ".join([*lines, url])


def _lines(item: Item) -> list[str]:
    return [_line(item.title) or "(no title)", *map(_line, item.lines[:_MOST_LINES])]


def _line(text: str) -> str:
    line = _UNPRINTABLE.sub(" ", text).strip()
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"
