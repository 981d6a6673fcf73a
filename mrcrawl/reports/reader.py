"""Reading a store, as it was at one commit."""

import os
import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import to_rows
from mrcrawl.base.errors import UsageError
from mrcrawl.pages.values import Columns
from mrcrawl.politeness.signals import Signals
from mrcrawl.records import HTMLPage, URLInfo
from mrcrawl.reports.narrowing import checked, need_of
from mrcrawl.settings import Settings
from mrcrawl.store.commit import require_commit
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import open_storage
from mrcrawl.store.tables import FETCHES, PAGES, URLS
from mrcrawl.urls.normalize import host_of, normalize
from mrcrawl.watch.period import Since

if TYPE_CHECKING:
    from mrcrawl.reports.health import SiteHealth
    from mrcrawl.rules.sites import SiteRules

VIEWS: Final = {
    "pages": "mrcrawl.reports.pages:pages",
    "urls": "mrcrawl.reports.urls:urls",
    "links": "mrcrawl.reports.plain:links",
    "hosts": "mrcrawl.reports.sites:hosts",
    "seeds": "mrcrawl.reports.sites:seeds",
    "fetches": "mrcrawl.reports.plain:fetches",
    "changes": "mrcrawl.reports.changes:changes",
    "notices": "mrcrawl.reports.notices:notices",
    "dead-links": "mrcrawl.reports.dead:dead_links",
}
"""Each is a function of a Store that yields Arrow tables: at least one, and all of one schema."""
KEYS: Final = {
    "pages": ["url"],
    "urls": ["url"],
    "links": ["source", "target"],
    "hosts": ["host"],
    "seeds": ["url"],
    "fetches": ["url", "fetched_at"],
    "changes": ["url", "pass_number"],
    "notices": ["url"],
    "dead-links": ["url", "source"],
}
_NARROWED: Final = {"pages", "urls", "links", "fetches"}
"""These take a Need as well."""
PAGE_OPTIONS: Final = {"markdown", "permitted", "on_topic"}


class Store(Snapshot):
    """A crawl's results. It keeps showing the same round, even while the crawl goes on."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        storage = open_storage(os.fspath(location))
        super().__init__(storage, require_commit(storage))

    @cached_property
    def settings(self) -> Settings:
        return self.commit.settings.settings()

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.settings, self.commit.hook_fields)

    @cached_property
    def rules(self) -> "SiteRules":
        """The user's site rules, and the learnt ones."""
        from mrcrawl.rules.sites import SiteRules

        return SiteRules(self.settings).with_learnt(self)

    def batches(
        self,
        name: str,
        columns: Sequence[str] | None = None,
        filter: pc.Expression | None = None,
        **options: bool,
    ) -> pa.RecordBatchReader:
        """One of the tables of `mrcrawl export`, as a stream; or some of its columns and rows.

        `pages` has the options `markdown`, `permitted` and `on_topic`, as the command has flags.
        """
        if (name := name.replace("_", "-")) not in VIEWS:
            raise UsageError(f"There is no table {name!r}. The tables are {', '.join(VIEWS)}.")
        if wrong := options.keys() - (PAGE_OPTIONS if name == "pages" else set()):
            raise UsageError(f"The table {name} has no option {min(wrong)}.")
        if name == "pages" and "markdown" in (columns or ()):
            options["markdown"] = True
        view = partial(pkgutil.resolve_name(VIEWS[name]), self, **options)
        if columns is None and filter is None:
            return stream(view())
        schema = (first := next(pieces := view())).schema
        columns, pieces = checked(name, schema, columns), chain([first], pieces)
        need = need_of(schema, KEYS[name][0], columns, filter)
        if name in _NARROWED:
            pieces = view(need)
        return stream((p if filter is None else p.filter(filter)).select(columns) for p in pieces)

    def table(
        self,
        name: str,
        columns: Sequence[str] | None = None,
        filter: pc.Expression | None = None,
        **options: bool,
    ) -> pa.Table:
        """What `batches` gives, whole."""
        return self.batches(name, columns, filter, **options).read_all()

    def sql(self, query: str) -> pa.RecordBatchReader:
        """The rows of `mrcrawl sql`, as a stream."""
        from mrcrawl.reports import sql

        return sql.query(self, query)

    def changes(
        self, since: Since = None, match: str | Iterable[str] | None = None, lists: bool = False
    ) -> pa.RecordBatchReader:
        """The rows of `mrcrawl changes`, as a stream. The arguments mean what its flags do."""
        from mrcrawl.reports.changes import changes

        return stream(changes(self, since, match, lists))

    def notices(self, since: Since = None) -> pa.RecordBatchReader:
        """The rows of `mrcrawl export notices`, as a stream; by default, all of them."""
        from mrcrawl.reports.notices import notices

        return stream(notices(self, since))

    def health(self, pass_number: int | None = None) -> "list[SiteHealth]":
        """The sites that are not ok or have unchecked pages, worst first; by default, now."""
        from mrcrawl.reports.health import Sites

        return Sites(self, pass_number).all()

    def pages(self) -> Iterator[HTMLPage]:
        for batch in self.batches("pages"):
            yield from to_rows(HTMLPage, pa.table(batch))

    def info(self, url: str) -> URLInfo | None:
        """A URL's row, however the URL is spelt."""
        from mrcrawl.rules.spellings import row_names

        if (normal := normalize(url)) is None:
            return None
        # The URL of a site rule's search has a fragment, which normalising would drop.
        rows: list[URLInfo] = self.rows(URLS, self.bucket_of(host_of(normal)), {url, normal})
        if not rows:
            bucket = self.bucket_of(host := host_of(normal))
            link = pa.table({"url": [normal], "host": [host]})
            rows = self.rows(URLS, bucket, row_names(link, self, self.rules, bucket))
        return max(rows, key=lambda row: row.url == url, default=None)

    def page(self, url: str) -> HTMLPage | None:
        info = self.info(url)
        if info is None or info.format is None:
            return None
        bucket = self.bucket_of(info.host)
        rows = Signals(self, bucket).added_to(self.read(PAGES, bucket, keys=[str(info.record_id)]))
        page: HTMLPage = to_rows(HTMLPage, rows)[0]
        return page._replace(depth=info.depth, parent=info.parent, duplicate_of=info.duplicate_of)

    def versions(self, url: str) -> list[HTMLPage]:
        """Every stored version of a page, oldest first, even if the page has gone since."""
        if (info := self.info(url)) is None:
            return []
        bucket = self.bucket_of(info.host)
        pieces = self.search(FETCHES, bucket, "url", [info.url])
        mine = (piece.select(["record_id", "pass_number"]).drop_null() for piece in pieces)
        passes = {row["record_id"]: row["pass_number"] for p in mine for row in p.to_pylist()}
        # The clock may have been set back between two passes.
        pages = self.rows(PAGES, bucket, passes)
        return sorted(pages, key=lambda page: (passes[page.record_id], page.fetched_at))

    def body(self, page: HTMLPage) -> bytes:
        """The file that a page was read from."""
        from mrcrawl.warc.reading import read_responses

        return next(read_responses(self.storage, [page], page.size)).body

    def markdown(self, page: HTMLPage) -> str:
        """A page's main text as Markdown, made from its body."""
        from mrcrawl.reports.markdown import markdown_of

        return markdown_of(self.storage, self.settings, [page])[0]


def stream(tables: Iterator[pa.Table]) -> pa.RecordBatchReader:
    """Join tables of one schema, of which there must be at least one."""
    first = next(tables)
    schema = first.schema.remove_metadata()

    def batches() -> Iterator[pa.RecordBatch]:
        yield from first.replace_schema_metadata().to_batches()
        for table in tables:
            yield from table.replace_schema_metadata().to_batches()

    return pa.RecordBatchReader.from_batches(schema, batches())
