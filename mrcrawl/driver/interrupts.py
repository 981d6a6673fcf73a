"""Stopping a crawl: by Ctrl-C, SIGTERM or a closed terminal, or by `mrcrawl pause`."""

import os
import signal
import threading
import time
from contextlib import suppress
from typing import Any, Final, Self

from mrcrawl.store.paths import STOP_FILE
from mrcrawl.store.storage import Storage

_STOPPING: Final = b"\nStopping, and keeping what has been downloaded. Ctrl-C again drops it.\n"


class StopRequest:
    """The first signal lets a graceful run commit its round; the next drops the round."""

    def __init__(self, storage: Storage, graceful: bool) -> None:
        self._storage, self._graceful = storage, graceful
        self._previous: dict[int, Any] = {}
        self._signalled_at = 0.0
        self.interrupted = False

    def asked(self) -> bool:
        return self._storage.exists(STOP_FILE)

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._previous[number] = signal.signal(number, self._handle)
            if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # As it is not under nohup.
                self._previous[signal.SIGHUP] = signal.signal(signal.SIGHUP, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _handle(self, number: int, _: object) -> None:
        # `timeout` and some launchers deliver one signal twice: to the process and to its group.
        # A hang-up comes from both the shell and the kernel.
        repeated = number == signal.SIGHUP or time.monotonic() - self._signalled_at < 0.2
        if self.interrupted and repeated:
            return
        if self.interrupted or not self._graceful:
            raise KeyboardInterrupt
        self.interrupted, self._signalled_at = True, time.monotonic()
        with suppress(OSError):  # The terminal may be gone.
            os.write(2, _STOPPING)
        self._storage.write(STOP_FILE, b"")
