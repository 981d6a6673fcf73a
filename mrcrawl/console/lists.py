"""The console's lists. A page and its download are made from the same rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import with_columns
from mrcrawl.base.errors import UsageError
from mrcrawl.console import notices, urls
from mrcrawl.console.kept import kept
from mrcrawl.reports.reader import Store
from mrcrawl.watch.health import Health

Filters = Mapping[str, str]
Order = list[tuple[str, str]]

_SORTED_ROWS: Final = 200_000
"""A download with more rows is streamed as they are stored."""


class List(NamedTuple):
    rows: Callable[[Store, Filters], Iterator[pa.Table]]
    """At least one table. A column whose name starts with `_` is only for sorting."""
    order: Order
    kinds: str | None = None
    """The column that its chips choose by."""


class Listing(NamedTuple):
    """By kind, and under "" for all kinds."""

    first: dict[str, pa.Table]
    counts: Counter[str]


def _whole(rows: pa.RecordBatchReader) -> Iterator[pa.Table]:
    return chain([rows.schema.empty_table()], map(pa.table, rows))


def _changes(store: Store, filters: Filters) -> Iterator[pa.Table]:
    try:
        yield from _whole(
            kept(store, Store.changes, filters.get("since"), filters.get("match")).to_reader()
        )
    except UsageError as error:
        raise UsageError(
            str(error).replace("--since", "Since").replace("--match", "This")
        ) from None


def _by_health(table: str, key: str) -> Callable[[Store, Filters], Iterator[pa.Table]]:
    def rows(store: Store, filters: Filters) -> Iterator[pa.Table]:
        for piece in _whole(store.batches(table)):
            if host := filters.get("host"):
                piece = piece.filter(pc.equal(piece["host"], host))
            if name := filters.get("name"):
                piece = piece.filter(pc.match_substring(piece[key], name, ignore_case=True))
            yield with_columns(piece, _rank=pc.index_in(piece["health"], pa.array([*Health])))

    return rows


def _dead(store: Store, filters: Filters) -> Iterator[pa.Table]:
    for piece in _whole(kept(store, Store.batches, "dead-links").to_reader()):
        name = filters.get("name", "")
        yield piece.filter(pc.match_substring(piece["url"], name, ignore_case=True))


_LATEST: Final = [("fetched_at", "descending")]
_WORST: Final = [("_rank", "ascending"), ("pages", "descending")]
LISTS: Final = {
    "changes": List(_changes, _LATEST, "change"),
    "notices": List(notices.filtered, [("published", "descending")], "status"),
    "hosts": List(_by_health("hosts", "host"), [*_WORST, ("host", "ascending")], "health"),
    "seeds": List(_by_health("seeds", "url"), [*_WORST, ("url", "ascending")], "health"),
    "urls": List(urls.known, _LATEST, "state"),
    "failures": List(urls.failed, _LATEST, "trouble"),
    "dead": List(_dead, [("url", "ascending"), ("source", "ascending")]),
    "links": List(urls.links_to, [("source", "ascending")]),
}


def listing(store: Store, name: str, given: tuple[tuple[str, str], ...], most: int) -> Listing:
    """Count the rows of each kind, and keep the first `most`."""
    filters, kinds = dict(given), LISTS[name].kinds
    first: dict[str, list[pa.Table]] = defaultdict(list)
    counts = Counter[str]()
    for piece in LISTS[name].rows(store, filters):
        order = _order(name, filters, piece)
        places = {"": pc.sort_indices(piece, order)}
        if kinds:
            column = piece[kinds].take(places[""]).combine_chunks()
            for kind in pc.unique(column).to_pylist():
                places[kind] = places[""].filter(pc.equal(column, kind))
        for kind, some in places.items():
            counts[kind] += len(some)
            rows = pa.concat_tables([*first[kind], piece.take(some[:most])])
            first[kind] = [rows.take(pc.sort_indices(rows, order)[:most])]
    return Listing({kind: tables[0] for kind, tables in first.items()}, counts)


def every_row(store: Store, name: str, filters: Filters) -> Iterator[pa.Table]:
    pieces = LISTS[name].rows(store, filters)
    if (kinds := LISTS[name].kinds) and (kind := filters.get("kind")):
        pieces = (piece.filter(pc.equal(piece[kinds], kind)) for piece in pieces)
    held, count = [], 0
    for piece in pieces:
        held.append(piece)
        if (count := count + len(piece)) > _SORTED_ROWS:
            break
    else:
        held = [pa.concat_tables(held).sort_by(_order(name, filters, held[0]))]
    for piece in chain(held, pieces):
        yield piece.select([column for column in piece.column_names if column[0] != "_"])


def _order(name: str, filters: Filters, rows: pa.Table) -> Order:
    """`sort` names a column, after a minus for the largest first."""
    if not (sort := filters.get("sort")):
        return LISTS[name].order
    column = sort.removeprefix("-")
    if column not in rows.column_names or pa.types.is_nested(rows[column].type):
        raise UsageError(f"This list cannot be sorted by {column!r}.")
    return [(column, "descending" if sort.startswith("-") else "ascending")]
