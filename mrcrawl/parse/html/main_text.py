"""Tells a page's own text from its menus, sidebars and footers. When unsure, it keeps a line."""

import re
from functools import cached_property
from itertools import accumulate, compress
from operator import mul, not_
from typing import Final

from mrcrawl.parse.html.layout import Layout
from mrcrawl.parse.html.regions import FOOTER, MAIN, MENU, has_place_for_content
from mrcrawl.parse.published import stated_date

# What may stand between the links of a menu or list: separators and dates.
_FILLER: Final = re.compile(r"(?:\W|(?:\d{4}[-/.年])?\d\d?[-/月]\d\d?日?(?!\d))*+")
_TRAIL: Final = re.compile(
    r"\W{0,3}(?:[您你]?(?:当前|现在|所在|目前)(?:所在)?的?位置|[您你]的位置|You are here"
    r"|[上下]一[篇条页]|(?:Previous|Next)(?: \w+)?:)"
)
_SIDE_HEADING: Final = re.compile(
    r"\W{0,3}(?:(?:最新|热门|热点|相关|推荐|友情|快速|栏目|站内)\w{0,4}|\w{0,4}(?:排行|导航|链接)"
    r"|(?:related|latest|recent|popular|most|quick)(?: \w+){0,2})\W{0,3}(?:更多\W{0,3})?",
    re.IGNORECASE,
)
_IMPRINT: Final = re.compile(
    r"版权所有(?![人者权])|版權所有|©|Copyright\W{0,5}(?:\(c\) )?\d{4}|ICP[备证]? ?\d|公网安备"
    r"|网站标识码|All [Rr]ights [Rr]eserved"
)
_IMPRINT_BEFORE: Final = re.compile(r"(?:主办|承办|主管|技术支持|运行维护)(?:单位)?[:：]")
_IMPRINT_AFTER: Final = re.compile(r"地址|电话|邮编|邮箱|传真|浏览器|分辨率|Tel\b|mail|Powered by")
_IMPRINT_LINES: Final = 8
_FILES_HEADING: Final = re.compile(
    r"\W{0,3}(?:\w{0,4}(?:附件|文件)\w{0,2}"
    r"|(?:\w+ )?(?:attachments?|documents|downloads|files))\W{0,3}",
    re.IGNORECASE,
)
_MENU_ANCHOR_BYTES: Final = 18
"""A menu's average item is at most six Chinese characters, or about three words."""


def split_main_text(layout: Layout, title: str, files: set[int]) -> tuple[str, str, set[int]]:
    """The whole text, the main text, and the numbers of the anchors outside the main text.

    `files` has the numbers of the anchors that lead to attachments.
    """
    page = _Page(layout, files)
    page.drop_named_regions()
    page.drop_imprint()
    page.drop_link_runs()
    page.restore(title)
    text = "\n".join(filter(None, layout.lines))
    main_text = "\n".join(filter(None, compress(layout.lines, page.kept)))
    if all(page.kept) or not (main_text or page.has_own_place):
        return text, text, set()
    outside = {a for line, anchors in layout.linked.items() if not page.kept[line] for a in anchors}
    return text, main_text, outside


class _Page:
    """Parallel lists with an item for each line. Only lines with links cost any Python."""

    def __init__(self, layout: Layout, files: set[int]) -> None:
        self._root = layout.root
        self.plain = layout.lines
        self.regions = layout.regions
        self.kept = [True] * len(self.plain)
        self.prose = list(map(len, self.plain))
        """Characters outside links."""
        self.links: dict[int, list[str]] = {}
        """The anchors of each line that has links."""
        self.link_only: list[int] = []
        self.attachments: list[int] = []
        text_of = layout.anchor_texts.__getitem__
        for number, anchors in layout.linked.items():
            line = self.plain[number]
            texts = [text_of(anchors[0])] if len(anchors) == 1 else list(map(text_of, anchors))
            own = len(line) - len("".join(texts))
            self.links[number], self.prose[number] = texts, own if own > 0 else 0
            if files and not files.isdisjoint(anchors):
                self.attachments.append(number)
            elif own < 2 or (own < 14 + 4 * len(texts) and _is_filler(line, texts)):
                self.prose[number] = 0
                self.link_only.append(number)
            if own < 60 and _TRAIL.match(line):
                self.kept[number] = False
        self.link_only.sort()
        self.runs = self._runs()

    @cached_property
    def has_own_place(self) -> bool:
        """Then a sidebar is one even if it is all there is to read, as in a script's shell."""
        return has_place_for_content(self._root)

    def drop(self, start: int, end: int) -> None:
        self.kept[start:end] = [False] * (end - start)

    def drop_named_regions(self) -> None:
        """A region goes unless it holds most of the prose, as one that was left unclosed does."""
        if not self.regions:
            return
        prose = [0, *accumulate(self.prose)]
        size = [0, *accumulate(map(len, self.plain))]
        mains = [(start, end) for kind, start, end in self.regions if kind == MAIN]
        trusted = len(mains) == 1 and (size[mains[0][1]] - size[mains[0][0]]) * 10 > prose[-1]
        if trusted:
            self.drop(0, mains[0][0])
            self.drop(mains[0][1], len(self.kept))
        footers = [(a, prose[b] - prose[a]) for kind, a, b in self.regions[-9:] if kind == FOOTER]
        for kind, start, end in self.regions:
            own, whole = prose[end] - prose[start], size[end] - size[start]
            in_footers = sum(length for first, length in footers if not start <= first < end)
            dominant = own > 0.6 * (prose[-1] - (0 if kind == FOOTER else in_footers))
            if kind == MAIN or (trusted and start < mains[0][0] < end):
                continue
            if kind == FOOTER:
                unwanted = not dominant or own < 400
            elif kind == MENU:
                unwanted = (not dominant or own < 40) and whole < 0.8 * size[-1]
                if not unwanted and own < 400 and not self._reads_as_text(start, end):
                    unwanted = self.has_own_place
            else:
                # A list page's own list may have any name, so a large one stays.
                unwanted = own * 2 < whole and own < 80 and whole * 2 < size[-1]
                unwanted = unwanted and not self._is_the_list(start, end, prose[-1])
                # A masthead: the site's name, a few links, and no figures.
                if not size[start] and own < min(60, whole, prose[-1] / 2):
                    unwanted |= not re.search(r"\d", "".join(self.plain[start:end]))
            if unwanted:
                self.drop(start, end)

    def _reads_as_text(self, start: int, end: int) -> bool:
        """Headlines are short, and are no sentences."""
        lines = zip(self.plain[start:end], self.prose[start:end], strict=True)
        return any(own > (25 if "。" in line else 80) for line, own in lines)

    def _is_the_list(self, start: int, end: int, prose: int) -> bool:
        anchors = [a for number in range(start, end) for a in self.links.get(number, ())]
        return not _is_menu(anchors) and sum(map(len, anchors)) > prose

    def drop_imprint(self) -> None:
        """The copyright and licence lines at the foot of a page whose footer has no name."""
        if any(kind == FOOTER for kind, _, _ in self.regions):
            return
        numbers = range(max(len(self.plain) - _IMPRINT_LINES, 1), len(self.plain))
        last = [n for n in numbers if self.kept[n] and 0 < len(self.plain[n]) < 200]
        first = next((n for n in last if _IMPRINT.search(self.plain[n])), None)
        if first is None:
            return
        while first - 1 in last and _IMPRINT_BEFORE.match(self.plain[first - 1]):
            first -= 1
        for number in last[last.index(first) :]:
            line = self.plain[number]
            if any(p.search(line) for p in (_IMPRINT, _IMPRINT_BEFORE, _IMPRINT_AFTER)):
                self.kept[number] = False

    def drop_link_runs(self) -> None:
        """Stretches of nothing but links: menus go, and so do lists beside an article."""
        runs = [kept for run in self.runs if (kept := [n for n in run if self.kept[n]])]
        if not runs:
            return
        prose = [0, *accumulate(map(mul, self.prose, self.kept))]
        for run in runs:
            anchors = [anchor for number in run for anchor in self.links[number]]
            start, end = run[0], run[-1] + 1
            before, after = prose[start], prose[-1] - prose[end]
            heading = start > 0 and _SIDE_HEADING.fullmatch(self.plain[start - 1]) is not None
            size = sum(map(len, anchors))
            if min(before, after) > 150 and not heading:
                continue  # Within the text.
            if start > 0 and self.kept[start - 1] and self.plain[start - 1].endswith(("：", ":")):
                continue  # The text announces it.
            if _is_menu(anchors):
                at_edge = min(before, after) == 0 or heading
                unwanted = len(anchors) > (1 if at_edge else 2) and (size < 200 or size < prose[-1])
            else:
                unwanted = len(anchors) > 2 and self._is_article(prose[-1], size, heading)
            if unwanted:
                self.drop(start - heading, end)

    def _runs(self) -> list[list[int]]:
        """The items of a list follow each other; a line of several links is a bar of its own."""
        runs: list[list[int]] = []
        was_bar = False
        for number in self.link_only:
            if self.kept[number]:
                is_bar = len(self.links[number]) > 2
                if runs and runs[-1][-1] == number - 1 and is_bar == was_bar:
                    runs[-1].append(number)
                else:
                    runs.append([number])
                was_bar = is_bar
        return runs

    def _is_article(self, prose: int, list_size: int, under_side_heading: bool) -> bool:
        if prose > max(2 * list_size, 200):
            return True
        if prose < 60:
            return False
        own = "\n".join(compress(self.plain[:300], self.kept))
        return stated_date(own) is not None or (under_side_heading and prose > 120)

    def restore(self, title: str) -> None:
        """Attachments and the headline stay, wherever the template has put them."""
        for run in self.runs:
            if run[0] and _FILES_HEADING.fullmatch(self.plain[run[0] - 1]):
                self.attachments += [run[0] - 1, *run]
        for number in self.attachments:
            self.kept[number] = True
        if len(title) < 4:
            return
        head = self.plain[:200]
        dropped = compress(range(len(head)), map(not_, self.kept))
        for number in dropped:
            line = head[number]
            if len(line) * 2 > len(title) and title.startswith(line) and number not in self.links:
                self.kept[number] = line not in compress(head, self.kept)


def _is_menu(anchors: list[str]) -> bool:
    return len("".join(anchors).encode()) <= _MENU_ANCHOR_BYTES * len(anchors)


def _is_filler(line: str, anchors: list[str]) -> bool:
    """Whether there is nothing to read between a line's links."""
    place = 0
    for anchor in anchors:
        start = line.find(anchor, place)
        if start < 0 or not _FILLER.fullmatch(line, place, start):
            return False
        place = start + len(anchor)
    return _FILLER.fullmatch(line, place) is not None
