"""Slow readings of the store, made in the background so that no page waits for one."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

_KEPT: Final = 48
_AT_ONCE: Final = 4
_REST: Final = 4
"""While a crawl needs the cores, a reading rests for so many times as long as it took."""
_QUICK_SECONDS: Final = 1.0


class Reading(NamedTuple):
    value: Any
    """None until the first reading has ended."""
    pending: bool
    """A newer reading is to come."""


@dataclass(slots=True)
class _Entry:
    value: Any = None
    error: Exception | None = None
    version: Hashable = None
    reader: threading.Thread | None = None
    rest_until: float = 0.0


class Background:
    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock, self._slots = threading.Lock(), threading.Semaphore(_AT_ONCE)

    def get(
        self,
        key: Hashable,
        version: Hashable,
        read: Callable[[], Any],
        patience: float,
        sparing: bool = False,
    ) -> Reading:
        """The reading of this version if it is ready in time, or else the one before."""
        with self._lock:
            entry = self._entries.setdefault(key, _Entry())
            self._entries.move_to_end(key)
            if len(self._entries) > _KEPT:
                self._entries.popitem(last=False)
            resting = sparing and time.monotonic() < entry.rest_until
            reader = entry.reader if entry.value is None else None
            if entry.version != version and not (resting or entry.reader or entry.error):
                arguments = (entry, version, read)
                reader = threading.Thread(target=self._read, args=arguments, daemon=True)
                entry.reader = reader
                reader.start()
        if reader:
            reader.join(max(patience, 0))
        with self._lock:
            if error := entry.error:
                entry.error = None
                raise error
            return Reading(entry.value, entry.version != version)

    def _read(self, entry: _Entry, version: Hashable, read: Callable[[], Any]) -> None:
        with self._slots:
            started = time.monotonic()
            try:
                value = read()
            except Exception as error:
                with self._lock:
                    entry.error, entry.reader = error, None
                return
        taken = time.monotonic() - started
        with self._lock:
            entry.value, entry.version, entry.reader = value, version, None
            if taken > _QUICK_SECONDS:
                entry.rest_until = time.monotonic() + _REST * taken
