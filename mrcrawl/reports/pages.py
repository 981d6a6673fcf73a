"""The current version of each page."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import hosts_of, to_table, with_columns
from mrcrawl.base.lookup import Lookup
from mrcrawl.politeness.signals import Signals
from mrcrawl.records import HTMLPage, Rank
from mrcrawl.reports.fields import with_fields
from mrcrawl.reports.markdown import with_markdown
from mrcrawl.reports.narrowing import EVERYTHING, Need
from mrcrawl.reports.ranks import with_ranks
from mrcrawl.reports.reader import Store
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import PAGES, URLS

_FROM_URLS: Final = ("parent", "depth", "duplicate_of")
"""These can change after a page is stored, so the URL table has their current values."""
PERMITTED: Final = ~pc.field("noindex") & pc.field("opt_out").is_null()
"""The pages that refuse no use."""


def current_pages(
    store: TableReader, bucket: int, columns: Sequence[str] = HTMLPage._fields, urls: Any = None
) -> Iterator[pa.Table]:
    """A bucket's pages, or only those of `urls`."""
    moving = [name for name in _FROM_URLS if name in columns]
    pieces = store.scan(URLS, bucket, ["record_id", "format", *moving], urls)
    stored = [piece.filter(pc.is_valid(piece["format"])).drop_columns("format") for piece in pieces]
    if not stored:
        return
    rows = pa.concat_tables(stored).combine_chunks()
    del stored
    ids = Lookup(rows["record_id"])
    signals = Signals(store, bucket) if {"noindex", "opt_out"} & set(columns) else None
    asks = ["url", "noindex", "opt_out"] if signals else []
    read = [name for name in dict.fromkeys([*columns, *asks, "record_id"]) if name not in moving]
    for piece in store.scan(PAGES, bucket, read, ids):
        if moving:
            infos = rows.select(moving).take(ids.places(piece["record_id"]))
            piece = with_columns(piece, **{name: infos[name] for name in moving})
        yield (signals.added_to(piece) if signals else piece).select(columns)


def pages(
    store: Store,
    need: Need = EVERYTHING,
    markdown: bool = False,
    permitted: bool = False,
    on_topic: bool = False,
) -> Iterator[pa.Table]:
    settings, names = store.settings, store.columns.names
    markdown = markdown and bool(need.of(["markdown"]))
    ranked, has_fields = need.of(Rank._fields[1:]), need.of([*names, "fields", "evidence"])
    used = {"url", "relevance", "noindex", "opt_out"}
    used |= {"fields", "evidence"} if has_fields else set()
    columns = [name for name in HTMLPage._fields if markdown or name in used or need.of([name])]

    def finished(bucket: int, pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
        add_ranks = with_ranks(store, bucket) if ranked else None
        add_fields = with_fields(store, bucket, need.keys) if has_fields else None
        for piece in pieces:
            is_on_topic = pc.greater_equal(piece["relevance"], settings.topic_threshold)
            piece = with_columns(piece, on_topic=is_on_topic)
            piece = piece.filter(is_on_topic) if on_topic else piece
            piece = piece.filter(PERMITTED) if permitted else piece
            piece = with_markdown(store.storage, settings, piece) if markdown else piece
            piece = add_ranks(piece) if add_ranks else piece
            piece = with_columns(piece, host=hosts_of(piece["url"])) if need.of(["host"]) else piece
            yield add_fields(piece) if add_fields else piece

    yield from finished(0, [to_table(HTMLPage, []).select(columns)])
    for bucket in need.buckets(store, PAGES):
        yield from finished(bucket, current_pages(store, bucket, columns, need.keys))
