"""What a parser is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from mrcrawl.urls.links import Link


@dataclass(frozen=True, slots=True)
class Body:
    url: str
    data: bytes
    """With any Content-Encoding undone."""
    content_type: str | None = None
    """The Content-Type header as sent. Servers lie, so the bytes decide the format."""
    truncated: bool = False
    """The download was cut at a limit, so this is not the whole file."""


@dataclass(frozen=True, slots=True)
class ParseOptions:
    parse_timeout: float = 60.0
    """Seconds for one body."""
    parse_memory: int = 2**30
    """Bytes for the process that parses."""
    pdf_reader: str = "pdfium"
    assets: bool = False
    """Also list the images, styles and scripts that a page or style sheet needs."""


@dataclass(frozen=True, slots=True)
class Document:
    format: str
    title: str = ""
    text: str = ""
    main_text: str = ""
    links: Sequence[Link] = ()
    nofollow: bool = False
    """The document asks that none of its links be followed."""
    charset: str | None = None
    language: str | None = None
    published: str | None = None
    """An ISO 8601 date, where the document states one."""
    scanned: bool = False
    parse_error: str | None = None
