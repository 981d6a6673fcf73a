"""Worker processes that stay warm from job to job."""

import gc
import importlib
import signal
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Final

from mrcrawl.base.child import Child
from mrcrawl.base.errors import CrawlError, JobError, WorkerLostError

_ENVIRONMENT: Final = {
    # mrjob imports distutils, in whose place setuptools would load the whole of itself.
    "SETUPTOOLS_USE_DISTUTILS": "stdlib",
}
_spare: list[Child] = []


def start_early() -> None:
    """Let the first workers load their modules while the driver loads its own."""
    _spare.extend(_new_worker() for _ in range(2))


def _new_worker() -> Child:
    return Child(f"{__name__}:serve", _ENVIRONMENT)


class Pool:
    def __init__(self, size: int) -> None:
        self.size = size
        self._workers: list[Child] = []
        # Two cover most small crawls.
        self._grow(2)

    def _grow(self, wanted: int) -> None:
        while len(self._workers) < min(wanted, self.size):
            self._workers.append(_spare.pop() if _spare else _new_worker())

    def run(self, calls: list[Callable[[], None]]) -> None:
        """Run every call. If one fails, no other is left running."""
        self._grow(len(calls))
        waiting, idle = calls[::-1], self._workers[::-1]
        busy: dict[object, Child] = {}
        try:
            while waiting or busy:
                while waiting and idle:
                    worker = idle.pop()
                    busy[worker.connection] = worker
                    _guarded(worker, lambda to: to.send(waiting.pop()))
                for connection in wait([worker.connection for worker in busy.values()]):
                    worker = busy.pop(connection)
                    if isinstance(error := _guarded(worker, Connection.recv), Exception):
                        raise error
                    idle.append(worker)
        except BaseException:
            self.close()
            raise

    def close(self, grace: float = 0.0) -> None:
        self._workers += _spare
        _spare.clear()
        while self._workers:
            self._workers.pop().stop(grace)


def _guarded(worker: Child, exchange: Callable[[Connection], object]) -> object:
    try:
        return exchange(worker.connection)
    except (EOFError, OSError):
        status = worker.process.wait()
        cause = f"signal {signal.Signals(-status).name}" if status < 0 else f"status {status}"
        raise WorkerLostError(f"A worker process ended with {cause}.") from None


def serve(connection: Connection) -> None:
    # Rows are tuples by the hundred thousand, and hardly any form a cycle.
    gc.set_threshold(100_000)
    for name in ("inject", "download", "parse"):
        importlib.import_module(f"mrcrawl.jobs.{name}")
    gc.freeze()
    while True:
        call = connection.recv()
        try:
            call()
        except (CrawlError, OSError) as error:
            connection.send(error)
        except Exception as error:
            summary = traceback.format_exception_only(error)[-1].strip()
            connection.send(JobError(f"A task failed: {summary}"))
        else:
            connection.send(None)
