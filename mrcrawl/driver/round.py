"""A round: its fetch lists, and their download while it runs."""

import math
import time
from concurrent.futures import Future
from typing import Final, NamedTuple

from mrcrawl.download.downloader import SETTLING, DownloadOptions
from mrcrawl.download.fetch_list import FetchList, Predecessor
from mrcrawl.driver.session import Job, Session
from mrcrawl.driver.updates import FEW_ROWS
from mrcrawl.frontier.order import round_size
from mrcrawl.frontier.partition import Limits
from mrcrawl.mapreduce.inputs import LIST_TABLES
from mrcrawl.store import paths
from mrcrawl.store.commit import Receipt
from mrcrawl.store.parts import Part, end_path, take_parts
from mrcrawl.store.tables import URLS

_STANDING_BY: Final = 1000
"""URLs in a list beyond its pages, for those that are disallowed, moved or missing."""
_LEAST_OFFER: Final = 10_000


class Budget(NamedTuple):
    """What is left of a run's bounds."""

    pages: int | None = None
    bytes: int | None = None
    stop_at: float | None = None


class Lists(NamedTuple):
    lists: list[FetchList]
    limits: Limits
    due: dict[int, float]
    revisits_only: bool


def partition(session: Session, buckets: list[int], limits: Limits) -> Lists:
    draft = session.draft
    small = draft.rows(URLS, buckets) < FEW_ROWS
    job = Job("partition", buckets, limits, small, limits.lists, round=draft.rounds + 1)
    receipt = session.start(job).result()
    lists: dict[int, FetchList] = {}
    for name, table in zip(("urls", "hosts", "robots"), LIST_TABLES, strict=True):
        for number, file in receipt.files(table):
            getattr(lists.setdefault(number, FetchList(number=number)), name).append(file)
    return Lists(list(lists.values()), limits, receipt.due, receipt.events["revisits only"] > 0)


def limits_of(session: Session, budget: Budget, busy: set[str]) -> Limits:
    draft, runner = session.draft, session.runner
    lists, urls = runner.tasks, runner.urls_per_task
    steered = round_size(session.settings, draft)
    pages = budget.pages if (budget.pages or math.inf) < draft.queued.total() else None
    most = min(limit for limit in (lists * urls, pages, steered) if limit is not None)
    scarce = most < lists * urls or steered is not None
    if scarce:
        # The best URLs of all can be told only where one task sees them, so the lists are few.
        lists = -(-most // urls)
        urls = most // lists
    limited = scarce and most == pages
    spare = min(_STANDING_BY, (steered or most + _STANDING_BY) - most) // lists if limited else 0
    offer = urls if scarce else max(4 * urls * lists // draft.buckets, _LEAST_OFFER)
    return Limits(
        lists=lists,
        urls=urls + spare,
        bucket_urls=min(offer, urls) + spare,
        pages=urls if limited else None,
        scarce=scarce,
        seconds=session.round_seconds,
        lead_seconds=runner.gap_seconds,
        busy=busy,
    )


class Round:
    """Its download runs from when it is made, and hands in parts until `job` is done."""

    def __init__(
        self,
        session: Session,
        planned: Lists,
        budget: Budget,
        overlaps: bool,
        after: "Round | None",
        doubts_network: bool,
    ) -> None:
        """With `overlaps`, another round can take over from it, as it does from `after`."""
        self._session, draft, runner = session, session.draft, session.runner
        draft.rounds += 1
        self.number, self._lists = draft.rounds, {given.number: given for given in planned.lists}
        self._full, self._started = planned.limits.urls, time.time() + runner.gap_seconds
        self._folder = paths.round_folder(session.writer.run, self.number)
        draft.parts_taken[self._folder] = {}
        self._latest: dict[int, tuple[Part, float]] = {}
        self._retried, self.overlaps, self.after = False, overlaps, after
        if after:
            for number in self._lists.keys() & after._open():
                taken = draft.parts_taken[after._folder].get(number, 0)
                self._lists[number].after = Predecessor(after._folder, taken)
        options = DownloadOptions(
            round=self.number,
            lists=planned.limits.lists,
            seconds=session.round_seconds,
            gap_seconds=runner.gap_seconds,
            lease_seconds=runner.lease_seconds,
            pipelined=runner.concurrent,
            urgent_parts=overlaps,
            pages=planned.limits.pages,
            bytes=None if budget.bytes is None else -(-budget.bytes // len(self._lists)),
            run_started_at=session.started_at,
            stop_at=budget.stop_at,
            recovered_at=draft.recovered_at,
            doubts_network=doubts_network,
        )
        small = len(self._lists) == 1
        job = Job("download", planned.lists, options, small, 0, apart=True, round=self.number)
        self.job: Future[Receipt] = session.start(job)

    @property
    def handed_in(self) -> bool:
        """Whether no list starts another request, so that the next round can be planned."""
        return not self._open()

    @property
    def size(self) -> int:
        """How many URLs its lists have."""
        return sum(given.size for given in self._lists.values())

    @property
    def busy(self) -> set[str]:
        return {name for part, _ in self._latest.values() for name in part.busy or ()}

    def take_parts(self) -> list[Part]:
        """Add the parts that have come since the last call to the coming commit."""
        parts: list[Part] = []
        if self.after and any(
            self._lists[n].after for n in self._lists.keys() & self.after._open()
        ):
            return parts  # Its rows are newer than those that the other has yet to hand in.
        for number, part in take_parts(self._session.storage, self._session.draft, self._folder):
            self._latest[number] = part, time.time()
            self._retried |= part.receipt.retried
            if self._lists[number].size >= self._full:
                part.starved = set()  # Its servers have more URLs, for which the list had no room.
            parts.append(part)
        if self.handed_in:
            self.after = None
        return parts

    def wants_successor(self, waiting: int, awaited: bool) -> bool:
        """Whether time is nearly up, or idle hosts are `waiting` with new URLs for long enough.

        With `awaited`, the links of yet more idle hosts are about to be merged.
        """
        now, session, active, left = time.time(), self._session, 0, 0.0
        gap = session.runner.gap_seconds
        for number in self._open():
            if number in self._latest:
                part, at = self._latest[number]
                deadline = at - part.seconds + session.round_seconds
                end = at + part.expected_seconds
                if deadline - gap <= min(now, end):
                    return True
                active += part.active
                awaited |= 5 * part.finishing > part.active and now < at + 3 * gap
            else:
                given = self._lists[number]
                hosts = sum(file.rows for file in given.hosts)
                seconds = given.size / hosts * session.settings.delay
                end = self._started + min(seconds, session.round_seconds)
                active += hosts
                awaited |= abs(end - now) < 4 * gap
            # What takes longer than expected may well take as long again.
            left = max(left, abs(end - now))
        if awaited or not waiting or left < 2 * gap:
            return False
        rarely = now - self._started > (now - session.started_at) / SETTLING - gap
        return rarely or waiting * left > gap * active

    def end(self) -> None:
        """Ask the lists to start no more requests."""
        for number in self._open():
            self._session.storage.write(end_path(self._folder, number), b"")

    def _open(self) -> set[int]:
        """The lists that still start requests."""
        ended = {number for number, (part, _) in self._latest.items() if part.busy is not None}
        return self._lists.keys() - ended

    def close(self) -> None:
        """Remove the work files, once the job has ended and its parts are committed."""
        session, retried = self._session, self._retried or self.job.result().retried
        session.writer.left_files |= retried
        files = (file for g in self._lists.values() for file in (*g.urls, *g.hosts, *g.robots))
        for path in {file.path for file in files}:
            session.storage.delete(path)
        session.writer.close_round(self._folder, retried)
