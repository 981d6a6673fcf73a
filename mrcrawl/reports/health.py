"""The health of a bucket's hosts and seeds."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import moment
from mrcrawl.records import FAILURES, Cause, State
from mrcrawl.reports.reader import Store
from mrcrawl.reports.urls import holds
from mrcrawl.store.tables import CHANGES, URLS
from mrcrawl.urls.normalize import host_of
from mrcrawl.watch import health
from mrcrawl.watch.health import Health, Verdict
from mrcrawl.watch.revisit import FAILED_AGAIN
from mrcrawl.watch.soft_errors import FAULTS

_COLUMNS: Final = (
    "url host state reason cause seeded redirect_to changes fetched_at found_at due_at".split()
)
_FEWEST_FAILURES: Final = 3
_WORST_FIRST: Final = [Health.BLOCKED, Health.FAILING, Health.MOVED]


class BucketHealth:
    """Only what is not well is kept, so memory goes by the trouble and not by the URLs."""

    def __init__(self, store: Store, bucket: int) -> None:
        self._store, self._bucket = store, bucket
        self._seeds: dict[str, Verdict] = {}
        self._redirects: dict[str, dict[str, Any]] = {}
        self._failures: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        held = holds(store, bucket) if store.commit.queued[bucket] else {}
        self._held = {host: hold for host, hold in held.items() if hold.cause}
        for piece in store.scan(URLS, bucket, _COLUMNS) if store.commit.passes else ():
            self._read(piece)
        self.hosts: dict[str, Verdict] = dict(self._quiet()) | dict(self._troubled())
        """The hosts that are not well."""

    def of_seed(self, url: str, host: str) -> Verdict:
        """A seed's own trouble, or else its site's, unless that is only another seed's."""
        for _ in range(10):
            if url in self._seeds or url not in self._redirects:
                break
            if self._redirects[url]["changes"]:
                target = self._redirects[url]["redirect_to"]
                return self._seeds.get(target, Verdict(Health.MOVED, f"now redirects to {target}"))
            url = self._redirects[url]["redirect_to"]
        shared = Verdict() if self._counts["bad seeds"][host] else self.hosts.get(host, Verdict())
        return self._seeds.get(url, shared)

    def _read(self, piece: pa.Table) -> None:
        state, cause, seeded = (pc.field(name) for name in ("state", "cause", "seeded"))
        started_at = moment(self._store.commit.passes[-1].started_at)
        failed_again = FAILED_AGAIN | cause.isin(FAULTS)
        held = pc.field("due_at").is_valid() & pc.field("host").isin(
            pa.array(self._held, pa.string())
        )
        # Links that have always been broken say nothing of how the site is today.
        telling = (pc.field("found_at") >= started_at) | cause.isin(health.BARRIERS)
        failed = failed_again | ((state == State.FAILED) & telling)
        answered = (state == State.DONE) & pc.field("reason").is_null()
        answered &= pc.field("fetched_at") >= started_at
        for name, test in {
            "seeds": seeded & (state != State.REDIRECTED),
            "answered": answered,
            "held": held,
        }.items():
            for entry in pc.value_counts(piece.filter(test)["host"]).to_pylist():
                self._counts[name][entry["values"]] += entry["counts"]
        causes = piece.filter(failed).group_by(["host", "cause", "reason"])
        for row in causes.aggregate([([], "count_all")]).to_pylist():
            if row["cause"] != Cause.DISALLOWED:
                self._failures[row["host"]][row["cause"], row["reason"]] += row["count_all"]
        unwell = state.isin([State.FAILED, State.BLOCKED, State.GONE, State.REDIRECTED])
        unwell = unwell | cause.isin([Cause.SAYS_MISSING]) | held
        for row in piece.filter(seeded & (unwell | failed_again)).to_pylist():
            if verdict := self._of_row(row):
                self._seeds[row["url"]] = verdict
                self._counts["bad seeds"][row["host"]] += 1

    def _of_row(self, row: dict[str, Any]) -> Verdict | None:
        reason, target = row["reason"] or row["state"], row["redirect_to"]
        if row["due_at"] and row["host"] in self._held:
            return health.trouble(*self._held[row["host"]])
        if not target or row["cause"] in (*FAILURES, Cause.LOOP):
            return health.trouble(row["cause"], reason)
        if not health.is_same_site(row["host"], host_of(target)):
            return Verdict(Health.MOVED, reason)
        self._redirects[row["url"]] = row
        return None

    def _troubled(self) -> Iterator[tuple[str, Verdict]]:
        """A later verdict on a host replaces an earlier one."""
        counts = self._counts
        for host in counts["held"]:
            yield host, health.trouble(*self._held[host])
        for host, causes in self._failures.items():
            failed, answered = causes.total(), counts["answered"][host]
            barriers = [key for key in causes if key[0] in health.BARRIERS]
            if barriers or failed >= max(_FEWEST_FAILURES, answered) or not answered:
                verdict = health.trouble(*min(barriers or causes, key=lambda c: (-causes[c], c[1])))
                about = f"{failed:,} of {failed + answered:,} pages: {verdict.reason}"
                yield host, verdict._replace(reason=about)
        ranked = sorted(self._seeds, key=lambda url: _WORST_FIRST.index(self._seeds[url].health))
        for url in reversed(ranked):
            host, verdict = host_of(url), self._seeds[url]
            bad, seeds = counts["bad seeds"][host], counts["seeds"][host]
            some = f"{bad:,} of {seeds:,} seeds, such as {url}: " if bad < seeds else ""
            yield host, verdict._replace(reason=f"{some}{verdict.reason}")

    def _quiet(self) -> Iterator[tuple[str, Verdict]]:
        passes = [p for p in self._store.commit.passes if p.finished_at]
        periods = health.periods([p.started_at for p in passes])[-health.REMEMBERED_PASSES :]
        new: dict[str, Counter[int]] = defaultdict(Counter)
        columns = ["host", "pass_number", "change"]
        for piece in self._store.scan(CHANGES, self._bucket, columns) if len(periods) > 2 else ():
            wanted = (pc.field("change") == "new") & (pc.field("pass_number") >= periods[0].start)
            sums = piece.filter(wanted).group_by(columns[:2]).aggregate([([], "count_all")])
            for row in sums.to_pylist():
                new[row["host"]][row["pass_number"]] += row["count_all"]
        for host, counts in new.items():
            later = [period for period in periods if period.start > min(counts)]
            verdict = health.quietness([sum(counts[n] for n in period) for period in later])
            if verdict.reason:
                yield host, verdict
