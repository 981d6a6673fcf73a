"""The lease on a store that has no locks, built from files that can be created only once.

Each writer publishes the next numbered claim in `leases/`, and the highest claim holds the
store. It lapses when it is released, when it goes unrenewed, or when its process is seen to
have died.
"""

import fcntl
import json
import os
import socket
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final, NamedTuple

from mrcrawl.base.errors import CrawlError, StoreBusyError
from mrcrawl.store.storage import Lease, Storage

LEASE_SECONDS: Final = 60.0
"""How long a claim outlives its last renewal."""
RENEW_SECONDS: Final = 10.0


class _Claim(NamedTuple):
    number: int
    renewed_at: float
    released: bool


class RenewedLease(Lease):
    def __init__(self, storage: Storage, number: int) -> None:
        self._storage, self._number = storage, number

    def check(self) -> None:
        if _highest_claim(self._storage).number != self._number:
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
    return _holder(storage, _highest_claim(storage), now) is not None


def _claim_next(storage: Storage, now: Callable[[], float], token: str) -> int:
    last = _highest_claim(storage)
    if holder := _holder(storage, last, now):
        raise _busy(storage, holder)
    number = last.number + 1
    claim = {"holder": f"process {os.getpid()} on {socket.gethostname()}", "token": token}
    try:
        storage.publish(_path(number), json.dumps(claim).encode())
    except FileExistsError:
        raise _busy(storage, "just started") from None
    # Old claims are removed, so a very slow claimant can publish a number that is long past.
    if _highest_claim(storage).number != number:
        raise _busy(storage, "just started")
    for entry in list(storage.list("leases")):
        if _number(entry.path) < number:
            storage.delete(entry.path)
    return number


def _busy(storage: Storage, holder: str) -> StoreBusyError:
    return StoreBusyError(
        f"{storage.uri} is being written by another mrcrawl ({holder}). Wait for it to end, or "
        f"stop it. If it has died, the store is free within {LEASE_SECONDS:.0f} s."
    )


def _holder(storage: Storage, claim: _Claim, now: Callable[[], float]) -> str | None:
    if claim.released or now() - claim.renewed_at > LEASE_SECONDS:
        return None
    try:
        claimant = json.loads(storage.read(_path(claim.number)))
    except FileNotFoundError:
        return "just started"
    return None if _has_died(_lock_file(claimant["token"])) else str(claimant["holder"])


def _highest_claim(storage: Storage) -> _Claim:
    entries = list(storage.list("leases"))
    number = max((_number(entry.path) for entry in entries), default=0)
    if not number:
        return _Claim(0, 0.0, released=True)
    own = [entry for entry in entries if _number(entry.path) == number]
    released = any(entry.path.endswith(".released") for entry in own)
    return _Claim(number, max(entry.modified_at for entry in own), released)


def _path(number: int) -> str:
    return f"leases/{number:08d}"


def _number(path: str) -> int:
    digits = path.removeprefix("leases/").partition(".")[0]
    return int(digits) if digits.isdecimal() else 0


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
