"""Signs that scripts would put into a page what its source lacks."""

import re
from typing import Final

from turbohtml import Element

LISTS: Final = "ul, ol, dl, table, tbody"
HOLDERS: Final = f"{LISTS}, div, main, section"

_CONTENT_NAME: Final = re.compile(
    r"(?i)\b(?:app|root)\b|_next|nuxt|main|content|list|detail|table|grid|result|article|rows|notice|news"
)
_TEMPLATES: Final = (
    "[v-for], [ng-repeat], [ng-view], [ui-view], [x-for], [data-bind*=foreach], router-view,"
    " app-root, [hx-trigger*=load], table[data-url], table[lay-data], turbo-frame[src]"
)
_PAGER_BOXES: Final = ":is(div, ul, nav, p, span):is([id*=pag i], [class*=pag i], [id*=fenye i])"
_PAGER_NAME: Final = re.compile(
    r"(?i)pager|pagina|paging|fenye|(?<![\w-])pages?(?:box|bar)?(?![\w-])"
)
_ASKS: Final = tuple(
    map(
        re.compile,
        r"ajax fetch\( XMLHttp getJSON \.(?:post|get|load)\( axios url(?<!\wurl)\s*:".split(),
    )
)
"""Apart, since a pattern that starts with a literal is found many times quicker."""
_PLACEHOLDER_CHARACTERS: Final = 20
"""As long as "Loading, please wait"."""


def is_blank(node: Element) -> bool:
    """Whether it has nothing to read, follow or look at, but perhaps a word that it is loading."""
    if node.select_one("a[href], iframe, embed, object, img, input, video, svg, h1, h2"):
        return False
    words = "".join(node.stripped_strings)
    return not words or (len(words) <= _PLACEHOLDER_CHARACTERS and words.endswith(("..", "…")))


def is_template(root: Element) -> bool:
    """Whether the page has a framework's directives, or a table with headings and no rows."""
    if root.select_one(_TEMPLATES):
        return True
    return any(not table.select_one("td") for table in root.select("table:has(th)"))


def awaits(root: Element, scripts: str, tags: str) -> bool:
    """Whether a script that makes requests names a blank element."""
    named = root.select(f":is({tags})[id]") if any(ask.search(scripts) for ask in _ASKS) else ()
    return any(
        len(name := str(n.attr("id"))) > 1 and name in scripts and is_blank(n) for n in named
    )


def has_blank_content(root: Element) -> bool:
    """Whether a blank element is a list, or is named as the place of the content."""
    return any(
        (node.tag != "div" or _CONTENT_NAME.search(_names(node))) and is_blank(node)
        for node in root.select(HOLDERS)
    )


def has_blank_pager(root: Element) -> bool:
    """Whether a box is named as a pager and has nothing in it."""
    return any(
        _PAGER_NAME.search(_names(node)) and is_blank(node) for node in root.select(_PAGER_BOXES)
    )


def _names(node: Element) -> str:
    return f"{node.attr('id') or ''} {node.attr('class') or ''}"
