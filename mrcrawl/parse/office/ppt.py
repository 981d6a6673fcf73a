"""PowerPoint 97 to 2003 ([MS-PPT]): a tree of records, of which only the last saved are live."""

import struct
from collections.abc import Iterator
from itertools import groupby
from typing import Final, NamedTuple

from mrcrawl.parse.blocks import text_of
from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft, EncryptedError, ParseError
from mrcrawl.parse.office.grid import table_by_edges
from mrcrawl.parse.office.ole import open_container, read_stream, read_summary

_SLIDE_ENTRY: Final = 1011
_WIDE_TEXT: Final = 4000
_NARROW_TEXT: Final = 4008
_STRING: Final = 4026
_HYPERLINK: Final = 4055
_HEADERS_AND_FOOTERS: Final = 4057
_SLIDE_LIST: Final = 4080
_EDIT: Final = 4085
_SHAPE_GROUP: Final = 0xF003
_SHAPE_PROPERTIES: Final = 0xF00B
_CHILD_ANCHOR: Final = 0xF00F
_MORE_SHAPE_PROPERTIES: Final = 0xF122
_WORD_ART_TEXT: Final = 0xC0
_TABLE_PROPERTY: Final = 0x39F
_MASTERS: Final = 1
_ENCRYPTED_TOKEN: Final = 0xF3D1C4DF
_MAX_DEPTH: Final = 40


class _Record(NamedTuple):
    kind: int
    instance: int
    is_container: bool
    data: memoryview


def read_ppt(body: Body, draft: Draft) -> None:
    container = open_container(body)
    stream = memoryview(read_stream(container, "PowerPoint Document", draft))
    token, last_edit = struct.unpack_from("<12xII", read_stream(container, "Current User", draft))
    if token == _ENCRYPTED_TOKEN or container.exists("EncryptedSummary"):
        raise EncryptedError
    read_summary(container, draft)
    places, document_id = _live_objects(stream, last_edit)
    document = _record_at(stream, places.pop(document_id, len(stream)))
    for record in _children(document.data):
        if record.kind == _SLIDE_LIST and record.instance != _MASTERS:
            _write_slides(record, stream, places, draft)
    for record in _descendants(document):
        if record.kind == _HYPERLINK:
            strings = {r.instance: _wide(r) for r in _children(record.data) if r.kind == _STRING}
            if "://" in strings.get(1, ""):
                draft.link(strings[1], strings.get(0, ""))
        elif record.kind == _HEADERS_AND_FOOTERS:
            draft.write("\n".join(_texts(record)))


def _live_objects(stream: memoryview, place: int) -> tuple[dict[int, int], int]:
    """Each object's place, going back through the saves, and the id of the document object."""
    places: dict[int, int] = {}
    document_id = 0
    seen = set()
    while place not in seen and (edit := _record_at(stream, place)).kind == _EDIT:
        seen.add(place)
        place, directory, root = struct.unpack_from("<8xIII", edit.data)
        document_id = document_id or root
        data = _record_at(stream, directory).data
        words = (word for (word,) in struct.iter_unpack("<I", data[: len(data) // 4 * 4]))
        for word in words:
            for number, offset in zip(range(word >> 20), words, strict=False):
                places.setdefault((word & 0xFFFFF) + number, offset)
    return places, document_id


def _write_slides(
    slides: _Record, stream: memoryview, places: dict[int, int], draft: Draft
) -> None:
    """The list holds each slide's outline text; the slide's own drawing holds the rest."""
    drawn: list[str] = []
    for record in _children(slides.data):
        if record.kind != _SLIDE_ENTRY:
            draft.write("\n".join(_texts(record)))
            continue
        draft.write("\n".join(drawn))
        place = places.pop(struct.unpack_from("<I", record.data)[0], None)
        drawn = [] if place is None else list(_texts(_record_at(stream, place)))
    draft.write("\n".join(drawn))


def _texts(record: _Record, depth: int = 0) -> Iterator[str]:
    if record.kind in (_WIDE_TEXT, _NARROW_TEXT):
        text = _wide(record) if record.kind == _WIDE_TEXT else str(record.data, "latin-1")
        if text != "*":  # The stand-in for a slide number or date.
            yield text.replace("\r", "\n").replace("\v", "\n")
    elif record.kind == _HEADERS_AND_FOOTERS:
        yield from (_wide(child) for child in _children(record.data) if child.kind == _STRING)
    elif record.kind == _SHAPE_PROPERTIES:
        if word_art := _properties(record).get(_WORD_ART_TEXT):
            yield str(word_art, "utf-16-le", "ignore").rstrip("\0")
    elif record.kind == _SHAPE_GROUP and _is_table(record):
        yield from _rows(record, depth)
    elif record.is_container and depth < _MAX_DEPTH:
        for child in _children(record.data):
            yield from _texts(child, depth + 1)


def _is_table(group: _Record) -> bool:
    first = next(_children(group.data), group)
    return any(
        child.kind == _MORE_SHAPE_PROPERTIES and _TABLE_PROPERTY in _properties(child)
        for child in _children(first.data)
    )


def _rows(table: _Record, depth: int) -> Iterator[str]:
    """A table is a group of boxes and rules; the boxes with one top edge are a row."""
    cells = []
    for shape in _children(table.data):
        for child in _children(shape.data):
            if child.kind == _CHILD_ANCHOR and len(child.data) >= 16:
                left, top, right, bottom = struct.unpack_from("<4i", child.data)
                if right > left and bottom > top and depth < _MAX_DEPTH:
                    cells.append((top, left, "\n".join(_texts(shape, depth + 1))))
                break
    rows = groupby(sorted(cells), key=lambda cell: cell[0])
    yield text_of(table_by_edges([[cell[1:] for cell in row] for _, row in rows], slack=2))


def _properties(record: _Record) -> dict[int, memoryview]:
    """A shape's properties by number. Those too long for the table follow it, in order."""
    end = place = min(record.instance, len(record.data) // 6) * 6
    properties = {}
    for code, value in struct.iter_unpack("<HI", record.data[:end]):
        size = value if code & 0x8000 else 0
        properties[code & 0x3FFF] = record.data[place : place + size]
        place += size
    return properties


def _record_at(stream: memoryview, place: int) -> _Record:
    if (record := next(_children(stream[place:]), None)) is None:
        raise ParseError("the PowerPoint file is cut off or damaged (a record is missing)")
    return record


def _children(data: memoryview) -> Iterator[_Record]:
    place = 0
    while place + 8 <= len(data):
        head, kind, size = struct.unpack_from("<HHI", data, place)
        yield _Record(kind, head >> 4, head & 15 == 15, data[place + 8 : place + 8 + size])
        place += 8 + size


def _descendants(record: _Record, depth: int = 0) -> Iterator[_Record]:
    for child in _children(record.data):
        yield child
        if child.is_container and depth < _MAX_DEPTH:
            yield from _descendants(child, depth + 1)


def _wide(record: _Record) -> str:
    return str(record.data, "utf-16-le", "ignore")
