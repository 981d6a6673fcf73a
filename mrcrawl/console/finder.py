"""Search that needs no index job, which could not run beside a crawl."""

import threading
from collections.abc import Iterator
from itertools import islice
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import tantivy

from mrcrawl.reports.fields import with_fields
from mrcrawl.reports.pages import current_pages
from mrcrawl.reports.reader import Store
from mrcrawl.search.build import index_state
from mrcrawl.search.conditions import facts_of
from mrcrawl.search.schema import PAGE_COLUMNS, Source, documents, number_of, schema
from mrcrawl.search.searcher import Searcher
from mrcrawl.store.tables import URLS

MOST_PAGES: Final = 20_000
"""In the console's own index, which is in memory."""
MOST_HITS: Final = 1000
_SKETCHED_PAGES: Final = 1000
_WRITER_BYTES: Final = 32 * 2**20


class Found(NamedTuple):
    searcher: Searcher
    whole: bool
    """It has every current page."""


class Finder:
    """Where the store's index is missing or behind, it keeps an index of its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._index: tantivy.Index | None = None
        self._indexed: dict[str, dict[str, Any]] = {}
        self._reading = ""

    def sketch(self, store: Store) -> Found:
        return self.searcher(store, _SKETCHED_PAGES)

    def searcher(self, store: Store, most: int = MOST_PAGES) -> Found:
        state, fits = index_state(store), store.commit.pages <= MOST_PAGES
        with self._lock:
            if state == "current" or (state == "behind" and not fits):
                self._index = None
                return Found(Searcher(store, allow_stale=True), state == "current")
            return Found(
                Searcher(store, draft=self._updated(store, most)), store.commit.pages <= most
            )

    def _updated(self, store: Store, most: int) -> tantivy.Searcher:
        # Other settings make other text and fields of the same bodies.
        reading = f"{store.commit.settings} {store.commit.backlog.reparse}"
        if self._index is None or reading != self._reading:
            self._index, self._indexed, self._reading = tantivy.Index(schema()), {}, reading
        index, self._index = self._index, None  # After an error it is made afresh.
        writer, current = index.writer(_WRITER_BYTES, 1), dict[str, dict[str, Any]]()
        for bucket in store.commit.filled(URLS):
            own = _current(store, bucket, most - len(current))
            current |= own
            changed = [url for url, row in own.items() if row != self._indexed.get(url)]
            for url in changed:
                writer.delete_documents_by_term("id", number_of(url))
            for document in documents(_sources(store, bucket, {url: own[url] for url in changed})):
                writer.add_document(document)
        for url in self._indexed.keys() - current.keys():
            writer.delete_documents_by_term("id", number_of(url))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        self._index, self._indexed = index, current
        return index.searcher()


def _current(store: Store, bucket: int, most: int) -> dict[str, dict[str, Any]]:
    """The rows of some of a bucket's pages, by URL."""
    pieces = store.scan(URLS, bucket, ["url", "record_id", "anchor", "text_digest", "format"])
    stored = (piece.filter(pc.is_valid(piece["format"]))[:most] for piece in pieces)
    rows = (row for piece in stored for row in piece.to_pylist())
    return {row["url"]: row for row in islice(rows, most)}


def _sources(store: Store, bucket: int, rows: dict[str, dict[str, Any]]) -> Iterator[Source]:
    keys = pa.array(list(rows), pa.string())
    add_fields = with_fields(store, bucket, keys)
    for piece in current_pages(store, bucket, [*PAGE_COLUMNS, "fields", "evidence"], keys):
        for batch in add_fields(piece).to_batches(256):
            for page in (page for page in batch.to_pylist() if not page["noindex"]):
                row, facts = rows[page["url"]], facts_of({n: page[n] for n in store.columns.names})
                yield Source(page, row["anchor"] or "", row["text_digest"], 0, facts)
