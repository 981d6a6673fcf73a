"""The uses that robots.txt refuses for stored pages.

They are looked up when pages are read, so that a new line holds for pages that have not changed.
"""

import pyarrow as pa

from mrcrawl.base.arrow import with_columns
from mrcrawl.parse.directives import NO_SEARCH, opt_out_of
from mrcrawl.politeness.robots_txt import parse
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import ROBOTS
from mrcrawl.urls.normalize import origin_of


class Signals:
    """The Content-Signal and Content-Usage lines of a bucket's origins."""

    def __init__(self, reader: TableReader, bucket: int) -> None:
        rows = reader.read(ROBOTS, bucket, ["origin", "signals"]).drop_null()
        self._lines: dict[str, str] = dict(zip(*rows.to_pydict().values(), strict=True))

    def refusals(self, url: str) -> set[str]:
        lines = self._lines.get(origin_of(url)) if self._lines else None
        return parse(lines).refusals(url) if lines else set()

    def refuses_search(self, url: str) -> bool:
        return not self.refusals(url).isdisjoint(NO_SEARCH)

    def added_to(self, pages: pa.Table) -> pa.Table:
        """Bring the pages' `noindex` and `opt_out` up to date."""
        if not self._lines:
            return pages
        noindex, opt_out = [], []
        for page in pages.select(["url", "noindex", "opt_out"]).to_pylist():
            refused = self.refusals(page["url"])
            noindex.append(page["noindex"] or not refused.isdisjoint(NO_SEARCH))
            opt_out.append(opt_out_of(refused, page["opt_out"]))
        return with_columns(
            pages, noindex=pa.array(noindex, pa.bool_()), opt_out=pa.array(opt_out, pa.string())
        )
