"""Tells a page's own text from its menus, sidebars and footers. When unsure, it keeps a line."""

import re
from itertools import accumulate, compress
from typing import Final

from mrcrawl.parse.layout import ANCHOR, FOOTER, LINK, LINK_END, MAIN, MENU, REGION
from mrcrawl.parse.published import stated_date

ATTACHMENT: Final = "+"
"""Follows the number of a link that leads to a file."""

_LINK: Final = re.compile(f"{LINK}(\\d+)(\\+?){ANCHOR}([^{LINK}{LINK_END}]*){LINK_END}")
_MARK: Final = re.compile(f"{LINK}\\d+\\+?{ANCHOR}")
_NUMBER: Final = re.compile(f"{LINK}(\\d+)")
_STRAY: Final = re.compile("[\0-\x07\x0b\x0e-\x1f]")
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
_IMPRINT_LINES: Final = 6
_MENU_ANCHOR_WIDTH: Final = 24
"""In UTF-8 bytes: eight Chinese characters, or three or four words."""


def split_main_text(lines: list[str], title: str) -> tuple[str, str, set[int]]:
    """The whole text, the main text, and the numbers of the links outside the main text."""
    page = _Page(lines)
    page.drop_named_regions()
    page.drop_imprint()
    page.drop_link_runs()
    page.restore(title)
    text = "\n".join(filter(None, page.plain))
    main_text = "\n".join(filter(None, compress(page.plain, page.kept)))
    if not main_text:
        return text, text, set()
    dropped = "".join([lines[number] for number in page.links if not page.kept[number]])
    return text, main_text, set(map(int, _NUMBER.findall(dropped)))


class _Page:
    """Parallel lists with an item for each line. Only lines with marks cost any Python."""

    def __init__(self, lines: list[str]) -> None:
        self.plain = list(lines)
        self.kept = [True] * len(lines)
        self.prose = list(map(len, lines))
        """Characters outside links."""
        self.links: dict[int, list[str]] = {}
        """The anchors of each line that has links."""
        self.link_only: list[int] = []
        self.attachments: list[int] = []
        self.regions: list[tuple[str, int, int]] = []
        opened: list[tuple[str, int]] = []
        for number in [n for n, line in enumerate(lines) if LINK in line or REGION in line]:
            line = lines[number]
            if line[0] != REGION or len(line) > 2:
                self._take_links(number, line)
                continue
            self.plain[number], self.prose[number] = "", 0
            if line != REGION:
                opened.append((line[1], number))
            elif opened:
                self.regions.append((*opened.pop(), number))

    def _take_links(self, number: int, line: str) -> None:
        pieces = _LINK.split(line)
        anchors, between = pieces[3::4], "".join(pieces[::4])
        is_attachment = ATTACHMENT in pieces[2::4]
        del pieces[1::4], pieces[1::3]
        plain = "".join(pieces)
        if LINK in plain or LINK_END in plain or REGION in plain:
            plain = _STRAY.sub("", _MARK.sub("", plain))
        self.plain[number] = plain.replace("  ", " ").strip()
        self.links[number] = anchors
        self.prose[number] = len(between)
        if is_attachment:
            self.attachments.append(number)
        elif _FILLER.fullmatch(between):
            self.prose[number] = 0
            self.link_only.append(number)
        if len(plain) < 200 and _TRAIL.match(plain):
            self.kept[number] = False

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
        for kind, start, end in self.regions:
            own, whole = prose[end] - prose[start], size[end] - size[start]
            dominant = own > 0.6 * prose[-1]
            if kind == MAIN or (trusted and start < mains[0][0] < end):
                continue
            if kind == FOOTER:
                unwanted = not dominant or own < 400
            elif kind == MENU:
                unwanted = not dominant or own < 40 or (own < 200 and own * 2 < whole)
            else:
                # A list page's own list may have any name, so a large one stays.
                unwanted = own * 2 < whole and own < 80 and whole * 2 < size[-1]
                unwanted = unwanted and not self._is_the_list(start, end, prose[-1])
            if unwanted:
                self.drop(start, end)

    def _is_the_list(self, start: int, end: int, prose: int) -> bool:
        anchors = [a for number in range(start, end) for a in self.links.get(number, ())]
        return not _is_menu(anchors) and sum(map(len, anchors)) > prose

    def drop_imprint(self) -> None:
        """The copyright and licence lines at the foot of a page whose footer has no name."""
        last = [
            number
            for number in range(max(len(self.plain) - 3 * _IMPRINT_LINES, 1), len(self.plain))
            if self.kept[number] and self.plain[number]
        ][-_IMPRINT_LINES:]
        for place, number in enumerate(last):
            if len(self.plain[number]) < 200 and _IMPRINT.search(self.plain[number]):
                if any(len(self.plain[later]) > 200 for later in last[place:]):
                    continue
                while place and _IMPRINT_BEFORE.match(self.plain[last[place - 1]]):
                    place -= 1
                self.drop(last[place], len(self.kept))
                return

    def drop_link_runs(self) -> None:
        """Stretches of nothing but links: menus go, and so do lists beside an article."""
        runs = self._runs()
        if not runs:
            return
        prose = [0, *accumulate(map(int.__mul__, self.prose, self.kept))]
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
        runs: list[list[int]] = []
        for number in self.link_only:
            if not self.kept[number]:
                continue
            # Items of a list follow each other; a line of several links is a bar of its own.
            if (
                runs
                and runs[-1][-1] == number - 1
                and self._width(number) == self._width(number - 1)
            ):
                runs[-1].append(number)
            else:
                runs.append([number])
        return runs

    def _width(self, number: int) -> bool:
        return len(self.links[number]) > 2

    def _is_article(self, prose: int, list_size: int, under_side_heading: bool) -> bool:
        if prose > max(2 * list_size, 200):
            return True
        if prose < 60:
            return False
        own = "\n".join(compress(self.plain[:300], self.kept))
        return stated_date(own) is not None or (under_side_heading and prose > 120)

    def restore(self, title: str) -> None:
        """Attachments and the headline stay, wherever the template has put them."""
        for number in self.attachments:
            self.kept[number] = True
        headlines = [
            number
            for number, line in enumerate(self.plain[:200])
            if line[:4] == title[:4] and len(line) * 2 > len(title) and title.startswith(line)
            if number not in self.links
        ]
        if headlines and not any(self.kept[number] for number in headlines):
            self.kept[headlines[-1]] = True


def _is_menu(anchors: list[str]) -> bool:
    return len("".join(anchors).encode()) <= _MENU_ANCHOR_WIDTH * 0.75 * len(anchors)
