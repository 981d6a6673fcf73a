"""What the supervisor and its child say to each other, as pickles over a socket.

The child first sends True. Each request is the options and a batch of bodies. The child answers
with lists of packed documents: plain tuples pickle much faster than the records they stand for.
It names a body's format before reading it, so that a crash is blamed on the right one. Small web
pages are the exception, since a message for each would cost a sixth of their parsing.
A number of seconds moves the deadline, for OCR has a time limit of its own.
A child that cannot load a library sends the error, and ends.
"""

from dataclasses import fields
from operator import attrgetter
from typing import Any, Final

from mrcrawl.parse.document import Document
from mrcrawl.urls.links import Link

OUT_OF_MEMORY: Final = 3
"""The child's exit status at the memory limit."""
CUT_OFF: Final = "the download was cut off, so this is not the whole file"

_NAMES: Final = [field.name for field in fields(Document)]
_VALUES: Final = attrgetter(*_NAMES)
_LINKS: Final = _NAMES.index("links")


def pack(document: Document) -> list[Any]:
    values = list(_VALUES(document))
    values[_LINKS] = list(map(tuple, document.links))
    return values


def unpack(values: list[Any]) -> Document:
    values[_LINKS] = [tuple.__new__(Link, link) for link in values[_LINKS]]
    return Document(*values)


def ends_batch(document: Document) -> bool:
    """Both sides drop the rest of a batch after a large document, to bound the parent's memory."""
    return len(document.text) > 500_000 or len(document.links) > 10_000
