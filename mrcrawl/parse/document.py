"""What a parser is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mrcrawl.parse.fields.plan import FieldPlan
from mrcrawl.urls.links import Link


class ItemPlan(NamedTuple):
    """How the entries of a JSON list become links."""

    items: str
    link: str
    title: str | None


class PagePlan(NamedTuple):
    """What site rules want from one body."""

    fields: tuple[FieldPlan, ...] = ()
    later: tuple[str, ...] = ()
    """The URLs of the pages that follow it in its list."""
    page_count: str | None = None
    """A pattern that finds how many pages the list really has."""
    items: ItemPlan | None = None
    number: int = 1
    """Its place in its list."""


@dataclass(frozen=True, slots=True)
class Body:
    url: str
    data: bytes
    """With any Content-Encoding undone."""
    content_type: str | None = None
    """The Content-Type header as sent. Servers lie, so the bytes decide the format."""
    truncated: bool = False
    """The download was cut at a limit, so this is not the whole file."""
    plan: PagePlan | None = None
    attached: bool = False
    """It is wanted as a document. Only such a picture is read."""


@dataclass(frozen=True, slots=True)
class ParseOptions:
    parse_timeout: float = 60.0
    """Seconds for one body."""
    parse_memory: int = 2**30
    """Bytes for the process that parses."""
    pdf_reader: str = "pdfium"
    assets: bool = False
    """Also list the images, styles and scripts that a page or style sheet needs."""
    markdown: bool = False
    """Also give the main text as Markdown."""
    ocr_pages: int = 0
    """Pages of one body that OCR may read. It is 0 where OCR is not installed."""
    ocr_timeout: float = 300.0
    ocr_memory: int = 2**31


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
    listing: bool = False
    """Its structure shows it to be a list."""
    unordered: bool = False
    """The dates of that list show that its newest entries do not come first."""
    form: str | None = None
    """What its pager posts for the next page, URL-encoded."""
    ocr: bool = False
    """Some of the text was read from pictures."""
    has_scripts: bool = False
    gap: str | None = None
    """What it holds that could not be had, as a `records.Gap`."""
    fields: dict[str, Any] | None = None
    """None unless site rules have looked for some."""
    evidence: dict[str, dict[str, Any]] | None = None
    """Where each typed field was found."""
    markdown: str | None = None
    """The main text with its headings, lists, tables and links. None unless it was asked for."""
    raw_title: str = ""
    """The title element or file property, of which `title` keeps only what is the headline."""
    author: str | None = None
    description: str | None = None
    canonical: str | None = None
    """In normal form."""
    noindex: bool = False
    opt_out: str | None = None
    """The uses that it refuses, between commas."""
    spellings: dict[str, str] | None = None
    """The targets that it writes with a session id, and how."""
