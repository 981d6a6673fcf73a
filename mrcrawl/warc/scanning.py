"""Going through a whole WARC file, ours or another crawler's. Damage costs only its records."""

import hashlib
import re
from base64 import b32encode
from collections.abc import Iterator
from datetime import UTC, datetime
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Final, NamedTuple

from isal import isal_zlib

HEADER_BYTES: Final = 2**20
"""A record's header ends within so many bytes."""
_GZIP_START: Final = b"\x1f\x8b\x08"
_RECORD_START: Final = b"WARC/"
_PIECE_BYTES: Final = 2**14
_MEMORY_BYTES: Final = 4 * 2**20
_VERSION: Final = re.compile(rb"WARC/[01]\.\d+\r?\n")
_PLAIN_RECORD: Final = re.compile(rb"WARC/[01]\.\d+\r?\n[\w-]+:")
_END: Final = re.compile(rb"[\r\n]*(?:WARC/|\Z)")
_FIELD: Final = re.compile(r"\n([\w-]+)[ \t]*:[ \t]*([^\r\n]*)")


class Fields(dict[str, str]):
    """A record's header, by name in lower case. A field that it lacks is empty."""

    def __missing__(self, _: str) -> str:
        return ""

    @property
    def target(self) -> str:
        """wget puts it in angle brackets."""
        return self["warc-target-uri"].strip("<>").removeprefix("urn:conversion:")

    @property
    def time(self) -> float | None:
        try:
            date = datetime.fromisoformat(self["warc-date"])
            return round(date.replace(tzinfo=date.tzinfo or UTC).timestamp(), 3)
        except (ValueError, OverflowError):
            return None


class Member(NamedTuple):
    """A gzip member, or the stretch of a file from one that is damaged to the next that is not."""

    offset: int
    length: int
    whole: bool
    data: IO[bytes]
    """What could be unpacked. It is closed when the next member is asked for."""


class Record(NamedTuple):
    fields: Fields
    block: IO[bytes]
    """It is closed when the next record is asked for."""
    offset: int = 0
    length: int = 0
    """These two are of its gzip member."""


def members(stream: IO[bytes], most: int | None = None) -> Iterator[Member]:
    """Unpack each member, and keep the `most` first bytes of each."""
    size, offset = stream.seek(0, 2), 0
    while offset < size:
        with SpooledTemporaryFile(_MEMORY_BYTES) as data:
            end = _unpack(stream, offset, data, most)
            whole, end = end is not None, end or _next_member(stream, offset + 1) or size
            data.seek(0)
            yield Member(offset, end - offset, whole, data)
        offset = end


def _unpack(stream: IO[bytes], offset: int, data: IO[bytes], most: int | None) -> int | None:
    """Return where a member ends, or None if it is damaged."""
    unpacker = isal_zlib.decompressobj(31)
    stream.seek(offset)
    try:
        while not unpacker.eof and (piece := stream.read(_PIECE_BYTES)):
            plain, offset = unpacker.decompress(piece), offset + len(piece)
            if most is None or data.tell() < most:
                data.write(plain)
    except isal_zlib.error:  # type: ignore[misc]
        return None
    return offset - len(unpacker.unused_data) if unpacker.eof else None


def _next_member(stream: IO[bytes], start: int) -> int | None:
    """A body may hold gzip too, so a member counts only if it starts with a record."""
    for offset in _places(stream, start, _GZIP_START):
        stream.seek(offset)
        try:
            first = isal_zlib.decompressobj(31).decompress(stream.read(_PIECE_BYTES), 16)
        except isal_zlib.error:  # type: ignore[misc]
            continue
        if first.startswith(_RECORD_START):
            return offset
    return None


def _places(stream: IO[bytes], start: int, mark: bytes) -> Iterator[int]:
    while True:
        stream.seek(start)
        piece = stream.read(4 * _PIECE_BYTES)
        yield from (start + found.start() for found in re.finditer(re.escape(mark), piece))
        if len(piece) < 4 * _PIECE_BYTES:
            return
        start += len(piece) - len(mark) + 1


def read_fields(data: IO[bytes]) -> Fields | None:
    """Read a record's header, or return None if none starts here."""
    if not _VERSION.fullmatch(data.readline(16)):
        return None
    lines, room = [b"\n"], HEADER_BYTES
    while (line := data.readline(room)).strip(b"\r\n") and not _VERSION.search(line[-12:]):
        lines.append(line)
        room -= len(line)
    if line not in (b"\r\n", b"\n"):
        return None
    text = b"".join(lines).decode(errors="replace")
    return Fields((name.lower(), value.strip()) for name, value in _FIELD.findall(text))


def records(stream: IO[bytes]) -> Iterator[Record | None]:
    """Each record of a file that is plain, or gzipped whole or by record. None marks damage."""
    if not _is_gzipped(stream):
        yield from _plain_records(stream, trusted=True)
        return
    for member in members(stream):
        damaged = False
        for record in _plain_records(member.data, member.whole):
            damaged = record is None
            yield record and record._replace(offset=member.offset, length=member.length)
        if not (member.whole or damaged):
            yield None


def looks_like_warc(stream: IO[bytes]) -> bool:
    """Whether a record starts early in a file. Its first may be damaged."""
    stream.seek(0)
    start = stream.read(_MEMORY_BYTES)
    return _next_member(BytesIO(start), 0) is not None or bool(_PLAIN_RECORD.search(start))


def _is_gzipped(stream: IO[bytes]) -> bool:
    stream.seek(0)
    start = stream.read(_MEMORY_BYTES)
    member, plain = _next_member(BytesIO(start), 0), _PLAIN_RECORD.search(start)
    return start.startswith(_GZIP_START) or (
        member is not None and not (plain and plain.start() < member)
    )


def _plain_records(stream: IO[bytes], trusted: bool) -> Iterator[Record | None]:
    """Of a damaged member, which is not `trusted`, the last record does not count."""
    size, start = stream.seek(0, 2), 0
    while start < size:
        stream.seek(start)
        with SpooledTemporaryFile(_MEMORY_BYTES) as block:
            fields = read_fields(stream)
            end = fields and _copy_block(stream, fields, size, block)
            if fields and end and (trusted or end < size):
                yield Record(fields, block)
                start = end
            else:
                yield None
                start = next(_places(stream, start + 1, _RECORD_START + b"1."), size)


def _copy_block(stream: IO[bytes], fields: Fields, size: int, block: IO[bytes]) -> int | None:
    """Return where the next record starts, or None if the block is not as its header says."""
    stated, start = fields["content-length"], stream.tell()
    if not re.fullmatch(r"[0-9]{1,18}", stated) or (end := start + int(stated)) > size:
        return None
    stream.seek(end)
    if not (gap := _END.match(after := stream.read(64))) and not after.startswith(b"\r\n\r\n"):
        return None
    stream.seek(start)
    sha1 = hashlib.sha1(usedforsecurity=False)
    for at in range(start, end, _MEMORY_BYTES):
        piece = stream.read(min(_MEMORY_BYTES, end - at))
        sha1.update(piece)
        block.write(piece)
    block.seek(0)
    kind, _, digest = fields["warc-block-digest"].lower().partition(":")
    right = (b32encode(sha1.digest()).decode().lower(), sha1.hexdigest())
    # wget gives a revisit the digest of the block that it has left out.
    if kind == "sha1" and fields["warc-type"] in ("response", "resource") and digest not in right:
        return None
    return end + (len(gap[0].removesuffix(_RECORD_START)) if gap else 4)
