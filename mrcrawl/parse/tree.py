"""A web page's tree, as a browser builds it."""

import re
from collections import Counter
from itertools import islice
from typing import Final

import turbohtml
from turbohtml import Document, Element, XPath

INLINE: Final = "span code em b i strong font u small sup sub tt".split()
"""The commonest of the elements that change only how their text looks."""

# The parser nests 512 deep, and then parts elements from their content. The first test is quick.
_DEEP, _DEEPEST = XPath("/*" * 50), XPath("/*" * 510)
_MOST_REPAIRS: Final = 3
_LEFT_OPEN: Final = 40


def tree_of(source: str) -> Document:
    """Tags that a site's template leaves open by the hundred are taken out."""
    tree = _parse(source)
    for _ in range(_MOST_REPAIRS):
        if not (deepest := _DEEP(tree) and _DEEPEST(tree)):
            break
        assert isinstance(deepest, list) and isinstance(deepest[0], Element)
        around = Counter(node.tag for node in deepest[0].ancestors if isinstance(node, Element))
        for tag, count in around.most_common(510 // _LEFT_OPEN):
            if count > _LEFT_OPEN:
                tags = re.compile(rf"</?{re.escape(tag)}(?=[\s/>])[^<>]*+>", re.IGNORECASE)
                source = tags.sub("" if tag in INLINE else "<br>", source)
        tree = _parse(source)
    return tree


def is_inside(node: Element, levels: int, *tags: str) -> bool:
    """Whether one of the nearest ancestors has one of the tags."""
    above = islice(node.ancestors, levels)
    return any(isinstance(parent, Element) and parent.tag in tags for parent in above)


def _parse(source: str) -> Document:
    tree = turbohtml.parse(source, positions=False, allow_declarative_shadow_roots=False)
    return tree.remove("template")
