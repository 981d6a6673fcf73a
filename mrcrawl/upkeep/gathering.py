"""Making rows of the fetches table from WARC files: other crawlers', or the store's own."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, Final, NamedTuple

import pyarrow as pa
from pydantic import BaseModel

from mrcrawl.base.arrow import to_table, with_columns
from mrcrawl.download.challenges import challenge
from mrcrawl.download.handing_in import WarcFiles
from mrcrawl.download.walls import with_walls
from mrcrawl.net.outcomes import Verdict, judge
from mrcrawl.records import Fetch, Outcome, URLInfo
from mrcrawl.settings import Settings
from mrcrawl.store.commit import FileRef
from mrcrawl.store.storage import Storage, open_storage
from mrcrawl.store.tables import TEMPORARY, Table
from mrcrawl.upkeep.removal import Removal
from mrcrawl.upkeep.repacking import SMALL_BYTES
from mrcrawl.urls.normalize import host_of, normalize
from mrcrawl.warc.captures import Capture, address_in, captures
from mrcrawl.warc.scanning import records
from mrcrawl.warc.writing import Place

_MARKUP: Final = re.compile("html|xml(?!formats)|json", re.IGNORECASE)
_BATCH: Final = 20_000


class Clues(NamedTuple):
    """What a record tells beside its fetch, by which a lost row of the URL table is made again."""

    referer: str | None = None
    depth: int | None = None
    markup: bool | None = None
    """It is likely to have links. None says that there is no record to go by."""
    converted: bool = False
    imported: bool = False


Found = tuple[Fetch, Clues]


class Source(BaseModel):
    """The work of one mapper."""

    path: str | None = None
    """A WARC file: in the store, or by its absolute path or URI."""
    name: str = ""
    """As the user has given it."""
    is_new: bool = True
    """Otherwise only the damaged buckets may lack its rows."""
    buckets: list[int] = []
    """Buckets to go through, even if no record is theirs."""


class Note(NamedTuple):
    """How many records of an imported file were `read`, or left out for a reason."""

    name: str
    what: str
    records: int


NOTES: Final = Table(f"{TEMPORARY}notes", Note)


def from_own_file(storage: Storage, path: str, settings: Settings) -> Iterator[Found]:
    with storage.open(path) as stream:
        for capture in _wanted(captures(records(stream), 2**62, Counter()), settings, Counter()):
            fields, _, offset, length = capture.record
            yield _row(capture, Place(fields["warc-record-id"].strip("<>"), path, offset, length))


def place_of(path: str) -> tuple[Storage, str]:
    """The folder and the name of a file that is given by its absolute path or URI."""
    path, mark, options = path.partition("?auth=") if "://" in path else (path, "", "")
    folder, _, name = path.rpartition("/")
    return open_storage(f"{folder or '/'}{mark}{options}"), name


def from_other_file(
    stream: IO[bytes],
    settings: Settings,
    warcs: WarcFiles,
    written: list[FileRef],
    counts: Counter[str],
) -> Iterator[Found]:
    """Write the file's answers as the crawler writes its own. `counts` tells what is left out."""
    found = captures(records(stream), settings.max_bytes, counts)
    for capture in _wanted(found, settings, counts):
        # Another store's passes are not this one's.
        place, capture.page = None, capture.page._replace(pass_number=0)
        if capture.response.private:  # It may be a proxy's, or made up to get links trusted.
            address = address_in(host_of(capture.page.url))
            capture.response = replace(capture.response, address=address)
        capture.fetched_at = min(capture.fetched_at, round(time.time(), 3))
        counts["read"] += 1
        if capture.kind != "revisit":
            place = warcs.writer.write(capture.response, capture.fetched_at, None, capture.page)
        yield _row(capture, place)
        if warcs.writer.size >= 2 * SMALL_BYTES:
            written += warcs.finish(last=False)
    written += warcs.finish(last=True)


def _wanted(
    found: Iterable[Capture], settings: Settings, counts: Counter[str]
) -> Iterator[Capture]:
    forgotten = Removal(patterns=list(settings.forgotten))
    for capture in found:
        if forgotten.forgets(capture.page.url):
            counts["forgotten"] += 1
        else:
            yield capture


def _row(capture: Capture, place: Place | None) -> Found:
    (url, depth, pass_number), response = capture.page, capture.response
    referer = normalize(response.request.headers.get("Referer", ""))
    info, digest = URLInfo(url, host_of(url), seeded=not referer), response.digest
    if response.status == 304 or (capture.kind == "revisit" and response.status < 300):
        verdict = Verdict(Outcome.UNCHANGED)
        digest = capture.record.fields["warc-payload-digest"] or digest
    else:
        verdict = challenge(info, response) or with_walls(
            info, response, judge(info, response), False
        )
    headers = {} if response.truncated and capture.kind != "revisit" else response.headers
    fetch = Fetch(
        url=url,
        host=info.host,
        pass_number=pass_number or 0,
        fetched_at=capture.fetched_at,
        **verdict._asdict(),
        http_status=response.status,
        size=response.size,
        etag=headers.get("etag"),
        last_modified=headers.get("last-modified"),
        private=response.private,
        digest=digest,
        **(place._asdict() if place else {}),
    )
    markup = bool(_MARKUP.search(response.headers.get("content-type", "")))
    return fetch, Clues(referer, depth, markup, capture.kind == "conversion", pass_number == 0)


def as_tables(found: Iterator[Found]) -> Iterator[pa.Table]:
    while batch := list(islice(found, _BATCH)):
        fetches, clues = zip(*batch, strict=True)
        yield with_clues(to_table(Fetch, fetches), to_table(Clues, clues))


def with_clues(fetches: pa.Table, clues: pa.Table) -> pa.Table:
    return with_columns(fetches, **{name: clues[name] for name in Clues._fields})
