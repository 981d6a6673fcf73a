"""Short forms of a text, by which its copies are found without reading it again."""

import hashlib
import re
import struct
import unicodedata
import zlib
from collections.abc import Iterator
from itertools import combinations
from typing import Final, NamedTuple

_WIDE: Final = re.compile("[\u3000\ufb00-\ufb06\uff01-\uffee]+")
_SPACES: Final = b" \t\v\f\r"
_ONLY_DIGITS: Final = bytes(byte if byte in b"0123456789" else 32 for byte in range(256))
_NUMERALS: Final = re.compile("[二三四五六七八九十壹贰叁肆伍陆柒捌玖\u0660-\u0669\u06f0-\u06f9]")
"""Without 一, which is part of too many words."""
_ADDRESS: Final = re.compile(rb"://[!-~]+")
_TELLING_FIGURES: Final = 24
"""So many bytes of figures tell a text from most others."""
_EDGE_LINES: Final = 12
"""A near copy's further lines are among so many at its start, or at its end."""
_MOST_ADDED: Final = 300
_LEAST_SHARED: Final = 80
"""These two are bytes."""


class Fingerprint(NamedTuple):
    digest: str | None = None
    """Texts that differ only in white space, or in the width of their letters, share it."""
    family: str | None = None
    """Texts share it if one has only some more lines, which are short and hold no figure."""
    lines: str | None = None
    """The sum of its lines' hashes and its size, then the hashes and sizes of its outer lines."""


def fingerprint(text: str) -> Fingerprint:
    words = _plain(text)
    # Splitting all the words is slow. Spaces matter where they part figures, as in a table's row.
    lines, figures = words.translate(None, _SPACES).split(b"\n"), _figures(words)
    if not (signs := b"".join(lines)):
        return Fingerprint()
    digest = _hashed(signs + b" " + figures if figures else signs)
    if len(signs) < _LEAST_SHARED:
        return Fingerprint(digest)
    if b"://" in words:  # A print view gives its page's address.
        figures = _figures(_ADDRESS.sub(b"", words))
    if b"\xe4" in words or b"\xe5" in words or b"\xd9" in words:
        figures += "".join(_NUMERALS.findall(text)).encode()
    longest = max(lines, key=len) if len(figures) < _TELLING_FIGURES else b""
    edge = lines if len(lines) <= 2 * _EDGE_LINES else lines[:_EDGE_LINES] + lines[-_EDGE_LINES:]
    total = sum(map(zlib.crc32, lines)) % 2**32
    numbers = (total, len(signs), *map(zlib.crc32, edge), *map(len, edge))
    packed = struct.pack(f"<{len(numbers)}I", *numbers)
    return Fingerprint(digest, _hashed(b"\n".join([figures, longest])), packed.hex())


def whole(lines: str) -> tuple[int, int]:
    """What stands for the text that has a fingerprint's `lines`."""
    return struct.unpack("<2I", bytes.fromhex(lines[:16]))


def shortened(lines: str, most: int) -> Iterator[tuple[int, int]]:
    """The same for each text that is left when up to `most` short lines are taken out."""
    total, size, *numbers = struct.unpack(f"<{len(lines) // 8}I", bytes.fromhex(lines))
    room, count = min(_MOST_ADDED, size // 3, size - _LEAST_SHARED), len(numbers) // 2
    short = [(h, n) for h, n in zip(numbers[:count], numbers[count:], strict=True) if 0 < n <= room]
    for taken in range(1, most + 1):
        for some in combinations(short, taken):
            hashes, sizes = map(sum, zip(*some, strict=True))
            if sizes <= room:
                yield (total - hashes) % 2**32, size - sizes


def figures_of(text: str) -> str:
    """A text's runs of digits and its numerals, between spaces."""
    return " ".join([*_figures(_plain(text)).decode().split(), *_NUMERALS.findall(text)])


def checksum(text: str) -> int:
    """The length of a text and the sum of its bytes, which sorting its lines leaves as they are."""
    return len(text) << 16 | zlib.adler32(text.encode()) & 0xFFFF


def _plain(text: str) -> bytes:
    words = text.encode()
    if b"\xef" in words or b"\xe3" in words:  # Their first bytes are far quicker to look for.
        words = _WIDE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text).encode()
    return words.replace(b"\xc2\xa0", b" ") if b"\xc2" in words else words


def _figures(words: bytes) -> bytes:
    return b" ".join(words.translate(_ONLY_DIGITS).split())


def _hashed(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()[:32]
