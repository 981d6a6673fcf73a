"""The current version of each page."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import matching, to_table, with_columns
from mrcrawl.politeness.signals import Signals
from mrcrawl.records import HTMLPage
from mrcrawl.reports.fields import with_fields
from mrcrawl.reports.markdown import with_markdown
from mrcrawl.reports.ranks import with_ranks
from mrcrawl.reports.reader import Store
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import PAGES, URLS

_FROM_URLS: Final = ("parent", "depth", "duplicate_of")
"""These can change after a page is stored, so the URL table has their current values."""
PERMITTED: Final = ~pc.field("noindex") & pc.field("opt_out").is_null()
"""The pages that refuse no use."""


def current_pages(
    store: Snapshot, bucket: int, columns: Sequence[str] = HTMLPage._fields
) -> Iterator[pa.Table]:
    rows = store.read(URLS, bucket, ["record_id", "format", *_FROM_URLS])
    rows = rows.filter(pc.is_valid(rows["format"]))
    signals = Signals(store, bucket) if {"noindex", "opt_out"} & set(columns) else None
    asks = ["url", "noindex", "opt_out"] if signals else []
    read = list(dict.fromkeys([*columns, *asks, "record_id"]))
    for piece in store.scan(PAGES, bucket, read, rows["record_id"]):
        infos = matching(rows, "record_id", piece["record_id"])
        piece = with_columns(piece, **{name: infos[name] for name in _FROM_URLS})
        yield (signals.added_to(piece) if signals else piece).select(columns)


def pages(
    store: Store, markdown: bool = False, permitted: bool = False, on_topic: bool = False
) -> Iterator[pa.Table]:
    settings = store.settings
    for bucket in store.commit.filled(PAGES) or [0]:
        add_ranks, add_fields = with_ranks(store, bucket), with_fields(store, bucket)
        for piece in chain([to_table(HTMLPage, [])], current_pages(store, bucket)):
            is_on_topic = pc.greater_equal(piece["relevance"], settings.topic_threshold)
            piece = with_columns(piece, on_topic=is_on_topic)
            piece = piece.filter(is_on_topic) if on_topic else piece
            piece = piece.filter(PERMITTED) if permitted else piece
            piece = with_markdown(store.storage, settings, piece) if markdown else piece
            yield add_fields(add_ranks(piece))
