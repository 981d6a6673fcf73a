"""Which URLs of a bucket are one page, as far as its history goes."""

from collections.abc import Iterator, Sequence
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, matching, strings, to_table, with_columns
from mrcrawl.records import URLInfo
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import URLS
from mrcrawl.urls.identity import may_vary, without_stamps

_MOVES: Final = ["url", "redirect_to", "redirected_from"]


def aliases(store: Snapshot, bucket: int, urls: pa.Array, columns: Sequence[str]) -> pa.Table:
    """The rows of some URLs and of their pages' other addresses, each with its `page`.

    A page that moves keeps its history: its `page` is the URL that leads to it.
    """
    has_moved = pc.field("redirect_to").is_valid() | pc.field("redirected_from").is_valid()
    moved = pa.concat_tables(_pieces(store, bucket, _MOVES, has_moved))
    paths = (
        pc.replace_substring_regex(moved[n], "^.*?//[^/]*", "") for n in ("url", "redirect_to")
    )
    rehoused = moved.filter(pc.equal(*paths))

    def pages_of(some: Any) -> Any:
        start = matching(moved, "url", some)["redirected_from"]
        return pc.coalesce(start, matching(rehoused, "redirect_to", some)["url"], some)

    pages = pages_of(urls)
    near = pa.chunked_array([*moved["url"].chunks, *rehoused["redirect_to"].chunks], pa.string())
    near = near.filter(among(pages_of(near), pages))
    wanted = pa.chunked_array([urls, *pages.filter(pc.not_equal(pages, urls)).chunks, *near.chunks])
    rows = store.read(URLS, bucket, columns, wanted)
    rows = with_columns(rows, page=pages_of(rows["url"]))
    belongs = among(rows["page"], pages)
    kept = {}
    for name in rows.column_names:  # One at a time, to save memory. Taking from chunks is slow.
        kept[name], rows = rows[name].filter(belongs).combine_chunks(), rows.drop_columns(name)
    return pa.table(kept)


def restamped(store: Snapshot, bucket: int, urls: Any) -> Any:
    """Those of some new URLs that were known, with the same text and anchor, but for a token."""
    if not len(_stamped(pa.table({"url": urls}))):
        return strings([])
    columns = ["url", "parent", "anchor", "digest", "text_digest"]
    has_text = pc.field("digest").is_valid() | pc.field("text_digest").is_valid()
    rows = pa.concat_tables(map(_stamped, _pieces(store, bucket, columns, has_text)))
    bare = without_stamps(rows["url"])
    # With nothing else in the address, the token may be what names the file.
    parent = pc.if_else(pc.match_substring_regex(bare, r"=[^&]|\d[^/]*$"), "", rows["parent"])
    text = pc.coalesce(rows["text_digest"], rows["digest"])
    keys = pc.binary_join_element_wise(
        bare, text, rows["anchor"], parent, "\n", null_handling="replace"
    )
    is_new = among(rows["url"], urls)
    return rows["url"].filter(pc.and_(is_new, among(keys, keys.filter(pc.invert(is_new)))))


def _stamped(rows: pa.Table) -> pa.Table:
    rows = rows.filter(may_vary(rows["url"]))
    return rows.filter(pc.not_equal(without_stamps(rows["url"]), rows["url"]))


def _pieces(store: Snapshot, bucket: int, columns: list[str], test: Any) -> Iterator[pa.Table]:
    yield to_table(URLInfo, []).select(columns)
    yield from (piece.filter(test) for piece in store.scan(URLS, bucket, columns))
