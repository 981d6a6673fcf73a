"""Marking pages whose main text another page has too."""

import hashlib
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Final, NamedTuple

from mrcrawl.records import Copy, Text
from mrcrawl.urls.normalize import host_of

_WIDE: Final = re.compile("[\u3000\ufb00-\ufb06\uff01-\uffee]+")
_SPACES: Final = b" \t\n\v\f\r"
_ONLY_DIGITS: Final = bytes(byte if byte in b"0123456789" else 32 for byte in range(256))


class TextChange(NamedTuple):
    """A page has come to have a main text, or no longer has it."""

    digest: str
    url: str
    depth: int
    present: bool


def text_digest(text: str) -> str | None:
    """Texts that differ only in white space, or in the width of their letters, are the same."""
    words = text.encode()
    if b"\xef" in words or b"\xe3" in words:  # Their first bytes are far quicker to look for.
        words = _WIDE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text).encode()
    words = words.replace(b"\xc2\xa0", b" ") if b"\xc2" in words else words
    # Splitting all the words is slow. Spaces matter where they part figures, as in a table's row.
    signs, figures = words.translate(None, _SPACES), words.translate(_ONLY_DIGITS).split()
    digest = hashlib.sha1(b" ".join([signs, *figures]), usedforsecurity=False)
    return digest.hexdigest()[:32] if signs else None


def checksum(text: str) -> int:
    """The length of a text and the sum of its bytes, which sorting its lines leaves as they are."""
    return len(text) << 16 | zlib.adler32(text.encode()) & 0xFFFF


def regroup(known: list[Text], changes: list[TextChange]) -> tuple[list[Text], list[Copy]]:
    """The new members of each changed text, and the pages whose mark changes.

    The first page to have a text is its original, for as long as it keeps the text.
    """
    marks: dict[str, dict[str, str | None]] = defaultdict(dict)
    for row in sorted(known, key=lambda row: row.duplicate_of is not None):
        marks[row.digest][str(row.url)] = row.duplicate_of
    for change in sorted(changes, key=lambda c: (c.depth, len(c.url), c.url)):
        if change.present:
            marks[change.digest].setdefault(change.url, None)
        else:
            marks[change.digest].pop(change.url, None)
    texts = [row for digest, members in marks.items() for row in _members(digest, members)]
    copies = [
        Copy(row.url, host_of(row.url), row.digest, row.duplicate_of)
        for row in texts
        if row.url and row.duplicate_of != marks[row.digest][row.url]
    ]
    return texts, copies


def _members(digest: str, members: dict[str, str | None]) -> Iterator[Text]:
    original, *others = members or [None]
    yield Text(digest, original)
    yield from (Text(digest, url, original) for url in others)
