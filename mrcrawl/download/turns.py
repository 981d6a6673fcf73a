"""Lending a server to a page that needs its scripts or data, whichever task that page is in.

Each download task names itself in `owners/`. A guest writes a ticket for the server in `guests/`,
and withdraws it unless it is the only one. Each task whose fetch list could have that server then
stops asking it, waits out its pause, and signs the ticket. The guest removes the ticket once its
own pause is over. Both sides write before they look, so neither can miss the other.
"""

import hashlib
import random
import secrets
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Final, NamedTuple, Self

from mrcrawl.download.requester import Requester
from mrcrawl.net.transport import AbortedError
from mrcrawl.store.snapshot import TableReader

HOLD_SECONDS: Final = 30.0
"""A guest starts no request with an older ticket."""
_LAPSE_SECONDS: Final = 300.0
"""A ticket that is still there so long after it was first seen was left by a task that died."""


class Owner(NamedTuple):
    round: int
    lists: int
    number: int

    @property
    def name(self) -> str:
        return "-".join(map(str, self))

    def may_have(self, ticket: str) -> bool:
        return int(ticket.partition("-")[0]) % self.lists == self.number


class Turns:
    def __init__(
        self, reader: TableReader, folder: str, owner: Owner, abort: threading.Event
    ) -> None:
        self._reader, self._storage, self._folder = reader, reader.storage, folder
        self._owner, self._abort = owner, abort
        self._first_seen: dict[str, float] = {}
        self._stems: dict[str, str] = {}
        self._lent: list[Requester] = []

    def __enter__(self) -> Self:
        self._storage.write(f"{self._folder}/owners/{self._owner.name}", b"")
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._storage.delete(f"{self._folder}/owners/{self._owner.name}")

    def lend(self, requesters: Mapping[str, Requester]) -> None:
        """Hold this task's servers that guests want, and sign the tickets of those at rest."""
        names, lent = self._names("guests"), []
        for ticket in filter(self._owner.may_have, self._tickets(names)):
            self._stems = self._stems or {self._stem(server): server for server in requesters}
            if requester := requesters.get(self._stems.get(ticket.rpartition("-")[0], "")):
                requester.is_lent = True
                lent.append(requester)
            is_resting = not requester or (
                not requester.asking and requester.ready_at <= time.time()
            )
            if is_resting and (signed := f"{ticket}+{self._owner.name}") not in names:
                self._storage.write(f"{self._folder}/guests/{signed}", b"")
        for requester in self._lent:
            requester.is_lent = requester in lent
        self._lent = lent

    def take(self, server: str, seconds: float) -> str | None:
        """Return a signed ticket, or None if there is none to be had in so many seconds."""
        stem, give_up_at = self._stem(server), time.monotonic() + min(seconds, _LAPSE_SECONDS / 2)
        while time.monotonic() < give_up_at:
            if not self._wanting(stem):
                ticket, is_signed = f"{stem}-{secrets.token_hex(6)}", False
                self._storage.write(f"{self._folder}/guests/{ticket}", b"")
                try:
                    is_signed = self._wanting(stem) == [ticket] and self._signed(ticket, give_up_at)
                finally:
                    if not is_signed:
                        self.give_back(ticket)
                if is_signed:
                    return ticket
            self._wait(random.uniform(1, 3))
        return None

    def give_back(self, ticket: str) -> None:
        for name in sorted(self._names("guests")):
            if name.startswith(ticket):
                self._storage.delete(f"{self._folder}/guests/{name}")

    def _signed(self, ticket: str, give_up_at: float) -> bool:
        while time.monotonic() < give_up_at:
            owners = (Owner(*map(int, name.split("-"))) for name in self._names("owners"))
            wanted = {f"{ticket}+{owner.name}" for owner in owners if owner.may_have(ticket)}
            if wanted <= self._names("guests"):
                return True
            self._wait(0.5)
        return False

    def _stem(self, server: str) -> str:
        return (
            f"{self._reader.bucket_of(server)}-{hashlib.sha256(server.encode()).hexdigest()[:16]}"
        )

    def _wanting(self, stem: str) -> list[str]:
        return [name for name in self._tickets(self._names("guests")) if name.startswith(stem)]

    def _tickets(self, names: set[str]) -> list[str]:
        now = time.monotonic()
        tickets = (name for name in names if "+" not in name)
        return [t for t in tickets if now - self._first_seen.setdefault(t, now) < _LAPSE_SECONDS]

    def _names(self, folder: str) -> set[str]:
        """A storage's unfinished files have dots in their names."""
        paths = (entry.path for entry in self._storage.list(f"{self._folder}/{folder}"))
        return {name for path in paths if "." not in (name := path.rpartition("/")[2])}

    def _wait(self, polls: float) -> None:
        if self._abort.wait(polls * self._storage.poll_seconds):
            raise AbortedError
