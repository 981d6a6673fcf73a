"""Parses bodies in a child process, so that a crash, hang or memory blow-up costs one row."""

import atexit
import os
import pickle
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any, Final

from mrcrawl.base.child import Child
from mrcrawl.base.errors import CrawlError
from mrcrawl.parse.document import Body, Document, ParseOptions
from mrcrawl.parse.process.wire import CUT_OFF, OUT_OF_MEMORY, ends_batch, unpack

BATCH_BYTES: Final = 2**20
BATCH_BODIES: Final = 64
_RETIRE_BYTES: Final = 8 * 2**20
"""After a body this large the child is replaced, which gives all its memory back."""
_START_SECONDS: Final = 120
_FIELDS: Final = attrgetter(*(field.name for field in fields(Body)))
_ENVIRONMENT: Final = {
    # Threads and their heaps reserve address space, which the memory limit counts.
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    # Otherwise glibc hands each page's tree back to the kernel, and faults it in for the next.
    "MALLOC_TRIM_THRESHOLD_": str(24 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(4 * 2**20),
}


class _Parser:
    """One child, and the conversation with it that `mrcrawl.parse.process.wire` describes."""

    def __init__(self) -> None:
        self.child = Child("mrcrawl.parse.process.worker:serve", _ENVIRONMENT)
        self.socket = socket.socket(fileno=os.dup(self.child.connection.fileno()))
        self.replies = self.socket.makefile("rb", buffering=2**16)
        self.ready = False
        self.usable = True

    def parse(self, bodies: list[Body], options: ParseOptions) -> list[Document]:
        """The documents of the first bodies. The caller sends the rest again.

        There are none if the child failed and it is not known on which body.
        """
        self._await_start()
        self.usable = False
        self.socket.settimeout(options.parse_timeout)
        documents: list[Document] = []
        format, deadline = None, time.monotonic() + options.parse_timeout
        try:
            pickle.dump((options, list(map(_FIELDS, bodies))), self)
            if len(bodies) == 1:
                # A lone body is never sent again, so a large one need not be in memory twice.
                bodies[0] = replace(bodies[0], data=bodies[0].data[:256])
            while len(documents) < len(bodies):
                reply = pickle.load(self.replies)
                if isinstance(reply, CrawlError):
                    raise reply
                if isinstance(reply, float):
                    deadline += reply
                    self.socket.settimeout(max(deadline - time.monotonic(), 0.01))
                    continue
                self.socket.settimeout(options.parse_timeout)
                deadline = time.monotonic() + options.parse_timeout
                if isinstance(reply, str):
                    format = reply
                    continue
                format = None
                documents += map(unpack, reply)
                if ends_batch(documents[-1]):
                    break
        except TimeoutError:
            problem = f"stopped at the time limit of {options.parse_timeout:g} s (parse_timeout)"
        except (EOFError, OSError, pickle.UnpicklingError):
            problem = self._cause_of_death(options)
        else:
            self.usable = True
            return documents
        if format is None and len(bodies) - len(documents) > 1:
            return documents
        return [*documents, _failure(bodies[len(documents)], format, problem)]

    def write(self, data: Any) -> None:
        """Pickle writes a large body straight through here, without copying it."""
        self.socket.sendall(data)

    def close(self) -> None:
        self.replies.close()
        self.socket.close()
        self.child.stop()

    def _await_start(self) -> None:
        if not self.ready:
            self.usable = False
            self.socket.settimeout(_START_SECONDS)
            try:
                self.ready = pickle.load(self.replies)
            except (EOFError, OSError) as error:
                raise CrawlError(
                    "The parser process did not start; its own message is above. "
                    "Check that mrcrawl's dependencies are installed."
                ) from error

    def _cause_of_death(self, options: ParseOptions) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.child.process.wait(5)
        status = self.child.process.returncode or 0
        limit = f"memory limit of {options.parse_memory / 2**20:,.0f} MiB (parse_memory)"
        if status == OUT_OF_MEMORY:
            return f"stopped at the {limit}"
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"the parser crashed ({cause}): the file is damaged or needs more than the {limit}"


class Slot:
    """Keeps one child, and replaces it when it has failed."""

    def __init__(self) -> None:
        self._parser: _Parser | None = None
        self._lock = threading.RLock()

    def running(self) -> _Parser:
        with self._lock:
            if (
                self._parser
                and self._parser.ready
                and self._parser.child.process.poll() is not None
            ):
                self.stop()
            self._parser = self._parser or _Parser()
            return self._parser

    def stop(self) -> None:
        with self._lock:
            if self._parser:
                self._parser.close()
                self._parser = None

    def interrupt(self) -> None:
        if parser := self._parser:
            parser.child.process.kill()

    def drain(self, batch: list[Body], options: ParseOptions) -> Iterator[Document]:
        step = len(batch)
        while batch:
            with self._lock:
                parser, large = self.running(), len(batch[0].data) > _RETIRE_BYTES
                try:
                    documents = parser.parse(batch if step >= len(batch) else batch[:step], options)
                finally:
                    if not parser.usable or large:
                        self.stop()
            if not documents:
                step = 1
            del batch[: len(documents)]
            yield from documents


_slots = [Slot()]


def parse_all(bodies: Iterable[Body], options: ParseOptions) -> Iterator[Document]:
    """One document for each body, in order. Bodies are pulled about a megabyte ahead."""
    for batch in batches(bodies, BATCH_BYTES):
        yield from _slots[0].drain(batch, options)


def batches(bodies: Iterable[Body], most_bytes: int) -> Iterator[list[Body]]:
    batch: list[Body] = []
    size = 0
    for body in bodies:
        if batch and len(body.data) >= most_bytes:
            # A large body travels alone, so that it is the one blamed if it cannot be received.
            yield batch
            batch = []
        batch.append(body)
        size += len(body.data)
        del body
        if size >= most_bytes or len(batch) == BATCH_BODIES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def slots(count: int) -> list[Slot]:
    _slots.extend(Slot() for _ in range(count - len(_slots)))
    return _slots[:count]


def warm_up() -> None:
    """Start the child, if it is not running, without waiting for it."""
    _slots[0].running()


def stop() -> None:
    """End the children. The next body starts another."""
    for slot in _slots:
        slot.stop()


def _failure(body: Body, format: str | None, problem: str) -> Document:
    format = format or ("html" if b"<" in body.data[:256] else "binary")
    return Document(format, parse_error=f"{CUT_OFF}; {problem}" if body.truncated else problem)


def _disown() -> None:
    """A forked process must not talk to its parent's child."""
    _slots[:] = [Slot()]


os.register_at_fork(after_in_child=_disown)
atexit.register(stop)
