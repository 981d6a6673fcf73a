"""A writer and a runner together: what any command that runs jobs on a store holds."""

import itertools
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Final, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_json

from mrcrawl.base.errors import CrawlError, JobError, WorkerLostError
from mrcrawl.mapreduce.task import Plan, manifest_path
from mrcrawl.runners.runner import Runner, Submission, open_runner
from mrcrawl.runners.running import stop_abandoned
from mrcrawl.settings import Settings
from mrcrawl.store import paths
from mrcrawl.store.commit import Commit, Receipt
from mrcrawl.store.log import store_log
from mrcrawl.store.manifest import write_manifest
from mrcrawl.store.storage import Storage
from mrcrawl.store.writer import Writer

log = logging.getLogger("mrcrawl")

_TRIES: Final = 3


class Job(NamedTuple):
    name: str
    """A module of mrcrawl.jobs."""
    inputs: Sequence[Any]
    """JSON values or models, which the mappers share."""
    options: BaseModel
    small: bool
    """It has so little input that starting it on a cluster would take longer than the work."""
    reducers: int | None = None
    """By default, as many as run at once. With 0 the job has mappers only."""
    apart: bool = False
    """Each input gets a map task of its own."""
    round: int | None = None


class Session:
    """Jobs may run beside each other, but only the thread that opened this touches the draft."""

    def __init__(self, writer: Writer, settings: Settings, closing: ExitStack) -> None:
        self.writer, self.storage, self.settings = writer, writer.storage, settings
        self.runner = self._driver = closing.enter_context(
            open_runner(self.storage, settings, writer.lease)
        )
        if self.runner.on_cluster and settings.small_jobs == "driver":
            here = settings.model_copy(update={"runner": "local", "tasks": None})
            self._driver = closing.enter_context(open_runner(self.storage, here, writer.lease))
        self.round_seconds = settings.round_seconds or self.runner.round_seconds
        self.started_at = time.time()
        self.on_job: Callable[[str], None] = lambda _: None
        self._numbers = itertools.count()
        self._threads: list[threading.Thread] = []
        self._cancelled = threading.Event()
        closing.callback(self._cancel)

    @property
    def draft(self) -> Commit:
        return self.writer.draft

    def runner_for(self, small: bool) -> Runner:
        return self._driver if small else self.runner

    def run(self, job: Job) -> Receipt:
        """Run a job, and add what it wrote to the coming commit. One with no input is skipped."""
        receipt = self.start(job).result() if job.inputs else Receipt()
        self.draft.apply(receipt)
        return receipt

    def start(self, job: Job) -> Future[Receipt]:
        """Start a job on the store as it is now. On the inline runner, it has then ended."""
        self.on_job(job.name)
        # Downloads belong on the cluster, whose addresses and bandwidth they are to use.
        runner = self.runner_for(job.small and job.name != "download")
        draft, done = self.draft, Future[Receipt]()
        folder = f"{paths.run_folder(self.writer.run)}/jobs/{next(self._numbers):06d}-{job.name}"
        plan = Plan(
            run=self.writer.run,
            settings=self.settings.given(),
            number=draft.number,
            buckets=draft.buckets,
            by_site=draft.by_site,
            sections=write_manifest(self.storage, manifest_path(f"{folder}/plan.json"), draft),
            counts=draft.counts.copy(),
            passes=[latest.model_copy() for latest in draft.passes[-2:]],
            topic=draft.topic,
            reducers=min(runner.tasks, draft.buckets) if job.reducers is None else job.reducers,
            options=job.options.model_dump_json(),
        )

        def work() -> None:
            try:
                done.set_result(self._see_through(job, runner, plan, folder))
            except BaseException as error:
                done.set_exception(error)

        if runner.concurrent:
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            self._threads.append(threading.Thread(target=work, daemon=True))
            self._threads[-1].start()
        else:
            done.set_result(self._see_through(job, runner, plan, folder))
        return done

    def _see_through(self, job: Job, runner: Runner, plan: Plan, folder: str) -> Receipt:
        lines = [to_json(value) + b"\n" for value in job.inputs]
        tasks = len(lines) if job.apart else min(len(lines), runner.tasks)
        started, receipt = time.monotonic(), Receipt()
        round = f" round {job.round}" if job.round else ""
        submission = Submission(
            name=job.name,
            title=f"mrcrawl {job.name}{round} {self.storage.uri}",
            arguments=[f"--store={self.storage.uri}", f"--plan={folder}/plan.json"],
            inputs=[b"".join(lines[n::tasks]) for n in range(tasks)],
            reducers=plan.reducers,
            folder=folder,
            small=job.small,
            watch=self._check,
        )
        for line in self._submit(runner, submission, plan):
            if line.strip():
                receipt.absorb(Receipt.model_validate_json(line))
        log.debug("%s took %.2f s: %s", job.name, time.monotonic() - started, dict(receipt.events))
        self.writer.left_files |= receipt.retried
        self.storage.delete(folder)
        return receipt

    def _submit(self, runner: Runner, submission: Submission, plan: Plan) -> list[bytes]:
        folder = submission.folder
        for tries in itertools.count(1):
            self.storage.write(f"{folder}/plan.json", plan.model_dump_json().encode())
            try:
                return runner.run(submission._replace(folder=f"{folder}/{tries}"))
            except WorkerLostError as error:
                if tries == _TRIES:
                    raise
                log.warning("%s Running the job again.", error)
                plan.retried, submission = True, submission._replace(small=False)
            except JobError as error:
                reports = sorted(self.storage.list(f"{folder}/errors"))
                if not reports:
                    raise
                report = self.storage.read(reports[0].path).decode().rstrip()
                raise JobError(f"{error}\n{report}") from None
        raise AssertionError

    def _check(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError
        self.writer.lease.check()

    def _cancel(self) -> None:
        self._cancelled.set()
        for thread in self._threads:
            thread.join()


@contextmanager
def open_writer(storage: Storage, mend: Callable[[], bool] | None = None) -> Iterator[Writer]:
    """Take the lease of an existing store, and sweep up before and after the work.

    `mend` is called before the commit is read, and says whether to keep stray WARC files.
    """
    with storage.lease() as lease, store_log(storage):
        stop_abandoned(storage)
        keep_strays = bool(mend and mend())
        writer = Writer(storage, lease)
        writer.open(keep_strays)
        try:
            yield writer
        except BaseException as error:
            log.debug("Stopped by %r", error, exc_info=not isinstance(error, KeyboardInterrupt))
            writer.left_files = True
            with suppress(OSError, CrawlError):
                writer.close()
            raise
        writer.close()
