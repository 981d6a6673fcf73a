"""What the console's pages show of a store. Each reading is of bounded size."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import TIME, matching, with_columns
from mrcrawl.records import HTMLPage, State
from mrcrawl.reports.explain import Explanation, explain
from mrcrawl.reports.health import Sites
from mrcrawl.reports.reader import Store
from mrcrawl.reports.urls import held_hosts
from mrcrawl.store.tables import PAGES, URLS
from mrcrawl.watch.revisit import FAILED_AGAIN

MOST_ROWS: Final = 1000
MOST_CHARACTERS: Final = 100_000
_STEPS: Final = 120
_LATEST: Final = 6
_EXAMPLES: Final = 3
_LISTED: Final = "url host state reason cause parse_error format fetched_at due_at".split()
_UNREADABLE: Final = pc.field("parse_error").is_valid()
KINDS: Final = {
    **{state.value: pc.field("state") == state.value for state in State},
    "failed": (pc.field("state") == State.FAILED.value) | FAILED_AGAIN,
    "unreadable": _UNREADABLE,
    "trouble": pc.field("state").isin(["failed", "gone", "blocked"]) | _UNREADABLE | FAILED_AGAIN,
}
"""The kinds of URL that can be listed."""


class Listing(NamedTuple):
    rows: list[dict[str, Any]]
    """The first MOST_ROWS."""
    total: int


class Growth(NamedTuple):
    points: list[tuple[float, int]]
    """Times, and how many of the current pages had been fetched by each."""
    latest: list[dict[str, Any]]
    hosts: int


class Detail(NamedTuple):
    explanation: Explanation
    versions: list[HTMLPage]
    """Oldest first, and without their texts."""
    page: HTMLPage | None
    characters: int


class Doubts(NamedTuple):
    """Why the changes of the latest pass may not be all."""

    sites: int
    examples: list[str]
    unchecked: int


def doubts(store: Store) -> Doubts:
    sites = Sites(store)
    unwell = [site.host for site in sites.unwell()]
    return Doubts(len(unwell), unwell[:_EXAMPLES], sites.unchecked)


def growth(store: Store) -> Growth:
    times, newest, hosts = [], [], 0
    for bucket in store.commit.filled(URLS):
        columns = ["host", "record_id", "format", "first_fetched_at", "record_at"]
        rows = store.read(URLS, bucket, columns)
        hosts += pc.count_distinct(rows["host"]).as_py()
        rows = rows.filter(pc.is_valid(rows["format"]))
        times += pc.coalesce(rows["first_fetched_at"], rows["record_at"]).chunks
        newest += _first([rows], [("record_at", "descending")], _LATEST).rows
    newest = sorted(newest, key=lambda row: row["record_at"], reverse=True)[:_LATEST]
    latest = [
        page
        for bucket in {store.bucket_of(row["host"]) for row in newest}
        for page in store.read(
            PAGES,
            bucket,
            ["url", "title", "filename", "format", "fetched_at"],
            [row["record_id"] for row in newest],
        ).to_pylist()
    ]
    latest.sort(key=lambda page: page["fetched_at"], reverse=True)
    return Growth(_running_total(pa.chunked_array(times, TIME).drop_null()), latest, hosts)


def _running_total(times: pa.ChunkedArray) -> list[tuple[float, int]]:
    if not len(times):
        return []
    milliseconds = times.cast(pa.int64())
    start, end = (edge.as_py() for edge in pc.min_max(milliseconds).values())
    width = (end - start) // _STEPS + 1
    steps = pc.value_counts(pc.divide(pc.subtract(milliseconds, start), width)).to_pylist()
    counts = Counter({step["values"]: step["counts"] for step in steps})
    points = [(start / 1000, 0)]
    for step in range(max(counts) + 1):
        points.append(((start + (step + 1) * width) / 1000, points[-1][1] + counts[step]))
    return points


def hosts(store: Store) -> pa.Table:
    """The unwell first, and then the largest."""
    table = store.table("hosts")
    table = with_columns(table, well=pc.equal(table["health"], "ok"))
    return table.sort_by([("well", "ascending"), ("urls", "descending"), ("host", "ascending")])


def urls(store: Store, kind: str, host: str, format: str) -> Listing:
    """The most recently tried first. An empty argument admits all."""
    test = KINDS.get(kind, pc.scalar(True))
    for name, value in {"host": host, "format": format}.items():
        if value:
            test &= pc.field(name) == value

    def pieces() -> Iterator[pa.Table]:
        for bucket in [store.bucket_of(host)] if host else store.commit.filled(URLS):
            held = held_hosts(store, bucket) if store.commit.queued[bucket] else {}
            reasons = pa.table([pa.array(x, pa.string()) for x in (held, held.values())], "hw")
            for piece in store.scan(URLS, bucket, _LISTED):
                rows = piece.filter(test)
                why = matching(reasons, "h", rows["host"])["w"]
                why = pc.if_else(pc.is_valid(rows["due_at"]), why, None)
                yield with_columns(rows, reason=pc.coalesce(why, rows["reason"]))

    return _first(pieces(), [("fetched_at", "descending"), ("url", "ascending")])


def changes(store: Store, since: str, match: str) -> dict[str, Listing]:
    """By kind of change, the latest first."""
    order = [("fetched_at", "descending"), ("url", "ascending")]
    columns = ["url", "change", "title", "difference", "published", "format", "fetched_at"]
    kept: dict[str, list[pa.Table]] = {"changed": [], "gone": [], "new": []}
    totals: Counter[str] = Counter()
    for batch in store.changes(since or None, match or None):
        for kind, tables in kept.items():
            rows = pa.table(batch).select(columns).filter(pc.field("change") == kind)
            totals[kind] += len(rows)
            kept[kind] = [_top([*tables, rows], order, MOST_ROWS)]
    return {kind: Listing(_first(kept[kind], order).rows, totals[kind]) for kind in kept}


def _first(
    pieces: Iterable[pa.Table], order: list[tuple[str, str]], most: int = MOST_ROWS
) -> Listing:
    best: list[pa.Table] = []
    total = 0
    for piece in pieces:
        best, total = [_top([*best, piece], order, most)], total + len(piece)
    return Listing(best[0].to_pylist() if best else [], total)


def _top(tables: list[pa.Table], order: list[tuple[str, str]], most: int) -> pa.Table:
    rows = pa.concat_tables(tables)
    return rows.take(pc.sort_indices(rows, order)[:most])


def detail(store: Store, url: str, version: str) -> Detail:
    """`version` is a record id; without one, the current version or else the last."""
    explanation = explain(store, url)
    versions = store.versions(explanation.url)
    wanted = version or (explanation.info.record_id if explanation.info else None)
    page = next((v for v in versions if v.record_id == wanted), versions[-1] if versions else None)
    brief = [v._replace(text="", main_text="") for v in versions]
    if page is None:
        return Detail(explanation, brief, None, 0)
    shown = page._replace(text=page.text[:MOST_CHARACTERS], main_text="")
    return Detail(explanation, brief, shown, len(page.text))
