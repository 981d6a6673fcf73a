"""What there is to parse: a download's pending answers, or the bodies that are already stored."""

from collections.abc import Collection
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, conform, hosts_of, matching, strings, with_columns
from mrcrawl.pages.slices import Slice, rows_within
from mrcrawl.records import Outcome, State, Time
from mrcrawl.rules.sites import names_of
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import ANSWERS, UNREAD, URLS

FINAL: Final = (Outcome.OK, Outcome.REDIRECT, Outcome.NOT_FOUND)
"""The outcomes that replace a URL's page and links."""
_OF_THE_URL: Final = (
    "depth parent anchor attachment seeded paged listing gap family text_digest".split()
)


class Answer(NamedTuple):
    """A body, a redirect, or word that a page is gone."""

    url: str
    host: str
    outcome: str
    cause: str | None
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
    attachment: int
    seeded: bool
    paged: bool
    listing: bool
    """Whether an earlier version was a list."""
    gap: str | None
    family: str | None
    text_digest: str | None
    """Of the version that this one replaces."""
    previous_id: str | None
    """That version, if it is a page."""
    is_page: bool
    """Whether the URL has one now."""
    known_cause: str | None = None
    """What was wrong at the last visit."""


class Answers(NamedTuple):
    answers: pa.Table
    urls: pa.Table
    """Their rows of the URL table."""


def pending_answers(reader: TableReader, part: Slice) -> Answers:
    fetches = reader.read(ANSWERS, part.bucket)
    fetches = fetches.filter(among(fetches["outcome"], FINAL))
    fetches = rows_within(fetches, fetches["size"], part)
    urls = matching(reader.read(URLS, part.bucket, keys=fetches["url"]), "url", fetches["url"])
    answers = with_columns(
        fetches,
        **{name: urls[name] for name in _OF_THE_URL},
        is_page=pc.is_valid(urls["format"]),
        known_cause=urls["cause"],
        previous_id=pc.if_else(pc.is_valid(urls["format"]), urls["record_id"], None),
    )
    # A URL that was never there has no links to take away.
    matters = pc.not_equal(answers["outcome"], Outcome.NOT_FOUND)
    return Answers(
        conform(Answer, answers).filter(pc.or_(matters, urls["fetched_at"].is_valid())), urls
    )


def stored_answers(reader: TableReader, part: Slice, sites: Collection[str]) -> Answers:
    """The current bodies of some sites, and of the files that their pages link to elsewhere."""
    if UNREAD.folder in sites:
        return _unread_answers(reader, part)
    pieces = [reader.read(URLS, part.bucket, keys=[])]
    for rows in reader.scan(URLS, part.bucket):
        rows = rows.filter(pc.is_valid(rows["warc_file"]))
        pieces.append(rows if "*" in sites else rows.filter(_of_sites(rows, sites)))
    urls = pa.concat_tables(pieces)
    urls = rows_within(urls, urls["warc_length"], part)
    answers = with_columns(
        urls,
        outcome=pa.repeat(Outcome.OK.value, len(urls)),
        fetched_at=urls["record_at"],
        previous_id=urls["record_id"],
        is_page=pc.is_valid(urls["format"]),
    )
    return Answers(conform(Answer, answers), urls)


def _unread_answers(reader: TableReader, part: Slice) -> Answers:
    urls = reader.read(URLS, part.bucket, keys=reader.read(UNREAD, part.bucket)["url"])
    urls = rows_within(urls, urls["warc_length"].fill_null(0), part)
    states = strings([State.DONE, State.REDIRECTED, State.GONE])
    answers = with_columns(
        urls,
        outcome=strings(FINAL).take(pc.index_in(urls["state"], states)),
        fetched_at=pc.coalesce(urls["record_at"], urls["fetched_at"]),
        location=urls["redirect_to"],
        is_page=pc.is_valid(urls["format"]),
        previous_id=urls["record_id"],
    )
    return Answers(conform(Answer, answers), urls)


def earlier_answers(reader: TableReader, bucket: int, fetches: pa.Table) -> pa.Table:
    """Some fetches of bodies that have been replaced since. Reading them notes no change."""
    urls = matching(reader.read(URLS, bucket, keys=fetches["url"]), "url", fetches["url"])
    facts = {name: urls[name] for name in _OF_THE_URL}
    facts["is_page"] = pc.is_valid(urls["format"])
    return conform(Answer, with_columns(fetches, **facts, previous_id=fetches["record_id"]))


def _of_sites(rows: pa.Table, sites: Collection[str]) -> pa.ChunkedArray:
    def named(hosts: pa.ChunkedArray) -> pa.ChunkedArray:
        distinct = pc.unique(hosts).drop_null().to_pylist()
        return among(hosts, (h for h in distinct if any(name in sites for name in names_of(h))))

    is_file = pc.not_equal(rows["format"], "html").fill_null(False)
    return pc.or_(named(rows["host"]), pc.and_(is_file, named(hosts_of(rows["parent"]))))
