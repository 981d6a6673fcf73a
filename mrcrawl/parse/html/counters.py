"""View counters that have no label, so that only a class, an id or an icon tells what they are."""

import re
from collections import Counter
from typing import Final

# A figure that is a line of its own, or ends one after a date, a time or a bar.
_BARE: Final = re.compile(r"(?:^|(?<=[-/:]\d\d)|(?<=[日|·])) ?(\d[\d,]{0,10})$")
_NAMED: Final = re.compile(
    r"""(?:class|id)=(?:["'][^"'<>]*?|[\w-]*?)(?<![a-z])(?:views|hits?|clicks|visits|counter|eye"""
    r"|(?:view|hit|click|visit|read)s?[_-]?(?:count|num))(?![\w-])[^<>]*"
    r"(?:>\s*<(?:i|img)\b[^<>]*)?(?:>\s*</i)?>\s*\Z",  # An icon may stand before the figure.
    re.I | re.ASCII,
)
_MOST_PLACES: Final = 50
_EDGE_LINES: Final = 12
"""A counter stands under the headline or at the foot."""


def without_bare_counters(main_text: str, source: str) -> str:
    """A figure stays if words stand beside it, or if two lines end in it."""
    head = main_text[:2000].split("\n", _EDGE_LINES)[:_EDGE_LINES]
    foot = main_text[-2000:].rsplit("\n", _EDGE_LINES)[-_EDGE_LINES:]
    ends = (line for line in {*head, *foot} if line[-1:].isdigit())
    bare = [match for line in ends if (match := _BARE.search(line, max(len(line) - 12, 0)))]
    if not bare:
        return main_text
    figures = Counter(match[1] for match in bare)
    for match in bare:
        if figures[match[1]] == 1 and _is_named(match[1], source):
            lines = main_text.split("\n")
            if lines.count(match.string) == 1:
                lines[lines.index(match.string)] = match.string[: match.start()]
                main_text = "\n".join(filter(None, lines))
    return main_text


def _is_named(figure: str, source: str) -> bool:
    """Whether the figure is all the text of an element that is named like a counter."""
    end = 0
    for _ in range(_MOST_PLACES):
        if (start := source.find(figure + "</", end)) < 0:
            break
        end = start + len(figure)
        if _NAMED.search(source, max(start - 120, 0), start):
            return True
    return False
