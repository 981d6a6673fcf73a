"""Which gaps of a page count, given its place in the crawl."""

from mrcrawl.pages.answers import Answer
from mrcrawl.pages.copies import text_digest
from mrcrawl.parse.document import Document
from mrcrawl.parse.lists.labels import says_empty
from mrcrawl.records import Gap
from mrcrawl.urls.links import LinkKind

_FEW_CHARACTERS = 300


def gap_of(document: Document, answer: Answer, listing: bool) -> str | None:
    gap = document.gap
    if gap == Gap.MAYBE_MORE and (answer.paged or not (listing or answer.seeded)):
        gap = None
    # A page past the end of a list may be empty, and the last one's "next" may do nothing.
    if answer.paged:
        return None if gap in (Gap.SHELL, Gap.PAGER) else gap
    if gap in (None, Gap.MAYBE_MORE) and answer.listing and _has_no_entries(document):
        # With the text that it had before, it is a list whose entries look like a menu.
        same = answer.text_digest == text_digest(document.main_text)
        return gap if same and answer.gap != Gap.NO_ENTRIES else Gap.NO_ENTRIES
    return gap


def _has_no_entries(document: Document) -> bool:
    text = document.main_text
    if document.format != "html" or len(text) > _FEW_CHARACTERS or says_empty(text):
        return False
    return all(link.boilerplate or link.kind == LinkKind.ASSET for link in document.links)
