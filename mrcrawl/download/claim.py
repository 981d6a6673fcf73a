"""The lease on a fetch list, which keeps two attempts at one task from asking the same hosts.

Hadoop starts a task again when it has lost sight of the first attempt, which may well be running.
So each attempt publishes the next numbered claim. It makes requests only for so long after it has
last seen that no higher claim exists, and its successor waits that long before it starts.
"""

import itertools
import threading
import time
from contextlib import suppress
from typing import Final, Self

from mrcrawl.base.errors import JobError
from mrcrawl.store.storage import Storage

_RENEWALS: Final = 10
"""In the time that one of them lasts."""


class Claim:
    def __init__(
        self, storage: Storage, folder: str, fetch_list: int, seconds: float, lost: threading.Event
    ) -> None:
        """`seconds` is 0 where an attempt is known to have ended before the next starts.

        `lost` is set when the claim lapses.
        """
        self._storage, self._stem = storage, f"{folder}/claims/{fetch_list:04d}-"
        self._seconds, self._lost, self._ended = seconds, lost, threading.Event()
        self._until = float("inf")
        self.attempt = 0

    def __enter__(self) -> Self:
        for self.attempt in itertools.count():
            with suppress(FileExistsError):
                self._storage.publish(f"{self._stem}{self.attempt}", b"")
                break
        if self._seconds:
            if self.attempt:
                # The margin is for the other attempt to break off its requests.
                time.sleep(self._seconds * (1 + 2 / _RENEWALS))
            self._renew()
            self.check()
            for work in (self._keep_renewing, self._await_lapse):
                threading.Thread(target=work, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def holds(self) -> bool:
        return time.monotonic() < self._until

    def check(self) -> None:
        if not self.holds():
            raise JobError(
                "The task has stopped downloading: another attempt has taken its fetch list "
                f"over, or the store was out of its reach for {self._seconds:.0f} s."
            )

    def _renew(self) -> None:
        asked_at, exists = time.monotonic(), self._storage.exists
        ours = not exists(f"{self._stem}{self.attempt + 1}") and exists(
            f"{self._stem}{self.attempt}"
        )
        self._until = asked_at + self._seconds if ours and self.holds() else 0.0

    def _keep_renewing(self) -> None:
        while self.holds() and not self._ended.wait(self._seconds / _RENEWALS):
            with suppress(OSError):
                self._renew()

    def _await_lapse(self) -> None:
        """A thread of its own, since every other one may be waiting for the store."""
        while not self._ended.wait(self._seconds / _RENEWALS / 4):
            if not self.holds():
                self._lost.set()
                return
