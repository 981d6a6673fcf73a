"""The log that a writer keeps in its store, one file a run."""

import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final

from mrcrawl.store.storage import Storage

_SAVE_SECONDS: Final = 2.0
_PART_BYTES: Final = 256 * 2**10


class _StoreHandler(logging.Handler):
    """S3 cannot append, so the newest part of the log is written again as it grows."""

    def __init__(self, storage: Storage) -> None:
        super().__init__()
        formatter = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
        formatter.converter = time.gmtime
        self.setFormatter(formatter)
        self._storage = storage
        self._saved_at = 0.0
        self._start_part()

    def _start_part(self) -> None:
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        self._path, self._text = f"logs/{stamp}-{uuid.uuid4().hex[:4]}.log", bytearray()

    def emit(self, record: logging.LogRecord) -> None:
        self._text += f"{self.format(record)}\n".encode(errors="backslashreplace")
        if record.levelno > logging.DEBUG and time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        self._saved_at = time.monotonic()
        if self._text:
            # A full disk is for the crawl itself to report.
            with suppress(OSError):
                self._storage.write(self._path, bytes(self._text))
        if len(self._text) > _PART_BYTES:
            self._start_part()


@contextmanager
def store_log(storage: Storage) -> Iterator[None]:
    logger, handler = logging.getLogger("mrcrawl"), _StoreHandler(storage)
    level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        handler.save()
