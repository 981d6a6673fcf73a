"""What a response's headers add to the document in its body."""

import re
from dataclasses import replace
from typing import Final

from mrcrawl.parse.directives import HEADERS, NO_SEARCH, directives, opt_out_of
from mrcrawl.parse.document import Document
from mrcrawl.parse.html.refresh import refresh_link
from mrcrawl.urls.normalize import resolve
from mrcrawl.warc.reading import Stored

_LINK: Final = re.compile(r'<([^<>]*)>((?:[^<"]|"[^"]*")*+)')
_RELATION: Final = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]*))')


def with_headers(url: str, document: Document, stored: Stored) -> Document:
    """A refusal counts wherever it stands. Of two canonical addresses, the body's counts."""
    headers, asked = stored.headers, set[str]()
    if (refresh := stored.header("refresh")) and (link := refresh_link(url, refresh)):
        document = replace(document, links=[*document.links, link])
    if "link" in headers and not document.canonical:
        canonical = _canonical(url, headers["link"].decode(errors="replace"))
        document = replace(document, canonical=canonical)
    for name in HEADERS:
        if name in headers:
            asked |= directives(name, headers[name].decode("latin-1"))
    if not asked:
        return document
    return replace(
        document,
        nofollow=document.nofollow or "nofollow" in asked,
        noindex=document.noindex or not asked.isdisjoint(NO_SEARCH),
        opt_out=opt_out_of(asked, document.opt_out),
    )


def _canonical(url: str, header: str) -> str | None:
    """The one target of a Link header (RFC 8288) that has the relation `canonical`."""
    targets = {
        resolve(url, target)
        for target, parameters in _LINK.findall(header)
        if (relation := _RELATION.search(parameters.lower()))
        and "canonical" in (relation[1] or relation[2] or "").split()
    }
    return targets.pop() if len(targets) == 1 else None
