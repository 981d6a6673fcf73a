"""Lays a page out as lines of text, noting which lines each element and link stands on.

This one walk is most of what a crawl of web pages costs in Python, so it is written for speed:
its busiest lines spell out `collapse`. turbohtml's own `to_annotated_text` cannot stand in, since
it tells nothing of what is inside a table's cells, nor which element a span came from.
"""

import re
from collections import defaultdict
from collections.abc import Sized
from itertools import pairwise
from typing import Final, NamedTuple

from turbohtml import Element, Node, Text

from mrcrawl.parse.blocks import table_row
from mrcrawl.parse.draft import collapse
from mrcrawl.parse.html.columns import Columns, Repeats
from mrcrawl.parse.html.styles import Display, displays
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
_CLASS_WORD: Final = re.compile(r"[A-Za-z]{3,}")
_MAX_ANCHOR_LINES: Final = 6
"""An anchor around more than this has been left open, and what it holds is not link text."""

Found = defaultdict[str, list[Element]]


class Hidden(NamedTuple):
    """An element that a reader does not see, or sees struck out."""

    node: Element
    place: int
    """The number of the visible line that follows it."""
    lines: list[str]
    anchors: range


class Layout:
    """The tree is left as it is."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self._displays = displays(root)
        self._lay_out(shown=set())
        if shown := self._veils():
            self._lay_out(shown)

    def _lay_out(self, shown: set[Element]) -> None:
        self.anchors: list[Element] = []
        self.anchor_texts: list[str] = []
        self.anchor_lines: list[int] = []
        """For a hidden anchor, a line beside it, which may be past the last."""
        self.found: Found = defaultdict(list)
        """By tag, the elements that say something other than text."""
        self._shown = shown
        self._preformatted = 0
        self._repeats = Repeats()
        self._start(is_hiding=False)
        self._walk(self.root)
        self._end_line()

    def _start(self, is_hiding: bool) -> None:
        self.lines: list[str] = []
        """The visible text, a paragraph or table row each. An empty one has links without text."""
        self.openers: list[Node] = []
        """The node with which each line starts: for a row of several cells, its `tr`."""
        self.parts: list[tuple[int, int, Element]] = []
        """The first line and the end of each element that holds whole lines, inner ones first."""
        self.marks: list[tuple[int, Element]] = []
        """Pictures, fields, buttons and inline elements that start a line, after that line's
        number, which may be past the last."""
        self.linked: list[tuple[int, int]] = []
        """Pairs of a line and a number of its characters that are link text."""
        self.headlines: list[int] = []
        """The line on which each `h1` starts."""
        self.landmarks: list[tuple[int, int, Element]] = []
        """Roughly the lines of each element such as `nav`, `article` or `h1`."""
        self.hidden: list[Hidden] = []
        self._is_hiding = is_hiding
        self._pieces: list[str] = []
        """The line so far."""
        self._opener: Node = self.root
        self._cells: list[tuple[int, Element]] = []
        """Each cell of the current row, after its first line."""
        self._table = Columns(self._repeats)

    def text(self) -> str:
        """All the text. What is hidden has lines of its own, so that it joins no word or number."""
        lines: list[str] = []
        done = 0
        for _, place, hidden, _ in self.hidden:
            lines += self.lines[done:place] + hidden
            done = max(done, place)
        return "\n".join(filter(None, lines + self.lines[done:]))

    def visible_text(self) -> str:
        return "\n".join(filter(None, self.lines))

    def _veils(self) -> set[Element]:
        """The hidden elements that hold the page itself, until a script shows it."""
        if not self.hidden:
            return set()
        own = sum(map(len, self.lines)) - sum(size for _, size in self.linked)
        return {
            node
            for node, _, lines, _ in self.hidden
            if (size := sum(map(len, lines))) > own
            and (not own or size > 4 * own + 200 or (not self.headlines and node.select_one("h1")))
        }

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
                    self.parts.append((first, len(lines), node))
            elif role == _UNSEEN:
                self.found[node.tag].append(node)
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
                    self.marks.append((first, node))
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
        if not self._pieces and node in self.openers[first].ancestors:
            self.parts.append((first, len(self.lines), node))

    def _shows(self, node: Element) -> bool:
        return self._is_hiding or node in self._shown

    def _box(self, node: Element) -> None:
        """Set an element off with spaces, unless it is one letter, such as a large initial."""
        self.marks.append((len(self.lines), node))
        text = node.text.strip()
        is_apart = (len(text) > 1 or text.isdigit()) and not self._preformatted
        if is_apart and self._pieces:
            self._pieces.append(" ")
        self._walk(node)
        if is_apart and self._pieces:
            self._pieces.append(" ")

    def _are_apart(self, before: Element, node: Element) -> bool:
        """Whether a style sheet must be what parts two elements with no space between them.

        Editors cut words and numbers into spans at will, but do not give those names of their own.
        """
        last = self._pieces[-1][-1:]
        if not last.isalnum() or self._preformatted:
            return False
        if not (first := node.text[:1]).isalnum() or not (first.isascii() or last.isascii()):
            return False
        if before.attr("href") != node.attr("href"):
            return True
        if not {"time", "label"}.isdisjoint((before.tag, node.tag)):
            return True
        ours, theirs = (_CLASS_WORD.findall(n.attr("class") or "")[:2] for n in (before, node))
        return bool(ours and theirs) and ours != theirs

    def _end_line(self) -> None:
        line = "".join(self._pieces)
        self._pieces.clear()
        if self._preformatted:
            line = line.rstrip().lstrip("\n")
        elif not (line := line.strip()).isprintable() or "  " in line:
            line = " ".join(line.split())
        if line or (self.linked and self.linked[-1][0] == len(self.lines)):
            self.lines.append(line)
            self.openers.append(self._opener)

    def _block(self, node: Element, role: int) -> None:
        if role == _ROW:
            self._row(node)
        elif role == _TABLE:
            outer, self._table = self._table, Columns(self._repeats)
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
                self.headlines.append(first)
            self._walk(node)
            self.landmarks.append((first, len(self.lines), node))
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
            self.marks.append((line, node))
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
        role, line, first = _role_of(node.tag, _INLINE), len(self.lines), len(self.anchors)
        if role == _CELL and self._displays[node] is Display.BLANK:
            self._cells.append((line, node))
        apart = self._apart()
        if role == _ANCHOR:
            apart._anchor(node)
        else:
            apart._block(node, role)
        apart._end_line()
        anchors = range(first, len(self.anchors))
        place = line + (bool(self._pieces) or role >= _INLINE)
        self.hidden.append(Hidden(node, place, apart.lines, anchors))
        if anchors:
            follows = line and not self._pieces and node.parent in [*self.openers[-1].ancestors]
            self.anchor_lines[first:] = [line - bool(follows)] * len(anchors)

    def _apart(self) -> "Layout":
        """An empty layout that adds to this one's anchors. `copy` would slow both of them down."""
        apart = Layout.__new__(Layout)
        apart.root, apart._displays, apart.found = self.root, self._displays, self.found
        apart.anchors, apart.anchor_texts = self.anchors, self.anchor_texts
        apart.anchor_lines, apart._repeats = self.anchor_lines, self._repeats
        apart._preformatted = self._preformatted
        apart._start(is_hiding=True)
        return apart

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
        self.anchors.append(node)
        self.anchor_texts.append(text := " ".join(text.split()))
        self.anchor_lines.append(line)
        self.linked.append((line, len(text)))

    def _anchor_around_blocks(self, node: Element, first: int, before: list[str] | None) -> None:
        """The anchor began after the pieces `before` of the line `first`, which a block ended."""
        held = self.lines[first : first + _MAX_ANCHOR_LINES + 2]
        held[0] = "" if before is None else held[0][len(collapse("".join(before))) :].strip()
        self.anchors.append(node)
        self.anchor_lines.append(first + (not held[0] and len(held) > 1))
        if len(held) - (not held[0]) > _MAX_ANCHOR_LINES:
            self.anchor_texts.append(held[0] or held[1])
            return
        held.append(collapse("".join(self._pieces)))
        self.anchor_texts.append(collapse(" ".join(held)))
        self.linked += [(line, len(text)) for line, text in enumerate(held, first) if text]

    def _row(self, node: Element) -> None:
        outer, self._cells = self._cells, []
        landmarks = len(self.landmarks)
        lists: tuple[Sized, ...] = self.linked, self.parts, self.marks, self.anchors, self.hidden
        sizes = [*map(len, lists)]
        self._walk(node)
        cells, self._cells = self._cells, outer
        lines = self.lines
        if len(cells) == 1 and not (self._table.hanging or cells[0][1].attr("rowspan")):
            return
        first, count = (cells[0][0] if cells else len(lines)), len(lines)
        starts, nodes = [start for start, _ in cells], [cell for _, cell in cells]
        if starts == [*range(first, count)]:  # A line for each cell.
            texts = lines[first:]
        elif count - first < 100:
            texts = ["\n".join(lines[a:b]) for a, b in pairwise([*starts, count])]
        else:
            texts = ["\n"] * len(cells)
        if len(self.landmarks) > landmarks:
            self._table.fill(nodes, ["\n"] * len(cells))
        elif "\n" not in "".join(texts) or self._are_facts(texts, sizes[0]):
            self._join_row(node, first, self._table.fill(nodes, map(collapse, texts)), sizes)
        else:
            self._table.fill(nodes, texts)
            self._label_first_line(starts)

    def _are_facts(self, texts: list[str], linked: int) -> bool:
        """Whether cells of several lines are a table's, and not the columns of the page."""
        with_links = {line for line, _ in self.linked[linked:]}
        return "\n" not in (table_row(texts) or "\n") and len(with_links) <= len(texts) + 1

    def _join_row(self, node: Element, first: int, texts: list[str], sizes: list[int]) -> None:
        """Make one line of those from `first` on. `sizes` are those of the lists before them."""
        if first == len(self.lines):
            return
        self.lines[first:] = [self._table.line(texts)]
        self.openers[first:] = [node if "\t" in self.lines[first] else self.openers[first]]
        linked, parts, marks, anchors, hidden = sizes
        del self.parts[parts:], self.marks[marks:]
        if len(self.anchors) > anchors:
            self.linked[linked:] = [(first, size) for _, size in self.linked[linked:]]
            self.anchor_lines[anchors:] = [first] * (len(self.anchors) - anchors)
        if len(self.hidden) > hidden:
            self.hidden[hidden:] = [part._replace(place=first + 1) for part in self.hidden[hidden:]]

    def _label_first_line(self, starts: list[int]) -> None:
        """A short label stays on the line where its long value starts."""
        if len(starts) < 2:
            return
        label, value = starts[:2]
        is_one_line = value == label + 1 < len(self.lines)
        if is_one_line and len(self.lines[label]) < 30 and label not in self.anchor_lines[-200:]:
            self.lines[value] = f"{self.lines[label]}\t{self.lines[value]}"
            self.lines[label] = ""
            self.openers[value] = self.openers[label]
