"""A response's body as it arrives, and the range requests that resume it (RFC 9110, 14)."""

import hashlib
import re
from base64 import b32encode
from collections.abc import Callable, Mapping
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Final

from mrcrawl.net import machine
from mrcrawl.net.framing import Reply

_MEMORY_BYTES: Final = 256 * 2**10
"""A longer body waits in a temporary file, so that hundreds at once take little memory."""
_TELLING_BYTES: Final = 2048
_CONTENT_RANGE: Final = re.compile(r"bytes[ =](\d{1,30})-\d+/(\d{1,30})", re.ASCII | re.IGNORECASE)


class TemporaryFileError(Exception):
    pass


def digest_label(sha1: bytes) -> str:
    """A digest as WARC files and the tables spell it."""
    return f"sha1:{b32encode(sha1).decode()}"


class Body:
    def __init__(self, length: int | None, limit: int) -> None:
        is_short = length is not None and length <= _MEMORY_BYTES
        self.file: IO[bytes] = BytesIO() if is_short else SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self.length, self.limit, self.size, self.truncated = length, limit, 0, False
        self._sha1 = hashlib.sha1(usedforsecurity=False)
        self.unwanted: str | None = None

    @property
    def digest(self) -> str:
        return digest_label(self._sha1.digest())

    def add(self, data: bytes) -> None:
        """Append as much as the limit allows."""
        if self.size + len(data) > self.limit:
            data, self.truncated = data[: self.limit - self.size], True
        try:
            self.file.write(data)
            self.file.flush()
        except OSError as error:
            # With no file to spare, tempfile says that it finds no folder.
            machine.require_spare_files()
            raise TemporaryFileError(error.strerror) from None
        self._sha1.update(data)
        self.size += len(data)

    def judge(self, unwanted: Callable[[bytes], str | None], added: int) -> None:
        """Once there are enough bytes to tell what the body is, cut it off if it is not wanted."""
        if self.size - added < min(_TELLING_BYTES, self.length or _TELLING_BYTES) <= self.size:
            self.file.seek(0)
            self.unwanted = unwanted(self.file.read())
            self.truncated |= bool(self.unwanted) and self.size != self.length


def validator(reply: Reply) -> str | None:
    """Return the If-Range value with which the rest of a body may be asked for, if it may be."""
    headers = reply.headers
    refuses = headers.get("accept-ranges", "").lower() == "none" or "retry-after" in headers
    if reply.status != 200 or not reply.length or refuses:
        return None
    value = headers.get("etag") or headers.get("last-modified", "")
    # Neither a weak tag nor the present second stands for exact bytes.
    is_weak = value.startswith("W/") or value == headers.get("date")
    return value if value and value.isprintable() and not is_weak else None


def range_headers(headers: Mapping[str, str], start: int, if_range: str) -> dict[str, str]:
    """Return a request's headers, changed to ask for the body from `start` on."""
    unconditional = {k: v for k, v in headers.items() if not k.lower().startswith("if-")}
    return unconditional | {"Range": f"bytes={start}-", "If-Range": if_range}


def continues(first: Reply, part: Reply, start: int) -> bool:
    """Whether a reply holds the first one's bytes from `start` on. Some servers ignore If-Range."""
    stated = _CONTENT_RANGE.fullmatch(part.headers.get("content-range", ""))
    name = "etag" if first.headers.get("etag") else "last-modified"
    return (
        part.status == 206
        and stated is not None
        and (int(stated[1]), int(stated[2])) == (start, first.length)
        and part.headers.get(name, first.headers[name]) == first.headers[name]
        and part.headers.get("content-encoding") == first.headers.get("content-encoding")
    )
