"""Lays a page out as lines of text, noting on the way where its links and named parts are.

This one walk is most of what a crawl of web pages costs in Python, so it is written for speed.
It keeps its own stack, because templates leave thousands of elements open.
"""

from collections import defaultdict
from itertools import pairwise
from typing import Any, Final

from selectolax.lexbor import LexborHTMLParser, LexborNode

from mrcrawl.parse.draft import collapse, table_row
from mrcrawl.parse.regions import region_kind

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
_ROLES: Final = {
    LexborHTMLParser("").create_node(tag).tag_id: role
    for role, tags in _TAGS.items()
    for tag in tags.split()
}
_MAX_ANCHOR_LINES: Final = 6
"""An anchor around more than this has been left open, and what it holds is not link text."""

Found = defaultdict[str | None, list[LexborNode]]


class Layout:
    def __init__(self, root: LexborNode) -> None:
        self.root = root
        self.lines: list[str] = []
        """A paragraph or table row each. A line is empty if it has only links without text."""
        self.anchors: list[tuple[LexborNode, dict[str, str | None]]] = []
        """With their attributes."""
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
        self._walk(root)

    def _walk(self, node: LexborNode | None) -> None:
        lines, pieces, pending = self.lines, self._pieces, self._pending
        role_of, end_line = _ROLES.get, self._end_line
        cells: list[int] = []
        stack: list[tuple[LexborNode | None, int | None, Any]] = []
        state: Any = None
        while True:
            while node is not None:
                if (text := node.text_content) is not None:
                    if pieces or not text.isspace() or self._preformatted:
                        pieces.append(text)
                    node = node.next
                    continue
                role = role_of(node.tag_id)
                if role is None:
                    pass
                elif role == _ANCHOR:
                    state = node, len(lines), len(pieces)
                elif role >= _NOTED:
                    self.found[node.tag].append(node)
                    if role == _UNSEEN:
                        node = node.next
                        continue
                else:
                    if pieces or pending:
                        end_line()
                    if role == _BLOCK:
                        pass
                    elif role == _BOX:
                        state = region_kind(node), len(lines)
                    elif role == _CELL:
                        cells.append(len(lines))
                    elif role == _ROW:
                        state, cells = (cells, len(self.regions)), []
                    elif role == _PREFORMATTED:
                        self._preformatted += 1
                stack.append((node.next, role, state))
                node = node.first_child
            if not stack:
                end_line()
                return
            node, role, state = stack.pop()
            if role is None or role == _NOTED:
                continue
            if role == _ANCHOR:
                self._end_anchor(state[0], state[1], state[2])
                continue
            if pieces or pending:
                end_line()
            if role == _BOX:
                if state[0]:
                    self.regions.append((state[0], state[1], len(lines)))
            elif role == _ROW:
                # A row with a menu or footer in it is the page's layout, not a table of facts.
                if len(cells) > 1 and len(self.regions) == state[1]:
                    self._end_row(cells)
                cells = state[0]
            elif role == _PREFORMATTED:
                self._preformatted -= 1

    def _end_line(self) -> None:
        line = "".join(self._pieces)
        self._pieces.clear()
        line = line.rstrip().lstrip("\n") if self._preformatted else collapse(line)
        if self._pending:
            self.linked[len(self.lines)] = self._pending.copy()
            self._pending.clear()
        elif not line:
            return
        self.lines.append(line)

    def _end_anchor(self, node: LexborNode, first_line: int, first_piece: int) -> None:
        attributes = node.attributes
        if "href" not in attributes and "onclick" not in attributes:
            return
        number = len(self.anchors)
        self.anchors.append((node, attributes))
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

    def _end_row(self, starts: list[int]) -> None:
        """Make one line of the row's lines, unless its cells are the columns of the page."""
        lines, first = self.lines, starts[0]
        count = len(lines) - first
        if len(starts) == count < 100 and starts == [
            *range(first, len(lines))
        ]:  # A line for each cell.
            cells = lines[first:]
        else:
            bounds = pairwise([*starts, len(lines)])
            cells = ["\n".join(lines[start:end]) for start, end in bounds] if count < 100 else []
        row = "\t".join(cells).strip("\t")
        if "\n" in row:
            linked = sum(map(self.linked.__contains__, range(first, len(lines))))
            row = table_row(cells)
            if "\n" in row or linked > len(cells) + 1:
                self._label_first_line(starts)
                return
        if cells and count:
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
