"""The Markdown of pages. It is not stored, but made from their bodies."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

import pyarrow as pa

from mrcrawl.base.arrow import conform, to_rows, with_columns
from mrcrawl.base.errors import DamagedError
from mrcrawl.parse.document import Body
from mrcrawl.parse.markdown import paragraphs
from mrcrawl.parse.options import parse_options
from mrcrawl.records import HTMLPage
from mrcrawl.settings import Settings
from mrcrawl.store.storage import Storage
from mrcrawl.warc.reading import read_responses

log = logging.getLogger("mrcrawl")


def with_markdown(storage: Storage, settings: Settings, rows: pa.Table) -> pa.Table:
    """Add the column `markdown` to rows of the pages table."""
    pages = to_rows(HTMLPage, conform(HTMLPage, rows))
    texts = pa.array(markdown_of(storage, settings, pages), pa.string())
    return with_columns(rows, markdown=texts)


def markdown_of(storage: Storage, settings: Settings, pages: Sequence[HTMLPage]) -> list[str]:
    """Each page's Markdown. Where its body cannot give that, it is the main text in paragraphs."""
    # A thread pool cannot be imported once a script's main thread has ended.
    from mrcrawl.parse.process.parallel import parse_on_all_cores

    wanted = (page for page in pages if page.main_text and page.warc_file and not page.ocr)
    read: deque[HTMLPage] = deque()

    def bodies() -> Iterator[Body]:
        ordered = sorted(wanted, key=attrgetter("warc_file", "warc_offset"))
        for _, group in groupby(ordered, attrgetter("warc_file")):
            places = list(group)
            responses = read_responses(storage, places, settings.max_bytes)
            try:
                for page, stored in zip(places, responses, strict=True):
                    read.append(page)
                    url = page.url.partition("#")[0]
                    yield Body(url, stored.body, page.content_type, stored.truncated)
            except DamagedError as error:
                log.warning("Some Markdown is plain paragraphs, since %s", error)

    # OCR takes seconds a page.
    made, options = {}, replace(parse_options(settings), markdown=True, ocr_pages=0)
    for document in parse_on_all_cores(bodies(), options):
        page = read.popleft()
        # What a hook has taken out of the text must not come back.
        if document.main_text == page.main_text or not (settings.hooks or document.parse_error):
            made[page.record_id] = document.markdown
    return [made.get(page.record_id) or paragraphs(page.main_text) for page in pages]
