"""Holds a child process to a limit on its memory."""

import os
import resource
import sys
import threading
import time

from mrcrawl.parse.process.wire import OUT_OF_MEMORY

_limit = sys.maxsize


def prepare() -> None:
    """Call once, when the process starts. A limit of its parent's does not hold for it."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    limit_to(sys.maxsize)
    if sys.platform == "darwin":
        threading.Thread(target=_watch, daemon=True).start()


def limit_to(limit: int) -> None:
    global _limit
    _limit = limit
    if sys.platform != "darwin":
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        soft = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def _watch() -> None:
    """macOS does not enforce a limit on address space, so watch the peak instead."""
    while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss <= _limit:
        time.sleep(0.05)
    os._exit(OUT_OF_MEMORY)
