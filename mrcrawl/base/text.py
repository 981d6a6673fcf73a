"""The text of the files that users hand us."""

import io
from collections.abc import Callable, Iterator
from itertools import chain
from typing import BinaryIO, Final

from w3lib.encoding import read_bom

MAX_LINE_BYTES: Final = 4 * 2**20


def decode_text(data: bytes, guessed: Callable[[str], object] = lambda _: None) -> str:
    """Decode a file. `guessed` learns the encoding, unless it is ASCII or one of Unicode's."""
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=True)
    encoding = found["encoding"] or "utf-8"  # It names none for a file with control characters.
    text = data.decode(encoding, "replace")
    if not (text.isascii() or encoding.lower().startswith("utf")):
        guessed(encoding)
    return text


def guess_note(encoding: str, sample: str) -> str:
    """The message for a file in which something that matters rests on a guess."""
    return (
        f"the file is not in UTF-8, and was read as {encoding}, which gives {sample!r}. "
        "If that is wrong, save it as UTF-8."
    )


def decode_lines(
    stream: BinaryIO, start: bytes = b"", guessed: Callable[[str], object] = lambda _: None
) -> Iterator[str]:
    """`decode_text` for a stream of any size. Lines end in a line feed, except maybe the last.

    `start` is what was already read from the stream. A line that is far over MAX_LINE_BYTES
    raises ValueError.
    """
    blocks = (decode_text(block, guessed) for block in _blocks(stream, start))
    return chain.from_iterable(io.StringIO(text, newline=None) for text in blocks)


def _blocks(stream: BinaryIO, start: bytes) -> Iterator[bytes]:
    """Runs of whole lines, each with the file's byte order mark."""
    data = start + stream.read(MAX_LINE_BYTES)
    encoding, mark = read_bom(data)
    line_ends = [end.encode(encoding or "ascii") for end in "\n\r"]
    mark = mark or b""
    data = data[len(mark) :]
    while more := stream.read(MAX_LINE_BYTES):
        end = _last_line_end(data, line_ends)
        if not end and len(data) > MAX_LINE_BYTES:
            raise ValueError(f"a line is longer than {MAX_LINE_BYTES // 2**20} MiB")
        yield mark + data[:end]
        data = data[end:] + more
    yield mark + data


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
