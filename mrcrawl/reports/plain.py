"""Tables that users read as they are kept."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from mrcrawl.base.arrow import to_table
from mrcrawl.reports.narrowing import EVERYTHING, Need
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import FETCHES, LINKS, Table


def links(store: Snapshot, need: Need = EVERYTHING) -> Iterator[pa.Table]:
    columns = ["source", "target", "anchor", "nofollow", "kind", "boilerplate"]
    return whole(store, LINKS, columns, need)


def fetches(store: Snapshot, need: Need = EVERYTHING) -> Iterator[pa.Table]:
    columns = [name for name in FETCHES.record._fields if name not in ("gap", "scouted")]
    return whole(store, FETCHES, columns, need)


def whole(
    store: Snapshot, table: Table, columns: Sequence[str], need: Need = EVERYTHING
) -> Iterator[pa.Table]:
    columns = need.of(columns) or columns[:1]
    yield to_table(table.record, []).select(columns)
    for bucket in need.buckets(store, table):
        yield from store.scan(table, bucket, columns, need.keys if table.key else None)
