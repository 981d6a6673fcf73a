"""How the driver learns which tasks have started, on Hadoop and EMR alike.

Each attempt at a task is started through this module, which leaves an empty file in the job's
folder and then runs the job's own: `-m mrcrawl.runners.attempts STORE FOLDER MODULE ARGUMENT...`
"""

import logging
import os
import re
import runpy
import socket
import sys
import time
from contextlib import suppress
from typing import Final

from mrcrawl.store.storage import Storage, open_storage

log = logging.getLogger(__name__)

_LOOK_SECONDS: Final = 3.0
_LATE_SECONDS: Final = 20.0
_MARK: Final = re.compile(r"/attempt_\w+_([mr])_(\d+)_(\d+)@([^/]*)$")


class Attempts:
    """Tells the operator of a job's tasks that start late, or start again."""

    def __init__(self, storage: Storage, folder: str, title: str, mappers: int) -> None:
        self._storage, self._folder, self._title = storage, folder, title
        self._mappers = mappers
        self._started: set[str] = set()
        self._seen: set[str] = set()
        self._looked_at = self._late_at = 0.0

    def look(self) -> None:
        """To be called often, once the job has been handed to YARN."""
        now = time.monotonic()
        if not self._looked_at:
            self._looked_at, self._late_at = now, now + _LATE_SECONDS
        if now - self._looked_at < _LOOK_SECONDS:
            return
        self._looked_at = now
        self.read_marks()
        if 0 < self._late_at <= now and (late := self._mappers - len(self._started)) > 0:
            self._late_at = 0.0
            log.info(
                "%s: %d of its tasks have not started after %.0f s. A node is unpacking the "
                "libraries, which it does once, or YARN's queue has no room yet.",
                self._title,
                late,
                _LATE_SECONDS,
            )

    def read_marks(self) -> None:
        paths = {entry.path for entry in self._storage.list(f"{self._folder}/attempts")}
        for mark in filter(None, map(_MARK.search, sorted(paths - self._seen))):
            kind, task, attempt, node = mark.groups()
            if kind == "m":
                self._started.add(task)
            if int(attempt):
                log.warning(
                    "%s: %s task %d failed or lost its node, and runs again on %s.",
                    self._title,
                    "map" if kind == "m" else "reduce",
                    int(task),
                    node,
                )
        self._seen |= paths


if __name__ == "__main__":
    _, store, folder, *sys.argv = sys.argv
    name = f"{os.environ['mapreduce_task_attempt_id']}@{socket.gethostname()}"  # noqa: SIM112
    with suppress(OSError):
        open_storage(store).write(f"{folder}/attempts/{name}", b"")
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
