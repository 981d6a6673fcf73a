"""HTTP/1.1 messages on a connection: where a head and a body start and end.

http.client keeps no lines for the WARC, stops at a bad header line or the 101st, takes a negative
chunk size, and with urllib3's wrapping costs as much as all the rest of a download.
"""

import re
from collections.abc import Iterator, Mapping
from http.client import BadStatusLine, HTTPException, IncompleteRead, RemoteDisconnected
from io import BufferedReader
from typing import Final

MAX_HEAD_BYTES: Final = 256 * 2**10
PIECE_BYTES: Final = 2**16
_NAME: Final = r"[\w!#$%&'*+.^`|~-]+"
_REQUEST: Final = re.compile(rf"{_NAME} [!-~]+ HTTP/1\.1\r\n(?:{_NAME}: .*\n)*+\r\n", re.ASCII)
_HEADER_LINE: Final = re.compile(rf"({_NAME})[ \t]*:".encode())
_STATUS_LINE: Final = re.compile(rb"HTTP/\d(?:\.\d)? +[1-9]\d\d(?!\S)")
_CHUNK_LINE: Final = re.compile(rb"[ \t]*([0-9a-fA-F]+)[ \t]*[;\r\n]")
_FIELD: Final = re.compile(r"\n([^:\n]+):[ \t]*(.*[^ \t\r\n]|)")
_FOLD: Final = re.compile(rb"\r?\n[ \t]+")


class HeadTooLongError(Exception):
    pass


def request_head(method: str, target: str, headers: Mapping[str, str]) -> bytes:
    lines = [f"{name}: {value}\r\n" for name, value in headers.items()]
    head = f"{method} {target} HTTP/1.1\r\n{''.join(lines)}\r\n"
    if not (_REQUEST.fullmatch(head) and head.count("\n") == head.count("\r") == len(lines) + 2):
        raise ValueError("the request has a line break in a header, or a name that is no word")
    return head.encode("latin-1")


class Reply:
    """A response whose head has been read."""

    def __init__(self, file: BufferedReader, method: str) -> None:
        self._file = file
        self.head = _read_head(file)
        """The status line and header lines, as they came."""
        self._version, status, *_ = self.head[0].split()
        self.status = int(status)
        self.values: dict[str, list[str]] = {}
        """Each header's values, by its name in lower case."""
        for name, value in _FIELD.findall(_FOLD.sub(b" ", b"".join(self.head)).decode("latin-1")):
            self.values.setdefault(name.lower(), []).append(value)
        self.headers = dict(zip(self.values, map(", ".join, self.values.values()), strict=True))
        """By name in lower case. The values of a repeated header stand between commas."""
        has_body = self.status not in (204, 304) and method != "HEAD"
        self._chunked = has_body and "chunked" in self.headers.get("transfer-encoding", "").lower()
        self.length = 0 if not has_body else None if self._chunked else _length(self.headers)
        self.reusable = False
        """The body has been read to its end, and the connection can carry another request."""

    def pieces(self) -> Iterator[bytes]:
        """The body, without its chunking but still under its Content-Encoding."""
        if self._chunked:
            yield from self._chunks()
        elif self.length is not None:
            yield from self._next(self.length)
        else:
            yield from iter(lambda: self._file.read1(PIECE_BYTES), b"")
            return
        wish = self.headers.get("connection", "").lower()
        self.reusable = "keep-alive" in wish or self._version == b"HTTP/1.1"
        self.reusable &= "close" not in wish

    def _chunks(self) -> Iterator[bytes]:
        while True:
            line = self._file.readline(PIECE_BYTES)
            if not (match := _CHUNK_LINE.match(line + b"\n")):
                raise HTTPException("a chunk has no valid size") if line else IncompleteRead(b"")
            if not (size := int(match[1], 16)):
                break
            yield from self._next(size)
            self._file.readline(2)
        while self._file.readline(PIECE_BYTES).strip():  # Trailers.
            pass

    def _next(self, size: int) -> Iterator[bytes]:
        while size:
            if not (piece := self._file.read1(min(size, PIECE_BYTES))):
                raise IncompleteRead(b"")
            size -= len(piece)
            yield piece


def _length(headers: Mapping[str, str]) -> int | None:
    if (stated := headers.get("content-length", "")).isdecimal():
        return int(stated[:30])
    lengths = {part.strip() for part in stated.split(",")} - {""}
    if not lengths or not all(map(str.isdecimal, lengths)):
        return None
    length, *others = {int(digits[:30]) for digits in lengths}
    if others:
        raise HTTPException("its Content-Length headers disagree")
    return length


def _read_head(file: BufferedReader) -> list[bytes]:
    """The lines of the final response's head, less those that a browser would pass over."""
    head: list[bytes] = []
    size = 0
    while line := file.readline(MAX_HEAD_BYTES):
        if (size := size + len(line)) >= MAX_HEAD_BYTES:
            raise HeadTooLongError
        if not head:
            if line.strip() and not _STATUS_LINE.match(line):
                raise BadStatusLine("")
            head += [line] if line.strip() else []
        elif match := _HEADER_LINE.match(line):
            head.append(match[1] + line[match.end() - 1 :])
        elif line.strip(b"\r\n"):
            head += [line] if line[0] in b" \t" and len(head) > 1 else []
        elif head[0].split()[1].startswith(b"1"):  # Such as 103 Early Hints.
            head = []
        else:
            return [*head, line]
    raise IncompleteRead(b"") if head else RemoteDisconnected("")
