"""Telling from its first bytes that a body is of no format that the crawl keeps."""

from collections.abc import Collection, Mapping
from io import BytesIO
from typing import Final

from mrcrawl.parse.detect import possible_formats
from mrcrawl.parse.document import Body
from mrcrawl.parse.formats import READERS
from mrcrawl.warc.writing import decode

_WITH_LINKS: Final = {"html", "sitemap", "feed", "json", "xml"}
"""They are downloaded in any case, since they lead to the others."""
_PLAIN_BYTES: Final = 64 * 2**10


def other_format(
    url: str, wanted: Collection[str], headers: Mapping[str, str], start: bytes
) -> str | None:
    """What a body is, if it can be none of the wanted formats."""
    if any(name not in READERS for name in wanted):  # A plug-in knows its own by the whole body.
        return None
    try:
        start, _ = decode(BytesIO(start), headers.get("content-encoding"), _PLAIN_BYTES)
    except ValueError:
        return None
    possible = possible_formats(Body(url, start, headers.get("content-type")))
    if not possible or any(name in wanted or name in _WITH_LINKS for name in possible):
        return None
    return " or ".join(possible[:4])
