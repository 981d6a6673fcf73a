"""The lines of a page that only point to other pages of the crawl.

Those pages have rows of their own, so an entry that comes or goes is no news of the list.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from typing import Final

from mrcrawl.watch.compare import Line
from mrcrawl.watch.noise import DATE

_STARTS: Final = re.compile(r"(?<![^\W\d_])(?<![\d](?=\d))\S|(?<=日)\S|(?<=\d{4}-\d\d-\d\d)\d")
_SHORTEST_CUT: Final = 6
_ORNAMENTS: Final = re.compile(r"^\W*\d{1,4}(?:[.、)]|\s)(?!\d)|\b(?:new|hot)\b|\W+", re.I)
_PAGER: Final = re.compile(
    r"(?:[共第总当前次到转跳至首尾末上下一每显示有计页条项个记录数据信息\d\W]"
    r"|\b(?:page|of|to|showing|results?|records?"
    r"|items?|notices?|tenders?|entries|total|found|first|last|next|prev(?:ious)?|go)\b)+",
    re.I,
)
_PAGER_WORD: Final = re.compile(r"[^\W\d]|^\d{1,3}(?: \d{1,3})*$")
_EMPTY: Final = re.compile(r"\W*(?:暂无\w{0,6}|no \w+(?: \w+){0,3})\W*", re.I)


class Entries:
    """Knows the anchors by which a site's pages were found."""

    def __init__(self, anchors: Iterable[str], reported: Iterable[str]) -> None:
        """`reported` has the anchors of the pages whose own change is reported."""
        self._anchors = sorted({anchor for anchor in anchors if len(anchor) > 1})
        self._reported = set(reported)

    def explain(self, before: list[Line], after: list[Line], listing: bool) -> bool:
        """Whether entries have come, gone or moved, and nothing else has happened."""
        ours, theirs = ({line.key for line in lines} for lines in (before, after))
        if ours == theirs:
            return all(self._anchor_in(line.text) for line in before)
        removed, added = self._read(before, theirs, listing), self._read(after, ours, listing)
        if removed is None or added is None:
            return False
        amended = {anchor for anchor in removed.keys() & added if removed[anchor] != added[anchor]}
        return amended <= self._reported

    def _read(self, lines: list[Line], shared: set[str], listing: bool) -> dict[str, str] | None:
        """What is said beside each anchor in the lines that differ; None if one is no entry's."""
        entries: dict[str, str] = {}
        current = None
        for line in lines:
            anchor = self._anchor_in(line.text)
            if line.key in shared:
                current = None if anchor else current
            elif anchor:
                current = anchor
                rest = line.key.replace(unicodedata.normalize("NFKC", anchor), " ")
                entries[anchor] = _ORNAMENTS.sub("", rest)
                if not listing and len(_ORNAMENTS.sub("", DATE.sub("", rest))) > 4:
                    return None
            elif listing and (_is_pager(line.key) or _EMPTY.fullmatch(line.key)):
                current = None
            elif current and (listing or DATE.fullmatch(line.key)):
                entries[current] += line.key  # Its date or summary, on a line of its own.
            else:
                return None
        return entries

    def _anchor_in(self, text: str) -> str | None:
        """The longest anchor that a line holds, whole or cut short."""
        best = ""
        for start in _STARTS.finditer(text, 0, 120):
            rest = text[start.start() : start.start() + 310]
            cut = re.split(r"\.{3}|…", rest)[0]
            is_cut = cut != rest and len(cut) >= _SHORTEST_CUT
            at = bisect_right(self._anchors, cut if is_cut else rest)
            for anchor in self._anchors[max(at - 3, 0) : at + 1]:
                if rest.startswith(anchor) or (is_cut and anchor.startswith(cut)):
                    best = max(best, anchor, key=len)
        # A word that happens to be a menu's item does not make a sentence an entry.
        return best if best and (len(best.encode()) >= 12 or 6 * len(best) > len(text)) else None


def _is_pager(key: str) -> bool:
    return bool(_PAGER.fullmatch(key) and _PAGER_WORD.search(key))
