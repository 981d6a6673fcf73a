"""Copying WARC files without some of their records, and telling the tables where the rest are."""

from collections.abc import Collection, Iterator, Sequence
from typing import IO, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, conform, matching, with_columns
from mrcrawl.base.errors import DamagedError
from mrcrawl.store.commit import FileRef
from mrcrawl.store.storage import Storage
from mrcrawl.store.tables import TEMPORARY, Table
from mrcrawl.upkeep.removal import Removal
from mrcrawl.warc.captures import read_request
from mrcrawl.warc.scanning import HEADER_BYTES, Fields, members, read_fields
from mrcrawl.warc.writing import URL_FIELD

SMALL_BYTES: Final = 128 * 2**20
"""Smaller files are joined, until they have this size."""
_PIECE_BYTES: Final = 8 * 2**20


class Use(NamedTuple):
    """A record that the rows of a bucket name. Without an offset, a file that loses some."""

    warc_file: str
    warc_offset: int | None
    bucket: int


class Move(NamedTuple):
    place: str
    """The old file and offset."""
    warc_file: str | None
    """None if the record is lost."""
    warc_offset: int | None


GROUPS: Final = Table(f"{TEMPORARY}groups", None)
"""Not Parquet: each bucket lists the WARC files that are to become one."""
REPLACED: Final = Table(f"{TEMPORARY}replaced", None)
"""Likewise, those that have been."""
USES: Final = Table(f"{TEMPORARY}uses", Use, bulky=True)
"""Its buckets are the groups."""
MOVES: Final = Table(f"{TEMPORARY}moves", Move, bulky=True)


class Span(NamedTuple):
    """A record, and the facts by which it stays or goes."""

    offset: int
    length: int
    kind: str
    name: str
    tied_to: str
    """A request's answer, or a conversion's source."""
    wanted: bool


class Choice(NamedTuple):
    file: FileRef
    kept: list[Span]

    @property
    def is_all(self) -> bool:
        return sum(span.length for span in self.kept) == self.file.size


def joined(files: Sequence[FileRef]) -> Iterator[list[FileRef]]:
    """Group the small files. Of the results, only the last can be small."""
    group, size = [], 0
    for file in files:
        if file.size >= SMALL_BYTES:
            yield [file]
            continue
        group.append(file)
        if (size := size + file.size) >= SMALL_BYTES:
            yield group
            group, size = [], 0
    yield from [group] if group else ()


def choose(storage: Storage, file: FileRef, removal: Removal, used: Collection[int]) -> Choice:
    """Find a file's records that stay. `used` has the offsets of those that rows still name."""
    try:
        with storage.open(file.path) as stream:
            is_whole = stream.seek(0, 2) == file.size
            found = list(_spans(stream, removal, used))
    except FileNotFoundError:
        if removal.mending:
            return Choice(file, [])
        raise DamagedError(storage.uri, file.path, "missing") from None
    if not (removal.mending or (is_whole and all(found))):
        raise DamagedError(storage.uri, file.path, "damaged")
    spans = [span for span in found if span]
    # What a forgotten page has loaded shows only in the request's Referer.
    loaded = {span.tied_to for span in spans if span.kind == "request" and not span.wanted}
    answers = [span for span in spans if span.kind not in ("request", "warcinfo") and span.wanted]
    names = {s.name for s in answers if s.kind != "loaded" or s.name not in loaded}
    names |= {span.tied_to for span in answers if span.kind == "conversion"}
    return Choice(
        file,
        [
            span
            for span in spans
            if (span.tied_to if span.kind == "request" else span.name) in names
            or (span.kind == "warcinfo" and names)
        ],
    )


def _spans(stream: IO[bytes], removal: Removal, used: Collection[int]) -> Iterator[Span | None]:
    for member in members(stream, HEADER_BYTES):
        if not member.whole or (fields := read_fields(member.data)) is None:
            yield None
            continue
        kind, is_used = fields["warc-type"], member.offset in used
        if kind == "request":
            referer = read_request(member.data).headers.get("Referer") if removal.patterns else None
            wanted = not (referer and removal.forgets(referer))
        else:
            wanted = is_used or _is_wanted(fields, removal)
            kind = "loaded" if fields[URL_FIELD.lower()] == "-" and not is_used else kind
        tied_to = fields["warc-concurrent-to"] or fields["warc-refers-to"]
        yield Span(member.offset, member.length, kind, fields["warc-record-id"], tied_to, wanted)


def _is_wanted(fields: Fields, removal: Removal) -> bool:
    if removal.before is not None:
        return (fields.time or 0.0) >= removal.before
    url = fields[URL_FIELD.lower()].removeprefix("-") or fields.target
    return not removal.forgets(url)


def copy(
    storage: Storage, choices: Sequence[Choice], path: str
) -> tuple[FileRef | None, dict[tuple[str, int], int]]:
    """Write the chosen records as one file, if there are any. Return each one's new offset."""
    offsets, size, answers = {}, 0, 0
    if not (choices := [choice for choice in choices if choice.kept]):
        return None, {}
    with storage.create(path) as output:
        for file, kept in choices:
            with storage.open(file.path) as stream:
                for span in kept:
                    offsets[file.path, span.offset], size = size, size + span.length
                    answers += span.kind not in ("request", "warcinfo")
                    stream.seek(span.offset)
                    for start in range(0, span.length, _PIECE_BYTES):
                        output.write(stream.read(min(_PIECE_BYTES, span.length - start)))
    return FileRef(path, answers, size), offsets


def moved(rows: pa.Table, moves: pa.Table) -> pa.Table:
    """Give rows the new places of their records."""
    if "warc_file" not in rows.column_names or not moves.num_rows:
        return rows
    places = pc.binary_join_element_wise(rows["warc_file"], rows["warc_offset"].cast("string"), " ")
    move = matching(moves, "place", places)
    found = pc.is_valid(move["place"])
    new = {name: pc.if_else(found, move[name], rows[name]) for name in ("warc_file", "warc_offset")}
    length = pc.if_else(pc.is_valid(new["warc_file"]), rows["warc_length"], None)
    return with_columns(rows, **new, warc_length=length)


def losing_files(rows: pa.Table, kept: pa.Table) -> pa.Table:
    """The files of the rows that are not kept, each with no offset."""
    files = rows["warc_file"].filter(pc.invert(among(rows["record_id"], kept["record_id"])))
    return conform(Use, pa.table({"warc_file": pc.unique(files).drop_null()}), Use._fields[:2])
