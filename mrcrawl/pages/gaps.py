"""Which gaps of a page count, given its place in the crawl."""

from typing import Final

from mrcrawl.pages.answers import Answer
from mrcrawl.parse.document import Document
from mrcrawl.parse.lists.labels import says_empty
from mrcrawl.records import Gap, PageLink
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import LINKS
from mrcrawl.urls.links import Link, LinkKind
from mrcrawl.urls.presses import names_list

_FEW_CHARACTERS: Final = 300
_NEXT_TO_NOTHING: Final = 100
_ARTICLE: Final = 3000
_MANY_LINKS: Final = 15


def gap_of(document: Document, answer: Answer, listing: bool, reader: TableReader) -> str | None:
    gap = _gap(document, answer, listing, reader)
    # A site keeps its forms and views from search engines, and they are not worth a look on spec.
    return None if gap == Gap.MAYBE_MORE and document.noindex and not answer.seeded else gap


def _gap(document: Document, answer: Answer, listing: bool, reader: TableReader) -> str | None:
    gap = Gap.SHELL if names_list(answer.url) else document.gap
    if gap == Gap.MAYBE_MORE and (answer.paged or not (listing or answer.seeded)):
        gap = None
    # A page past the end of a list may be empty, and the last one's "next" may do nothing.
    if answer.paged:
        return None if gap in (Gap.SHELL, Gap.PAGER, Gap.CATEGORIES) else gap
    if gap in (None, Gap.MAYBE_MORE) and answer.listing and _has_no_entries(document):
        lost = answer.gap == Gap.NO_ENTRIES or _has_lost_entries(document, answer, reader)
        if lost:
            return Gap.NO_ENTRIES
    if gap in (None, Gap.MAYBE_MORE) and document.has_scripts and not document.listing:
        return _without_list(document, answer) or gap
    return gap


def _without_list(document: Document, answer: Answer) -> Gap | None:
    """Scripts can put a list anywhere, with no sign of it in the source."""
    if any(link.kind == LinkKind.REDIRECT for link in document.links):
        return None
    if answer.depth == 0 and len(document.main_text) < _ARTICLE and not _is_contents(document):
        is_blank = len(document.main_text) < _NEXT_TO_NOTHING and _has_no_entries(document)
        return Gap.SHELL if is_blank else Gap.MAYBE_MORE
    is_blank = len(document.main_text) < _NEXT_TO_NOTHING and not any(map(_is_own, document.links))
    return Gap.MAYBE_MORE if is_blank else None


def _is_contents(document: Document) -> bool:
    """Many links with words about them, unlike a menu that stands beside a blank."""
    anchors = [link.anchor for link in document.links if _is_own(link)]
    prose = len(document.main_text) - sum(map(len, anchors))
    return len(anchors) >= _MANY_LINKS and prose > _FEW_CHARACTERS


def _has_lost_entries(document: Document, answer: Answer, reader: TableReader) -> bool:
    """A list with short titles may only have come to look like a menu, or always have done."""
    links = reader.rows(LINKS, reader.bucket_of(answer.host), [answer.url])
    before = {link.target for link in links if _is_own(link)}
    return bool(before) and before.isdisjoint(link.target for link in document.links)


def _is_own(link: Link | PageLink) -> bool:
    return not link.boilerplate and link.kind != LinkKind.ASSET


def _has_no_entries(document: Document) -> bool:
    text = document.main_text
    if document.format != "html" or len(text) > _FEW_CHARACTERS or says_empty(text):
        return False
    return not any(map(_is_own, document.links))
