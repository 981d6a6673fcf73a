"""Links, as parsers find them."""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import cache, lru_cache
from typing import Final, NamedTuple

from mrcrawl.urls.normalize import domain_of, host_of
from mrcrawl.urls.vocabulary import vocabulary

MOST_PAGES: Final = 500
"""Of one list."""

# These two are for text in lower case, and apart, since either makes a search much quicker.
_FILE: Final = re.compile(
    r"\.(?:pdf|doc[xm]?|xls[xm]?|pptx?|zip|rar|7z|wps|et|ofd|od[tsp]|rtf|csv|txt|dwg|epub|hwpx?)"
    r"(?![a-z\d]|\.[a-z]|-\w)"
)
_SERVED: Final = re.compile(
    r"(?:down(?:load)?|attach(?:ment)?|getfile)[\w.]{0,20}(?:\?|/[\da-f-]+$)"
    r"|[?&](?:file|attach)_?id="
)
_WEB_PAGE: Final = re.compile(r"(?:\.[sjx]?html?|/)$")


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
    attachment: bool | None = None
    """It offers one of the page's documents. With None, its address and anchor are to tell."""
    weight: float = 1.0
    """Its share of the importance of the blocks that it stands in. A page's anchors average 1."""


def looks_like_file(url: str, anchor: str) -> bool:
    return is_file_address(url) or offers_file(anchor)


def is_attachment(url: str, anchor: str) -> bool:
    """As `looks_like_file`, but no words make a document of what is plainly a web page."""
    return is_file_address(url) or (offers_file(anchor) and not _WEB_PAGE.search(url))


def foreign_files(links: Iterable[Link], host: str) -> list[str]:
    """The attachments in the main text of a host's page that are on other registered domains."""
    files = (link.target for link in links if link.attachment and not link.boilerplate)
    return [url for url in files if domain_of(host_of(url)) != domain_of(host)]


def is_file_address(url: str) -> bool:
    """The address may be relative. A host such as www.doc.example names no file."""
    if "//" in url[:8]:
        url = url.partition("//")[2].partition("/")[2]
    return _is_file(url.lower())


def names_file(anchor: str) -> bool:
    if not anchor.isascii() and _phrases().attachment.search(anchor):
        return True
    return "." in anchor and _is_file(anchor.lower())


@lru_cache(maxsize=16384)
def offers_file(anchor: str) -> bool:
    if names_file(anchor):
        return True
    phrases, text = _phrases(), anchor.lower()
    return bool(phrases.first.match(text) or phrases.last.match(text[:-30:-1]))


def may_offer_files(anchors: list[str]) -> set[str]:
    """The texts that are worth `offers_file`. A page has hundreds, so they are searched as one."""
    known, whole = vocabulary(), "\n".join(anchors).lower()
    signs = [word for word in (*known.downloads, *known.attachments) if word in whole]
    signs += ["."] * _is_file(whole)
    return {anchor for sign in signs for anchor in anchors if sign in anchor.lower()}


def _is_file(name: str) -> bool:
    may_be_served = "down" in name or "attach" in name or "file" in name
    return bool(_FILE.search(name) or (may_be_served and _SERVED.search(name)))


class _Phrases(NamedTuple):
    attachment: re.Pattern[str]
    first: re.Pattern[str]
    last: re.Pattern[str]
    """For a text that is spelt backwards, since a match is many times quicker than a search."""


@cache
def _phrases() -> _Phrases:
    known = vocabulary()
    downloads = "|".join(known.downloads)
    return _Phrases(
        re.compile("|".join(known.attachments)),
        re.compile(rf"\W*(?:{downloads})\b"),
        re.compile(rf"\W*(?:{downloads[::-1]})"),
    )
