"""Links, as parsers find them."""

import re
from enum import StrEnum
from typing import Final, NamedTuple

_FILE: Final = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|zip|rar|7z|wps|et|ofd|od[tsp]|rtf|csv|txt|dwg)(?![a-z\d])"
    r"|(?:down(?:load)?|attach(?:ment)?|getfile)[\w.]{0,20}(?:\?|/[\da-f-]+$)|[?&](?:file|attach)_?id=",
    re.IGNORECASE,
)
_DOWNLOAD: Final = re.compile(
    r"(?:下载|(?:招标|采购|磋商|谈判)文件|清单)\W*$|^download\b(?!s)", re.I
)


class LinkKind(StrEnum):
    LINK = "link"
    """An ordinary link or frame. It costs one level of depth."""
    REDIRECT = "redirect"
    """An HTTP redirect or a prompt meta refresh. It costs no depth."""
    SITEMAP = "sitemap"
    """A sitemap named by robots.txt or by a sitemap index."""
    LISTED = "listed"
    """A page that a sitemap lists."""
    PAGER = "pager"
    """A further page of the same list, made by a script pager or a site rule. It costs no depth."""
    ASSET = "asset"
    """An image, style sheet, script or font that the page needs. It costs no depth."""


class Link(NamedTuple):
    target: str
    """In normal form."""
    anchor: str = ""
    nofollow: bool = False
    kind: str = LinkKind.LINK.value
    boilerplate: bool = False
    """It stands in a menu, sidebar or footer, outside the page's main text."""
    modified_at: float | None = None
    """When a sitemap or feed says that the target last changed, in seconds since the epoch."""


def looks_like_file(url: str, anchor: str) -> bool:
    return bool(_FILE.search(url) or names_file(anchor) or _DOWNLOAD.search(anchor))


def names_file(anchor: str) -> bool:
    return "附件" in anchor or ("." in anchor and _FILE.search(anchor) is not None)
