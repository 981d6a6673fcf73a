"""Reading a store, as it was at one commit."""

import os
import pkgutil
from collections.abc import Iterator
from functools import cached_property
from typing import Final

import pyarrow as pa

from mrcrawl.arrow import to_rows
from mrcrawl.errors import UsageError
from mrcrawl.records import HTMLPage, URLInfo
from mrcrawl.settings import Settings
from mrcrawl.store.commit import require_commit
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import open_storage
from mrcrawl.store.tables import PAGES, URLS
from mrcrawl.urls.normalize import host_of, normalize

VIEWS: Final = {
    "pages": "mrcrawl.views.pages:pages",
    "urls": "mrcrawl.views.urls:urls",
    "links": "mrcrawl.views.plain:links",
    "hosts": "mrcrawl.views.sites:hosts",
    "seeds": "mrcrawl.views.sites:seeds",
    "fetches": "mrcrawl.views.plain:fetches",
}
"""Each is a function of a Store that yields Arrow tables: at least one, and all of one schema."""


class Store(Snapshot):
    """A crawl's results. It keeps showing the same round, even while the crawl goes on."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        storage = open_storage(os.fspath(location))
        super().__init__(storage, require_commit(storage))

    @cached_property
    def settings(self) -> Settings:
        return self.commit.settings.settings()

    def batches(self, name: str) -> pa.RecordBatchReader:
        """One of the tables of `mrcrawl export`, as a stream."""
        if name not in VIEWS:
            raise UsageError(f"There is no table {name!r}. The tables are {', '.join(VIEWS)}.")
        return stream(pkgutil.resolve_name(VIEWS[name])(self))

    def table(self, name: str) -> pa.Table:
        """One of the tables of `mrcrawl export`, whole."""
        return self.batches(name).read_all()

    def pages(self) -> Iterator[HTMLPage]:
        for batch in self.batches("pages"):
            yield from to_rows(HTMLPage, pa.table(batch))

    def info(self, url: str) -> URLInfo | None:
        if (normal := normalize(url)) is None:
            return None
        rows: list[URLInfo] = self.rows(URLS, self.bucket_of(host_of(normal)), [normal])
        return rows[0] if rows else None

    def page(self, url: str) -> HTMLPage | None:
        info = self.info(url)
        if info is None or info.format is None:
            return None
        page: HTMLPage = self.rows(PAGES, self.bucket_of(info.host), [str(info.record_id)])[0]
        return page._replace(depth=info.depth, parent=info.parent, duplicate_of=info.duplicate_of)

    def body(self, page: HTMLPage) -> bytes:
        """The file that a page was read from."""
        from mrcrawl.fetch.archive import read_responses

        return next(read_responses(self.storage, [page], page.size)).body


def stream(tables: Iterator[pa.Table]) -> pa.RecordBatchReader:
    """Join tables of one schema, of which there must be at least one."""
    first = next(tables)
    schema = first.schema.remove_metadata()

    def batches() -> Iterator[pa.RecordBatch]:
        yield from first.replace_schema_metadata().to_batches()
        for table in tables:
            yield from table.replace_schema_metadata().to_batches()

    return pa.RecordBatchReader.from_batches(schema, batches())
