"""The rows that pass from job to job within a round, and are never committed."""

from typing import NamedTuple

from mrcrawl.records import Time


class Found(NamedTuple):
    """A way to reach a URL. The fields mean what they do in URLInfo."""

    url: str
    host: str
    depth: int = 0
    parent: str | None = None
    seed: str | None = None
    score: float = 0.0
    anchor: str | None = None
    redirected_from: str | None = None
    hops: int = 0
    seeded: bool = False
    needed: bool = False
    trusted: bool = False
    paged: bool = False
    detour: int = 0
    acts: int = 0
    turned_to: bool = False
    """It is the next page of a list, and the page before it had news."""
    again: bool = False
    """A chain of redirects has come back here, which may have been to set a cookie."""
    modified_at: Time | None = None


class Candidate(NamedTuple):
    """A due URL that the next round could fetch."""

    url: str
    host: str
    depth: int
    score: float
    turn: int = 0
    """How many of its host's URLs come before it."""


class Clock(NamedTuple):
    """The times that bound a round's download."""

    seconds: float
    patience: float
    """How long a new host may take to answer robots.txt."""


class Answer(NamedTuple):
    """A final answer for the parse job: a body, a redirect, or word that a page is gone."""

    url: str
    host: str
    outcome: str
    fetched_at: Time
    location: str | None
    private: bool
    digest: str | None
    record_id: str | None
    warc_file: str | None
    warc_offset: int | None
    warc_length: int | None
    depth: int
    parent: str | None
    anchor: str | None
    text_digest: str | None
    """Of the version that this one replaces."""
    previous_id: str | None
    """That version, if it is a page."""
    work: int
    """About how much there is to parse, in bytes."""


class Parsed(NamedTuple):
    """What the URL table keeps of a parsed body. The fields mean what they do in URLInfo."""

    url: str
    host: str
    format: str | None
    reason: str | None
    parse_error: str | None
    text_digest: str | None
    listing: bool
    changed: bool
    """It differs from the version before in more than counters, clocks and the like."""
    cause: str | None = None


class TextChange(NamedTuple):
    """A page has come to have a main text, or no longer has it."""

    digest: str
    url: str
    depth: int
    present: bool


class Copy(NamedTuple):
    url: str
    host: str
    digest: str
    duplicate_of: str | None
