"""Slow readings of the store, made in the background so that no page waits for one."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

_KEPT: Final = 48
_AT_ONCE: Final = 4
_SLOW_AT_ONCE: Final = 2
"""Readings that need a sketch have their own places, so they hold up no others."""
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
    news: threading.Event | None = None
    """It is there while a reading is under way, and is set when that has something to show."""
    rest_until: float = 0.0


class Background:
    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock, self._slots = threading.Lock(), threading.Semaphore(_AT_ONCE)
        self._slow_slots = threading.Semaphore(_SLOW_AT_ONCE)

    def get(
        self,
        key: Hashable,
        version: Hashable,
        read: Callable[[], Any],
        patience: float,
        sparing: bool = False,
        sketch: Callable[[], Any] | None = None,
    ) -> Reading:
        """The reading of this version if it is ready in time, or else the one before.

        If there is none before, `sketch` quickly reads something to show meanwhile, or gives None.
        """
        with self._lock:
            entry = self._entries.setdefault(key, _Entry())
            self._entries.move_to_end(key)
            if len(self._entries) > _KEPT:
                self._entries.popitem(last=False)
            resting = sparing and time.monotonic() < entry.rest_until
            news = entry.news if entry.value is None else None
            if entry.version != version and not (resting or entry.news or entry.error):
                news = entry.news = threading.Event()
                arguments = (entry, news, version, read, sketch)
                threading.Thread(target=self._read, args=arguments, daemon=True).start()
        if news:
            news.wait(max(patience, 0))
        with self._lock:
            if error := entry.error:
                entry.error = None
                raise error
            return Reading(entry.value, entry.version != version)

    def _read(
        self,
        entry: _Entry,
        news: threading.Event,
        version: Hashable,
        read: Callable[[], Any],
        sketch: Callable[[], Any] | None,
    ) -> None:
        try:
            if sketch and entry.value is None:
                with self._slots:
                    entry.value = sketch()
                if entry.value is not None:
                    news.set()
            with self._slow_slots if sketch else self._slots:
                started = time.monotonic()
                value = read()
        except Exception as error:
            with self._lock:
                entry.error, entry.news = error, None
        else:
            taken = time.monotonic() - started
            with self._lock:
                entry.value, entry.version, entry.news = value, version, None
                if taken > _QUICK_SECONDS:
                    entry.rest_until = time.monotonic() + _REST * taken
        news.set()
