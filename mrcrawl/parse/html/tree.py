"""A web page's tree, as a browser builds it."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Final

import turbohtml
from turbohtml import Document, Element, TokenType, XPath

_INLINE: Final = "span code em b i strong font u small sup sub tt".split()
"""The commonest of the elements that change only how their text looks."""
MAX_DEPTH: Final = 400
"""Past 512 the parser parts elements from their content, and the layout recurses at each level."""

_DEEP, _TOO_DEEP = XPath("/*" * 50), XPath("/*" * MAX_DEPTH)  # The first test is quick.
_MOST_REPAIRS: Final = 3
_KEPT: Final = 8
"""Levels of one tag that a repair leaves alone: the page's frame outside, its content inside."""


def tree_of(source: str, report: Callable[[str], None] = lambda _: None) -> Document:
    """Elements that a template or an editor nests by the hundred are laid side by side."""
    for repairs in range(_MOST_REPAIRS + 1):
        tree = turbohtml.parse(source, positions=False, allow_declarative_shadow_roots=False)
        for template in reversed(tree.select("template")):
            _settle(template)
        if not (deepest := _DEEP(tree) and _TOO_DEEP(tree)):
            return tree
        assert isinstance(deepest, list) and isinstance(deepest[0], Element)
        around = Counter(node.tag for node in deepest[0].ancestors if isinstance(node, Element))
        tags = [tag.lower() for tag, count in around.items() if count > 2 * _KEPT]
        if not tags or repairs == _MOST_REPAIRS:
            break
        source = _flattened(source, tags)
    report(f"HTML nested more than {MAX_DEPTH} deep: its text and links may be incomplete")
    return tree


def is_inside(node: Element, levels: int, *tags: str) -> bool:
    """Whether one of the nearest ancestors has one of the tags."""
    above = islice(node.ancestors, levels)
    return any(isinstance(parent, Element) and parent.tag in tags for parent in above)


def _settle(template: Element) -> None:
    """Empty a template, unless it is a shadow root: that is shown, with its slots filled."""
    host = template.parent
    if template.attr("shadowrootmode") not in ("open", "closed") or not isinstance(host, Element):
        template.clear()
        return
    slots: dict[str, Element] = {}
    for slot in template.select("slot"):
        slots.setdefault(slot.attr("name") or "", slot)
    filled: set[Element] = set()
    for child in list(host.children):
        name = child.attr("slot") if isinstance(child, Element) else None
        if child != template and (place := slots.get(name or "")):
            if place not in filled and (isinstance(child, Element) or child.text.strip()):
                place.clear()
                filled.add(place)
            place.append(child)
    template.replace_with(*(node for content in template.children for node in content.children))


def _flattened(source: str, tags: Iterable[str]) -> str:
    """An element in the middle of a deep nest of its tag ends where the next level starts."""
    starts: dict[str | None, list[int]] = {tag: [] for tag in tags}
    ended: set[int] = set()
    edits: list[tuple[int, int, str]] = []
    line = source.replace("\r", " ").replace("\n", " ")  # So that a token's column is its place.
    for token in turbohtml.tokenize(line, capture_source=True, capture_attributes=False):
        if (nest := starts.get(token.tag)) is None:
            continue
        if token.type == TokenType.START_TAG:
            nest.append(token.col)
            if len(nest) > 2 * _KEPT and (outer := nest[-_KEPT - 1]) not in ended:
                ended.add(outer)
                edits.append((nest[-_KEPT], nest[-_KEPT], f"</{token.tag}>"))
        elif nest and nest.pop() in ended:
            end = token.col + len(token.source or "")
            edits.append((token.col, end, "" if token.tag in _INLINE else "<br>"))
    pieces: list[str] = []
    done = 0
    for start, end, text in sorted(edits):
        pieces += source[done:start], text
        done = end
    return "".join([*pieces, source[done:]])
