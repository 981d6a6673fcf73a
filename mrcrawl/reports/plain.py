"""Tables that users read as they are kept."""

from collections.abc import Iterator

import pyarrow as pa

from mrcrawl.base.arrow import to_table
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import FETCHES, LINKS, Table


def links(store: Snapshot) -> Iterator[pa.Table]:
    return whole(store, LINKS, ["source", "target", "anchor", "nofollow", "kind", "boilerplate"])


def fetches(store: Snapshot) -> Iterator[pa.Table]:
    return whole(store, FETCHES, [n for n in FETCHES.record._fields if n not in ("gap", "scouted")])


def whole(store: Snapshot, table: Table, columns: list[str]) -> Iterator[pa.Table]:
    yield to_table(table.record, []).select(columns)
    for bucket in store.commit.filled(table):
        yield from store.scan(table, bucket, columns)
