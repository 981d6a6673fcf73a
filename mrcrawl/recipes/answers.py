"""An answer to one of a page's requests, read as data or as HTML."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from html import unescape
from typing import Any, Final
from urllib.parse import unquote

from lxml import etree
from turbohtml import Document

from mrcrawl.base.json_paths import NoSuchPathError, at, unwrapped
from mrcrawl.base.patterns import compiled
from mrcrawl.net.browser import Reply
from mrcrawl.parse.fields.loose_json import read_json
from mrcrawl.parse.html.tree import tree_of
from mrcrawl.settings.recipes import Value

_OF_A_TABLE: Final = re.compile(r"\s*(?:<!--.*?-->\s*)*+<t(?:r|body)\b", re.IGNORECASE | re.DOTALL)
_MOST_MATCHES: Final = 1000


class MisfitError(Exception):
    """The site does not answer as its recipe expects."""


@dataclass(frozen=True)
class Received:
    url: str
    """After any redirects."""
    text: str
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    readings: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """What has been made of it, since all the notices of a list may share one answer."""

    @cached_property
    def data(self) -> Any:
        """What it holds as JSON, JSONP or XML; None if it is none of them."""
        if self.text.lstrip()[:1] != "<":
            with suppress(ValueError):
                value = unwrapped(read_json(self.text))
                return value if isinstance(value, dict | list) else None
        elif re.search("[/+]xml", kind := self.headers.get("content-type", "")):
            parser = etree.XMLParser(encoding="utf-8", resolve_entities=False)
            with suppress(etree.XMLSyntaxError):
                root = etree.fromstring(self.text.strip().encode(errors="replace"), parser)
                return None if "html" in kind else {_name(root): _as_data(root)}
        return None

    @cached_property
    def tree(self) -> Document:
        return fragment(self.text)

    def embedded(self, within: str) -> list[Any]:
        """The literals that follow a pattern's matches."""
        found = []
        for _, end in matches(within, self.text):
            with suppress(ValueError):
                found.append(read_json(self.text, end))
        return found

    def value(self, wanted: Value) -> str | None:
        found: list[Any] = []
        if wanted.header:
            text = self.headers.get(wanted.header.lower(), "")
            found = [part for part, _ in matches(wanted.regex, text)] if wanted.regex else [text]
        elif self.data is not None:
            with suppress(NoSuchPathError):
                found = [at(self.data, wanted.path)] if wanted.path else []
        elif wanted.css:
            nodes, name = self.tree.select(wanted.css), wanted.attribute
            found = [node.attr(name) if name else node.text.strip() for node in nodes]
        elif wanted.regex:
            found = [_unescaped(part) for part, _ in matches(wanted.regex, self.text)]
        texts = [str(item) for item in found if type(item) in (str, int, float) and item != ""]
        if not texts:
            return None
        text = texts[-1 if wanted.last else 0]
        return unquote(text) if wanted.escaped else text


def received(reply: Reply) -> Received:
    return Received(reply.url, reply.text, reply.status, reply.headers)


def fragment(markup: str) -> Document:
    """Outside a table, the parser would drop the tags of its rows."""
    return tree_of(f"<table>{markup}" if _OF_A_TABLE.match(markup) else markup)


def matches(pattern: str, text: str) -> list[tuple[str, int]]:
    """Each match's first group, or all of it, and its end."""
    found: list[tuple[str, int]] = []
    start = 0
    while len(found) < _MOST_MATCHES and start < len(text):
        if not (match := compiled(pattern).search(text, "an answer", start)):
            break
        found.append((next(filter(None, match.groups()), match[0]), match.end()))
        start = max(match.end(), start + 1)
    return found


def _unescaped(text: str) -> str:
    """An address's `&copy=1` is no entity."""
    return re.sub(r"&#?\w+;", lambda entity: unescape(entity[0]), text).replace("\\/", "/")


def _name(node: Any) -> str:
    return str(etree.QName(node).localname)


def _as_data(node: Any) -> Any:
    children: dict[str, list[Any]] = {}
    for child in node.iterchildren("*"):
        children.setdefault(_name(child), []).append(_as_data(child))
    text = (node.text or "").strip()
    if not (children or node.attrib):
        return text
    named = {name: some if len(some) > 1 else some[0] for name, some in children.items()}
    return dict(node.attrib) | named | ({"text": text} if text else {})
