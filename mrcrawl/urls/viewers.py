"""Addresses of pages that only show a document, such as PDF.js and Office's online viewer."""

import re
from typing import Final, NamedTuple
from urllib.parse import unquote

from mrcrawl.urls.links import is_file_address
from mrcrawl.urls.normalize import resolve

_VIEWER: Final = re.compile(
    r"(?=[^?#]*?(?:view|pdf|reader))(?P<page>[^?#]*+)[?#](?:[^#]*&)?(?:file|url|src|pdf|doc)\w{0,4}=(?P<file>[^&#]+)",
    re.IGNORECASE,
)
_STATIC: Final = re.compile(r"(?:\.html?|/)$", re.IGNORECASE)


class Viewed(NamedTuple):
    target: str
    is_certain: bool
    """If not, the viewer may be a program that sends the document itself."""


def viewed_document(base: str, href: str) -> Viewed | None:
    if "=" not in href or not (match := _VIEWER.match(href)):
        return None
    page, file = match["page"], unquote(match["file"])
    is_static, is_whole = bool(_STATIC.search(page)), file.startswith(("http://", "https://"))
    if not (is_file_address(file) or page.endswith("viewer.html")):
        return None
    viewer = resolve(base, page)
    target = viewer and (is_static or is_whole or file[0] == "/") and resolve(viewer, file)
    return Viewed(target, is_static or is_whole) if target else None
