"""What HDFS and S3 stores share: whole-file uploads, ranged reads and a renewed lease."""

import io
import tempfile
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Any, Final, TypeVar

from mrcrawl.store.lease import hold_lease, is_held
from mrcrawl.store.storage import Lease, Storage

_WHOLE_FILE_BYTES: Final = 2 * 2**20
"""A smaller file is fetched in one request, which costs less than seeking in it."""
_READ_AHEAD_BYTES: Final = 2**20
_SPOOL_BYTES: Final = 8 * 2**20
_RETRY_PAUSES: Final = (0.5, 1, 2, 4, 8, 15, 15, 15)
"""In all, long enough for a standby name node to take over."""

T = TypeVar("T")


class UnavailableError(ConnectionError):
    """The service is there, but could not serve a request just now."""


class RemoteStorage(Storage):
    hadoop_uri: str
    """The same folder as Hadoop itself names it."""
    _has_answered = False

    @abstractmethod
    def home(self) -> "RemoteStorage":
        """A folder beyond the store, on the same service, for what all the user's crawls share."""

    @abstractmethod
    def _upload(self, path: str, file: IO[bytes]) -> None:
        """Store a seekable file from its start, replacing any of that name."""

    @abstractmethod
    def _size(self, path: str) -> int: ...

    @abstractmethod
    def _now(self) -> float:
        """The time by the clock that stamps the files."""

    def _retry(self, request: Callable[[], T]) -> T:
        """Sit out a failover or a lost network. A wrong address fails at once."""
        pauses = iter(_RETRY_PAUSES)
        while True:
            try:
                result = request()
            except OSError as error:
                passing = isinstance(error, ConnectionError)
                self._has_answered |= not passing or isinstance(error, UnavailableError)
                if not (passing and self._has_answered and (pause := next(pauses, None))):
                    raise
                time.sleep(pause)
            else:
                self._has_answered = True
                return result

    def open(self, path: str) -> IO[bytes]:
        head = self.read(path, 0, _WHOLE_FILE_BYTES)
        if len(head) < _WHOLE_FILE_BYTES:
            return io.BytesIO(head)
        return io.BufferedReader(_RangedFile(self, path, head, self._size(path)), _READ_AHEAD_BYTES)

    @contextmanager
    def create(self, path: str) -> Iterator[IO[bytes]]:
        with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as file:
            yield file
            self._upload(path, file)

    def lease(self) -> AbstractContextManager[Lease]:
        return hold_lease(self, self._now)

    def is_leased(self) -> bool:
        return is_held(self, self._now)


class _RangedFile(io.RawIOBase):
    def __init__(self, storage: Storage, path: str, head: bytes, size: int) -> None:
        self._storage, self._path, self._head, self._size = storage, path, head, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._take(self._size)

    def _take(self, most: int) -> bytes:
        end = min(self._position + most, self._size)
        data = self._head[self._position : end]
        start = self._position + len(data)
        if start < end:
            data += self._storage.read(self._path, start, end - start)
        self._position += len(data)
        return data
