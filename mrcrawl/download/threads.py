"""The threads of a download task, and the clock that they keep."""

import heapq
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from typing import Final

from mrcrawl.download.context import Download
from mrcrawl.download.visit import Visit
from mrcrawl.net.transport import AbortedError
from mrcrawl.politeness.pauses import LONGEST_WAIT

_WATCH_SECONDS: Final = 0.1
_ABORT_SECONDS: Final = 1.0
"""A thread that is still connecting after this is left behind."""


class Schedule:
    """Hands each visit to one thread at a time, the soonest first."""

    def __init__(self, visits: Sequence[Visit], deadline: float, spent: Callable[[], bool]) -> None:
        self._deadline, self._spent = deadline, spent
        self._order = itertools.count()
        # Starting hundreds of visits takes a while, and the longest has the least time to spare.
        now, longest = time.time(), sorted(visits, key=Visit.expected_seconds, reverse=True)
        self._waiting = [
            (max(v.ready_at, now), next(self._order), v) for v in longest if self.fits(v)
        ]
        heapq.heapify(self._waiting)
        self._lock = threading.Lock()

    def fits(self, visit: Visit) -> bool:
        """A first request is made even if it will end late, or a slow host would never get one."""
        if visit.finished or self._spent():
            return False
        if visit.probing:
            return visit.ready_at <= time.time() + LONGEST_WAIT
        if not visit.requests:
            return visit.ready_at <= self._deadline
        return max(visit.ready_at, time.time()) + visit.seconds <= self._deadline

    def swap(self, visit: Visit | None) -> Visit | None:
        """Give back a visit and take the next. None means that this thread is no longer needed."""
        if visit and not self.fits(visit):
            visit.close()
            visit = None
        with self._lock:
            if visit:
                heapq.heappush(self._waiting, (visit.ready_at, next(self._order), visit))
            return heapq.heappop(self._waiting)[2] if self._waiting else None


class DownloadThread(threading.Thread):
    def __init__(self, schedule: Schedule, download: Download) -> None:
        super().__init__(daemon=True)
        self._schedule, self._abort = schedule, download.abort
        self.error: BaseException | None = None

    def run(self) -> None:
        visit = None
        try:
            while visit := self._schedule.swap(visit):
                while (wait := visit.ready_at - time.time()) > 0 and not self._abort.wait(wait):
                    pass
                if self._abort.is_set():
                    return
                if self._schedule.fits(visit):
                    visit.step()
        except AbortedError:
            pass
        except BaseException as error:
            if not self._abort.is_set():
                self.error = error
                self._abort.set()


def run_visits(
    visits: Sequence[Visit], download: Download, schedule: Schedule, stopped: Callable[[], bool]
) -> None:
    """Run the visits until they end or the clock runs out, or at once when `stopped` says so."""
    count = min(len(visits), download.settings.threads)
    threads = [DownloadThread(schedule, download) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive() and not download.abort.is_set():
                thread.join(_WATCH_SECONDS)
                if thread.is_alive() and stopped():
                    download.abort.set()
    finally:
        download.abort.set()
        give_up_at = time.monotonic() + _ABORT_SECONDS
        for thread in threads:
            if thread.is_alive():
                thread.join(max(give_up_at - time.monotonic(), 0))
        download.warc.seal()
    if error := next((thread.error for thread in threads if thread.error), None):
        raise error
