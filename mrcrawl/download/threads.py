"""The threads of a download task, and the clock that they keep."""

import heapq
import itertools
import resource
import threading
import time
from collections.abc import Callable, Iterable
from typing import Final

from mrcrawl.download.context import Download
from mrcrawl.download.visit import Visit
from mrcrawl.net.transport import AbortedError
from mrcrawl.politeness.pauses import LONGEST_WAIT

_ABORT_SECONDS: Final = 1.0
"""A thread that is still connecting after this is left behind."""
_STACK_BYTES: Final = 2**20
"""The usual 8 MiB would take hundreds of threads past YARN's limit on virtual memory."""
_QUICK_SECONDS: Final = 0.005
_LOOK_SECONDS: Final = 0.1
_FILES_A_VISIT: Final = 3
_OTHER_FILES: Final = 64


class Schedule:
    """Hands each visit to one thread at a time, the soonest first."""

    def __init__(self, download: Download, deadline: float, allowed: Callable[[], bool]) -> None:
        """`allowed` is asked before each request."""
        self._download, self._deadline, self._allowed = download, deadline, allowed
        self._waiting: list[tuple[float, int, Visit]] = []
        self._order = itertools.count()
        self._stepping: dict[Visit, float] = {}
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._running = self._most_threads = self._quick_steps = 0
        self._looked_at = 0.0
        self._keeps_connections = True
        self.started = False
        self._idle = threading.Event()
        """Set while no thread is at work."""
        self._idle.set()
        self.finished: list[Visit] = []
        """The visits that have made a request, and then run out of URLs."""
        self.error: BaseException | None = None

    def start(self, visits: Iterable[Visit]) -> None:
        """Start threads for some visits. No thread may be at work."""
        # Starting hundreds of visits takes a while, and the longest has the least time to spare.
        now, longest = time.time(), sorted(visits, key=Visit.expected_seconds, reverse=True)
        self._waiting = [
            (max(v.ready_at, now), next(self._order), v) for v in longest if self._fits(v)
        ]
        heapq.heapify(self._waiting)
        self.started = True
        most = max(
            (resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _OTHER_FILES) // _FILES_A_VISIT, 1
        )
        self._keeps_connections = len(self._waiting) <= most
        self._most_threads = min(self._download.settings.threads, most)
        # Threads that seldom wait only take the interpreter from each other, so those visits share.
        slow = sum(v.expected_seconds() > _LOOK_SECONDS * len(v.urls) for *_, v in self._waiting)
        self._add_threads(slow + 1)

    def wait(self, seconds: float) -> bool:
        """Wait until no thread is at work, and add threads while visits wait for slow servers."""
        until = time.monotonic() + seconds
        while not self._idle.wait(min(until - time.monotonic(), _LOOK_SECONDS)):
            if (now := time.monotonic()) >= self._looked_at + _LOOK_SECONDS:
                if self._quick_steps * _QUICK_SECONDS < (now - self._looked_at) / 4:
                    self._add_threads(3 * self._running)
                self._looked_at, self._quick_steps = now, 0
            if now >= until:
                return False
        return True

    def _add_threads(self, count: int) -> None:
        with self._lock:
            count = min(count, len(self._waiting), self._most_threads - self._running)
            if count:
                self._running += count
                self._idle.clear()
        usual = threading.stack_size(_STACK_BYTES)
        try:
            for _ in range(count):
                DownloadThread(self).start()
        finally:
            threading.stack_size(usual)
        self._looked_at = time.monotonic()

    def stepping(self) -> dict[Visit, float]:
        """The visits that have a request out, each with when it began."""
        with self._lock:
            return self._stepping.copy()

    def close(self) -> None:
        """Start no further request, but for the probes that visits have left."""
        with self._lock:
            self._closed.set()

    def abort(self) -> None:
        """Break off the requests that are out, and wait for the threads to end."""
        self._download.abort.set()
        self.close()
        self._idle.wait(_ABORT_SECONDS)

    def work(self) -> None:
        """Take steps until this thread is no longer needed."""
        visit, abort = None, self._download.abort
        try:
            while visit := self._swap(visit):
                wake = abort if visit.probing else self._closed
                while (wait := visit.ready_at - time.time()) > 0 and not wake.wait(wait):
                    pass
                if self._begin(visit):
                    visit.step()
        except AbortedError:
            pass
        except BaseException as error:
            if not abort.is_set():
                self.error = error
                abort.set()
        finally:
            with self._lock:
                self._running -= 1
                if not self._running:
                    self._idle.set()

    def _fits(self, visit: Visit) -> bool:
        """A first request is made even if it will end late, or a slow host would never get one."""
        if visit.finished or self._download.abort.is_set() or not self._allowed():
            return False
        if visit.probing:
            return visit.ready_at <= time.time() + LONGEST_WAIT
        if self._closed.is_set():
            return False
        if not visit.requests:
            return visit.ready_at <= self._deadline
        return max(visit.ready_at, time.time()) + visit.seconds <= self._deadline

    def _begin(self, visit: Visit) -> bool:
        with self._lock:
            if fits := self._fits(visit):
                self._stepping[visit] = time.time()
            return fits

    def _swap(self, visit: Visit | None) -> Visit | None:
        """Give back a visit and take the next."""
        fits = visit is not None and self._fits(visit)
        if visit and not (fits and self._keeps_connections):
            visit.close()
        with self._lock:
            if visit:
                # A probe follows the request that has failed, so the server is not let go between.
                if not (fits and visit.probing):
                    self._quick_steps += (
                        time.time() - self._stepping.pop(visit, 0.0) < _QUICK_SECONDS
                    )
                if fits:
                    heapq.heappush(self._waiting, (visit.ready_at, next(self._order), visit))
                elif visit.finished and visit.requests:
                    self.finished.append(visit)
            return heapq.heappop(self._waiting)[2] if self._waiting else None


class DownloadThread(threading.Thread):
    def __init__(self, schedule: Schedule) -> None:
        super().__init__(target=schedule.work, daemon=True)
