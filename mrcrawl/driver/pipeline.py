"""Downloads that follow each other, while the answers of the one before are merged."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from typing import Final

from mrcrawl.base.errors import CrawlError
from mrcrawl.driver.progress import Progress
from mrcrawl.driver.round import Budget, Round, limits_of, partition
from mrcrawl.driver.session import Session
from mrcrawl.driver.updates import BacklogUpdate, is_pending
from mrcrawl.frontier.partition import NEVER
from mrcrawl.records import Outcome
from mrcrawl.store.commit import Receipt
from mrcrawl.store.parts import Part
from mrcrawl.store.tables import ANSWERS

log = logging.getLogger("mrcrawl")

_MOST_LINGERING: Final = 16
"""Earlier downloads that may still be waiting for a slow transfer."""
_TELLING_DOMAINS: Final = 2
"""When so many are out of reach that used to answer, and none answers, the fault is ours."""


class _Unmerged:
    """What has been handed in since an update last started."""

    def __init__(self) -> None:
        self.events = Counter[str]()
        self.rounds: list[int] = []
        self.starved = 0
        self.urgent = False


class Pipeline:
    def __init__(
        self, session: Session, progress: Progress, on_round: Callable[[int, Counter[str]], None]
    ) -> None:
        """`on_round` is called when a round has been merged and committed."""
        self._session, self._draft, self._progress = session, session.draft, progress
        self._on_round, settings = on_round, session.settings
        # Where each round is to be steered or counted, it waits for the one before.
        self._overlaps = (
            session.runner.concurrent and settings.fetch_order == "bfs" and settings.rounds is None
        )
        self._revisits_only = False
        """So does the round after one that held leftovers back for its links."""
        self._rounds: list[Round] = []
        self._open: list[Round] = []
        """Those that start requests: one, or two while it takes over from the other."""
        self._handed_in_at = 0.0
        self._update: BacklogUpdate | None = None
        self._unmerged, self._merging = _Unmerged(), _Unmerged()
        self._unreported = Counter[str]()
        self._due: dict[int, float] = {}
        self._busy: set[str] = set()
        """Servers that earlier downloads are still waiting for."""
        self._starved: set[str] = set()
        self._fed: set[str] = set()
        """Hosts that have run out of URLs, and those that have got new ones since the last plan."""
        self._own_failure: str | None = None
        self._responses = 0
        self._unreached: set[str] = set()

    @property
    def idle(self) -> bool:
        return not (self._rounds or self._update or self._has_update_work)

    @property
    def updating(self) -> bool:
        return self._update is not None

    @property
    def pages_under_way(self) -> int:
        """The most pages that are downloaded or being downloaded, and not yet counted."""
        answered = self._unmerged.events[Outcome.OK] + self._merging.events[Outcome.OK]
        return answered + len(self._busy) + sum(round.size for round in self._open)

    @property
    def due_at(self) -> float:
        return min((self._due.get(bucket, 0.0) for bucket in self._draft.queued), default=NEVER)

    @property
    def _has_update_work(self) -> bool:
        return bool(self._unmerged.rounds) or is_pending(self._draft)

    def replan(self) -> None:
        """Forget when buckets are due, after a change that no update has told of."""
        self._due = {}

    def collect(self) -> None:
        """Commit what the running jobs have finished."""
        ended = [round for round in self._rounds if round.job.done()]
        for round in self._rounds:
            if round.busy or not round.handed_in:
                self._take_parts(round)
        for round in ended:
            round.job.result()
            # A task that is run again reads the parts of the round before.
            if round.handed_in and all(other.after is not round for other in self._open):
                round.close()
                self._rounds.remove(round)
        was_busy, self._busy = self._busy, {name for round in self._rounds for name in round.busy}
        if was_busy - self._busy:
            self.replan()  # URLs of any bucket may have waited for a server that is let go.
        if self._update and self._update.job.done():
            if self._update.job.exception():
                self._wind_up()
            self._merged(self._update.finish())

    def start_update(self) -> None:
        """Start merging, unless all that waits is the regular parts of a running round."""
        wanted = not self._open or self._unmerged.urgent or self._unmerged.rounds
        if self._update is None and wanted and self._has_update_work:
            self._merging, self._unmerged = self._unmerged, _Unmerged()
            self._update = BacklogUpdate(
                self._session, min(self._merging.rounds or [self._draft.rounds])
            )

    def has_room(self) -> bool:
        """Whether a download may start now."""
        draft, unmerged = self._draft, self._merging.starved + self._unmerged.starved
        if draft.backlog.review or self._unmerged.rounds or len(self._rounds) > _MOST_LINGERING:
            return False
        if self._revisits_only and (self._open or self._update or self._has_update_work):
            return False
        if self._open:
            (current, *others), waiting = self._open, len(self._starved & self._fed)
            return (
                not others and current.overlaps and current.wants_successor(waiting, unmerged > 0)
            )
        if not (self._update or self._has_update_work):
            return True
        if not self._handed_in_at:
            return False  # What an earlier run has left counts towards this one's bounds.
        # A merge that is soon done is worth waiting for, and all the more if few URLs are left.
        few = draft.queued.total() - draft.rows(ANSWERS) < unmerged
        patience = self._session.runner.gap_seconds * (3 if few else 0.25 if unmerged else 0)
        return self._overlaps and time.time() > self._handed_in_at + patience

    def start_round(self, budget: Budget) -> bool:
        """Start a download, if any URL is due."""
        session, now = self._session, time.time()
        if self.due_at > now:
            return False
        if failure := self._failure_of_ours():
            if self._rounds:
                return False
            raise CrawlError(f"{failure} No URL has lost a try; crawl again to go on.")
        limits = limits_of(session, budget, self._busy)
        # A list takes over from the one of its number, so each server must keep to its list.
        fixed = not limits.scarce and budget.bytes is None and session.settings.politeness != "ip"
        if self._open and not fixed:
            return False
        soon = now + session.round_seconds
        buckets = sorted(n for n in self._draft.queued if self._due.get(n, 0.0) <= soon)
        unmerged = self._merging.starved + self._unmerged.starved
        planned = partition(session, buckets, limits)
        self._due |= planned.due
        self._starved, self._fed = self._starved - self._fed if unmerged else set(), set()
        if planned.lists:
            self._own_failure, self._responses = None, 0
            self._revisits_only = planned.revisits_only
            after = self._open[0] if self._open else None
            # A doubt needs a further round to settle it.
            doubt = not (self._progress.rounds or self._rounds or self._unreached)
            doubt &= session.settings.rounds != 1
            overlaps = self._overlaps and fixed
            self._rounds.append(Round(session, planned, budget, overlaps, after, doubt))
            self._open.append(self._rounds[-1])
        return bool(planned.lists)

    def _failure_of_ours(self) -> str | None:
        """The cause and remedy, if our own side keeps every site from answering."""
        if len(self._unreached) >= _TELLING_DOMAINS and not self._progress.events["responses"]:
            return (
                f"No site answers, and {len(self._unreached):,} that used to are out of reach, "
                f"such as {min(self._unreached)}. Check this machine's network and DNS."
            )
        return None if self._responses else self._own_failure

    def wait(self) -> None:
        """Wait for a job to end, or until it is time to look for new parts."""
        jobs = [work.job for work in (*self._rounds, self._update) if work and not work.job.done()]
        if jobs:
            # With a round waiting for its turn to be merged, only the update can change anything.
            held_up = self._update and self._unmerged.rounds and not (self._open or self._busy)
            seconds = 1.0 if held_up else self._session.storage.poll_seconds
            wait(jobs, seconds, FIRST_COMPLETED)

    def _wind_up(self) -> None:
        """Let the downloads end and hand in, so that a run which fails repeats no request."""
        for round in self._open:
            round.end()
        while not all(round.job.done() for round in self._open):
            self.wait()
            for round in self._rounds:
                self._take_parts(round)

    def _take_parts(self, round: Round) -> None:
        if parts := round.take_parts():
            self._session.writer.commit()
        for part in parts:
            self._note(part)
        if round.handed_in and round in self._open:
            self._open.remove(round)
            self._unmerged.rounds.append(round.number)
            self._handed_in_at = time.time()

    def _note(self, part: Part) -> None:
        events, unmerged = part.receipt.events, self._unmerged
        unmerged.events += events
        unmerged.starved += len(part.starved)
        self._starved |= part.starved
        unmerged.urgent |= part.urgent or part.busy is not None
        self._progress.events += events
        self._progress.pages += events[Outcome.UNCHANGED]
        self._own_failure = part.own_failure or self._own_failure
        self._unreached |= part.unreached
        self._responses += events["responses"]

    def _merged(self, receipt: Receipt) -> None:
        merged, self._merging, self._update = self._merging, _Unmerged(), None
        self._due |= receipt.due
        self._progress.events += receipt.events
        self._progress.pages += receipt.events["pages"]
        self._unreported += merged.events + receipt.events
        self._fed |= receipt.fed
        for number in merged.rounds:
            events, self._unreported = self._unreported, Counter()
            self._on_round(number, events)
