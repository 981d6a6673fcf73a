"""What a page links to apart from its anchors."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Final, NamedTuple

from turbohtml import Element

from mrcrawl.parse.draft import longer
from mrcrawl.parse.html import controls, data_links
from mrcrawl.parse.html.handlers import Acts, Scripts
from mrcrawl.parse.html.scripts import navigations, passed_addresses

_TAGS: Final = ("base", "frame", "iframe", "embed", "object", "select", "link", "script")
_CLICKS: Final = ("onclick", "ondblclick", "onmousedown", "onmouseup", "ontouchend")
_HANDLERS: Final = (*_CLICKS, "onload")
_TYPED: Final = "a[download], a[type]"
_DOCUMENT_TYPE: Final = re.compile(r"application/(?:pdf|msword|vnd\.|zip|rtf|octet)|text/csv")
_SELECTOR: Final = ", ".join(
    [
        *_TAGS,
        *(f"[{name}]" for name in _HANDLERS),
        controls.CONTROLS,
        _TYPED,
        data_links.OTHER_ATTRIBUTES,
    ]
)
_MAY_LEAD: Final = re.compile(r"location|(?<!void)\(")
_DATA: Final = re.compile("json|xml|html|template", re.IGNORECASE)


class Click(NamedTuple):
    href: str
    text: str
    acts: Acts


class Markup:
    """One search of the tree finds it all, since a search costs as much as reading its finds."""

    def __init__(self, root: Element, source: str) -> None:
        self.found: dict[str, list[Element]] = defaultdict(list)
        """By tag."""
        names = data_links.names_in(source)
        nodes = root.select(", ".join([_SELECTOR, *(f"[{name}]" for name in names)]))
        for node in nodes:
            self.found[node.tag].append(node)
        self.controls = set(self.found["a"])
        """The anchors whose attributes may show that they act."""
        embeds = (node for tag in ("a", "embed", "object") for node in self.found[tag])
        self.documents = set(filter(_is_marked_as_document, embeds))
        self.codes: list[str] = []
        self.data: list[str] = []
        """The script elements that hold no code."""
        for node in self.found["script"]:
            if text := node.text:
                (self.data if _DATA.search(node.attr("type") or "") else self.codes).append(text)
        self.scripts = Scripts(self.codes)
        self._led_to: dict[tuple[str, Element, bool], dict[str, Acts]] = {}
        """A list's entries are asked about twice: as links, and as entries."""
        others = [node for node in nodes if node.tag not in ("script", "link")]
        self.clicks = [click for node in others for click in self._clicks(node)]
        """But for those of an anchor's onclick."""
        self.clicks += (
            Click(href, text_of(node), Acts.NO)
            for node, href in data_links.data_links(others, names)
        )

    def led_to(self, handler: str, node: Element, is_click: bool = True) -> dict[str, Acts]:
        """The addresses that an element's handler opens, or on a click passes to a function."""
        if not _MAY_LEAD.search(handler):
            return {}
        if (key := (handler.rstrip(";"), node, is_click)) not in self._led_to:
            found = dict.fromkeys(navigations(handler), Acts.NO)
            found |= dict.fromkeys(passed_addresses(handler) if is_click else (), Acts.NO)
            found |= {to.address: to.acts for to in self.scripts.destinations(handler, node)}
            self._led_to[key] = found
        return self._led_to[key]

    def _clicks(self, node: Element) -> Iterator[Click]:
        get = node.attr
        for name in _HANDLERS[1:] if node.tag in ("a", "area") else _HANDLERS:
            if handler := get(name):
                for href, acts in self.led_to(handler, node, name in _CLICKS).items():
                    yield Click(href, text_of(node) if name in _CLICKS else "", acts)


def _is_marked_as_document(node: Element) -> bool:
    return node.attr("download") is not None or bool(_DOCUMENT_TYPE.match(node.attr("type") or ""))


def text_of(node: Element) -> str:
    return fuller(" ".join(node.text[:4000].split()), node)


def fuller(text: str, node: Element) -> str:
    """Lists cut long titles short and give them whole in an attribute; icons have only those."""
    get = node.attr
    full = get("title") or get("aria-label") or get("alt") or get("value")
    if not full and not text and (image := node.select_one("img")):
        full = image.attr("alt") or image.attr("title")
    return longer(text, full or "")
