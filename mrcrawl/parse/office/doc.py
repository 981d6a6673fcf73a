"""Word 6 to 2003 ([MS-DOC]). One run of characters holds the body, notes, headers and boxes."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import MAX_TEXT_CHARACTERS, Draft, EncryptedError, ParseError, table_row
from mrcrawl.parse.office.ole import open_container, read_stream, summary
from mrcrawl.parse.office.windows import code_page_of_charset, codec_of, field_address

_COMPLEX: Final = 0x0004
_ENCRYPTED: Final = 0x0100
_SECOND_TABLE: Final = 0x0200
_WORD_97: Final = 0xC0
# Places of (offset, size) pairs in the File Information Block.
_CHARACTER_PAGES: Final = 0xFA
_PARAGRAPH_PAGES: Final = 0x102
_PIECES: Final = 0x1A2
_OLD_FONTS: Final = 0xD0
_OLD_PIECES: Final = 0x160
# Property codes.
_DELETED: Final = 0x0800
_IN_TABLE: Final = 0x2416
_ENDS_ROW: Final = 0x2417
_ENDS_INNER_CELL: Final = 0x244B
_ENDS_INNER_ROW: Final = 0x244C
_STORED_APART: Final = 0x6646
_OPERAND_SIZES: Final = (1, 1, 2, 4, 2, 2, 0, 3)

_CELL: Final = "\x07"
# Word tells these from other marks only by their properties; they get characters of their own.
_ROW: Final = "\x10"
_LINE_IN_CELL: Final = "\x11"
_OLD_CELL: Final = re.compile(f"(?<={_CELL})[^{_CELL}{_ROW}]++(?={_CELL})")
_SPECIAL: Final = str.maketrans(
    {"\x0b": "\n", "\x0c": "\n", "\x0e": "\n", "\x1e": "-", "\x1f": None, "\0": None}
    | dict.fromkeys("\x01\x02\x03\x04\x05\x08", " ")
)


def read_doc(body: Body, draft: Draft) -> None:
    try:
        container = open_container(body)
    except ParseError:
        _salvage(body.data[512:], draft)
        raise
    stream = bytearray(read_stream(container, "WordDocument", draft))
    version, flags = struct.unpack_from("<2xH6xH", stream)
    if flags & _ENCRYPTED:
        raise EncryptedError
    draft.title, code_page = summary(container)
    if version >= _WORD_97:
        table = read_stream(container, "1Table" if flags & _SECOND_TABLE else "0Table", draft)
        pieces = _pieces(_part(stream, _PIECES, table))
        _apply_properties(stream, table)
        text = _joined(stream, pieces, draft, None)
    else:
        start, end = struct.unpack_from("<II", stream, 0x18)
        pieces = [(start, end - start)]
        if flags & _COMPLEX:
            pieces = _pieces(_part(stream, _OLD_PIECES, stream))
        text = _joined(stream, pieces, draft, _old_codec(stream, code_page))
        # Without their properties: two cell marks end a row, and one must lead to another.
        text = text.replace(_CELL * 2, _CELL + _ROW)
        text = _OLD_CELL.sub(lambda cell: cell[0].replace("\r", _LINE_IN_CELL), text)
    _write(_without_field_codes(text, draft).translate(_SPECIAL), draft)


def _salvage(stream: bytes, draft: Draft) -> None:
    """A cut-off file has lost its directory, but Word writes the text near the start."""
    version, flags, start, end, count = struct.unpack_from("<2xH6xH12xII44xI", stream)
    if version >= _WORD_97 and not flags & (_COMPLEX | _ENCRYPTED):
        codec = "utf-16-le" if end - start >= 2 * count else "cp1252"
        text = stream[start:end].decode(codec, "ignore").replace(_CELL * 2, _CELL + _ROW)
        _write(_without_field_codes(text, draft).translate(_SPECIAL), draft)


def _part(stream: bytearray, place: int, table: bytes | bytearray) -> bytes:
    start, size = struct.unpack_from("<II", stream, place)
    return bytes(table[start : start + size])


def _pieces(data: bytes) -> list[tuple[int, int]]:
    """Where each piece of the text is, and how many characters it has."""
    place = 0
    while data[place : place + 1] == b"\x01":
        place += 3 + struct.unpack_from("<H", data, place + 1)[0]
    if data[place : place + 1] != b"\x02":
        raise ParseError("the Word file is cut off or damaged (no piece table)")
    count = (struct.unpack_from("<I", data, place + 1)[0] - 4) // 12
    bounds = struct.unpack_from(f"<{count + 1}I", data, place + 5)
    place += 9 + 4 * count
    starts = struct.iter_unpack("<2xI2x", data[place : place + 8 * count])
    return [(start, bounds[n + 1] - bounds[n]) for n, (start,) in enumerate(starts)]


def _joined(
    stream: bytearray, pieces: list[tuple[int, int]], draft: Draft, old_codec: str | None
) -> str:
    texts = []
    room = 2 * MAX_TEXT_CHARACTERS
    for start, size in pieces:
        codec = old_codec or "cp1252"
        if not old_codec and start & 0x40000000:
            start = (start & 0x3FFFFFFF) // 2
        elif not old_codec:
            codec, size = "utf-16-le", 2 * size
        if size < 0 or start + size > len(stream):
            draft.report("part of the text is missing: the file is cut off or damaged")
        texts.append(stream[start : start + max(size, 0)].decode(codec, "ignore"))
        if (room := room - len(texts[-1])) < 0:
            draft.report("the rest of the text is beyond the limit on its length")
            break
    return "".join(texts)


def _old_codec(stream: bytearray, code_page: int | None) -> str:
    """Word 6 and 95 store bytes in the character set of their fonts."""
    fonts = _part(stream, _OLD_FONTS, stream)
    pages: Counter[int] = Counter()
    place = 2
    while place + 4 < len(fonts):
        if page := code_page_of_charset(fonts[place + 4]):
            pages[page] += 1
        place += fonts[place] + 1
    # A Western Windows lists a variant of each font for every character set that it supports.
    if len(pages) == 1 and code_page in (None, 1252):
        code_page = pages.most_common(1)[0][0]
    return codec_of(None if code_page in (1200, 65001) else code_page)


def _apply_properties(stream: bytearray, table: bytes) -> None:
    """Blank the deleted text, and give the marks of tables their own characters."""
    paragraphs = list(_runs(stream, _part(stream, _PARAGRAPH_PAGES, table), paragraphs=True))
    characters = list(_runs(stream, _part(stream, _CHARACTER_PAGES, table), paragraphs=False))
    for _, end, properties in paragraphs:
        place = end - 1 if stream[end - 1] else end - 2
        if stream[place] == ord(_CELL):
            if properties & {_ENDS_ROW, _STORED_APART}:
                stream[place] = ord(_ROW)
        elif stream[place] == ord("\r") and _IN_TABLE in properties:
            inner_cell = _ENDS_INNER_CELL in properties and _ENDS_INNER_ROW not in properties
            stream[place] = ord("\t" if inner_cell else _LINE_IN_CELL)
    blanked = 0
    for start, end, _ in sorted(run for run in characters if _DELETED in run[2]):
        if end > (start := max(start, blanked)):
            stream[start:end] = bytes(end - start)
            blanked = end


def _runs(stream: bytearray, index: bytes, paragraphs: bool) -> Iterator[tuple[int, int, set[int]]]:
    """Each stretch of the stream, with the codes of the properties that are switched on for it."""
    count = (len(index) - 4) // 8
    for number in set(struct.unpack_from(f"<{max(count, 0)}I", index[4 * count + 4 :])):
        page = stream[512 * number : 512 * number + 512]
        with suppress(IndexError, struct.error):  # Damaged formatting costs no text.
            bounds = struct.unpack_from(f"<{page[511] + 1}I", page)
            for run in range(page[511]):
                place = 2 * page[4 * len(bounds) + run * (13 if paragraphs else 1)]
                size = page[place]
                if not paragraphs:
                    data = page[place + 1 : place + 1 + size]
                elif size:
                    data = page[place + 3 : place + 2 * size]
                else:
                    data = page[place + 4 : place + 2 + 2 * page[place + 1]]
                if place and bounds[run] < bounds[run + 1] <= len(stream):
                    yield bounds[run], bounds[run + 1], _switched_on(data)


def _switched_on(data: bytearray) -> set[int]:
    codes = set()
    place = 0
    while place + 2 < len(data):
        code = data[place] | data[place + 1] << 8
        if data[place + 2] & 1 or code == _STORED_APART:
            codes.add(code)
        place += 2 + (_OPERAND_SIZES[code >> 13] or data[place + 2] + 1)
    return codes


def _without_field_codes(text: str, draft: Draft) -> str:
    """A field is 0x13, its instruction, 0x14, the result that readers see, 0x15."""
    shown: list[str] = []
    fields: list[list[int]] = []  # For each open field, where its instruction and result start.
    for piece in re.split("([\x13-\x15])", text):
        if piece == "\x13":
            fields.append([len(shown)])
        elif piece == "\x14":
            if fields:
                fields[-1].append(len(shown))
        elif piece != "\x15":
            shown.append(piece)
        elif fields:
            start, result = [*fields.pop(), len(shown)][:2]
            if href := field_address("".join(shown[start:result])):
                draft.link(href, "".join(shown[result : result + 20]))
            del shown[start:result]
    return "".join(shown)


def _write(text: str, draft: Draft) -> None:
    for paragraph in re.finditer(f"[^\r{_ROW}]+", text):
        line = paragraph[0].replace(_LINE_IN_CELL, "\n")
        draft.write(table_row(line.split(_CELL)) if _CELL in line else line)
