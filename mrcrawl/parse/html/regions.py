"""What a part of a page is, going by its tag, role, class and id."""

import re
from functools import lru_cache
from typing import Final

from turbohtml import Element

from mrcrawl.parse.html.tree import is_inside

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
    r"|(?:^|\s)(?:a?sider?|(?:left|right)[_-]?bar|side[_-](?:box|news|list)|ads?|advertisement)(?:\s|$)"
)
_SUSPECT_NAME: Final = re.compile(
    r"menu|head|side|top|bottom|banner|links|related|share|hot|recommend|location|position|widget"
)
_ARTICLE_NAME: Final = re.compile(
    r"article|content|detail|notice|post|entry|card|panel|table|news|has[_-]|with[_-]|no[_-]"
)
_HOLDER_NAME: Final = re.compile(
    r"(?<!\S)(?:[_-]{0,2}(?:app|root|next|nuxt|main|content|detail|article|notice))+(?!\S)", re.I
)
_MOST_BOXES: Final = 300


def has_place_for_content(root: Element) -> bool:
    """Whether the page's own text has a place outside the menus, however little that holds."""
    if headings := root.select("h1")[:3]:
        if any(MENU in _kinds_around(heading) for heading in headings):
            return False
        if root.select_one("aside, .sidebar, #sidebar"):
            return True
    boxes = root.select("main, article, div[id], div[class], section[id], body script")
    return any(
        _is_holder(box) and _kinds_around(box) <= {MAIN, None} for box in boxes[:_MOST_BOXES]
    )


def _is_holder(box: Element) -> bool:
    if box.tag == "script":
        return "document.write" in box.text
    if not len(box) and box.attr("id"):
        return True
    if not _HOLDER_NAME.search(f"{box.tag} {box.attr('class')} {box.attr('id')}"):
        return False
    return not box.select_one("a[href]") and not any(
        region_kind(node) == MENU for node in box.select("div, ul, nav, aside")[:_MOST_BOXES]
    )


def _kinds_around(node: Element) -> set[str | None]:
    kinds: set[str | None] = set()
    for _ in range(20):
        if node.tag == "body" or not isinstance(node.parent, Element):
            break
        kinds.add(region_kind(node))
        node = node.parent
    return kinds


def region_kind(box: Element) -> str | None:
    tag = box.tag
    kind = _kind(tag, box.attr("role"), box.attr("class"), box.attr("id"))
    return _kind_in_place(box, kind) if kind and tag in ("header", "footer", "aside") else kind


@lru_cache(maxsize=16384)  # A task's pages come from hundreds of templates.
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


def _kind_in_place(box: Element, kind: str) -> str:
    """An article's own header, footer and asides belong to it; the page's do not."""
    if box.tag == "header":
        return MENU if is_inside(box, 1, "body") and box.select_one("a[href]") else kind
    if is_inside(box, 6, "article", "blockquote", "section"):
        return SUSPECT
    return SUSPECT if "footnote" in (box.attr("class") or "") else kind
