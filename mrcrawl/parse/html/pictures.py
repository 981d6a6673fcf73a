"""Finds the pictures that are a page's documents: the body of a notice, or an attached scan."""

import re
from typing import Final

from turbohtml import Element

from mrcrawl.parse.html.links import PageLinks
from mrcrawl.urls.links import Link

MOST_PICTURES: Final = 20
"""A page with more is a gallery."""
_FEW_LETTERS: Final = 250
"""A main text with fewer is a headline, a date line and a sentence that points to the picture."""
_PICTURE: Final = re.compile(r"\.(?i:png|jpe?g|tiff?|bmp|webp)(?![a-zA-Z\d])")
_IMG: Final = re.compile("<(?i:img)")
_NO_SCAN: Final = re.compile(r"(?i)\.(?:gif|svg|ico)(?:$|\?)")
_FURNITURE: Final = re.compile(
    r"(?i)logo|banner|icon|qr_?code|(?<![a-z])(?:qr|ewm|ads?|bg|top|head(?:er)?|foot(?:er)?|nav"
    r"|menu|side(?:bar)?|btn|share|code|focus|hero|cover|photos?|dsc[fn]?)(?![a-z])|erweima|weixin|wechat"
    r"|avatar|thumb|slide|swiper|carousel|galler|album|lightbox|spacer|loading|二维码"
    r"|captcha|checkcode|vcode|yzm|验证码"
)
_TEMPLATE_FOLDER: Final = re.compile(r"(?i)/(?:static|assets|templates?|themes?|skins?|css)/")
_FRAMES: Final = frozenset(("header", "footer", "nav", "aside", "button", "noscript"))
_PIXELS: Final = re.compile(r"\s*(\d+)(?:\.\d+)?(?:px)?\s*")
_LINES_AND_SIGNS: Final = re.compile(r"[\W\d_]+")


def add_pictures(source: str, main_text: str, links: PageLinks) -> None:
    """Mark them as attachments, so that they are fetched and read. Call it after the anchors."""
    draft = links.draft
    if not draft.listing and _PICTURE.search(main_text):
        named = [k for k in draft.links.values() if not k.boilerplate and _PICTURE.search(k.anchor)]
        for link in named if len(named) <= MOST_PICTURES else ():
            draft.add(link._replace(attachment=True))
    is_notice = (draft.title or draft.headline) and not draft.listing
    if is_notice and _has_few_letters(main_text) and _IMG.search(source):
        for target in _body(links):
            draft.add(Link(target, attachment=True))


def _body(links: PageLinks) -> list[str]:
    """The large pictures below the headline, unless they are a gallery."""
    found: dict[str, bool] = {}
    nodes = links.layout.root.select("h1, img")
    headline = next((n for n, node in enumerate(nodes) if node.tag == "h1"), 0)
    for node in nodes[headline:]:
        get = node.attr
        href = get("data-src") or get("data-original") or get("src")
        target = links.target(href)[0] if href else None
        if target and _is_content(node, target, links):
            found[target] = (_size(node, "width") or 0) > (_size(node, "height") or 10**6)
    # Scanned sheets are upright, but for a table or two. Most photographs are not.
    return [] if len(found) > MOST_PICTURES or sum(found.values()) > 2 else list(found)


def _has_few_letters(text: str) -> bool:
    """A Chinese character says about as much as two letters of an alphabet."""
    if len(text) > 3 * _FEW_LETTERS:
        return False
    letters = _LINES_AND_SIGNS.sub("", text)
    return (len(letters) + len(letters.encode())) // 2 < _FEW_LETTERS


def _is_content(node: Element, target: str, links: PageLinks) -> bool:
    path = target.split("/", 3)[-1].partition("?")[0]
    width, height = _size(node, "width"), _size(node, "height")
    if _NO_SCAN.search(target) or (width and width < 400) or (height and height < 250):
        return False
    if width and height and (width > 3 * height or width == height):
        return False
    if _FURNITURE.search(f"{path} {node.attr('alt') or ''}") or _TEMPLATE_FOLDER.search(f"/{path}"):
        return False
    if isinstance(node.parent, Element) and node.parent.select_one("input:not([type=hidden])"):
        return False  # A code to be typed in.
    element: object = node
    for steps in range(40):
        if not isinstance(element, Element) or element.tag == "body":
            break
        names = f"{element.attr('id') or ''} {element.attr('class') or ''}"
        # A wrapper far above may be named after the sidebar that it also holds.
        if (steps < 4 and _FURNITURE.search(names)) or element.tag in _FRAMES:
            return False
        if (
            element.tag == "a"
            and (href := element.attr("href"))
            and links.target(href)[0] != target
        ):
            return False  # A teaser for another page, or a thumbnail.
        element = element.parent
    return True


def _size(node: Element, side: str) -> int | None:
    styled = re.search(rf"(?<![\w-]){side}\s*:([^;]*)", node.attr("style") or "")
    stated = _PIXELS.fullmatch(styled[1] if styled else node.attr(side) or "")
    return int(stated[1][:6]) if stated else None
