"""A page laid out as lines of text, with the lines that each element and link stands on."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from turbohtml import Element, Node

Part = tuple[int, int, Element]
"""An element, after its first line and its end."""


class Hidden(NamedTuple):
    """An element that a reader does not see, or sees struck out."""

    node: Element
    place: int
    """The number of the visible line that follows it."""
    lines: list[str]
    anchors: range


@dataclass(slots=True)
class Layout:
    root: Element
    anchors: list[Element] = field(default_factory=list)
    anchor_texts: list[str] = field(default_factory=list)
    anchor_lines: list[int] = field(default_factory=list)
    """For a hidden anchor, a line beside it, which may be past the last."""
    found: defaultdict[str, list[Element]] = field(default_factory=lambda: defaultdict(list))
    """By tag, the elements that say something other than text."""
    lines: list[str] = field(default_factory=list)
    """The visible text, a paragraph or table row each. An empty one has links without text."""
    openers: list[Node] = field(default_factory=list)
    """The node with which each line starts: for a row of several cells, its `tr`."""
    parts: list[Part] = field(default_factory=list)
    """The elements that hold whole lines, inner ones first."""
    landmarks: list[Part] = field(default_factory=list)
    """Those such as `nav`, `article` and `h1`. Each may lack its last line."""
    marks: list[tuple[int, Element]] = field(default_factory=list)
    """Pictures, fields, buttons and inline elements that start a line, after that line's number,
    which may be past the last."""
    linked: list[tuple[int, int]] = field(default_factory=list)
    """Pairs of a line and a number of its characters that are link text."""
    headlines: list[int] = field(default_factory=list)
    """The line on which each `h1` starts."""
    hidden: list[Hidden] = field(default_factory=list)

    def apart(self) -> "Layout":
        """An empty layout that adds to this one's anchors."""
        return Layout(self.root, self.anchors, self.anchor_texts, self.anchor_lines, self.found)

    def text(self) -> str:
        """All the text. What is hidden has lines of its own, so that it joins no word or number."""
        lines: list[str] = []
        done = 0
        for _, place, hidden, _ in self.hidden:
            lines += self.lines[done:place] + hidden
            done = max(done, place)
        return "\n".join(filter(None, lines + self.lines[done:]))

    def veils(self) -> set[Element]:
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
