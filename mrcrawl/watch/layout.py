"""Laying a web page out in lines, with all that a reader sees and nothing else."""

import re
import zlib
from itertools import count
from typing import Final, NamedTuple

from turbohtml import Element, Text

from mrcrawl.watch.wording import words

PICTURE: Final = "[picture]"
_LONG_LINE: Final = 5000
_CLAUSE: Final = re.compile(r"(?<=。)|(?<=[.}],)|(?<=\. )")
_BLOCKS: Final = frozenset(
    "p br hr li dt dd h1 h2 h3 h4 h5 h6 article blockquote address center caption form fieldset "
    "legend figure figcaption details summary dialog menu marquee div ul ol dl table thead tbody "
    "tfoot tr td th section nav aside header footer main pre textarea body".split()
)
_UNSEEN: Final = frozenset("head script style title noscript datalist svg rt rp".split())
_SOURCES: Final = {"img": "src", "iframe": "src", "embed": "src", "object": "data"}
_HIDDEN: Final = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_ICON: Final = re.compile(r"(?i)\.(?:gif|svg|ico)(?:$|\?)")
_NAME: Final = re.compile(r"[A-Za-z][A-Za-z_-]{0,40}")
_FOLDED_AWAY: Final = 160
"""A hidden block with more bytes of text is a tab or a fold, which a click shows."""


class Line(NamedTuple):
    text: str
    label: str = ""
    """The line that names this one. For a table's row, the table's first row."""
    path: str = "body"
    """Its element and those around it, as a CSS selector."""
    trail: tuple[int, ...] = ()
    """A number for each of those elements."""
    links: tuple[tuple[str, str], ...] = ()
    """The address and the text of each link or picture, as written."""

    @property
    def key(self) -> tuple[str, ...]:
        return self.text, *(href for href, _ in self.links)


def lines_in(text: str) -> list[str]:
    """Lines; and the clauses of one that is very long."""
    lines = (_CLAUSE.split(n) if len(n) > _LONG_LINE else [n] for n in text.split("\n"))
    return [piece for pieces in lines for piece in map(str.strip, pieces) if piece]


class Layout:
    def __init__(self, body: Element | None) -> None:
        self.lines: list[Line] = []
        self._pieces: list[str] = []
        self._links: list[tuple[str, str]] = []
        self._icon = ""
        """What the line's icon says. That counts where it stands in place of a value."""
        self._numbers = count(1)
        if body is not None:
            self._walk(body, "body", (0,))
            self._end_line("body", (0,))

    def _walk(self, parent: Element, path: str, trail: tuple[int, ...]) -> None:
        for node in parent.children:
            if type(node) is Text:
                self._pieces.append(node.data)
            elif type(node) is not Element or (tag := node.tag) in _UNSEEN or _is_hidden(node):
                pass
            elif tag in _BLOCKS:
                self._end_line(path, trail)
                self._block(node, f"{path} > {_step(node)}", (*trail, next(self._numbers)))
            elif tag in _SOURCES:
                if source := _source_of(node):
                    self.lines.append(Line(PICTURE, "", f"{path} > {tag}", trail, ((source, ""),)))
                elif not self._links:
                    self._icon = node.attr("alt") or node.attr("title") or ""
            elif tag in ("input", "select"):
                self._pieces.append(f" {_fixed_value(node)} ")
            elif tag == "a" and (href := _href_of(node)):
                first = len(self.lines)
                self._links.append((href, " ".join(node.text.split())))
                self._walk(node, path, trail)
                if len(self.lines) > first:  # It is around blocks, the first of which has it.
                    self._end_line(path, trail)
            elif tag in ("del", "s", "strike") and node.text.strip():
                self._pieces.append("[struck out ")
                self._walk(node, path, trail)
                self._pieces.append("]")
            elif _is_counter(node):
                self._pieces.append("#")
            else:
                self._walk(node, path, trail)

    def _block(self, node: Element, path: str, trail: tuple[int, ...]) -> None:
        first, tag = len(self.lines), node.tag
        if tag in ("pre", "textarea") and not node.select_one("a"):
            self.lines += (Line(text, "", path, trail) for text in lines_in(node.text))
            return
        self._walk(node, path, trail)
        self._end_line(path, trail)
        if tag == "tr" and 1 < len(cells := self.lines[first:]) < 100:
            depth = len(trail)
            if len({cell.trail[: depth + 1] for cell in cells}) == len(cells):
                links = tuple(link for cell in cells for link in cell.links)
                text = "\t".join(cell.text for cell in cells)
                self.lines[first:] = [Line(text, "", path, trail, links)]

    def _end_line(self, path: str, trail: tuple[int, ...]) -> None:
        if self._pieces or self._icon:
            text = " ".join("".join(self._pieces).replace("\u200b", "").split())
            if (
                self._icon
                and (text[-1:] in ":：")
                and not words("ornaments").fullmatch(self._icon.lower())
            ):
                text = " ".join(f"{text} {self._icon}".split())
            self._pieces, self._icon = [], ""
            for piece in lines_in(text) if len(text) > _LONG_LINE else [text] * bool(text):
                self.lines.append(Line(piece, "", path, trail, tuple(self._links)))
                self._links.clear()


def _step(node: Element) -> str:
    """Names with digits differ from page to page, and the class of a row from row to row."""
    if (tag := node.tag) in ("tr", "li"):
        return tag
    if (name := node.attr("class")) and _NAME.fullmatch(name := name.strip().partition(" ")[0]):
        return f"{tag}.{name}"
    return f"{tag}#{name}" if (name := node.attr("id")) and _NAME.fullmatch(name) else tag


def _is_hidden(node: Element) -> bool:
    style = node.attr("style")
    if node.attr("hidden") is None and not (style and _HIDDEN.search(style)):
        return False
    is_tab = node.attr("role") == "tabpanel" or "tab" in (node.attr("class") or "")
    return not is_tab and len("".join(node.text.split()).encode()) < _FOLDED_AWAY


def _is_counter(node: Element) -> bool:
    """Whether an element is named like a counter, and holds just a number."""
    names = f"{node.attr('id') or ''} {node.attr('class') or ''}".lower().split()
    return any(map(words("elements").fullmatch, names)) and node.text.strip().isdecimal()


def _fixed_value(node: Element) -> str:
    """What a field shows, if nobody can change it. Some sites lay a notice out as a form."""
    if node.attr("readonly") is None and node.attr("disabled") is None:
        return ""
    if node.tag == "select":
        chosen = node.select_one("option[selected]") or node.select_one("option")
        return chosen.text if chosen else ""
    kind = (node.attr("type") or "text").lower()
    if kind in ("checkbox", "radio"):
        return "☐" if node.attr("checked") is None else "☑"
    value = node.attr("value") or ""
    return value if kind in ("text", "number", "date") and "://" not in value else ""


def _href_of(node: Element) -> str:
    href, script = (node.attr("href") or "").strip(), node.attr("onclick")
    if script and (len(href) < 2 or href.startswith("javascript:")):
        return f"javascript:{script}"
    return "" if href.startswith("#") and "/" not in href else href


def _source_of(node: Element) -> str:
    """The address of a picture or an embedded document, unless it is an icon."""
    get = node.attr
    source = get("data-src") or get("data-original") or get(_SOURCES[node.tag]) or ""
    if source.startswith("data:"):
        return f"data:{zlib.crc32(source.encode()):08x}" if len(source) > 2000 else ""
    is_small = re.fullmatch(r"\d\d?(?:px)?", get("width") or get("height") or "")
    return "" if is_small or _ICON.search(source) else source
