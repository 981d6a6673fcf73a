"""Whether a page has really changed, and in which lines."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Final, NamedTuple

from mrcrawl.records import HTMLPage
from mrcrawl.watch import noise

LIVE_FORMATS: Final = ("html", "feed", "text", "json", "xml")
"""Servers build these for each request. In any other, a count of views is data."""

_EDGE_LINES: Final = 2
_LABEL_CHARACTERS: Final = 30
_LONG_LINE: Final = 5000
_CLAUSE: Final = re.compile(r"(?<=。)|(?<=[.}],)|(?<=\. )")
_SIDE_HEADING: Final = re.compile(
    r"\W*(?:(?:最新|热门|热点|相关|推荐|随机|其他|近期)(?:公告|信息|文章|新闻|动态|资讯|阅读|推荐"
    r"|链接|项目|招标)|今日(?:要闻|热点|头条)|大家都在看"
    r"|(?:点击|阅读|热点|热门)排行榜?|猜你喜欢|友情链接|今日推荐"
    r"|(?:related|latest|recent|popular|trending|featured|other|more|random|most (?:read|viewed))"
    r"(?: (?:news|posts|articles|notices|tenders|stories|links|pages|opportunities))?"
    r"|see also|you may also like|(?:tip|quote) of the day)\W*(?:更多|more)?\W*",
    re.I,
)
_SECTION_HEADING: Final = re.compile(r"\W*(?:(?:相关|其他)(?:信息|项目)|other|more)\W*", re.I)
"""A notice's own sections have these headings too."""
_AMOUNT_OR_DAY: Final = re.compile(
    r"\d ?(?:[万亿]?元|eur\b|usd\b|gbp\b)|[$€£¥￥] ?\d|\w\d\d?月\d\d?日", re.I
)
_SENTENCE: Final = re.compile(r"[。;]|[a-z\d]{2}\.(?: |$)")
_LABELLED: Final = re.compile(r"[^:\t]{2,30}(?:(?<!\d):|\t(?!\W*[\d/.-]+\W*$))")
_LABEL_END: Final = re.compile(r"[:：\t]|时间|日期|金额|\bdate\b")
_SPACE: Final = re.compile(r" (?:(?![a-zA-Z\d])|(?<![a-zA-Z\d] ))")


class Line(NamedTuple):
    key: str
    """What is compared."""
    text: str
    label: str = ""
    """The line before, if that is no more than this one's label."""


def has_changed(old: HTMLPage, new: HTMLPage) -> bool:
    """The same bytes are never a change, although two releases may read them differently."""
    return old.digest != new.digest and (any(differing_lines(old, new)) or is_opaque(old, new))


def is_opaque(old: HTMLPage, new: HTMLPage) -> bool:
    """Whether a file may hold more than its text shows, as a scan or a damaged file does."""
    return any(
        page.format != "html"
        and (page.scanned or page.truncated or page.parse_error or not page.text.strip())
        for page in (old, new)
    )


def differing_lines(old: HTMLPage, new: HTMLPage) -> tuple[list[Line], list[Line]]:
    """Each version's own lines, from the first real difference to the last."""
    if old.digest == new.digest or (_title(old), old.text) == (_title(new), new.text):
        return [], []
    ours, theirs = _Version(old), _Version(new)
    # The border of the main text may move, although the lines on either side of it are the same.
    before = ours.lines(without=theirs.outside - ours.outside - theirs.inside)
    after = theirs.lines(without=ours.outside - theirs.outside - ours.inside)
    before, after = _trimmed(before, after)
    # Looking for noise is slow, so lines that both have are spared, unless their order is all
    # that differs in the end: two counters may have swapped their values.
    counts = Counter(before), Counter(after)
    for spared in ({line for line, count in counts[0].items() if counts[1][line] == count}, set()):
        was, now = _trimmed(ours.steady(before, spared), theirs.steady(after, spared))
        was, now = _trimmed(ours.timeless(was, now), theirs.timeless(now, was))
        if _run_together(was) == _run_together(now):
            return [], []
        if Counter(line.key for line in was) != Counter(line.key for line in now):
            break
    return was, now


class _Version:
    def __init__(self, page: HTMLPage) -> None:
        self._page = page
        whole, self._own = _split(page.text), _split(page.main_text)
        self._edges = {*whole[:_EDGE_LINES], *whole[-_EDGE_LINES:]}
        if page.format == "html":
            self._own = _without_side_lists(self._own, page.title)
        self.inside = set(self._own)
        self.outside = set(whole) - self.inside
        # A box of key facts may be marked up as a sidebar.
        self._facts = [
            line for line in _labelled(whole) if line.text in self.outside and _is_fact(line)
        ]

    def lines(self, without: set[str]) -> list[Line]:
        page = self._page
        title = _labelled(_split(_title(page))) if page.format == "html" else []
        own = _without_counter_columns(self._own) if page.format == "html" else _labelled(self._own)
        kept = (line for line in own if line.text not in without or _is_fact(line))
        return [*title, *kept, *self._facts]

    def steady(self, lines: list[Line], spared: set[Line]) -> list[Line]:
        live = self._page.format in LIVE_FORMATS
        keys = (
            line.key if line in spared else _steady(line.key, line.label, live) for line in lines
        )
        return [line._replace(key=key) for line, key in zip(lines, keys, strict=True) if key]

    def timeless(self, lines: list[Line], others: list[Line]) -> list[Line]:
        """A date that both versions state is no clock, even if it was today's in one of them."""
        shared, kept = {line.key for line in others}, []
        for line in lines:
            key = line.key
            if key not in shared and not _is_announced(line):
                key = noise.without_the_present(
                    key, self._page.fetched_at, line.text in self._edges
                )
            if key:
                kept.append(line._replace(key=key))
        return kept


def _title(page: HTMLPage) -> str:
    """The title element. The headline is one of the text's lines."""
    return page.title if page.raw_title is None else page.raw_title


def _split(text: str) -> list[str]:
    """Lines; and the clauses of one that is very long, as a whole JSON file can be."""
    lines = (_CLAUSE.split(n) if len(n) > _LONG_LINE else [n] for n in text.split("\n"))
    return [piece for pieces in lines for piece in map(str.strip, pieces) if piece]


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _labelled(texts: list[str]) -> Iterator[Line]:
    label = ""
    for text in texts:
        yield Line(text, text, label)
        is_label = len(text) <= _LABEL_CHARACTERS and not re.search(r"\d|[:：\t].|[.。]$", text)
        label = text if is_label else ""


def _is_announced(line: Line) -> bool:
    return bool(
        noise.FACT.search(line.label)
        or re.search(r"(?i)(?:[:：]|时间|日期|date|time)$", line.label)
    )


def _is_fact(line: Line) -> bool:
    """A deadline or an amount after its label, which the title of another notice is not."""
    text = line.text
    if len(text) > 200 or not (figure := re.search(r"\d", text)):
        return False
    before = text[: figure.start()]
    if line.label and len(before) < 12 and noise.FACT.search(line.label):
        return True
    cue = noise.FACT.search(before)
    if cue is None or noise.NEIGHBOUR.search(_normal(before)):
        return False
    return not cue.start() or (cue.start() < 24 and bool(_LABEL_END.search(before, cue.end())))


def _without_side_lists(lines: list[str], title: str) -> list[str]:
    """Drop the headlines under a heading such as "Latest news", if an article is left."""
    kept, heading = [], ""
    for line in lines:
        if len(line) < _LABEL_CHARACTERS and _SIDE_HEADING.fullmatch(line):
            heading = line
        elif heading and (
            line in title
            or _is_of_an_article(line)
            or (_SECTION_HEADING.fullmatch(heading) and _AMOUNT_OR_DAY.search(line))
        ):
            heading = ""
        if not heading:
            kept.append(line)
    return kept if len(kept) == len(lines) or any(map(_is_of_an_article, kept)) else lines


def _is_of_an_article(line: str) -> bool:
    line = _normal(line)
    return bool(
        len(line) > 120
        or _SENTENCE.search(line)
        or _LABELLED.match(line)
        or _is_fact(Line(line, line))
        or (len(line) < 16 and noise.FACT.search(line))
    )


def _without_counter_columns(texts: list[str]) -> Iterator[Line]:
    counters: list[int] = []
    for line in _labelled(texts):
        cells = line.text.split("\t")
        if len(cells) < 2:
            counters = []
        elif not any(map(str.isdecimal, cells)):
            # A heading's first cell may be empty, so columns are counted from the right.
            named = (len(cell) < 20 and re.fullmatch(noise.COUNTER_LABEL, cell) for cell in cells)
            counters = [n for n, found in enumerate(named, -len(cells)) if found] or counters
        elif counters:
            numbered = enumerate(cells, -len(cells))
            kept = (cell for n, cell in numbered if n not in counters or not cell.isdecimal())
            line = line._replace(key="\t".join(kept))
        yield line


def _steady(text: str, label: str, live: bool) -> str:
    key, label = _normal(text), _normal(label)
    if live and (neighbour := noise.NEIGHBOUR.search(key)):
        if not _is_fact(Line(key, key[neighbour.end() :])):
            key = key[: neighbour.start()]
    elif live and noise.NEIGHBOUR.fullmatch(label) and not _is_of_an_article(key):
        return ""
    # The label is read with its value, and is then taken off again.
    key = f"{label}\t\n{key}"
    key = noise.without_stamps(noise.without_counters(key) if live else key)
    return " ".join(key.rpartition("\n")[2].split())


def _trimmed(before: list[Line], after: list[Line]) -> tuple[list[Line], list[Line]]:
    start, end, most = 0, 0, min(len(before), len(after))
    while start < most and before[start].key == after[start].key:
        start += 1
    while end < most - start and before[-1 - end].key == after[-1 - end].key:
        end += 1
    return before[start : len(before) - end], after[start : len(after) - end]


def _run_together(lines: list[Line]) -> str:
    """Where lines break does not matter, nor does a space, unless it parts two words or numbers."""
    return _SPACE.sub("", " ".join(line.key for line in lines))
