"""The lease on a store that has no locks, built from files that can be created only once.

Each writer publishes the next numbered claim in `leases/`, and the highest claim holds the
store. It lapses when it is released, when it goes unrenewed, or when its process is seen to
have died.
"""

import fcntl
import itertools
import json
import os
import re
import socket
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final, NamedTuple

from mrcrawl.base.errors import CrawlError, StoreBusyError
from mrcrawl.store.storage import Entry, Lease, Storage

LEASE_SECONDS: Final = 60.0
"""How long a claim outlives its last renewal."""
RENEW_SECONDS: Final = 10.0
_NAME: Final = re.compile(r"leases/([0-9]{8})(\.renewed|\.released)?")


class _Claimant(NamedTuple):
    holder: str
    token: str


class _Claim(NamedTuple):
    number: int
    claimant: _Claimant
    renewed_at: float
    released: bool


class RenewedLease(Lease):
    def __init__(self, storage: Storage, number: int) -> None:
        self._storage, self._number = storage, number

    def check(self) -> None:
        if not _is_highest(self._storage, self._number):
            raise CrawlError(
                f"{self._storage.uri} was taken over by another mrcrawl while this one was out "
                f"of touch for over {LEASE_SECONDS:.0f} s. The other one carries the crawl on."
            )

    def renew_until(self, ended: threading.Event) -> None:
        while not ended.wait(RENEW_SECONDS):
            # A claim outlives several failed renewals, and `check` tells if it has been lost.
            with suppress(OSError):
                self._storage.write(f"{_path(self._number)}.renewed", b"")


@contextmanager
def hold_lease(storage: Storage, now: Callable[[], float]) -> Iterator[Lease]:
    """`now` is the store's own clock, so that the drivers' clocks need not agree."""
    with _sign_of_life() as token:
        number = _claim_next(storage, now, token)
        lease, ended = RenewedLease(storage, number), threading.Event()
        renewer = threading.Thread(target=lease.renew_until, args=[ended], daemon=True)
        renewer.start()
        try:
            yield lease
        finally:
            ended.set()
            renewer.join()
            with suppress(OSError):
                storage.write(f"{_path(number)}.released", b"")


def is_held(storage: Storage, now: Callable[[], float]) -> bool:
    return _is_live(_highest_claim(storage, _files(storage)), now)


def _claim_next(storage: Storage, now: Callable[[], float], token: str) -> int:
    files = _files(storage)
    last = _highest_claim(storage, files)
    if last and _is_live(last, now):
        raise _busy(storage, last.claimant.holder)
    number = next(n for n in itertools.count(last.number + 1 if last else 1) if n not in files)
    claimant = _Claimant(f"process {os.getpid()} on {socket.gethostname()}", token)
    try:
        storage.publish(_path(number), json.dumps(claimant._asdict()).encode())
    except FileExistsError:
        raise _busy(storage, "just started") from None
    # Old claims are removed, so a very slow claimant can publish a number that is long past.
    if not _is_highest(storage, number):
        raise _busy(storage, "just started")
    for old in (old for old in files if old < number):
        for entry in files[old]:
            with suppress(FileNotFoundError):
                if _claimant(storage, entry) if entry.path == _path(old) else not entry.size:
                    storage.delete(entry.path)
    return number


def _busy(storage: Storage, holder: str) -> StoreBusyError:
    return StoreBusyError(
        f"{storage.uri} is being written by another mrcrawl ({holder}). Wait for it to end, or "
        f"stop it. If it has died, the store is free within {LEASE_SECONDS:.0f} s."
    )


def _is_live(claim: _Claim | None, now: Callable[[], float]) -> bool:
    if claim is None or claim.released or now() - claim.renewed_at > LEASE_SECONDS:
        return False
    return not _has_died(_lock_file(claim.claimant.token))


def _is_highest(storage: Storage, number: int) -> bool:
    files = _files(storage)
    higher = {other: entries for other, entries in files.items() if other > number}
    return number in files and _highest_claim(storage, higher) is None


def _files(storage: Storage) -> dict[int, list[Entry]]:
    """What is named like a claim or its marks, by number."""
    files: dict[int, list[Entry]] = {}
    for entry in storage.list("leases"):
        if name := _NAME.fullmatch(entry.path):
            files.setdefault(int(name[1]), []).append(entry)
    return files


def _highest_claim(storage: Storage, files: dict[int, list[Entry]]) -> _Claim | None:
    for number, entries in sorted(files.items(), reverse=True):
        for entry in (entry for entry in entries if entry.path == _path(number)):
            try:
                claimant = _claimant(storage, entry)
            except FileNotFoundError:  # A later writer has just removed it.
                return _highest_claim(storage, _files(storage))
            if claimant:
                released = any(mark.path.endswith(".released") for mark in entries)
                renewed_at = max(mark.modified_at for mark in entries)
                return _Claim(number, claimant, renewed_at, released)
    return None


def _claimant(storage: Storage, entry: Entry) -> _Claimant | None:
    """None for someone else's file with a name like a claim's, such as a date."""
    try:
        return _Claimant(**json.loads(storage.read(entry.path, 0, 4096)))
    except (TypeError, ValueError):
        return None


def _path(number: int) -> str:
    return f"leases/{number:08d}"


@contextmanager
def _sign_of_life() -> Iterator[str]:
    """Lock a local file, so that on this machine a killed driver is replaced without a wait."""
    token = uuid.uuid4().hex
    with _lock_file(token).open("xb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield token
        finally:
            _lock_file(token).unlink(missing_ok=True)


def _lock_file(token: str) -> Path:
    return Path(tempfile.gettempdir(), f"mrcrawl-lease-{token}")


def _has_died(lock_file: Path) -> bool:
    """False also when there is no telling, as for a holder on another machine."""
    try:
        with lock_file.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
