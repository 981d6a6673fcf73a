"""A body in the forms in which site rules look at it: as text, as a tree, or as JSON."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final

from lxml import etree
from turbohtml import Node
from w3lib.encoding import html_to_unicode

from mrcrawl.base.json_paths import steps_of, values_at
from mrcrawl.base.patterns import SlowPatternError, compiled
from mrcrawl.parse.document import Body, Document
from mrcrawl.parse.fields.loose_json import read_json
from mrcrawl.parse.fields.plan import PlacePlan
from mrcrawl.parse.html.tree import tree_of

if TYPE_CHECKING:
    from regex import Match

_MOST_XML_BYTES: Final = 20 * 2**20


class Source:
    def __init__(self, body: Body, document: Document) -> None:
        self.body, self.document = body, document
        self.problems: dict[str, None] = {}

    def match(self, pattern: str, text: str) -> "Match[str] | None":
        try:
            return compiled(pattern).search(text, "this page")
        except SlowPatternError as error:
            self.problems[f"site rule: {error}"] = None
            return None

    def search(self, pattern: str, text: str) -> str:
        """The first group that took part, or the whole match if there is none."""
        match = self.match(pattern, text)
        return next(filter(None, match.groups() or [match[0]]), "") if match else ""

    def selected(self, place: PlacePlan) -> Iterator[Any]:
        """What a place's `css`, `xpath` and `json` lead to: texts, elements and JSON values."""
        format = self.document.format
        if place.css and format == "html":
            for node in self.tree.select(place.css):
                yield (node.attr(place.attribute) or "") if place.attribute else node.text
        if place.xpath and format in ("html", "xml") and self.xml is not None:
            found = self.xml.xpath(place.xpath)
            yield from found if isinstance(found, list) else [found]
        for path in place.path if format == "json" else ():
            yield from values_at(self.json, steps_of(path))

    @property
    def parse_error(self) -> str | None:
        return "; ".join(filter(None, [self.document.parse_error, *self.problems])) or None

    @cached_property
    def source(self) -> str:
        return html_to_unicode(self.body.content_type, self.body.data, url=self.body.url)[1]

    @cached_property
    def tree(self) -> Node:
        return tree_of(self.source)

    @cached_property
    def xml(self) -> Any:
        """HTML as a browser builds it, so that a copied path fits. XML has no namespaces."""
        if self.document.format == "html":
            parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
            return etree.fromstring(self.tree.html.encode(), parser)
        tolerant = etree.XMLParser(resolve_entities=False, recover=True, encoding="utf-8")
        try:
            root = etree.fromstring(self.source.encode()[:_MOST_XML_BYTES].lstrip(), tolerant)
        except etree.XMLSyntaxError:
            return None
        for element in root.iter(etree.Element) if root is not None else ():
            element.tag = element.tag.rpartition("}")[2].rpartition(":")[2]
        return root

    @cached_property
    def json(self) -> Any:
        try:
            return read_json(self.source)
        except ValueError:
            return None


def text_of(selected: Any) -> str:
    """The text of an element or a JSON value."""
    if etree.iselement(selected):
        return "".join(selected.itertext())
    if isinstance(selected, list):
        return ", ".join(text_of(item) for item in selected if not isinstance(item, list))
    return "" if selected is None or isinstance(selected, dict) else str(selected)
