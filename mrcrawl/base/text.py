"""The text of the files that users hand us."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO, Final

from w3lib.encoding import html_to_unicode, read_bom

MAX_LINE_BYTES: Final = 4 * 2**20


def decode_text(data: bytes) -> str:
    """Decode as a browser would, without the byte order mark."""
    # A few characters are too little to go by, so the address tips the guess towards GBK.
    return html_to_unicode(None, data, url="http://example.cn/")[1]


def decode_lines(stream: BinaryIO, start: bytes = b"") -> Iterator[str]:
    """`decode_text` for a stream of any size. Lines end in a line feed, except maybe the last.

    `start` is what was already read from the stream. A line that is far over MAX_LINE_BYTES
    raises ValueError.
    """
    blocks = _blocks(stream, start)
    return chain.from_iterable(io.StringIO(text, newline=None) for text in blocks)


def _blocks(stream: BinaryIO, start: bytes) -> Iterator[str]:
    """Runs of whole lines, each decoded as if it were the file."""
    data = start + stream.read(MAX_LINE_BYTES)
    encoding, mark = read_bom(data)
    line_ends = [end.encode(encoding or "ascii") for end in "\n\r"]
    mark = mark or b""
    data = data[len(mark) :]
    while more := stream.read(MAX_LINE_BYTES):
        end = _last_line_end(data, line_ends)
        if not end and len(data) > MAX_LINE_BYTES:
            raise ValueError(f"a line is longer than {MAX_LINE_BYTES // 2**20} MiB")
        yield decode_text(mark + data[:end])
        data = data[end:] + more
    yield decode_text(mark + data)


def _last_line_end(data: bytes, line_ends: list[bytes]) -> int:
    for line_end in line_ends:
        # Not the very last character, which may be the first half of CR LF.
        width = len(line_end)
        at = data.rfind(line_end, 0, -width)
        while at > 0 and at % width:
            at = data.rfind(line_end, 0, at + 1)
        if at >= 0:
            return at + width
    return 0
