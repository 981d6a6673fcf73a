"""The earlier versions and the changes of restored URLs, from their fetches."""

from collections.abc import Iterator
from itertools import groupby, islice
from operator import attrgetter
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, to_rows, to_table, values_of
from mrcrawl.pages.answers import FINAL
from mrcrawl.pages.versions import Versions
from mrcrawl.records import Change, Fetch, Outcome
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import CHANGES, FETCHES, PAGES, URLS
from mrcrawl.upkeep.restoring import RESTORED

_BATCH: Final = 1000
"""Changes whose versions are in memory at once."""


def unread_versions(reader: TableReader, bucket: int) -> pa.Table:
    """The fetches of the replaced bodies that have no row in the pages table."""
    fetches = _answers(reader, bucket, reader.read(RESTORED, bucket)["url"])
    fetches = fetches.filter((pc.field("outcome") == Outcome.OK) & pc.field("warc_file").is_valid())
    for table in (PAGES, URLS):
        read = reader.read(table, bucket, ["record_id"])["record_id"]
        fetches = fetches.filter(pc.invert(among(fetches["record_id"], read)))
    return fetches


def missing_changes(reader: TableReader, bucket: int, versions: Versions) -> Iterator[list[Change]]:
    """The changes that a crawl would have noted, and the table lacks."""
    candidates, urls = _candidates(reader, bucket), reader.read(URLS, bucket, ["url", "listing"])
    lists = set(urls["url"].filter(urls["listing"]).to_pylist())
    while batch := list(islice(candidates, _BATCH)):
        pairs = [change for change in batch if change.change == "changed"]
        ids = {str(name) for change in pairs for name in (change.previous_id, change.record_id)}
        pages = {page.record_id: page for page in reader.rows(PAGES, bucket, ids)}
        compared = (
            versions.of_stored(c, pages[c.previous_id], pages[c.record_id], c.url in lists)
            for c in pairs
        )
        yield [*(change for change in batch if change.change != "changed"), *filter(None, compared)]


def _candidates(reader: TableReader, bucket: int) -> Iterator[Change]:
    wanted = reader.read(RESTORED, bucket).filter(pc.field("since").is_valid())
    if not wanted.num_rows:
        return
    since = dict(zip(values_of(wanted["url"]), values_of(wanted["since"]), strict=True))
    pages = set(reader.read(PAGES, bucket, ["record_id"])["record_id"].to_pylist())
    changes = reader.read(CHANGES, bucket, ["url", "fetched_at"])
    noted = set(zip(*map(values_of, changes.columns), strict=True))
    order = [(name, "ascending") for name in ("url", "pass_number", "fetched_at")]
    rows = _answers(reader, bucket, wanted["url"]).sort_by(order)
    slices = (rows.slice(start, 50 * _BATCH) for start in range(0, len(rows), 50 * _BATCH))
    for url, fetches in groupby((f for s in slices for f in to_rows(Fetch, s)), attrgetter("url")):
        previous = None
        for fetch in fetches:
            is_body = fetch.outcome == Outcome.OK
            page = fetch.record_id if is_body and fetch.record_id in pages else None
            change = ("changed" if previous else "new") if page else "gone"
            matters = page or (previous and not is_body)
            if matters and fetch.fetched_at >= since[url] and (url, fetch.fetched_at) not in noted:
                yield Change(
                    url=url,
                    host=fetch.host,
                    change=change,
                    pass_number=fetch.pass_number,
                    fetched_at=fetch.fetched_at,
                    record_id=page,
                    previous_id=previous,
                )
            previous = page


def _answers(reader: TableReader, bucket: int, urls: pa.ChunkedArray) -> pa.Table:
    pieces = (
        piece.filter(pc.and_(among(piece["url"], urls), among(piece["outcome"], FINAL)))
        for piece in reader.scan(FETCHES, bucket)
    )
    return pa.concat_tables([to_table(Fetch, []), *pieces])
