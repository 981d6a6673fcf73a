"""Rewriting the links of mirrored pages and style sheets, so that they open without a network."""

import posixpath
import re
from typing import Final
from urllib.parse import quote

import turbohtml
from w3lib.encoding import html_to_unicode

from mrcrawl.export.mirror import PathOf
from mrcrawl.parse.plain import CSS_ADDRESS
from mrcrawl.records import HTMLPage
from mrcrawl.urls.normalize import resolve, route_of

_LAZY: Final = ("data-src", "data-original")
_NEED_A_SERVER: Final = "base, meta[charset], meta[http-equiv^=content- i]"
_CHECKED: Final = ("integrity", "crossorigin")


def offline(page: HTMLPage, body: bytes, path_of: PathOf) -> bytes:
    """The text with a byte order mark, which stands in for the server's Content-Type."""
    text = html_to_unicode(page.content_type, body, url=page.url)[1]
    folder, base = posixpath.dirname(path_of(page.url) or ""), page.url

    def local(href: str) -> str:
        """A link to what the mirror lacks leads to the web."""
        is_place = href.startswith("#") and not route_of(href)
        if is_place or not (url := resolve(base, href, page.charset or "utf-8")):
            return href
        place = "" if route_of(href) else "".join(href.partition("#")[1:])
        path = path_of(url)
        return (quote(posixpath.relpath(f"/{path}", f"/{folder}")) if path else url) + place

    def in_css(match: re.Match[str]) -> str:
        if not match.lastindex or not match[match.lastindex]:
            return match[0]
        start, end = match.span(match.lastindex)
        escaped = quote(local(match[match.lastindex]), "%/:?&=#@,;+")
        return match.string[match.start() : start] + escaped + match.string[end : match.end()]

    if page.format == "css":
        return CSS_ADDRESS.sub(in_css, text).encode("utf-8-sig")
    tree = turbohtml.parse(text, positions=False)
    base = tree.base_url(page.url)
    tree.remove(_NEED_A_SERVER)
    for node in tree.select(", ".join(f"img[{name}]" for name in _LAZY)):
        # The script that would load the picture may not run from a file.
        real = (resolve(base, href) for name in _LAZY if (href := node.attr(name)))
        if url := next((url for url in real if url and path_of(url)), None):
            node.attrs["src"] = url
            node.attrs.update({name: local(url) for name in _LAZY if name in node.attrs})
    for node in tree.select(", ".join(f"[{name}]" for name in _CHECKED)):
        for name in _CHECKED:
            node.attrs.pop(name, None)
    tree.rewrite_links(local)
    if head := tree.select_one("head"):
        head.insert_adjacent_html("afterbegin", '<meta charset="utf-8">')
    return tree.html.encode("utf-8-sig")
