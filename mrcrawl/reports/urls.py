"""Each known URL, with the reason for its state."""

from collections.abc import Iterator
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import strings, to_table, with_columns
from mrcrawl.politeness.holds import holds
from mrcrawl.records import State, URLInfo
from mrcrawl.reports.narrowing import EVERYTHING, Need
from mrcrawl.reports.plain import whole
from mrcrawl.reports.reader import Store
from mrcrawl.store.tables import URLS

COLUMNS: Final = (
    "url host state reason http_status depth parent seed score attempts fetched_at next_fetch_at "
    "anchor redirect_to redirected_from etag last_modified format duplicate_of"
).split()


def urls(store: Store, need: Need = EVERYTHING) -> Iterator[pa.Table]:
    if not need.of(["reason"]):
        yield from whole(store, URLS, COLUMNS, need)
        return
    columns = [name for name in COLUMNS if name in ("host", "state") or need.of([name])]
    yield to_table(URLInfo, []).select(columns)
    for bucket in need.buckets(store, URLS):
        held = held_hosts(store, bucket)
        for piece in store.scan(URLS, bucket, [*columns, "due_at"], need.keys):
            yield with_holds(piece, held).select(columns)


def with_holds(rows: pa.Table, held: dict[str, str]) -> pa.Table:
    """Give the queued URLs of held hosts that as their reason."""
    queued = pc.and_(pc.equal(rows["state"], State.WAITING), pc.is_valid(rows["due_at"]))
    why = strings(held.values()).take(pc.index_in(rows["host"], strings(held)))
    return with_columns(rows, reason=pc.coalesce(pc.if_else(queued, why, None), rows["reason"]))


def held_hosts(store: Store, bucket: int) -> dict[str, str]:
    """Why hosts keep their URLs waiting. It is said once for a host, not written for each URL."""
    held = holds(store, bucket, store.settings, len(store.commit.passes))
    return {host: hold.reason for host, hold in held.items()}
