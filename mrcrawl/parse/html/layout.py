"""Lays a page out as lines of text, noting on the way where its links and named parts are.

This one walk is most of what a crawl of web pages costs in Python, so it is written for speed:
its busiest lines spell out `collapse`.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Final

from turbohtml import Element, Node, Text

from mrcrawl.parse.blocks import table_row
from mrcrawl.parse.draft import collapse
from mrcrawl.parse.html.regions import region_kind
from mrcrawl.parse.html.tree import INLINE

_BLOCK, _CELL, _BOX, _ANCHOR, _ROW, _PREFORMATTED, _NOTED, _UNSEEN = range(8)
_TAGS: Final = {
    _BLOCK: "p br hr li dt dd h1 h2 h3 h4 h5 h6 article blockquote address center caption form"
    " fieldset legend figure figcaption details summary dialog menu dir hgroup marquee",
    _BOX: "div ul ol dl table section nav aside header footer main noscript",
    _ANCHOR: "a area",
    _CELL: "td th",
    _ROW: "tr",
    _PREFORMATTED: "pre textarea xmp listing plaintext",
    _NOTED: "meta link base time frame embed object",
    _UNSEEN: "script style title iframe select noembed noframes datalist rt rp",
}
_ROLES: Final = {tag: role for role, tags in _TAGS.items() for tag in tags.split()}
_INLINE: Final = ",".join([*INLINE, ":is(a, area):not([href], [onclick])"])
_MAX_ANCHOR_LINES: Final = 6
"""An anchor around more than this has been left open, and what it holds is not link text."""

Found = defaultdict[str, list[Element]]


class Layout:
    """It takes the inline elements out of the tree."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self.lines: list[str] = []
        """A paragraph or table row each. A line is empty if it has only links without text."""
        self.anchors: list[Element] = []
        self.anchor_texts: list[str] = []
        self.linked: dict[int, list[int]] = defaultdict(list)
        """The numbers of the anchors on each line that has any."""
        self.regions: list[tuple[str, int, int]] = []
        """The kind, first line and end of each part that has a telling name."""
        self.found: Found = defaultdict(list)
        """By tag, the elements that say something other than text."""
        self._pieces: list[str] = []
        """The line so far."""
        self._preformatted = self._open_anchors = 0
        self._ended: dict[int, list[str]] = {}
        """The pieces of each line that has ended inside an anchor."""
        self._cells: list[int] = []
        """Where each cell of the current row starts."""
        # Done in C, this halves the nodes to walk.
        root.strip_tags(_INLINE).normalize()
        self._walk(root.children, True)

    def _walk(self, nodes: Sequence[Node], is_block: bool = False) -> None:
        pieces, lines = self._pieces, self.lines
        for node in nodes:
            if type(node) is Text:
                text = node.data
                if pieces or not text.isspace() or self._preformatted:
                    pieces.append(text)
            elif type(node) is not Element:
                pass
            elif (role := _ROLES.get(node.tag)) is None:
                self._walk(node.children)
            elif role <= _CELL:
                if pieces:
                    self._end_line()
                if role == _CELL:
                    self._cells.append(len(lines))
                inside = node.children
                if len(inside) != 1 or type(only := inside[0]) is not Text or self._preformatted:
                    self._walk(inside, True)
                elif text := " ".join(only.data.split()):
                    lines.append(text)
            elif role == _ANCHOR:
                self._anchor(node)
            elif role >= _NOTED:
                self.found[node.tag].append(node)
                if role == _NOTED:
                    self._walk(node.children)
            else:
                if pieces:
                    self._end_line()
                if role == _BOX:
                    first = len(lines)
                    self._walk(node.children, True)
                    if kind := region_kind(node):
                        self.regions.append((kind, first, len(lines)))
                elif role == _ROW:
                    self._row(node)
                else:
                    self._preformatted += 1
                    self._walk(node.children, True)
                    self._preformatted -= 1
        if is_block and pieces:
            self._end_line()

    def _end_line(self) -> None:
        line = "".join(self._pieces)
        if self._open_anchors:
            self._ended[len(self.lines)] = self._pieces.copy()
        self._pieces.clear()
        line = line.rstrip().lstrip("\n") if self._preformatted else " ".join(line.split())
        if line or len(self.lines) in self.linked:
            self.lines.append(line)

    def _anchor(self, node: Element) -> None:
        pieces, line, inside = self._pieces, len(self.lines), node.children
        if len(inside) == 1 and type(only := inside[0]) is Text:
            pieces.append(text := only.data)
        else:
            start = len(pieces)
            self._open_anchors += 1
            self._walk(inside)
            self._open_anchors -= 1
            if line < len(self.lines):
                self._anchor_around_blocks(node, line, start)
                return
            pieces.append("")  # A link without text makes a line too.
            text = "".join(pieces[start:])
        self.linked[line].append(len(self.anchors))
        self.anchors.append(node)
        self.anchor_texts.append(" ".join(text.split()))

    def _anchor_around_blocks(self, node: Element, first: int, start: int) -> None:
        """The anchor began at the piece `start` of the line `first`, which a block has ended."""
        opening = collapse("".join(self._ended[first][start:])) if start else ""
        number, first = len(self.anchors), first + bool(start)
        self.anchors.append(node)
        held = self.lines[first : first + _MAX_ANCHOR_LINES + 1]
        if len(held) > _MAX_ANCHOR_LINES:
            self.anchor_texts.append(opening or held[0])
            return
        self.anchor_texts.append(collapse(" ".join([opening, *held, "".join(self._pieces)])))
        if not (held or opening):
            self._pieces.append("")
        for line in range(first - bool(opening), len(self.lines) + bool(self._pieces)):
            self.linked[line].append(number)

    def _row(self, node: Element) -> None:
        outer, self._cells = self._cells, []
        regions, anchors = len(self.regions), len(self.anchors)
        self._walk(node.children, True)
        # A row with a menu or footer in it is the page's layout, not a table of facts.
        if len(self._cells) > 1 and len(self.regions) == regions:
            self._end_row(self._cells, has_links=len(self.anchors) > anchors)
        self._cells = outer

    def _end_row(self, starts: list[int], has_links: bool) -> None:
        """Make one line of the row's lines, unless its cells are the columns of the page."""
        lines, first = self.lines, starts[0]
        numbers = range(first, len(lines))
        if not 0 < len(numbers) < 100:
            return
        if starts == [*numbers]:  # A line for each cell.
            cells = lines[first:]
        else:
            cells = ["\n".join(lines[a:b]) for a, b in pairwise([*starts, len(lines)])]
        row = "\t".join(cells).strip("\t")
        if "\n" in row:
            row = table_row(cells)
            if "\n" in row or sum(map(self.linked.__contains__, numbers)) > len(cells) + 1:
                self._label_first_line(starts)
                return
        lines[first:] = [row]
        if has_links and (anchors := [a for n in numbers for a in self.linked.pop(n, ())]):
            self.linked[first] = anchors

    def _label_first_line(self, starts: list[int]) -> None:
        """A short label stays on the line where its long value starts."""
        label, value = starts[:2]
        is_one_line = value == label + 1 < len(self.lines)
        if is_one_line and label not in self.linked and len(self.lines[label]) < 30:
            self.lines[value] = f"{self.lines[label]}\t{self.lines[value]}"
            self.lines[label] = ""
