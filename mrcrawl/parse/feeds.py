"""Sitemaps, RSS and Atom."""

import html
import io
import re
from collections.abc import Iterator
from typing import Any, Final

from lxml import etree
from w3lib.encoding import html_to_unicode

from mrcrawl.parse.dates import parse_moment
from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import MAX_ANCHOR_CHARACTERS, Draft, one_line
from mrcrawl.parse.html.embedded import embedded_anchors
from mrcrawl.urls.links import Link, LinkKind, is_attachment
from mrcrawl.urls.normalize import resolve

MAX_XML_BYTES: Final = 64 * 2**20

_DECLARATIONS: Final = re.compile(
    rb"(?:\s|<\?.*?>|<!--.*?-->|<!DOCTYPE(?:[^>\[]|\[.*?\]\s*(?=>))*+>)*+", re.DOTALL | re.I
)
_AMPERSAND: Final = re.compile(
    rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\w+);)", re.S
)
_EMPTY_ROOT: Final = re.compile(rb"<[^<>]*/>")
_TAG: Final = re.compile(r"<[a-zA-Z/!][^<>]*>")


def read_sitemap(body: Body, draft: Draft) -> None:
    for entry in _entries(body, draft, ("{*}url", "{*}sitemap")):
        fields = _fields(entry)
        href = fields.get("loc", "").strip()
        if href and not re.fullmatch(r"&\w+;", href) and (target := resolve(body.url, href)):
            kind = LinkKind.SITEMAP if _name(entry) == "sitemap" else LinkKind.LISTED
            draft.add(Link(target, kind=kind.value, modified_at=_moment(fields, "lastmod")))


def read_feed(body: Body, draft: Draft) -> None:
    for entry in _entries(body, draft, ("{*}item", "{*}entry", "{*}channel", "{*}feed")):
        fields = _fields(entry)
        title = _plain(fields.get("title", ""))
        if _name(entry) in ("channel", "feed"):
            draft.title = title
            continue
        moment = _moment(fields, "updated", "pubDate", "date", "published")
        base = resolve(body.url, entry.base or "") or body.url
        for href in _entry_links(entry, fields):
            if target := resolve(base, href):
                draft.add(Link(target, one_line(title, MAX_ANCHOR_CHARACTERS), modified_at=moment))
        draft.write(title)
        texts = (fields.get(name, "") for name in ("encoded", "content", "description", "summary"))
        summary = max(texts, key=len)
        for anchor in embedded_anchors(summary):
            if (target := resolve(base, anchor.href)) and is_attachment(target, anchor.text):
                draft.add(Link(target, anchor.text))
        draft.write(_plain(summary))


def tolerant_xml(body: Body, draft: Draft) -> bytes:
    """The XML in UTF-8, with bare ampersands made text and no DTD, so no entity can expand."""
    data = body.data
    if len(data) > MAX_XML_BYTES:
        data = data[:MAX_XML_BYTES]
        draft.report(f"XML cut at the limit of {MAX_XML_BYTES >> 20} MiB")
    draft.charset = "utf-8"
    if not data.isascii() or b"\0" in data[:4]:
        draft.charset, text = html_to_unicode(body.content_type, data, url=body.url)
        data = text.encode()
        del text
    prolog = _DECLARATIONS.match(data)
    return _AMPERSAND.sub(lambda m: m[1] or b"&amp;", data[prolog.end() if prolog else 0 :])


def _entries(body: Body, draft: Draft, tags: tuple[str, ...]) -> Iterator[Any]:
    """Each finished element with one of these tags, dropped from the tree after its turn."""
    data = tolerant_xml(body, draft)
    root = re.match(rb"<([\w:.-]+)", data)
    end = data.rfind(b"</" + root[1]) if root else -1
    if (end < 0 or data.find(b">", end) < 0) and not _EMPTY_ROOT.match(data):
        if not draft.problems:
            draft.report("the XML ends early: the file is cut off or damaged")
        # Recovery would close the last element, and pass half an address off as whole.
        data = data[: data.find(b">", data.rfind(b"</", 0, data.rfind(b">"))) + 1]
    events = etree.iterparse(io.BytesIO(data), tag=tags, recover=True, resolve_entities=False)
    for _, element in events:
        parent = element.getparent()
        if parent is not None and _name(parent) in ("image", "video"):
            continue
        yield element
        if parent is not None:
            element.clear()
            if (previous := element.getprevious()) is not None and previous.tag == element.tag:
                parent.remove(previous)


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def _fields(entry: Any) -> dict[str, str]:
    fields: dict[str, str] = {}
    for child in entry:
        if text := "".join(child.itertext()) if len(child) else child.text:
            fields.setdefault(_name(child), text)
    return fields


def _moment(fields: dict[str, str], *names: str) -> float | None:
    return next((parse_moment(fields[name]) for name in names if name in fields), None)


def _entry_links(entry: Any, fields: dict[str, str]) -> Iterator[str]:
    if page := fields.get("link", "").strip():
        yield page
    for child in entry:
        name = _name(child)
        if name == "link" and child.get("rel", "alternate") in ("alternate", "enclosure"):
            href = child.get("href")
        elif name == "guid" and not page and child.get("isPermaLink") != "false":
            href = child.text if (child.text or "").startswith("http") else None
        else:
            href = child.get("url") if name == "enclosure" else None
        if href and not child.get("type", "").startswith(("image/", "audio/", "video/")):
            yield href


def _plain(markup: str) -> str:
    """The text of a title or summary, which feeds give as escaped HTML."""
    if not _TAG.search(markup):
        return html.unescape(markup)
    from mrcrawl.parse.document import ParseOptions
    from mrcrawl.parse.formats import parse

    page = Body("http://feed.invalid/", b"<html>" + markup.encode(), "text/html; charset=utf-8")
    return parse(page, ParseOptions()).text
