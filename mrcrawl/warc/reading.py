"""Reading responses back from the store's WARC files."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Final, NamedTuple, Protocol
from urllib.parse import unquote_to_bytes

from isal import igzip, isal_zlib

from mrcrawl.base.errors import CrawlError, DamagedError
from mrcrawl.store.storage import Storage
from mrcrawl.warc.writing import HEAD_FIELD, decode

_READ_BYTES: Final = 8 * 2**20
_GAP_BYTES: Final = 256 * 2**10
"""Records this close together cost less to read in one request than in two."""
_HEAD: Final = re.compile(rf"\n{HEAD_FIELD}: (\S+)".encode())


class Placed(Protocol):
    @property
    def warc_file(self) -> str | None: ...
    @property
    def warc_offset(self) -> int | None: ...
    @property
    def warc_length(self) -> int | None: ...


class Stored(NamedTuple):
    headers: dict[str, bytes]
    """By name in lower case. The values of a repeated header are on lines of their own."""
    body: bytes
    """With its Content-Encoding undone."""
    truncated: bool
    error: str | None

    def header(self, name: str) -> str | None:
        """The last value of a header."""
        value = self.headers.get(name)
        return None if value is None else value.rpartition(b"\n")[2].decode(errors="replace")


def read_responses(storage: Storage, places: Sequence[Placed], limit: int) -> Iterator[Stored]:
    """The response at each place, in order. Neighbours are read in one request."""
    spans = [(str(p.warc_file), p.warc_offset or 0, p.warc_length or 0) for p in places]
    first = 0
    while first < len(spans):
        path, start, length = spans[first]
        last, end = first + 1, start + length
        while last < len(spans):
            other, offset, length = spans[last]
            if other != path or not 0 <= offset - end < _GAP_BYTES:
                break
            if offset + length - start > _READ_BYTES:
                break
            last, end = last + 1, offset + length
        if places[first].warc_file is None:
            raise CrawlError("This body was lost with its WARC file. A crawl fetches it again.")
        try:
            yield from _read_run(storage, spans[first:last], limit)
        except FileNotFoundError:
            raise DamagedError(storage.uri, path, "missing") from None
        except (isal_zlib.error, igzip.BadGzipFile, EOFError):  # type: ignore[misc]
            raise DamagedError(storage.uri, path, "damaged") from None
        first = last


def _read_run(storage: Storage, spans: list[tuple[str, int, int]], limit: int) -> Iterator[Stored]:
    (path, start, _), end = spans[0], spans[-1][1] + spans[-1][2]
    if end - start > _READ_BYTES:
        with storage.open(path) as stream:
            stream.seek(start)
            yield _response(igzip.IGzipFile(fileobj=stream), limit)
        return
    data = storage.read(path, start, end - start)
    for _, offset, length in spans:
        member = data[offset - start : offset - start + length]
        yield _response(io.BytesIO(isal_zlib.decompress(member, 31)), limit)


def _response(record: io.BufferedIOBase, limit: int) -> Stored:
    fields = b"".join(takewhile(b"\r\n".__ne__, record))
    if not fields:
        raise EOFError
    if head := _HEAD.search(fields):
        headers, head_size = _read_head(io.BytesIO(unquote_to_bytes(head[1])))[0], 0
    else:
        headers, head_size = _read_head(record)
    body = _Payload(record, int(fields.rpartition(b"Content-Length:")[2]) - head_size)
    encoding = headers.get("content-encoding", b"").replace(b"\n", b",").decode("latin-1")
    try:
        data, cut = decode(body, encoding, limit)  # type: ignore[arg-type]
    except ValueError as error:
        return Stored(headers, b"", False, str(error))
    return Stored(headers, data, cut or b"\nWARC-Truncated:" in fields, None)


def _read_head(record: io.BufferedIOBase) -> tuple[dict[str, bytes], int]:
    """Header values stay bytes, since a file name may be in any encoding."""
    headers: dict[str, bytes] = {}
    name, size = "", len(record.readline())
    while True:
        line = record.readline()
        size += len(line)
        if line in (b"\r\n", b""):
            return headers, size
        if line.startswith((b" ", b"\t")):
            headers[name] = headers.get(name, b"") + b" " + line.strip()
            continue
        raw_name, _, value = line.partition(b":")
        name, value = raw_name.decode("latin-1").lower(), value.strip()
        headers[name] = headers[name] + b"\n" + value if name in headers else value


class _Payload(io.RawIOBase):
    """The rest of a record's block."""

    def __init__(self, record: io.BufferedIOBase, size: int) -> None:
        self._record, self._left = record, size

    def read(self, size: int = -1) -> bytes:
        data = self._record.read(self._left if size < 0 else min(size, self._left))
        self._left -= len(data)
        return data
