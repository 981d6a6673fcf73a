"""A version of a page as a reader sees it: lines, each with its place, links and pictures.

Both versions of a page are laid out anew from their bodies, so neither the release that stored
them nor its choice of main text decides what is compared.
"""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count, groupby
from typing import Any, Final, NamedTuple

from turbohtml import Element, Text
from w3lib.encoding import html_to_unicode

from mrcrawl.base.errors import DamagedError
from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.formats import parse
from mrcrawl.parse.html.tree import tree_of
from mrcrawl.records import HTMLPage
from mrcrawl.store.storage import Storage
from mrcrawl.urls.normalize import resolve
from mrcrawl.warc.reading import read_responses
from mrcrawl.watch.wording import words

PICTURE: Final = "[picture]"
MOST_BYTES: Final = 4 * 2**20
"""A longer page is compared by its text."""
_LONG_LINE: Final = 5000
_LABEL_CHARACTERS: Final = 30
_CLAUSE: Final = re.compile(r"(?<=。)|(?<=[.}],)|(?<=\. )")
_BLOCKS: Final = frozenset(
    "p br hr li dt dd h1 h2 h3 h4 h5 h6 article blockquote address center caption form fieldset "
    "legend figure figcaption details summary dialog menu marquee div ul ol dl table thead tbody "
    "tfoot tr td th section nav aside header footer main pre textarea body".split()
)
_UNSEEN: Final = frozenset("head script style title noscript datalist svg rt rp".split())
_SOURCES: Final = {"img": "src", "iframe": "src", "embed": "src", "object": "data"}
_HIDDEN: Final = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_ICON: Final = re.compile(r"(?i)\.(?:gif|svg|ico)(?:$|\?)")
_NAME: Final = re.compile(r"[A-Za-z][A-Za-z_-]{0,40}")
_FRAME: Final = re.compile(r"> (?:nav\b|footer\b|\w+[.#](?:nav|foot|footer)(?![\w-]))")
_CONTENT: Final = re.compile(r"> (?:main|article|aside|section)\b")
_ARTICLE: Final = re.compile(r"> (?:main|article)\b")
_BESIDE: Final = re.compile(
    r"> (?:aside|header|nav|footer|\w+[.#]side(?:bar)?)\b(?!.*> (?:main|article)\b)"
)
_FOLDED_AWAY: Final = 160
"""A hidden block with more bytes of text is a tab or a fold, which a click shows."""


class Line(NamedTuple):
    text: str
    label: str = ""
    """The line that names this one. For a table's row, the table's first row."""
    path: str = "body"
    """Its element and those around it, as a CSS selector."""
    trail: tuple[int, ...] = ()
    """A number for each of those elements."""
    links: tuple[tuple[str, str], ...] = ()
    """The address and the text of each link or picture, as written."""

    @property
    def key(self) -> tuple[str, ...]:
        return self.text, *(href for href, _ in self.links)


class View:
    def __init__(self, page: HTMLPage, body: bytes | None = None) -> None:
        """Without a body, the page's text is all there is to go by."""
        self.page = page
        self._body = body if is_laid_out(page) else None
        self.has_links = self._body is not None

    @cached_property
    def lines(self) -> list[Line]:
        page, body = self.page, self._body
        if page.format == "json":
            with suppress(ValueError, RecursionError):
                return list(_members(json.loads(page.text), "", ""))
        if body is None:
            return _labelled([Line(text) for text in _split(page.text)])
        if page.format == "feed":
            links = parse(Body(page.url, body, page.content_type), ParseOptions()).links
            return [
                Line(link.anchor or link.target, "", "body > li", (0, n), (link[:2],))
                for n, link in enumerate(links, 1)
            ]
        source = html_to_unicode(page.content_type, body, url=page.url)[1]
        return _labelled(_Layout(tree_of(source).select_one("body")).lines)

    @property
    def title(self) -> str:
        """The title element. The headline is one of the lines."""
        page = self.page
        title = page.title if page.raw_title is None else page.raw_title
        return " ".join(title.split()) if page.format == "html" else ""

    def target(self, href: str) -> str:
        """Where a link leads. One that runs a script stays as it is."""
        return resolve(self.page.url, href, self.page.charset or "utf-8") or href

    def is_own(self, line: Line) -> bool:
        """Whether a line is in the main text. Other lines count too, on less evidence."""
        if line.text == PICTURE:
            return self.is_in_content(line)
        text, (lines, whole) = "".join(line.text.split()), self._main
        return self.page.format != "html" or text in lines or (len(text) > 11 and text in whole)

    def is_in_content(self, line: Line) -> bool:
        """Whether a line is in the element that holds the main text, which may have left it out."""
        if line.text != PICTURE and self.is_own(line):
            return True
        within = line.trail[: len(self._box)] == self._box or _ARTICLE.search(line.path)
        return bool(within and not is_beside(line))

    @cached_property
    def _box(self) -> tuple[int, ...]:
        """The trail of the element that holds all of the main text."""
        trails = [n.trail for n in self.lines if n.text != PICTURE and self.is_own(n)] or [(0,)]
        first, last = trails[0], trails[-1]
        depth = sum(a == b for a, b in zip(first, last, strict=False))
        return first[: max(depth - (first == last), 1)]

    @cached_property
    def _main(self) -> tuple[set[str], str]:
        lines = ["".join(line.split()) for line in self.page.main_text.split("\n")]
        return set(lines), "".join(lines)[:20_000]


def is_laid_out(page: HTMLPage) -> bool:
    return page.format in ("html", "feed") and page.size <= MOST_BYTES


def views(storage: Storage, pages: Sequence[HTMLPage]) -> Iterator[View]:
    """The view of each page. Neighbours in a WARC file are read in one request."""
    for file, group in groupby(pages, lambda page: is_laid_out(page) and page.warc_file):
        run = list(group)
        responses = read_responses(storage, run if file else [], MOST_BYTES)
        for page in run:
            try:
                stored = next(responses, None)
            except DamagedError:  # The page's text will do.
                stored = None
            yield View(page, stored.body if stored and not stored.error else None)


def is_beside(line: Line) -> bool:
    return bool(_BESIDE.search(line.path))


def in_frame(line: Line) -> bool:
    """Whether a line is in the menu or the footer of the whole page."""
    frame = _FRAME.search(line.path)
    return bool(frame and not _CONTENT.search(line.path))


def _split(text: str) -> list[str]:
    """Lines; and the clauses of one that is very long."""
    lines = (_CLAUSE.split(n) if len(n) > _LONG_LINE else [n] for n in text.split("\n"))
    return [piece for pieces in lines for piece in map(str.strip, pieces) if piece]


def _members(value: Any, name: str, within: str) -> Iterator[Line]:
    """JSON as lines, whatever the order of its keys."""
    if isinstance(value, dict):
        for key in sorted(value):
            yield from _members(value[key], key, name)
    elif isinstance(value, list):
        for item in value:
            yield from _members(item, name, within)
    elif isinstance(value, str) and "</" in value:
        yield from _labelled(_Layout(tree_of(value).select_one("body")).lines)
    else:
        for text in _split(str(value)) or [""]:
            yield Line(f"{name}: {text}" if name else text, within)


def _labelled(lines: list[Line]) -> list[Line]:
    """A short line names the next one, if that is of another kind, and the like that follow it."""
    for at in range(1, len(lines)):
        above, line = lines[at - 1], lines[at]
        is_name = len(above.text) <= _LABEL_CHARACTERS and not above.links
        if "\t" in line.text:
            label = (above.label or above.text) if "\t" in above.text else ""
        elif is_name and not re.search(r"\d|[:：\t].|[.。]$", above.text):
            named = above.path != line.path or above.text[-1] in ":：" or line.text[0].isdigit()
            label = above.text if named else above.label
        else:
            label = (
                above.label if above.path == line.path != "body" and "\t" not in above.text else ""
            )
        if label:
            lines[at] = line._replace(label=label)
    return lines


class _Layout:
    def __init__(self, body: Element | None) -> None:
        self.lines: list[Line] = []
        self._pieces: list[str] = []
        self._links: list[tuple[str, str]] = []
        self._icon = ""
        """What the line's icon says. That counts where it stands in place of a value."""
        self._numbers = count(1)
        if body is not None:
            self._walk(body, "body", (0,))
            self._end_line("body", (0,))

    def _walk(self, parent: Element, path: str, trail: tuple[int, ...]) -> None:
        for node in parent.children:
            if type(node) is Text:
                self._pieces.append(node.data)
            elif type(node) is not Element or (tag := node.tag) in _UNSEEN or _is_hidden(node):
                pass
            elif tag in _BLOCKS:
                self._end_line(path, trail)
                self._block(node, f"{path} > {_step(node)}", (*trail, next(self._numbers)))
            elif tag in _SOURCES:
                if source := _source_of(node):
                    self.lines.append(Line(PICTURE, "", f"{path} > {tag}", trail, ((source, ""),)))
                elif not self._links:
                    self._icon = node.attr("alt") or node.attr("title") or ""
            elif tag in ("input", "select"):
                self._pieces.append(f" {_fixed_value(node)} ")
            elif tag == "a" and (href := _href_of(node)):
                first = len(self.lines)
                self._links.append((href, " ".join(node.text.split())))
                self._walk(node, path, trail)
                if len(self.lines) > first:  # It is around blocks, the first of which has it.
                    self._end_line(path, trail)
            elif tag in ("del", "s", "strike") and node.text.strip():
                self._pieces.append("[struck out ")
                self._walk(node, path, trail)
                self._pieces.append("]")
            elif _is_counter(node):
                self._pieces.append("#")
            else:
                self._walk(node, path, trail)

    def _block(self, node: Element, path: str, trail: tuple[int, ...]) -> None:
        first, tag = len(self.lines), node.tag
        if tag in ("pre", "textarea") and not node.select_one("a"):
            self.lines += (Line(text, "", path, trail) for text in _split(node.text))
            return
        self._walk(node, path, trail)
        self._end_line(path, trail)
        if tag == "tr" and 1 < len(cells := self.lines[first:]) < 100:
            depth = len(trail)
            if len({cell.trail[: depth + 1] for cell in cells}) == len(cells):
                links = tuple(link for cell in cells for link in cell.links)
                text = "\t".join(cell.text for cell in cells)
                self.lines[first:] = [Line(text, "", path, trail, links)]

    def _end_line(self, path: str, trail: tuple[int, ...]) -> None:
        if self._pieces or self._icon:
            text = " ".join("".join(self._pieces).replace("\u200b", "").split())
            if (
                self._icon
                and (text[-1:] in ":：")
                and not words("ornaments").fullmatch(self._icon.lower())
            ):
                text = " ".join(f"{text} {self._icon}".split())
            self._pieces, self._icon = [], ""
            for piece in _split(text) if len(text) > _LONG_LINE else [text] * bool(text):
                self.lines.append(Line(piece, "", path, trail, tuple(self._links)))
                self._links.clear()


def _step(node: Element) -> str:
    """Names with digits differ from page to page, and the class of a row from row to row."""
    if (tag := node.tag) in ("tr", "li"):
        return tag
    if (name := node.attr("class")) and _NAME.fullmatch(name := name.strip().partition(" ")[0]):
        return f"{tag}.{name}"
    return f"{tag}#{name}" if (name := node.attr("id")) and _NAME.fullmatch(name) else tag


def _is_hidden(node: Element) -> bool:
    style = node.attr("style")
    if node.attr("hidden") is None and not (style and _HIDDEN.search(style)):
        return False
    is_tab = node.attr("role") == "tabpanel" or "tab" in (node.attr("class") or "")
    return not is_tab and len("".join(node.text.split()).encode()) < _FOLDED_AWAY


def _is_counter(node: Element) -> bool:
    """Whether an element is named like a counter, and holds just a number."""
    names = f"{node.attr('id') or ''} {node.attr('class') or ''}".lower().split()
    return any(map(words("elements").fullmatch, names)) and node.text.strip().isdecimal()


def _fixed_value(node: Element) -> str:
    """What a field shows, if nobody can change it. Some sites lay a notice out as a form."""
    if node.attr("readonly") is None and node.attr("disabled") is None:
        return ""
    if node.tag == "select":
        chosen = node.select_one("option[selected]") or node.select_one("option")
        return chosen.text if chosen else ""
    kind = (node.attr("type") or "text").lower()
    if kind in ("checkbox", "radio"):
        return "☐" if node.attr("checked") is None else "☑"
    value = node.attr("value") or ""
    return value if kind in ("text", "number", "date") and "://" not in value else ""


def _href_of(node: Element) -> str:
    href, script = (node.attr("href") or "").strip(), node.attr("onclick")
    if script and (len(href) < 2 or href.startswith("javascript:")):
        return f"javascript:{script}"
    return "" if href.startswith("#") and "/" not in href else href


def _source_of(node: Element) -> str:
    """The address of a picture or an embedded document, unless it is an icon."""
    get = node.attr
    source = get("data-src") or get("data-original") or get(_SOURCES[node.tag]) or ""
    if source.startswith("data:"):
        return f"data:{zlib.crc32(source.encode()):08x}" if len(source) > 2000 else ""
    is_small = re.fullmatch(r"\d\d?(?:px)?", get("width") or get("height") or "")
    return "" if is_small or _ICON.search(source) else source
