"""The store's tables.

A table has buckets, and a bucket is a list of Parquet files from oldest to newest.
The rows that a file holds for a key replace those of all older files.
"""

from typing import Any, Final, NamedTuple

from mrcrawl import records
from mrcrawl.store import messages


class Table(NamedTuple):
    folder: str
    record: Any
    key: str | None = None
    """Without a key, rows are only ever added."""
    tombstone: str | None = None
    """A row in which this column is null only hides its key's older rows."""
    bulky: bool = False
    """A bucket may not fit in memory, so it is streamed, and never sorted."""
    compacted: bool = True

    @property
    def temporary(self) -> bool:
        return self.folder.startswith("tmp/")


URLS: Final = Table("urls", records.URLInfo, "url")
PAGES: Final = Table("pages", records.HTMLPage, "record_id", bulky=True)
LINKS: Final = Table("links", records.PageLink, "source", tombstone="target", bulky=True)
FETCHES: Final = Table("fetches", records.Fetch, bulky=True)
HOSTS: Final = Table("hosts", records.Host, "host")
ROBOTS: Final = Table("robots", records.Robots, "origin")
ROOTS: Final = Table("roots", records.Root, "prefix")
REPLAYS: Final = Table("replays", records.Replay, "url", compacted=False)
TEXTS: Final = Table("texts", records.Text, "digest", tombstone="url")
"""In buckets by digest."""
COOKIES: Final = Table("private/cookies", records.Cookies, "host")
"""In buckets by registered domain."""
CHANGES: Final = Table("changes", records.Change, bulky=True)
RANKS: Final = Table("ranks", records.Rank, "url")
SITERANKS: Final = Table("siteranks", records.SiteRank, "host")
INDEX: Final = Table("index", None, compacted=False)
"""Not Parquet: the files of the search index."""

COMMITTED: Final = (
    URLS, PAGES, LINKS, FETCHES, HOSTS, ROBOTS, ROOTS, REPLAYS, TEXTS, COOKIES, CHANGES, RANKS,
    SITERANKS, INDEX,
)  # fmt: skip

# What one job leaves for the next. The buckets of the first five are the fetch lists.
LIST_URLS: Final = Table("tmp/list-urls", records.URLInfo)
LIST_HOSTS: Final = Table("tmp/list-hosts", records.Host)
LIST_ROBOTS: Final = Table("tmp/list-robots", records.Robots)
LIST_CLOCK: Final = Table("tmp/list-clock", messages.Clock)
ANSWERS: Final = Table("tmp/answers", messages.Answer)
PARSED: Final = Table("tmp/parsed", messages.Parsed)
COPIES: Final = Table("tmp/copies", messages.Copy)
FOUND: Final = Table("tmp/found", messages.Found)

UPDATES: Final = {table.folder: table for table in (FETCHES, PARSED, COPIES, FOUND)}
"""The tables whose new files the update job folds into the URL table."""
