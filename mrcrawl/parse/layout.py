"""Lays a page out as lines of text, noting on the way where its links and named parts are.

This one walk is most of what a crawl of web pages costs in Python, so it is written for speed.
"""

from collections import defaultdict
from itertools import pairwise
from typing import Final

from turbohtml import Element, Text
from turbohtml.clean import collapse_whitespace_node

from mrcrawl.parse.draft import collapse, table_row
from mrcrawl.parse.regions import region_kind
from mrcrawl.parse.tree import INLINE

_BLOCK, _BOX, _ANCHOR, _CELL, _ROW, _PREFORMATTED, _NOTED, _UNSEEN = range(8)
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
_INLINE: Final = ",".join(INLINE)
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
        self.linked: dict[int, list[int]] = {}
        """The numbers of the anchors on each line that has any."""
        self.regions: list[tuple[str, int, int]] = []
        """The kind, first line and end of each part that has a telling name."""
        self.found: Found = defaultdict(list)
        """By tag, the elements that say something other than text."""
        self._pieces: list[str] = []
        self._pending: list[int] = []
        self._preformatted = 0
        self._cells: list[int] = []
        """Where each cell of the current row starts."""
        # Done in C, this halves the nodes to walk, and leaves most lines tidy.
        root.strip_tags(_INLINE).normalize()
        collapse_whitespace_node(root)
        self._walk(root, True)

    def _walk(self, parent: Element, is_block: bool = False) -> None:
        pieces = self._pieces
        for node in parent:
            if type(node) is Text:
                text = node.data
                if pieces or not text.isspace() or self._preformatted:
                    pieces.append(text)
            elif type(node) is not Element:
                pass
            elif (role := _ROLES.get(node.tag)) is None:
                self._walk(node)
            elif role == _ANCHOR:
                self._anchor(node)
            elif role >= _NOTED:
                self.found[node.tag].append(node)
                if role == _NOTED:
                    self._walk(node)
            else:
                if pieces or self._pending:
                    self._end_line()
                if role == _BLOCK:
                    self._walk(node, True)
                elif role == _CELL:
                    self._cells.append(len(self.lines))
                    self._walk(node, True)
                elif role == _BOX:
                    first = len(self.lines)
                    self._walk(node, True)
                    if kind := region_kind(node):
                        self.regions.append((kind, first, len(self.lines)))
                elif role == _ROW:
                    self._row(node)
                else:
                    self._preformatted += 1
                    self._walk(node, True)
                    self._preformatted -= 1
        if is_block and (pieces or self._pending):
            self._end_line()

    def _end_line(self) -> None:
        line = "".join(self._pieces)
        self._pieces.clear()
        line = line.rstrip().lstrip("\n") if self._preformatted else collapse(line)
        if self._pending:
            self.linked[len(self.lines)], self._pending = self._pending, []
        elif not line:
            return
        self.lines.append(line)

    def _anchor(self, node: Element) -> None:
        first_line, first_piece = len(self.lines), len(self._pieces)
        self._walk(node)
        if node.attr("href") is None and node.attr("onclick") is None:
            return
        number = len(self.anchors)
        self.anchors.append(node)
        if first_line == len(self.lines):
            self.anchor_texts.append(collapse("".join(self._pieces[first_piece:])))
            self._pending.append(number)
            return
        # It holds blocks. The first of them ended the line that the anchor began on.
        first_line += first_piece > 0
        held = self.lines[first_line : first_line + _MAX_ANCHOR_LINES + 1]
        if len(held) > _MAX_ANCHOR_LINES:
            self.anchor_texts.append(held[0])
            return
        self.anchor_texts.append(collapse(" ".join([*held, "".join(self._pieces)])))
        for line in range(first_line, len(self.lines)):
            self.linked.setdefault(line, []).append(number)
        if self._pieces or not held:
            self._pending.append(number)

    def _row(self, node: Element) -> None:
        outer, self._cells, regions = self._cells, [], len(self.regions)
        self._walk(node, True)
        # A row with a menu or footer in it is the page's layout, not a table of facts.
        if len(self._cells) > 1 and len(self.regions) == regions:
            self._end_row(self._cells)
        self._cells = outer

    def _end_row(self, starts: list[int]) -> None:
        """Make one line of the row's lines, unless its cells are the columns of the page."""
        lines, first = self.lines, starts[0]
        count = len(lines) - first
        if count >= 100:
            return
        if starts == [*range(first, len(lines))]:  # A line for each cell.
            cells = lines[first:]
        else:
            cells = ["\n".join(lines[a:b]) for a, b in pairwise([*starts, len(lines)])]
        row = "\t".join(cells).strip("\t")
        if "\n" in row:
            linked = sum(map(self.linked.__contains__, range(first, len(lines))))
            row = table_row(cells)
            if "\n" in row or linked > len(cells) + 1:
                self._label_first_line(starts)
                return
        if count:
            anchors = [a for n in range(first, len(lines)) for a in self.linked.pop(n, ())]
            lines[first:] = [row]
            if anchors:
                self.linked[first] = anchors

    def _label_first_line(self, starts: list[int]) -> None:
        """A short label stays on the line where its long value starts."""
        label, value = starts[:2]
        is_one_line = value == label + 1 < len(self.lines)
        if is_one_line and label not in self.linked and len(self.lines[label]) < 30:
            self.lines[value] = f"{self.lines[label]}\t{self.lines[value]}"
            self.lines[label] = ""
