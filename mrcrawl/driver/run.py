"""One run of a crawl: rounds until nothing is due or a bound is reached."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from typing import Final

from mrcrawl.driver import passes, updates
from mrcrawl.driver.interrupts import StopRequest
from mrcrawl.driver.pipeline import Pipeline
from mrcrawl.driver.progress import Ending, Progress
from mrcrawl.driver.round import Budget
from mrcrawl.driver.session import Session
from mrcrawl.driver.surveying import survey
from mrcrawl.politeness.pauses import LONGEST_WAIT
from mrcrawl.rules.hooks import HookError, Hooks
from mrcrawl.store.snapshot import Snapshot

log = logging.getLogger("mrcrawl")

_AT_ONCE: Final = (Ending.INTERRUPTED, Ending.PAUSED, Ending.DISK_FULL)
"""After these no further job is run. Reports then work out the sites' health themselves."""


class Run:
    def __init__(
        self, session: Session, watch: Callable[[Progress], None], started: float, hooks: Hooks
    ) -> None:
        self._session, self._settings, self._draft = session, session.settings, session.draft
        self._watch, self._hooks = watch, hooks
        session.on_job = self._report
        self._stop = StopRequest(session.storage, graceful=not session.runner.on_cluster)
        self._progress = Progress(self._draft, started)
        self._pipeline = Pipeline(session, self._progress, self._after_round)
        limit = self._settings.max_time
        self._stop_at = None if limit is None else started + limit

    def crawl(self) -> Progress:
        with self._stop:
            self._begin()
            while not (ending := self._step()):
                pass
            if ending == Ending.FINISHED:
                ending = self._finish()
            latest = self._draft.passes[-1]
            latest.ending, latest.ended_at = ending.name, time.time()
            self._session.writer.commit()
            if ending not in _AT_ONCE:
                survey(self._session)
        self._progress.ending = ending
        log.info("%s", ending.value)
        self._report("")
        return self._progress

    def _begin(self) -> None:
        session, draft = self._session, self._draft
        updates.inject(session)
        passes.begin_pass(Snapshot(session.storage, draft), self._settings.refresh, time.time())
        session.writer.commit()
        if draft.backlog.reparse:
            log.info("The rules for reading pages have changed; reading the stored ones again.")
            updates.reparse(session)
        if draft.backlog.rescore:
            updates.rescore(session)

    def _step(self) -> Ending | None:
        """Commit what is done, start what can start, and wait. Return why the run is over."""
        session, pipeline = self._session, self._pipeline
        pipeline.collect()
        if not (pipeline.updating or self._stop.interrupted):
            self._prepare()
        pipeline.start_update()
        if not (pipeline.idle or pipeline.has_room()):
            pipeline.wait()
            return None
        bound = self._bound_reached()
        growing = updates.wanted_buckets(session) > self._draft.buckets
        if not (bound or growing) and pipeline.start_round(self._budget()):
            return None
        if not pipeline.idle:
            pipeline.wait()
        elif bound == Ending.INTERRUPTED or (bound and self._draft.queued):
            return bound
        elif (wait := pipeline.due_at - time.time()) > LONGEST_WAIT - session.runner.gap_seconds:
            return Ending.FINISHED
        else:
            self._report("waiting")
            time.sleep(min(max(wait, 0.01), 1.0))
        return None

    def _prepare(self) -> None:
        """Between updates, take in new seeds. With no job running, split the buckets."""
        number, idle = self._draft.number, self._pipeline.idle
        updates.inject(self._session)
        self._draft.backlog.widened = False
        if idle:
            updates.grow(self._session)
        if self._draft.number != number:
            self._pipeline.replan()

    def _budget(self) -> Budget:
        pages, size = self._settings.max_pages, self._settings.max_total_bytes
        counted = self._progress.pages + self._pipeline.pages_under_way
        return Budget(
            pages=None if pages is None else pages - counted,
            bytes=None if size is None else size - self._progress.events["bytes"],
            stop_at=self._stop_at,
        )

    def _bound_reached(self) -> Ending | None:
        settings, progress, budget = self._settings, self._progress, self._budget()
        if self._stop.interrupted:
            return Ending.INTERRUPTED
        free = self._session.storage.free_bytes()
        if progress.events["disk full"] or (free is not None and free < settings.min_free_disk):
            return Ending.DISK_FULL
        left = {
            Ending.ROUNDS: None if settings.rounds is None else settings.rounds - progress.rounds,
            Ending.PAGES: budget.pages,
            Ending.BYTES: budget.bytes,
            Ending.TIME: None if budget.stop_at is None else budget.stop_at - time.time(),
        }
        for ending, amount in left.items():
            if amount is not None and amount <= 0:
                return ending
        return Ending.PAUSED if self._stop.asked() else None

    def _finish(self) -> Ending:
        latest = passes.end_pass(Snapshot(self._session.storage, self._draft), time.time())
        if self._progress.unanswered:
            return Ending.UNANSWERED
        return Ending.INCOMPLETE if latest.dropped else Ending.FINISHED

    def _after_round(self, number: int, events: Counter[str]) -> None:
        self._progress.rounds += 1
        log.info("%s", self._progress.describe_round(number, events))
        self._report("committed")
        try:
            self._hooks.call("after_round", self._progress)
        except HookError as error:
            log.warning("After round %d, %s", number, error)

    def _report(self, job: str) -> None:
        self._progress.job = job
        self._watch(self._progress)
