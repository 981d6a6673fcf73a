"""One row for each host, and one for each seed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.arrow import to_table
from mrcrawl.reader import Store
from mrcrawl.records import Host, State, Time
from mrcrawl.store.tables import HOSTS, URLS
from mrcrawl.views.plain import whole
from mrcrawl.views.ranks import with_siteranks
from mrcrawl.views.urls import held_hosts, urls


class HostRow(NamedTuple):
    host: str
    urls: int
    pages: int
    waiting: int
    done: int
    redirected: int
    gone: int
    failed: int
    blocked: int
    skipped: int
    answered_at: Time | None
    response_seconds: float
    crawl_delay: float
    reason: str | None


def hosts(store: Store) -> Iterator[pa.Table]:
    yield with_siteranks(store, 0, to_table(HostRow, []))
    for bucket in store.commit.filled(URLS):
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for piece in store.scan(URLS, bucket, ["host", "state", "format"]):
            sums = piece.group_by(["host", "state"]).aggregate(
                [([], "count_all"), ("format", "count")]
            )
            for row in sums.to_pylist():
                number = row["count_all"]
                counts[row["host"]].update({"urls": number, row["state"]: number})
                counts[row["host"]]["pages"] += row["format_count"]
        known, held = (
            {row.host: row for row in store.rows(HOSTS, bucket)},
            held_hosts(store, bucket),
        )
        rows = []
        for name, count in sorted(counts.items()):
            host = known.get(name, Host(name))
            numbers = (count[column] for column in ("urls", "pages", *State))
            reason = held.get(name, host.last_error)
            rows.append((name, *numbers, host.answered_at, host.seconds, host.crawl_delay, reason))
        yield with_siteranks(store, bucket, to_table(HostRow, rows))


def seeds(store: Store) -> Iterator[pa.Table]:
    pages: Counter[str] = Counter()
    for piece in whole(store, URLS, ["seed", "format"]):
        counted = pc.value_counts(piece["seed"].filter(pc.is_valid(piece["format"])))
        pages.update({entry["values"]: entry["counts"] for entry in counted.to_pylist()})
    columns = [
        "url",
        "host",
        "state",
        "reason",
        "http_status",
        "redirect_to",
        "fetched_at",
        "score",
    ]
    for piece in urls(store):
        rows = piece.filter(pc.equal(piece["url"], piece["seed"])).select(columns)
        counts = pa.array([pages[url] for url in rows["url"].to_pylist()], pa.int64())
        yield rows.append_column("pages", counts)
