"""The anchors of HTML that is carried as text: in XML, in JSON, or in a script that writes it."""

import html
import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from mrcrawl.parse.draft import Draft, longer
from mrcrawl.parse.html.literals import NOT_AN_ADDRESS, is_commented_out, unescaped
from mrcrawl.urls.actions import action_of
from mrcrawl.urls.links import Link, LinkKind
from mrcrawl.urls.normalize import is_same_site, resolve

_OPENING: Final = re.compile(r"(?:<|\\u003c|\\x3c|&lt;)a(?:\s|\\[nt])[^>]*+\Z", re.I)
_LESS_THAN: Final = ("<", "\\u003c", "\\u003C", "\\x3c", "\\x3C", "&lt;")
_END: Final = re.compile(r"(?:<|\\u003c|\\x3c|&lt;)\\?/?a\b", re.I)
_ANCHOR: Final = re.compile(r"<a\s([^<>]*+)>(.*)", re.IGNORECASE | re.DOTALL)
_ATTRIBUTE: Final = re.compile(
    r"""([\w-]+)\s*=\s*(?:"([^"]*)"(?!\s*\+)|'([^']*)'(?!\s*\+)|([^\s"']+))"""
)
_TAG: Final = re.compile(r"""<[^<>]*>?|(?:\]\]>|"[,\]}]+["{]).*""", re.DOTALL)
_UNFILLED: Final = re.compile(r"^\+|\+$|\$|%[sd]\b|\\|%5C|%22")
_NAMED_NEXT: Final = re.compile(
    r"""(?:<next\w*>\s*(?:<!\[CDATA\[)?|"next\w*"\s*:\s*")\s*\Z""", re.I
)
_MOST_BEFORE, _MOST_AFTER = 500, 3000


class Anchor(NamedTuple):
    href: str
    text: str
    is_next: bool
    """It is all that a field named `next…` holds."""


def embedded_anchors(text: str, is_code: bool = False) -> Iterator[Anchor]:
    """Whether the markup is in CDATA, in entities, or in the escapes of a string."""
    for spelling in ("href=", "HREF="):
        yield from _anchors(text, spelling, is_code)


def _anchors(text: str, spelling: str, is_code: bool) -> Iterator[Anchor]:
    place = done = 0
    while (place := text.find(spelling, place) + 1) > 0:
        if text[place - 2 : place - 1] not in " \t\r\nnt":  # The letters are those of \n and \t.
            continue
        first = max(place - _MOST_BEFORE, done)
        tag = max(text.rfind(sign, first, place) for sign in _LESS_THAN)
        opening = _OPENING.match(text, tag, place - 1) if tag >= 0 else None
        if not opening or (is_code and is_commented_out(text, place)):
            continue
        start, end = opening.start(), _END.search(text, place, place + _MOST_AFTER)
        place = done = end.start() if end else place + _MOST_AFTER
        markup = unescaped(text[start:done])
        if anchor := _ANCHOR.match(html.unescape(markup) if markup[0] == "&" else markup):
            attributes = {
                m[1].lower(): m[2] or m[3] or m[4] or "" for m in _ATTRIBUTE.finditer(anchor[1])
            }
            href = _entities(attributes.get("href", "")).strip()
            if NOT_AN_ADDRESS.search(href) or _UNFILLED.search(href):
                continue
            is_joined = not end or (is_code and "+" in anchor[2])
            shown = "" if is_joined else _entities(_TAG.sub("", anchor[2])).strip()
            title = "" if "+" in (title := attributes.get("title", "")) else _entities(title)
            is_next = _NAMED_NEXT.search(text, max(start - 50, 0), start) is not None
            yield Anchor(href, longer(_whole(shown), _whole(title)), is_next)


def add_embedded_links(text: str, draft: Draft) -> None:
    """Add the anchors in a body of XML or JSON."""
    for anchor in embedded_anchors(text):
        if target := resolve(draft.url, anchor.href):
            acts = is_same_site(target, draft.url) and action_of(target, anchor.text)
            kind = LinkKind.ACTION if acts else LinkKind.PAGER if anchor.is_next else LinkKind.LINK
            draft.add(Link(target, anchor.text, kind=kind.value))


def _entities(text: str) -> str:
    """As in an attribute, `&copy=1` stays as it is."""
    return (
        re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text) if "&" in text else text
    )


def _whole(text: str) -> str:
    """Join the halves in which a string escapes a character beyond the basic plane."""
    if text.isprintable():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
