"""A writer and a runner together: what any command that runs jobs on a store holds."""

import itertools
import json
import logging
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Final

from mrcrawl.base.errors import CrawlError, JobError, WorkerLostError
from mrcrawl.mapreduce.task import Plan
from mrcrawl.runners.runner import Runner, Submission
from mrcrawl.runners.running import stop_abandoned
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Commit, Receipt, born
from mrcrawl.store.log import store_log
from mrcrawl.store.storage import Storage
from mrcrawl.store.writer import Writer

log = logging.getLogger("mrcrawl")

_TRIES: Final = 3


class Session:
    def __init__(self, writer: Writer, runner: Runner, settings: Settings) -> None:
        self.writer, self.runner, self.settings = writer, runner, settings
        self.storage = writer.storage
        self.round_seconds = settings.round_seconds or runner.round_seconds
        self._run = uuid.uuid4().hex[:12]
        self._jobs = itertools.count()
        self.on_job: Callable[[str], None] = lambda _: None

    @property
    def draft(self) -> Commit:
        return self.writer.draft

    def run(
        self,
        name: str,
        inputs: Sequence[Any],
        *,
        apart: bool = False,
        reducers: int | None = None,
        small: bool = True,
        **options: Any,
    ) -> Receipt:
        """Run a job over JSON values, and add what it wrote to the coming commit.

        With `apart`, each value gets a map task of its own. A job with no input is not started.
        """
        receipt = Receipt()
        if not inputs:
            return receipt
        self.on_job(name)
        lines = [json.dumps(value).encode() + b"\n" for value in inputs]
        tasks = len(lines) if apart else min(len(lines), self.runner.tasks)
        plan = Plan(
            commit=self.draft.model_copy(update={"warcs": []}),
            settings=self.settings.given(),
            run=self._run,
            reducers=reducers or min(self.runner.tasks, self.draft.buckets),
            round_seconds=self.round_seconds,
            options=options,
        )
        started = time.monotonic()
        for line in self._submit(
            name, plan, [b"".join(lines[n::tasks]) for n in range(tasks)], small
        ):
            if line.strip():
                receipt.absorb(Receipt.model_validate_json(line))
        log.debug("%s took %.2f s: %s", name, time.monotonic() - started, dict(receipt.events))
        self.draft.apply(receipt)
        for path in (path for _, _, replaced, _ in receipt.merged for path in replaced):
            if born(path) == self.draft.number:  # No commit has named it, and now none will.
                self.storage.delete(path)
        if receipt.retried:
            self.writer.sweep_failed_attempts()
        self.writer.start_syncs()
        return receipt

    def _submit(self, name: str, plan: Plan, inputs: list[bytes], small: bool) -> list[bytes]:
        for tries in itertools.count(1):
            folder = f"tmp/jobs/{self._run}-{next(self._jobs):06d}-{name}"
            self.storage.write(f"{folder}/plan.json", plan.model_dump_json().encode())
            arguments = [f"--store={self.storage.uri}", f"--plan={folder}/plan.json"]
            submission = Submission(
                name,
                f"mrcrawl {name} {self.storage.uri}",
                arguments,
                inputs,
                plan.reducers,
                folder,
                small,
                self.writer.lease.check,
            )
            try:
                return self.runner.run(submission)
            except WorkerLostError as error:
                if tries == _TRIES:
                    raise
                log.warning("%s Running the job again.", error)
                plan.retried = True
            except JobError as error:
                reports = sorted(self.storage.list(f"{folder}/errors"))
                if not reports:
                    raise
                report = self.storage.read(reports[0].path).decode().rstrip()
                raise JobError(f"{error}\n{report}") from None
        raise AssertionError


@contextmanager
def open_writer(storage: Storage) -> Iterator[Writer]:
    """Take the lease of an existing store, and sweep up before and after the work."""
    with storage.lease() as lease, store_log(storage):
        stop_abandoned(storage)
        writer = Writer(storage, lease)
        writer.sweep()
        try:
            yield writer
        except BaseException as error:
            log.debug("Stopped by %r", error, exc_info=not isinstance(error, KeyboardInterrupt))
            with suppress(OSError, CrawlError):
                writer.sweep()
            raise
        writer.sweep()
