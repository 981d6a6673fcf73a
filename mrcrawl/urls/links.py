"""Links, as parsers find them."""

import re
from enum import StrEnum
from typing import Final, NamedTuple

# These two are for text in lower case, and apart, since either makes a search much quicker.
_FILE: Final = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|zip|rar|7z|wps|et|ofd|od[tsp]|rtf|csv|txt|dwg)(?![a-z\d])"
)
_SERVED: Final = re.compile(
    r"(?:down(?:load)?|attach(?:ment)?|getfile)[\w.]{0,20}(?:\?|/[\da-f-]+$)"
    r"|[?&](?:file|attach)_?id="
)
_DOWNLOAD: Final = re.compile(r"(?:下载|招标文件|采购文件|磋商文件|谈判文件|清单)\W*$")
_DOWNLOAD_FIRST: Final = re.compile(r"download\b", re.I)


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
    """A later page of the same list. It costs no depth."""
    ASSET = "asset"
    """An image, style sheet, script or font that the page needs. It costs no depth."""
    ACTION = "action"
    """Its text or markup shows that it acts, so its target is not fetched, whatever links to it."""
    SCRIPTED = "scripted"
    """A script may act in its place, as with data-method. Its target may be a page all the same."""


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
    if _is_file(url.lower()) or names_file(anchor):
        return True
    return bool(_DOWNLOAD.search(anchor) or _DOWNLOAD_FIRST.match(anchor))


def names_file(anchor: str) -> bool:
    return "附件" in anchor or ("." in anchor and _is_file(anchor.lower()))


def _is_file(name: str) -> bool:
    may_be_served = "down" in name or "attach" in name or "file" in name
    return bool(_FILE.search(name) or (may_be_served and _SERVED.search(name)))
