"""The Refresh header and its meta element (HTML, "shared declarative refresh steps")."""

import re
from typing import Final

from mrcrawl.urls.links import Link, LinkKind
from mrcrawl.urls.normalize import resolve

PROMPT_SECONDS: Final = 5
"""A page that is shown for longer is meant to be read, so its refresh is an ordinary link."""

_REFRESH: Final = re.compile(
    r"\s*(?=[\d.])(\d{0,9})[\d.]*(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?(['\"]?)(.+)",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)


def refresh_link(base: str, value: str, charset: str = "utf-8", page: str = "") -> Link | None:
    """Where a refresh leads, or None if it only reloads the page (by default, `base`)."""
    if not (match := _REFRESH.match(value)):
        return None
    seconds, quote, href = match.groups()
    target = resolve(base, href.partition(quote)[0] if quote else href, charset)
    if target is None or target == (page or base) or href.strip(" \t;").lower() in ("", "url="):
        return None
    kind = LinkKind.REDIRECT if int(seconds or 0) <= PROMPT_SECONDS else LinkKind.LINK
    return Link(target, kind=kind.value)
