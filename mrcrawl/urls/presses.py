"""Addresses for what a page shows only once a tab, a pager or an entry is pressed."""

import re
from typing import Final
from urllib.parse import quote, unquote

from mrcrawl.urls.normalize import route_of

TAB: Final = "mrcrawl-tab="
LIST: Final = "mrcrawl-list="
"""One of several that each have a pager, by its place among the page's dated lists."""
ENTRY: Final = "mrcrawl-entry="
_LAST: Final = re.compile(r"(?:#!|[?&])(mrcrawl-\w+=)([^?&#]*)$")


def with_parameters(url: str, parameters: str) -> str:
    """Add to a page's route, which its server never sees."""
    sign = "#!" if not route_of(url) else "&" if "?" in route_of(url) else "?"
    return f"{url}{sign}{parameters}"


def with_press(url: str, kind: str, label: str) -> str:
    return with_parameters(url, kind + quote(label, ""))


def split_press(url: str, kind: str) -> tuple[str, str | None]:
    """The address before its last press, and the label of that, if it is of this kind."""
    last = _LAST.search(url) if kind in url else None
    return (url[: last.start()], unquote(last[2])) if last and last[1] == kind else (url, None)


def names_list(url: str) -> bool:
    return any(split_press(url, kind)[1] for kind in (TAB, LIST))
