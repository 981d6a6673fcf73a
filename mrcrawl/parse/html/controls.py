"""What markup and scripts show of links that act, which their URLs alone may not."""

import re
from itertools import accumulate
from typing import Final

from turbohtml import Element

from mrcrawl.urls.actions import action_of, may_be_its_page, names_object
from mrcrawl.urls.links import LinkKind
from mrcrawl.urls.vocabulary import vocabulary

CONTROLS: Final = (
    "a:is([data-method], [data-turbo-method], [hx-post], [hx-delete], [data-confirm],"
    " [data-turbo-confirm], [onclick])"
)
_STAYS: Final = re.compile(r"return\s+false|preventDefault")
_FUNCTION: Final = re.compile(
    r"""function\s+([\w$]+)\s*\(|([\w$]+)\s*[:=]\s*function\b|["'][#.]?([\w-]+)["']\)\.(?:on|click)"""
)


def kind_of_control(node: Element, target: str, text: str, is_href: bool) -> LinkKind | None:
    """Judge an anchor on the page's own site. `is_href` is false for an address in its onclick."""
    get, handler = node.attr, node.attr("onclick") or ""
    method = (get("data-method") or get("data-turbo-method") or "get").lower()
    if method in ("post", "put", "patch", "delete") or get("hx-post") or get("hx-delete"):
        return LinkKind.SCRIPTED
    confirms = "confirm(" in handler or get("data-confirm") or get("data-turbo-confirm")
    if action := action_of(target, text):
        stays = (
            is_href and not confirms and (_STAYS.search(handler) or may_be_its_page(target, action))
        )
        return LinkKind.SCRIPTED if stays else LinkKind.ACTION
    return LinkKind.ACTION if confirms and names_object(target) else None


def is_in_acting_function(code: str, href: str) -> bool:
    """Whether a script names the address inside a function such as `logout`."""
    place = code.find(href)
    for match in _FUNCTION.finditer(code, max(place - 500, 0), max(place, 0)):
        if vocabulary().verb_in(match[match.lastindex or 0]):
            braces = re.findall("[{}]", code[match.end() : place])
            if min(accumulate(1 if brace == "{" else -1 for brace in braces), default=0) > 0:
                return True
    return False
