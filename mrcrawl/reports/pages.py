"""The current version of each page."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import matching, to_table, with_columns
from mrcrawl.records import HTMLPage
from mrcrawl.reports.fields import with_fields
from mrcrawl.reports.ranks import with_ranks
from mrcrawl.reports.reader import Store
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import PAGES, URLS

_FROM_URLS: Final = ("parent", "depth", "duplicate_of")
"""These can change after a page is stored, so the URL table has their current values."""


def current_pages(
    store: Snapshot, bucket: int, columns: Sequence[str] = HTMLPage._fields
) -> Iterator[pa.Table]:
    rows = store.read(URLS, bucket, ["record_id", "format", *_FROM_URLS])
    rows = rows.filter(pc.is_valid(rows["format"]))
    read = list(dict.fromkeys([*columns, "record_id"]))
    for piece in store.scan(PAGES, bucket, read, rows["record_id"]):
        infos = matching(rows, "record_id", piece["record_id"])
        yield with_columns(piece, **{name: infos[name] for name in _FROM_URLS}).select(columns)


def pages(store: Store) -> Iterator[pa.Table]:
    add_fields = with_fields(store)
    for bucket in store.commit.filled(PAGES) or [0]:
        add_ranks = with_ranks(store, bucket)
        for piece in chain([to_table(HTMLPage, [])], current_pages(store, bucket)):
            on_topic = pc.greater_equal(piece["relevance"], store.settings.topic_threshold)
            yield add_fields(add_ranks(with_columns(piece, on_topic=on_topic)))
