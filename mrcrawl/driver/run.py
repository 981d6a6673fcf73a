"""One run of a crawl: rounds until nothing is due or a bound is reached."""

import logging
import time
from collections.abc import Callable
from typing import Final

from mrcrawl.driver import rounds
from mrcrawl.driver.interrupts import StopRequest
from mrcrawl.driver.progress import Ending, Progress
from mrcrawl.driver.session import Session
from mrcrawl.frontier.partition import SHORTEST_ROUND
from mrcrawl.politeness.pauses import LONGEST_WAIT
from mrcrawl.records import Outcome
from mrcrawl.rules.hooks import HookError, Hooks
from mrcrawl.store import tables
from mrcrawl.store.commit import Pass

log = logging.getLogger("mrcrawl")

_BUSY_TO_IDLE: Final = 30
"""Hosts wait between downloads, so the longer that takes, the longer the next download may be."""
_LONGEST: Final = 1.6
"""As a multiple of the usual round. New links wait for the next one, so it cannot grow far."""


class Run:
    def __init__(
        self, session: Session, watch: Callable[[Progress], None], started: float, hooks: Hooks
    ) -> None:
        self._session, self._settings, self._draft = session, session.settings, session.draft
        self._watch, self._hooks = watch, hooks
        session.on_job = self._report
        self._stop = StopRequest(session.storage, graceful=session.runner.finishes_round)
        self._progress = Progress(self._draft, started)
        self._seconds = session.round_seconds
        limit = self._settings.max_time
        self._stop_at = None if limit is None else started + limit

    def crawl(self) -> Progress:
        with self._stop:
            self._begin()
            while not (ending := self._bound_reached() or self._next()):
                pass
            if ending == Ending.FINISHED:
                self._draft.passes[-1].finished_at = time.time()
            self._session.writer.commit()
        self._progress.ending = ending
        log.info("%s", ending.value)
        self._report("")
        return self._progress

    def _begin(self) -> None:
        """Continue the latest pass, or start a new one."""
        session, draft, refresh = self._session, self._draft, self._settings.refresh
        rounds.inject(session)
        if draft.reparse:
            log.info("The rules for reading pages have changed; reading the stored ones again.")
            rounds.reparse(session)
        if draft.rescore:
            rounds.rescore(session)
        latest = draft.passes[-1] if draft.passes else None
        if latest is None or latest.finished_at is not None or (refresh and not latest.refresh):
            if latest and latest.finished_at is None:
                latest.finished_at = time.time()
            number = len(draft.passes) + 1
            draft.passes.append(Pass(number=number, started_at=time.time(), refresh=refresh))
            log.info("Starting pass %d.", number)
            if latest:
                rounds.merge(session, new_pass=True)
        # Hosts that the last run left to rest are asked again.
        draft.due = {}

    def _bound_reached(self) -> Ending | None:
        settings, progress = self._settings, self._progress
        if self._stop.interrupted:
            return Ending.INTERRUPTED
        if not self._draft.queued and not self._unsettled:
            return None
        free = self._session.storage.free_bytes()
        if progress.events["disk full"] or (free is not None and free < settings.min_free_disk):
            return Ending.DISK_FULL
        bounds = [
            (settings.rounds, progress.rounds, Ending.ROUNDS),
            (settings.max_pages, progress.pages, Ending.PAGES),
            (settings.max_total_bytes, progress.events["bytes"], Ending.BYTES),
            (self._stop_at, time.time(), Ending.TIME),
        ]
        for limit, used, ending in bounds:
            if limit is not None and used >= limit and not self._draft.review:
                return ending
        return Ending.PAUSED if self._stop.asked() else None

    @property
    def _unsettled(self) -> bool:
        draft = self._draft
        return draft.review or draft.replay or bool(draft.filled(tables.REPLAYS))

    def _next(self) -> Ending | None:
        """Do the next piece of work, wait for one, or find that the pass is over."""
        session, draft = self._session, self._draft
        rounds.inject(session)
        if draft.review:
            rounds.merge(session)
            return None
        # A download begins by waiting for its hosts, so a round can start a little early.
        now, lead = time.time(), min(SHORTEST_ROUND * session.round_seconds, 0.2)
        due = {bucket: draft.due.get(bucket, 0.0) for bucket in draft.queued}
        soon = now + SHORTEST_ROUND * session.round_seconds
        if due and min(due.values()) <= now + lead:
            if not self._round(sorted(bucket for bucket, at in due.items() if at <= soon)):
                self._nap(min(draft.due.get(bucket, 0.0) for bucket in draft.queued), lead)
        elif self._unsettled:
            rounds.merge(session)
        elif min(due.values(), default=now + 2 * LONGEST_WAIT) > now + LONGEST_WAIT:
            return Ending.FINISHED
        else:
            self._report("waiting")
            self._nap(min(due.values()) - lead, 1.0)
        return None

    def _nap(self, until: float, longest: float) -> None:
        time.sleep(min(max(until - time.time(), 0.0), longest))

    def _round(self, buckets: list[int]) -> bool:
        session, draft, progress = self._session, self._draft, self._progress
        pages, size = self._settings.max_pages, self._settings.max_total_bytes
        budget = rounds.Budget(
            None if pages is None else pages - progress.pages,
            None if size is None else size - progress.events["bytes"],
            self._stop_at,
        )
        lists = rounds.partition(session, buckets, budget, self._seconds)
        if not lists:
            return False
        downloaded = rounds.download(session, lists, budget)
        idle_since = time.monotonic()
        parsed = rounds.parse(session, downloaded)
        draft.rounds += 1
        rounds.merge(session)
        if not self._settings.round_seconds:
            worthwhile = max(_BUSY_TO_IDLE * (time.monotonic() - idle_since), session.round_seconds)
            self._seconds = min(worthwhile, _LONGEST * session.round_seconds)
        events = downloaded.events + parsed.events
        progress.events += events
        progress.rounds += 1
        progress.pages += events["pages"] + events[Outcome.UNCHANGED]
        log.info("%s", progress.describe_round(events))
        self._report("committed")
        try:
            self._hooks.call("after_round", progress)
        except HookError as error:
            log.warning("After round %d, %s", draft.rounds, error)
        return True

    def _report(self, job: str) -> None:
        self._progress.job = job
        self._watch(self._progress)
