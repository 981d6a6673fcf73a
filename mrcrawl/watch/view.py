"""A version of a page as a reader sees it: lines, each with its place, links and pictures.

Both versions of a page are laid out anew from their bodies, so neither the release that stored
them nor its choice of main text decides what is compared.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import Any, Final

from w3lib.encoding import html_to_unicode

from mrcrawl.base.errors import DamagedError
from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.formats import parse
from mrcrawl.parse.html.tree import tree_of
from mrcrawl.records import HTMLPage
from mrcrawl.store.storage import Storage
from mrcrawl.urls.normalize import resolve
from mrcrawl.warc.reading import read_responses
from mrcrawl.watch.layout import PICTURE, Layout, Line, lines_in

MOST_BYTES: Final = 4 * 2**20
"""A longer page is compared by its text."""
_LABEL_CHARACTERS: Final = 30
_FRAME: Final = re.compile(r"> (?:nav\b|footer\b|\w+[.#](?:nav|foot|footer)(?![\w-]))")
_CONTENT: Final = re.compile(r"> (?:main|article|aside|section)\b")
_ARTICLE: Final = re.compile(r"> (?:main|article)\b")
_BESIDE: Final = re.compile(
    r"> (?:aside|header|nav|footer|\w+[.#]side(?:bar)?)\b(?!.*> (?:main|article)\b)"
)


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
            return _labelled([Line(text) for text in lines_in(page.text)])
        if page.format == "feed":
            links = parse(Body(page.url, body, page.content_type), ParseOptions()).links
            return [
                Line(link.anchor or link.target, "", "body > li", (0, n), (link[:2],))
                for n, link in enumerate(links, 1)
            ]
        source = html_to_unicode(page.content_type, body, url=page.url)[1]
        return _labelled(Layout(tree_of(source).select_one("body")).lines)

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


def _members(value: Any, name: str, within: str) -> Iterator[Line]:
    """JSON as lines, whatever the order of its keys."""
    if isinstance(value, dict):
        for key in sorted(value):
            yield from _members(value[key], key, name)
    elif isinstance(value, list):
        for item in value:
            yield from _members(item, name, within)
    elif isinstance(value, str) and "</" in value:
        yield from _labelled(Layout(tree_of(value).select_one("body")).lines)
    else:
        for text in lines_in(str(value)) or [""]:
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
