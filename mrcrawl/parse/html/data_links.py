"""Addresses that elements keep in attributes of their own, for a script to open on a click.

Pages keep far more there than links: endpoints, trackers and what is to be shared. So the address
must be a document's, or its attribute must be named as a link, or it must look like a list's entry.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Final

from turbohtml import Element

from mrcrawl.parse.html.literals import is_address
from mrcrawl.urls.links import is_file_address

_WITH_ADDRESS: Final = re.compile(
    r"""data-([\w-]{1,40}+)=["']?+(?=[\w:.%-]*+[/?]|[\w%-]++\.[a-z]{2,5}\b)([^"'\s>]{1,1000}+)"""
)
_PDF: Final = re.compile(r"""\.pdf["']""")
_VIEWED: Final = re.compile(r"""[^"'\s<>/]*+/[^"'\s<>]*+["']=(\w[\w-]{0,30}[a-zA-Z])\s""")
"""For the source before a file's ending, spelt backwards."""
_TOLD: Final = ("href", "src", "data", "title", "alt", "download")
"""These are read as links elsewhere, or are none."""
_LINK_NAME: Final = re.compile(
    r"(?:(?:row|item|card|detail|details|target|page|go|jump|click|link|file|doc|document|download"
    r"|article|notice|news|info|view|open|nav)[_-]?)?(?:href|url|link|uri)|to|goto"
)
_FOR_SCRIPTS: Final = re.compile(
    r"ajax|json|endpoint|beacon|analytic|hover|tooltip|captcha|clipboard|token=|%[a-z]{3,}%"
    r"|(?<![a-z])(?:api|ads?|ga|pin|mod|track(?:ing|er)?|shar(?:e|ing)|social|copy|preview|lazy|load"
    r"|widget|fragment|template|embed|(?:up|down)?vote|(?:un)?like|(?:un)?follow|subscribe|toggle"
    r"|favou?rite|bookmark|cart|wishlist|compare|multi-?quote|login|consent)s?(?![a-z])",
    re.IGNORECASE,
)
"""Words in a name, class or address that mark a request which no reader would open."""
_NUMBERED_PAGE: Final = re.compile(r"\d[^/]*$")
_ROWS: Final = frozenset(("tr", "li", "td", "dd", "a"))
_NOT_CLICKED: Final = frozenset(
    "html body main script link meta style form img source video audio textarea select".split()
)
_SENT_BY_SCRIPT: Final = "[data-method], [data-turbo-method], [data-confirm], [data-remote]"
_MOST_NAMES: Final = 20
_MOST_TEXT: Final = 1000
_OTHER_NAMES: Final = ("href", "url", "link")
_USUAL_NAMES: Final = ("data-href", "data-url", "data-link")
_PATH: Final = re.compile(r"[\w-]+(?:/[\w-]+)+/?")
OTHER_ATTRIBUTES: Final = ":is(tr, td, li, div, span, button):is([href], [url], [link])"


def names_in(source: str) -> list[str]:
    """The data attributes that may hold a link somewhere in a page. No selector can tell that."""
    names: dict[str, bool] = {}
    for name, value in _WITH_ADDRESS.findall(source, source.find("<body") + 1):
        if name not in names and is_address(value):
            names[name] = not _FOR_SCRIPTS.search(name)
    found = (f"data-{name.lower()}" for name, wanted in names.items() if wanted)
    return list(dict.fromkeys([*_USUAL_NAMES, *_holding_pdf(source), *found]))[:_MOST_NAMES]


def _holding_pdf(source: str) -> Iterator[str]:
    """A viewer's box or a hidden field may have its document in an attribute of any name."""
    for ending in islice(_PDF.finditer(source), _MOST_NAMES):
        before = source[max(ending.start() - 300, 0) : ending.start()]
        if (match := _VIEWED.match(before[::-1])) and (name := match[1][::-1].lower()) not in _TOLD:
            yield name


def data_links(nodes: list[Element], names: list[str]) -> Iterator[tuple[Element, str]]:
    """Each of the elements that is a link, with its address."""
    likely: list[tuple[Element, str, str]] = []
    for node in nodes:
        if (tag := node.tag) in _NOT_CLICKED:
            continue
        get = node.attr
        for name in names if tag == "a" else (*names, *_OTHER_NAMES):
            if not (value := get(name)):
                continue
            value = value.strip()
            if not (is_address(value) or (name == "data-href" and _PATH.fullmatch(value))):
                continue
            if is_file_address(value):
                yield node, value
            elif _is_clicked(node) and (tag == "tr" or not _is_for_scripts(value)):
                likely.append((node, name, value))
    if not likely:
        return
    alike = Counter((tag, name) for tag, name, _ in {(n.tag, *rest) for n, *rest in likely})
    for node, name, value in likely:
        is_entry = node.tag in _ROWS and alike[node.tag, name] > 1 and _NUMBERED_PAGE.search(value)
        if is_entry or _LINK_NAME.fullmatch(name.removeprefix("data-")):
            yield node, value


def _is_clicked(node: Element) -> bool:
    """It shows something, and is neither an ordinary link nor a control that a script sends."""
    get = node.attr
    href = (get("href") or "").strip() if node.tag == "a" else ""
    if href and not href.lower().startswith(("#", "javascript:")):
        return False
    if _FOR_SCRIPTS.search(get("class") or "") or node.matches(_SENT_BY_SCRIPT):
        return False
    text = node.text
    shows = text.strip() or get("title") or get("value") or node.select_one("img")
    return bool(shows) and len(" ".join(text.split())) < _MOST_TEXT


def _is_for_scripts(address: str) -> bool:
    """A title in it is left out, since that may hold any word."""
    return bool(_FOR_SCRIPTS.search(re.sub(r"\b[a-z\d]++(?:-[a-z\d]++){3,}", "", address)))
