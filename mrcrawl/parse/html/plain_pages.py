"""The main text of pages that leave no doubt, as those of manuals and small sites do.

The model would take longer over such a page than all the rest of its parsing.
"""

import re
from functools import lru_cache
from itertools import compress
from typing import Final

from mrcrawl.parse.html.layout import Layout

_MOST_LINES: Final = 400
_MOST_SCRIPTS: Final = 4
_MOST_DOUBTS: Final = 10
_PROSE_BYTES: Final = 80
_FURNITURE: Final = re.compile(
    r"(?<!\S)(?:(?:site|top)[_-]?)?(?:nav(?:igation|bar|header|footer)?|a?side(?:bar)?"
    r"|foot(?:er)?|breadcrumbs?)(?!\S)"
)
_DOUBTFUL: Final = re.compile(
    r"nav|side|foot(?!note)|head(?!ing|line)|menu|crumb|banner|top|bottom|copy|comment|cookie|consent"
    r"|share|social|relat|recomm|subscrib|newsl|sign.?(?:up|in)|pop|modal|dialog|promo|noscript"
    r"|\bad(?:s|vert|\b|[_\d])|widget"
)
_IMPRINT: Final = re.compile(r"©|版权|版權|ICP|[Cc]opyright|[Cc]ookie")
_OWN, _MENU, _OUTSIDE, _IN_DOUBT = range(4)


def plainly_kept(layout: Layout) -> list[bool] | None:
    """Whether each line is main text, if the page is only text and what it calls its furniture."""
    lines = layout.lines
    is_chapter = any(node.attr("rel") in ("prev", "up") for node in layout.found["link"])
    if len(layout.found["script"]) > _MOST_SCRIPTS or (len(lines) > _MOST_LINES and not is_chapter):
        return None
    kept = _outside_furniture(layout, is_manual=is_chapter and not layout.found["script"])
    if kept is None or not all(kept[n] for n in layout.headlines if n < len(kept)):
        return None
    if is_chapter:  # Its contents and cross references are its own.
        return kept if 2 * sum(map(len, compress(lines, kept))) > sum(map(len, lines)) else None
    own = [len(line) for line in lines]
    for line, size in layout.linked:
        own[line] -= size
    prose = [n for n, size in enumerate(own) if size > 3 and _is_prose(lines[n], size)]
    start, stop = (min(prose[:1] + layout.headlines), prose[-1]) if prose else (0, 0)
    for line, _ in layout.linked:
        if kept[line] and 2 * own[line] <= len(lines[line]) and not start < line < stop:
            return None
    if any(kept[n] and _IMPRINT.search(lines[n]) for n in range(len(lines))[-4:]):
        return None
    return kept if all(kept[n] for n in prose) else None


def _outside_furniture(layout: Layout, is_manual: bool) -> list[bool] | None:
    """None if the name of some other element leaves a doubt. A manual's ids name its subjects."""
    kept, doubts = [True] * len(layout.lines), list[int]()
    for first, end, node in layout.parts:
        if place := _place(node.tag, node.attr("class"), node.attr("id")):
            if place == _IN_DOUBT:
                if is_manual and not _place(node.tag, node.attr("class"), None):
                    continue
                if len(doubts) > _MOST_DOUBTS:
                    return None
                doubts.append(first)
            elif node.closest("article, main, section") or (end == len(kept) and place == _MENU):
                return None  # It may be the text's own, or have been left open.
            else:
                kept[first:end] = [False] * (end - first)
    return None if any(kept[n] for n in doubts) else kept


def _is_prose(line: str, own: int) -> bool:
    if own > _PROSE_BYTES or line.endswith("。"):
        return True
    return own * len(line.encode()) > _PROSE_BYTES * len(line)


@lru_cache(maxsize=16384)
def _place(tag: str, classes: str | None, id: str | None) -> int:
    if tag in ("tr", "thead", "tfoot"):  # A table has a head and a foot of its own.
        return _OWN
    name = f"{tag} {classes or ''} {id or ''}"[:300].lower()
    if named := _FURNITURE.search(name):
        return _OUTSIDE if "side" in named[0] or "foot" in named[0] else _MENU
    return _IN_DOUBT if _DOUBTFUL.search(name) else _OWN
