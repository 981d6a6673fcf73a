"""Bringing one bucket of the URL table up to date, and the tables that go with it."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, to_rows, to_table, with_columns
from mrcrawl.frontier import review, sampling, waste
from mrcrawl.frontier.merge import Admission, Results, filled, merge, tally
from mrcrawl.frontier.outlinks import KNOWN_COLUMNS, combine, combining, improving
from mrcrawl.frontier.respelling import Respelling, without_old_sessions
from mrcrawl.frontier.roots import StoredScope, new_roots, note_seeds
from mrcrawl.frontier.stamps import learnt_stamps
from mrcrawl.records import Cause, Replay, Root
from mrcrawl.rules.hooks import Hooks
from mrcrawl.rules.sites import SiteRules
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Pass, Receipt, Review
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import (
    HOSTS,
    LEARNT,
    OFFSITE,
    REPLAYS,
    ROBOTS,
    ROOTS,
    SERVERS,
    SITEMAPS,
    URLS,
)
from mrcrawl.urls.normalize import twin_of
from mrcrawl.watch import revisit


@dataclass(frozen=True, slots=True)
class BucketUpdate:
    bucket: int
    reader: TableReader
    deltas: Deltas
    receipt: Receipt
    settings: Settings
    scope: StoredScope
    rules: SiteRules
    hooks: Hooks
    passes: Sequence[Pass]
    counts: Counter[str]
    review: Review | None

    def run(self, results: Results) -> tuple[pa.Table, pa.Table]:
        """Write the rows that change, and count them. Return the results' rows before and after."""
        opened_at = self.passes[-1].opened_at if self.passes else 0.0
        new_hosts = self._add_roots(results.outlinks.filter(results.outlinks["seeded"]))
        links = self._on_site(results.outlinks, new_hosts)
        known = self.reader.read(URLS, self.bucket, KNOWN_COLUMNS, links["url"])
        respelling = Respelling(self.reader, self.rules, self.scope)
        if (renamed := respelling.of_outlinks(links, known["url"], self.bucket)) is not None:
            links = combine(renamed, self.settings)
            known = self.reader.read(URLS, self.bucket, KNOWN_COLUMNS, links["url"])
        links = respelling.worth_keeping(links, known)
        results = results._replace(outlinks=improving(links, known, self.settings, opened_at))

        before = self.reader.read(URLS, self.bucket, keys=results.urls())
        after, replays = merge(before, results, self.settings, self.counts, opened_at, time.time())
        after = self._judge(after)
        stamps = learnt_stamps(after, self.reader, self.rules, self.bucket)
        self.deltas.write(LEARNT, self.bucket, list(stamps))
        holds = self._sample(before, after, new_hosts)
        self._write(before, self._hold(after, holds))
        if (everywhere := self.review or new_hosts) or holds.num_rows:
            for old in self.reader.scan(
                URLS, self.bucket, keys=None if everywhere else holds["url"]
            ):
                wanted = pc.or_(among(old["host"], new_hosts), among(old["url"], holds["url"]))
                wanted = pc.or_(wanted, bool(self.review))
                replays += self._no_longer_outside(old, new_hosts)
                old = old.filter(pc.and_not(wanted, among(old["url"], before["url"])))
                differs = review.differing(old, new := self._hold(self._judge(old), holds))
                self._write(old.filter(differs), new.filter(differs))
        self.deltas.write(REPLAYS, self.bucket, list(dict.fromkeys(replays)))
        if self.review and self.review.rewind:
            for table in (HOSTS, SERVERS, ROBOTS):
                rows = self.reader.read(table, self.bucket)
                self.deltas.write(table, self.bucket, review.rewound(table, rows, self._present))
        return before, after

    def _sample(self, before: pa.Table, after: pa.Table, new_hosts: set[str]) -> pa.Table:
        """Judge the shapes of the hosts that call for it. Return the holds that change."""
        hosts = sampling.hosts_to_judge(after, self.rules) if self.settings.skip_waste else set()
        if self.review or self.counts[Cause.ON_TRIAL]:
            causes = (*sampling.HELD, Cause.TOO_DEEP) if self.review else [Cause.ON_TRIAL]
            for rows in self.reader.scan(URLS, self.bucket, ["host", "cause", "depth"]):
                waiting = pc.and_(
                    among(rows["cause"], causes), pc.less_equal(rows["depth"], self.settings.depth)
                )
                hosts.update(pc.unique(rows["host"].filter(waiting)).to_pylist())
        if not hosts:
            return to_table(sampling.Hold, [])
        pieces = [after.filter(among(after["host"], hosts)).select(waste.COLUMNS)]
        judged = self.review or new_hosts
        for old in self.reader.scan(URLS, self.bucket, None if judged else waste.COLUMNS):
            old = old.filter(pc.and_not(among(old["host"], hosts), among(old["url"], after["url"])))
            pieces.append((self._judge(old) if judged else old).select(waste.COLUMNS))
        fresh = after["url"].filter(pc.invert(among(after["url"], before["url"])))
        holds, learnt = sampling.Sampling(self.settings, self.rules)(
            pa.concat_tables(pieces), fresh
        )
        self.deltas.write(LEARNT, self.bucket, learnt)
        return holds

    def _hold(self, rows: pa.Table, holds: pa.Table) -> pa.Table:
        rows = sampling.held(rows, holds)
        frees = holds["cause"].null_count
        return Admission(self.settings, self.scope, self.hooks)(rows) if frees else rows

    def _add_roots(self, seeds: pa.Table) -> set[str]:
        """Return the hosts of which more is in the scope now."""
        if not seeds.num_rows:
            return set()
        note_seeds(self.reader, self.deltas, self.bucket, seeds)
        known = self.reader.read(ROOTS, self.bucket)
        roots = new_roots(known, seeds)
        self.deltas.write(ROOTS, self.bucket, roots)
        hosts = set(roots["host"].to_pylist())
        unseeded = hosts - set(pc.unique(known["host"]).to_pylist())
        if self.settings.scope == "domain":
            self.receipt.events["new domains"] += not all(map(self.scope.covers, unseeded))
        self.receipt.events["new domains"] += any(
            self.reader.bucket_of(twin_of(host)) != self.bucket for host in unseeded
        )
        self.scope.add(to_rows(Root, roots))
        for rows in self.reader.scan(ROBOTS, self.bucket) if unseeded else ():
            self.deltas.write(SITEMAPS, self.bucket, rows.filter(among(rows["host"], unseeded)))
        wider = hosts if self.settings.scope == "prefix" else unseeded
        return wider | set(map(twin_of, wider))

    def _on_site(self, links: pa.Table, new_hosts: set[str]) -> pa.Table:
        """Put off-site links by, and take in those that a wider scope now covers."""
        covered = self._covered(links)
        off_site = links.filter(pc.invert(covered))
        lasting = with_columns(off_site, loops=pa.repeat(False, len(off_site)))
        self.deltas.write(OFFSITE, self.bucket, lasting)
        if not new_hosts and not (self.review and self.review.widen):
            return links.filter(covered)
        (stored,) = combining(self._taken_in(new_hosts), self.settings)
        return combine(pa.concat_tables([links.filter(covered), stored]), self.settings)

    def _taken_in(self, new_hosts: set[str]) -> Iterator[pa.Table]:
        for links in self.reader.scan(OFFSITE, self.bucket):
            widened = self.review and self.review.widen
            yield links.filter(self._covered(links) if widened else among(links["host"], new_hosts))

    def _covered(self, links: pa.Table) -> pa.ChunkedArray:
        hosts = filter(self.scope.covers, pc.unique(links["host"]).to_pylist())
        attached = pc.greater_equal(links["attachment"], self.scope.least_attachment)
        return pc.or_(among(links["host"], hosts), attached)

    def _no_longer_outside(self, rows: pa.Table, new_hosts: set[str]) -> list[Replay]:
        """The attachments whose own links a wider scope may now let be followed."""
        widened = pc.or_(among(rows["host"], new_hosts), bool(self.review and self.review.widen))
        stored = pc.and_(pc.greater(rows["attachment"], 0), pc.is_valid(rows["record_id"]))
        return list(map(Replay, rows["url"].filter(pc.and_(widened, stored)).to_pylist()))

    def _judge(self, rows: pa.Table) -> pa.Table:
        asked = self.review or Review()
        if asked.rewind:
            rows = review.rewound(URLS, rows, self._present)
        if asked.reopen:
            rows = revisit.reopen(rows, self.passes, self.settings, self.counts, self.reader)
            rows = without_old_sessions(rows, self.rules)
        if asked.formats:
            rows = review.with_other_formats(rows)
        if asked.retry:
            hosts = self.reader.read(HOSTS, self.bucket, ["host", "down"])
            rows = review.retried(rows, hosts["host"].filter(hosts["down"]))
        if asked.clear_scores:
            rows = review.without_scores(rows)
        return Admission(self.settings, self.scope, self.hooks)(rows)

    @property
    def _present(self) -> float:
        """What is rewound must seem to come from before the pass."""
        return min([time.time(), *(latest.opened_at - 0.01 for latest in self.passes[-1:])])

    def _write(self, before: pa.Table, after: pa.Table) -> None:
        receipt, was_due = self.receipt, before["url"].filter(pc.is_valid(before["due_at"]))
        self.deltas.write(URLS, self.bucket, after)
        receipt.counts.update(tally(after))
        receipt.counts.subtract(tally(before))
        receipt.queued[self.bucket] += filled(after["due_at"]) - len(was_due)
        receipt.due[self.bucket] = 0.0
        newly_due = pc.and_not(pc.is_valid(after["due_at"]), among(after["url"], was_due))
        receipt.fed.update(pc.unique(after["host"].filter(newly_due)).to_pylist())
        receipt.events["new seeds"] += _trues(after["seeded"]) - _trues(before["seeded"])


def _trues(column: pa.ChunkedArray) -> int:
    return int(pc.sum(column, min_count=0).as_py())
