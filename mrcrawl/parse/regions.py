"""What a part of a page is, going by its tag, role, class and id."""

import re
from functools import lru_cache
from typing import Final

from selectolax.lexbor import LexborNode

MAIN: Final = "main"
MENU: Final = "menu"
FOOTER: Final = "footer"
SUSPECT: Final = "suspect"
"""Named like a menu, but such names are also given to parts of an article."""

_KIND_OF_TAG: Final = {
    "main": MAIN,
    "nav": MENU,
    "aside": MENU,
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


def region_kind(box: LexborNode) -> str | None:
    tag, get = box.tag, box.attributes.get
    kind = _kind(tag, get("role"), get("class"), get("id"))
    return _kind_in_place(box, kind) if kind and tag in ("header", "footer", "aside") else kind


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


def _kind_in_place(box: LexborNode, kind: str) -> str:
    """An article's own header, footer and asides belong to it; the page's do not."""
    parent = box.parent
    if box.tag == "header":
        return MENU if parent and parent.tag == "body" and box.css_first("a[href]") else kind
    for _ in range(6):
        if parent is None:
            break
        if parent.tag in ("article", "blockquote", "section"):
            return SUSPECT
        parent = parent.parent
    return SUSPECT if "footnote" in (box.attributes.get("class") or "") else kind
