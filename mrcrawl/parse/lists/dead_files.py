"""Telling that a page offers a file which only a script or a posted form can fetch."""

import re
from collections.abc import Iterator
from typing import Final

from turbohtml import Element

from mrcrawl.parse.draft import collapse
from mrcrawl.parse.html.handlers import MAX_CODE
from mrcrawl.parse.lists.page import ListPage
from mrcrawl.parse.lists.rows import above
from mrcrawl.urls.links import may_offer_files, names_file

_DEAD_LINKS: Final = 'a:is(:not([href], [name]), [href=""], [href="#"], [href^=javascript i])'
_BUTTONS: Final = (
    ":is([onclick], [data-id], button, input[type=submit i]):not(a, a *, [role=tab], pre *)"
)
_DOCUMENT: Final = re.compile(r"\w\.(?:pdf|docx?|xlsx?|zip|rar|ofd)(?![a-z])", re.IGNORECASE)
_ENDING: Final = re.compile(r"\.(?:pdf|doc|xls|zip|rar|ofd|PDF|DOC|XLS)")
_WRITES_LINK: Final = re.compile(r"""document\.write(?:ln)?\(\s*["'][^;]{0,80}<a\b""")
_SIZE: Final = re.compile(r"(?i)\b(?:pdf|docx?|xlsx?|zip)\W{1,3}[\d.,]+ ?[km][bo]\b")
_ROW_CHARACTERS: Final = 200


def has_dead_files(page: ListPage) -> bool:
    links = page.draft.links.values()
    if dead := {*_named_by_links(page), *_named_beside_buttons(page)}:
        dead -= {link.anchor for link in links}
    # A table of contents links to the page's top by its headline, which may end like a file's name.
    if any(" " not in name or name not in page.draft.title for name in dead):
        return True
    short = (code for code in page.links.markup.codes if len(code) < MAX_CODE)
    writes_file = any(_WRITES_LINK.search(code) and _DOCUMENT.search(code) for code in short)
    return writes_file and not any(link.attachment for link in links)


def _named_by_links(page: ListPage) -> Iterator[str]:
    for node in page.root.select(_DEAD_LINKS):
        text = node.text
        if (("." in text and names_file(text)) or _SIZE.search(text)) and not page.target(node):
            yield collapse(text)


def _named_beside_buttons(page: ListPage) -> Iterator[str]:
    """The names of documents in rows that have something to press, and no link."""
    if not _ENDING.search("\n".join(page.links.layout.lines)):
        return
    for node in page.root.select(f"{_DEAD_LINKS}, {_BUTTONS}"):
        label = collapse(node.text[:_ROW_CHARACTERS]) or node.attr("value") or ""
        row = _row_of(node) if may_offer_files([label]) and not page.target(node) else None
        if row and not any(map(page.target, row.select("a, [onclick]"))):
            yield from filter(_DOCUMENT.search, map(collapse, row.stripped_strings))


def _row_of(control: Element) -> Element | None:
    """The nearest element that names a document, if it is short."""
    rows = (above(control, levels) for levels in range(3))
    row = next((row for row in rows if _DOCUMENT.search(row.text[: 5 * _ROW_CHARACTERS])), None)
    return row if row and len(collapse(row.text)) < _ROW_CHARACTERS else None
