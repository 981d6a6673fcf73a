"""Marking pages whose main text another page has too."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from mrcrawl.messages import Copy, TextChange
from mrcrawl.records import Text
from mrcrawl.urls.normalize import host_of


def text_digest(text: str) -> str | None:
    """Texts that differ only in white space, or in the width of their letters, are the same."""
    if not text.isascii():
        # Without its no-break spaces most text is normal already, which is quick to see.
        text = unicodedata.normalize("NFKC", text.replace("\xa0", " "))
    words = b" ".join(text.encode().split())
    return hashlib.sha1(words, usedforsecurity=False).hexdigest()[:32] if words else None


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
