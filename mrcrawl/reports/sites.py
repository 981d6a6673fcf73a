"""One row for each host, and one for each seed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import strings, to_table, with_columns
from mrcrawl.records import Host, State, Time
from mrcrawl.reports.health import BucketHealth
from mrcrawl.reports.plain import whole
from mrcrawl.reports.ranks import with_siteranks
from mrcrawl.reports.reader import Store
from mrcrawl.reports.urls import held_hosts, urls
from mrcrawl.store.tables import HOSTS, URLS
from mrcrawl.watch.health import Verdict

_OF_SEED: Final = "url host state reason http_status redirect_to fetched_at score".split()


class HostRow(NamedTuple):
    host: str
    health: str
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
        unwell, rows = BucketHealth(store, bucket).hosts, []
        for name, count in sorted(counts.items()):
            host = known.get(name, Host(name))
            numbers = (count[column] for column in ("urls", "pages", *State))
            health, reason = unwell.get(name, Verdict(reason=held.get(name, host.last_error)))
            timing = host.answered_at, host.seconds, host.crawl_delay
            rows.append((name, health, *numbers, *timing, reason))
        yield with_siteranks(store, bucket, to_table(HostRow, rows))


def seeds(store: Store) -> Iterator[pa.Table]:
    pages: Counter[str] = Counter()
    for piece in whole(store, URLS, ["seed", "format"]):
        counted = pc.value_counts(piece["seed"].filter(pc.is_valid(piece["format"])))
        pages.update({entry["values"]: entry["counts"] for entry in counted.to_pylist()})
    judge = lru_cache(maxsize=1)(partial(BucketHealth, store))
    for piece in urls(store):
        rows = piece.filter(pc.equal(piece["url"], piece["seed"])).select(_OF_SEED)
        seeds = list(zip(rows["url"].to_pylist(), rows["host"].to_pylist(), strict=True))
        verdicts = [judge(store.bucket_of(host)).of_seed(url, host) for url, host in seeds]
        yield with_columns(
            rows.add_column(2, "health", strings(verdict.health for verdict in verdicts)),
            reason=pc.coalesce(strings(verdict.reason for verdict in verdicts), rows["reason"]),
            pages=pa.array([pages[url] for url, _ in seeds], pa.int64()),
        )
