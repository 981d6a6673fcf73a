"""The walk through a page's tree that lays it out.

This one walk is most of what a crawl of web pages costs in Python, so it is written for speed:
its busiest lines spell out `collapse`. turbohtml's own `to_annotated_text` cannot stand in, since
it tells nothing of what is inside a table's cells, nor which element a span came from.
"""

from typing import Final

from turbohtml import Element, Node, Text

from mrcrawl.parse.draft import collapse
from mrcrawl.parse.html.layout import Hidden, Layout
from mrcrawl.parse.html.styles import Display, are_apart, displays
from mrcrawl.parse.html.tables import Repeats, Row, Table
from mrcrawl.parse.raised import lowered, raised

(
    _BLOCK, _CELL, _LANDMARK, _TABLE, _ROW, _PREFORMATTED, _FLEX,
    _INLINE, _SPACED, _ANCHOR, _BREAK, _PICTURE, _RAISED, _LOWERED, _HIDDEN, _UNSEEN,
) = range(16)  # fmt: skip
_TAGS: Final = {
    _BLOCK: "div p ul ol dl li dt dd h2 h3 h4 h5 h6 section blockquote address center caption form"
    " fieldset legend figure figcaption details summary dialog menu dir hgroup marquee noscript"
    " body search",
    _CELL: "td th",
    _LANDMARK: "h1 nav aside header footer main article",
    _TABLE: "table",
    _ROW: "tr",
    _PREFORMATTED: "pre textarea xmp listing plaintext",
    _SPACED: "button",
    _ANCHOR: "a area",
    _BREAK: "br hr",
    _PICTURE: "img input svg",
    _RAISED: "sup",
    _LOWERED: "sub",
    _HIDDEN: "s del strike",
    _UNSEEN: "meta link source script style title iframe select noembed noframes datalist rt rp",
}
_ROLES: Final = {tag: role for role, tags in _TAGS.items() for tag in tags.split()}
_role_of: Final = _ROLES.get
_STYLED_ROLES: Final = {
    Display.BLOCK: _BLOCK,
    Display.ROW: _FLEX,
    Display.SPACED: _SPACED,
    Display.RAISED: _RAISED,
    Display.LOWERED: _LOWERED,
}
_MAX_ANCHOR_LINES: Final = 6
"""An anchor around more than this has been left open, and what it holds is not link text."""


def lay_out(root: Element) -> Layout:
    """The tree is left as it is."""
    styled = displays(root)
    layout = _Walker(Layout(root), styled, set(), Repeats()).read(root)
    if shown := layout.veils():
        layout = _Walker(Layout(root), styled, shown, Repeats()).read(root)
    return layout


class _Walker:
    def __init__(
        self,
        layout: Layout,
        styled: dict[Element, Display],
        shown: set[Element] | None,
        repeats: Repeats,
        preformatted: int = 0,
    ) -> None:
        """The elements in `shown` are laid out although they are hidden. With None, all are."""
        self.out, self.lines, self._displays = layout, layout.lines, styled
        self._shown, self._repeats, self._preformatted = shown, repeats, preformatted
        self._pieces: list[str] = []
        """The line so far."""
        self._opener: Node = layout.root
        self._cells: list[tuple[int, Element]] = []
        """Each cell of the current row, after its first line."""
        self._table = Table(layout, repeats)

    def read(self, node: Element) -> Layout:
        if (role := _role_of(node.tag, _INLINE)) == _ANCHOR:
            self._anchor(node)
        else:
            self._block(node, role)
        self._end_line()
        return self.out

    def _walk(self, parent: Element, spaced: bool = False) -> None:
        pieces, lines, styled = self._pieces, self.lines, self._displays
        before = None
        for node in parent:
            if type(node) is Text:
                before = None
                if pieces:
                    pieces.append(node.data)
                elif not (text := node.data).isspace() or self._preformatted:
                    pieces.append(text)
                    self._opener = node
                continue
            if type(node) is not Element:
                continue
            role = _role_of(node.tag, _INLINE)
            if styled and node in styled:
                role = self._styled_role(node, role)
            if role < _INLINE:
                if pieces:
                    self._end_line()
                first = len(lines)
                if role == _BLOCK:
                    self._walk(node)
                else:
                    self._block(node, role)
                if pieces:
                    self._end_line()
                if len(lines) > first:
                    self.out.parts.append((first, len(lines), node))
            elif role == _UNSEEN:
                self.out.found[node.tag].append(node)
            elif role > _ANCHOR:
                self._other(node, role)
            else:
                first = len(lines)
                if pieces and (spaced or (before is not None and self._are_apart(before, node))):
                    pieces.append(" ")
                if role == _ANCHOR:
                    self._anchor(node)
                elif role != _INLINE:
                    self._box(node)
                elif not pieces:
                    self.out.marks.append((first, node))
                    self._walk(node)
                elif len(node) == 1 and type(only := node[0]) is Text:
                    pieces.append(only.data)
                else:
                    self._walk(node)
                if len(lines) > first:
                    self._note_wrapper(node, first)
                before = node

    def _styled_role(self, node: Element, role: int) -> int:
        display = self._displays[node]
        if display in (Display.HIDDEN, Display.BLANK):
            return role if role in (_UNSEEN, _PICTURE) or self._shows(node) else _HIDDEN
        if role == _INLINE or (role == _BLOCK and display is Display.ROW):
            return _STYLED_ROLES[display]
        return role

    def _note_wrapper(self, node: Element, first: int) -> None:
        """An inline element that holds whole blocks, as custom elements do, is a part too."""
        if not self._pieces and node in self.out.openers[first].ancestors:
            self.out.parts.append((first, len(self.lines), node))

    def _shows(self, node: Element) -> bool:
        return self._shown is None or node in self._shown

    def _box(self, node: Element) -> None:
        """Set an element off with spaces, unless it is one letter, such as a large initial."""
        self.out.marks.append((len(self.lines), node))
        text = node.text.strip()
        is_apart = (len(text) > 1 or text.isdigit()) and not self._preformatted
        if is_apart and self._pieces:
            self._pieces.append(" ")
        self._walk(node)
        if is_apart and self._pieces:
            self._pieces.append(" ")

    def _are_apart(self, before: Element, node: Element) -> bool:
        last = self._pieces[-1][-1:]
        return last.isalnum() and not self._preformatted and are_apart(before, last, node)

    def _end_line(self) -> None:
        line = "".join(self._pieces)
        self._pieces.clear()
        if self._preformatted:
            line = line.rstrip().lstrip("\n")
        elif "\n" in (line := line.strip()) or "  " in line or not line.isprintable():
            line = " ".join(line.split())
        if line or (self.out.linked and self.out.linked[-1][0] == len(self.lines)):
            self.lines.append(line)
            self.out.openers.append(self._opener)

    def _block(self, node: Element, role: int) -> None:
        if role == _ROW:
            outer_cells, row = self._cells, Row.starting(node, self.out)
            self._cells = row.cells
            self._walk(node)
            self._cells = outer_cells
            self._table.add(row)
        elif role == _TABLE:
            outer, self._table = self._table, Table(self.out, self._repeats)
            self._walk(node)
            self._table = outer
        elif role == _PREFORMATTED:
            if node.tag == "textarea" and "</" in node.text and not self._shows(node):
                self._hide(node)  # Markup that a script has put by.
                return
            self._preformatted += 1
            self._walk(node)
            if self._pieces:
                self._end_line()
            self._preformatted -= 1
        elif role == _LANDMARK:
            first = len(self.lines)
            if node.tag == "h1":
                self.out.headlines.append(first)
            self._walk(node)
            self.out.landmarks.append((first, len(self.lines), node))
        else:
            if role == _CELL:
                self._cells.append((len(self.lines), node))
            self._walk(node, spaced=role == _FLEX)

    def _other(self, node: Element, role: int) -> None:
        pieces, line = self._pieces, len(self.lines)
        if role == _BREAK:
            if pieces:
                self._end_line()
        elif role == _PICTURE:
            self.out.marks.append((line, node))
            if len(node) and node.select_one("text, a, foreignObject"):
                self._walk(node, spaced=True)
        elif role == _HIDDEN:
            if self._shows(node):
                pieces += " " if pieces else ""
                self._walk(node)
                pieces += " " if pieces else ""
            else:
                self._hide(node)
        else:
            start = len(pieces)
            self._walk(node)
            if line == len(self.lines) and len(pieces) > start:
                before, text = "".join(pieces[max(start - 3, 0) : start]), "".join(pieces[start:])
                if role == _RAISED and node.select_one("a[href]") and text.strip().isalnum():
                    text = f"[{text.strip()}]"  # A footnote's mark.
                pieces[start:] = [
                    raised(text, before) if role == _RAISED else lowered(text, before)
                ]

    def _hide(self, node: Element) -> None:
        """Lay an element out apart from the visible lines, which run on as if it were not there."""
        role, line, first = _role_of(node.tag, _INLINE), len(self.lines), len(self.out.anchors)
        if role == _CELL and self._displays[node] is Display.BLANK:
            self._cells.append((line, node))
        apart = _Walker(self.out.apart(), self._displays, None, self._repeats, self._preformatted)
        apart.read(node)
        anchors = range(first, len(self.out.anchors))
        place = line + (bool(self._pieces) or role >= _INLINE)
        self.out.hidden.append(Hidden(node, place, apart.lines, anchors))
        if anchors:
            follows = line and not self._pieces and node.parent in [*self.out.openers[-1].ancestors]
            self.out.anchor_lines[first:] = [line - bool(follows)] * len(anchors)

    def _anchor(self, node: Element) -> None:
        if node.attr("href") is None and node.attr("onclick") is None:
            self._walk(node)
            return
        pieces, line = self._pieces, len(self.lines)
        if not pieces:
            self._opener = node
        if len(node) == 1 and type(only := node[0]) is Text:
            pieces.append(text := only.data)
        else:
            start, opening = len(pieces), pieces.copy() if len(pieces) < 50 else None
            self._walk(node)
            if line < len(self.lines):
                self._anchor_around_blocks(node, line, opening)
                return
            if not pieces:
                pieces.append("")  # A link without text makes a line too.
            text = "".join(pieces[start:])
        self.out.anchors.append(node)
        self.out.anchor_texts.append(text := " ".join(text.split()))
        self.out.anchor_lines.append(line)
        self.out.linked.append((line, len(text)))

    def _anchor_around_blocks(self, node: Element, first: int, before: list[str] | None) -> None:
        """The anchor began after the pieces `before` of the line `first`, which a block ended."""
        held = self.lines[first : first + _MAX_ANCHOR_LINES + 2]
        held[0] = "" if before is None else held[0][len(collapse("".join(before))) :].strip()
        self.out.anchors.append(node)
        self.out.anchor_lines.append(first + (not held[0] and len(held) > 1))
        if len(held) - (not held[0]) > _MAX_ANCHOR_LINES:
            self.out.anchor_texts.append(held[0] or held[1])
            return
        held.append(collapse("".join(self._pieces)))
        self.out.anchor_texts.append(collapse(" ".join(held)))
        self.out.linked += [(line, len(text)) for line, text in enumerate(held, first) if text]
