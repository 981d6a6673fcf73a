"""Lays a page out as lines of text, without visiting its text nodes from Python.

Marks are put where the structure matters, Lexbor joins all the text in one call, and string
operations do the rest. Line breaks are marked in the source, as form feeds: those are white
space to HTML, so the tree comes out the same. The other marks are control characters put into
the tree, after any that the page itself holds have been taken out.
"""

import re
from functools import lru_cache
from typing import Final

from selectolax.lexbor import LexborNode

from mrcrawl.parse.draft import table_row

BREAK: Final = "\f"
REGION: Final = "\x01"
"""Starts a line that opens a part of the page; the part's kind follows. Alone, it closes one."""
LINK: Final = "\x02"
"""A link is LINK, its number, ANCHOR, its text, LINK_END."""
ANCHOR: Final = "\x03"
LINK_END: Final = "\x04"
_ROW: Final = "\x05"
_ROW_END: Final = "\x06"
_CELL: Final = "\x07"
_KEPT_SPACE: Final = "\x08"

MAIN: Final = "m"
MENU: Final = "n"
FOOTER: Final = "f"
SUSPECT: Final = "s"
"""Named like a menu, but such names are also given to parts of an article."""

_CONTROLS: Final = bytes([*range(1, 9), 11, *range(14, 32), 127])
_LEFT_OVER: Final = re.compile("[\0-\x08\x0b\x0e-\x1f]")
_BLOCK_TAG: Final = re.compile(
    rb"<(?=/?+(?:[pP](?:re|RE)?+|[dD](?:iv|IV|[dtlDTL]|etails)|[lL](?:[iI]|egend)|[hH](?:[1-6rR]|eader)"
    rb"|[bB](?:[rR]|lockquote|LOCKQUOTE)|[uUoO][lL]|[tT](?:able|ABLE|extarea)"
    rb"|[sS](?:ection|ummary)|[cC](?:enter|ENTER|aption|APTION)|a(?:rticle|side|ddress)"
    rb"|[fF](?:orm|ORM|ooter|igure|igcaption|ieldset)|nav|main|option|OPTION|Div|Table)[\s/>])"
)
_SPACES: Final = re.compile("  +")
_INNERMOST_ROW: Final = re.compile(f"{_ROW}([^{_ROW}{_ROW_END}]*+){_ROW_END}")
_MAX_TABLE_DEPTH: Final = 6

_KIND_OF_TAG: Final = {
    "main": MAIN,
    "nav": MENU,
    "aside": MENU,
    "select": MENU,
    "noscript": MENU,
    "header": SUSPECT,
    "footer": FOOTER,
}
_KIND_OF_ROLE: Final = {
    "main": MAIN,
    "navigation": MENU,
    "complementary": MENU,
    "banner": MENU,
    "search": MENU,
    "contentinfo": FOOTER,
}
_FOOTER_NAME: Final = re.compile(r"foot(?!note|ball|print)|copyright|banquan")
_MENU_NAME: Final = re.compile(
    r"(?<!u)nav(?![aye])|side_?-?bar|crumb|daohang|top_?-?bar|cookie-?_?(?:bar|banner|consent|notice)"
    r"|(?:^|\s)(?:site|top)[_-]?header"
)
_SUSPECT_NAME: Final = re.compile(
    r"menu|head|side|top|bottom|banner|links|related|share|hot|recommend|location|position|widget"
)
_ARTICLE_NAME: Final = re.compile(
    r"article|content|detail|notice|post|entry|card|panel|table|news|has[_-]|with[_-]|no[_-]"
)


def mark_breaks(source: bytes) -> bytes:
    return _BLOCK_TAG.sub(b"\f<", source.translate(None, _CONTROLS).replace(b"\f", b" "))


def mark_structure(found: dict[str, list[LexborNode]]) -> None:
    """Mark table rows and cells, and the parts whose tag or name says what they are."""
    for cell in found["cell"]:
        cell.insert_before(_CELL)
    for row in found["row"]:
        row.insert_before(_ROW)
        row.insert_after(_ROW_END)
    for box in found["box"]:
        get = box.attributes.get
        if kind := _kind(box.tag, get("role"), get("class"), get("id")):
            if box.tag in ("header", "footer", "aside", "select"):
                kind = _kind_in_place(box, kind)
            if kind:
                box.insert_before(f"{BREAK}{REGION}{kind}{BREAK}")
                box.insert_after(f"{BREAK}{REGION}{BREAK}")


def lines_of(root: LexborNode, found: dict[str, list[LexborNode]]) -> list[str]:
    """The page's lines, with the marks of links and regions. This takes the tree apart."""
    for node in reversed(found["preformatted"]):
        text = node.text().expandtabs().replace("\n", BREAK).replace(" ", _KEPT_SPACE)
        node.replace_with(re.sub(f"{_KEPT_SPACE}++(?=\f|$)", "", text) or " ")
    for node in found["frame"]:
        if node.tag == "iframe":
            node.decompose()
    text = root.text()
    for space in "\n\t\r\xa0\u3000":
        text = text.replace(space, " ")
    text = _SPACES.sub(" ", text.replace("\u200b", "").replace("\ufeff", "")).replace(BREAK, "\n")
    for _ in range(_MAX_TABLE_DEPTH):
        if _ROW not in text:
            break
        text = _INNERMOST_ROW.sub(_row, text)
    for mark in (_ROW, _ROW_END, _CELL):
        text = text.replace(mark, "\n")
    return list(filter(None, map(str.strip, text.split("\n"))))


def finish(text: str) -> str:
    """Text without link marks, as it is stored."""
    return text.replace(_KEPT_SPACE, " ")


def _row(match: re.Match[str]) -> str:
    row = match[1]
    if REGION in row:
        return "\n" + row.replace(_CELL, "\n") + "\n"
    cells = row.split(_CELL)
    if "\n" not in row:
        return "\n" + "\t".join(map(str.strip, cells)) + "\n"
    cells = ["\n".join(filter(None, map(str.strip, cell.split("\n")))) for cell in cells]
    if any(cell.count(f"{LINK_END}\n{LINK}") > 1 for cell in cells):  # A menu beside the text.
        return "\n" + "\n".join(cells) + "\n"
    return "\n" + table_row(cells) + "\n"


@lru_cache(maxsize=4096)
def _kind(tag: str, role: str | None, classes: str | None, id: str | None) -> str | None:
    if kind := _KIND_OF_ROLE.get(role or "") or _KIND_OF_TAG.get(tag):
        return kind
    name = f"{classes or ''} {id or ''}"[:300].lower()
    if tag == "section" or len(id or "") > 24:  # Such ids are made from headings.
        name = (classes or "")[:300].lower()
    kind = FOOTER if _FOOTER_NAME.search(name) else MENU if _MENU_NAME.search(name) else None
    if kind and not _ARTICLE_NAME.search(name):
        return kind
    return SUSPECT if kind or _SUSPECT_NAME.search(name) else None


def _kind_in_place(box: LexborNode, kind: str) -> str | None:
    """An article's own header, footer and asides belong to it; the page's do not."""
    parent = box.parent
    if box.tag == "header":
        return MENU if parent and parent.tag == "body" and box.css_first("a[href]") else kind
    for _ in range(6):
        if parent is None:
            break
        if parent.tag in ("article", "blockquote", "section") and box.tag != "select":
            return SUSPECT
        parent = parent.parent
    return SUSPECT if "footnote" in (box.attributes.get("class") or "") else kind
