"""The formatting of a Word 97 file ([MS-DOC]): its runs, styles, fonts and lists."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from mrcrawl.parse.blocks import BULLET, Paragraph
from mrcrawl.parse.office.numbering import Counters, Level
from mrcrawl.parse.symbols import in_font

Properties = dict[int, bytes]
"""Each property's operand, by its code."""

_CHARACTER_STYLE: Final = 0x4A30
STORED_APART: Final = 0x6646
CELL_EDGES: Final = 0xD608
FONT: Final = 0x4A4F
_LIST: Final = 0x460B
_DEPTH: Final = 0x260A
_OUTLINE: Final = 0x2640
_OPERAND_SIZES: Final = (1, 1, 2, 4, 2, 2, 0, 3)
# Places of (offset, size) pairs in the File Information Block.
_STYLES: Final = 0xA2
_CHARACTER_PAGES: Final = 0xFA
_PARAGRAPH_PAGES: Final = 0x102
_FONTS: Final = 0x112
_DEFINITIONS: Final = 0x2E2
_LISTS: Final = 0x2EA
_NUMBER_STYLES: Final = {
    1: "I", 2: "i", 3: "A", 4: "a", 5: "1st", 10: "一", 11: "一", 12: "ア", 13: "イ", 18: "①",
    20: "ア", 21: "イ", 22: "01", 23: BULLET, 24: "가", 26: "⒈", 27: "⑴", 28: "①", 29: "㈠",
    30: "甲", 31: "子", 33: "一", 34: "壹", 35: "一", 37: "一", 38: "壹", 39: "一", 58: "а",
    59: "А", 255: "",
}  # fmt: skip


def part(stream: bytes, place: int, table: bytes) -> bytes:
    start, size = struct.unpack_from("<II", stream, place)
    return table[start : start + size]


def number(properties: Properties, code: int, default: int = 0) -> int:
    return int.from_bytes(properties[code], "little") if code in properties else default


class Formatting:
    """Damaged formatting costs no text: what cannot be read is taken to say nothing."""

    def __init__(self, stream: bytes, table: bytes, data: bytes) -> None:
        self._stream, self._table, self.data = stream, table, data
        self._fonts: list[str] = []
        self._styles: dict[int, tuple[int, Properties]] = {}
        self._lists: dict[int, tuple[int, dict[int, Level], list[int]]] = {}
        """Each list's definition and levels, and the depths at which it starts anew."""
        self._counters = Counters()
        for read in (self._read_fonts, self._read_styles, self._read_lists):
            with suppress(IndexError, struct.error):
                read()

    def font(self, index: int) -> str:
        return self._fonts[index] if index < len(self._fonts) else ""

    def runs(self, paragraphs: bool) -> Iterator[tuple[int, int, Properties]]:
        """Each stretch of the stream, with the properties of its paragraph or its characters."""
        stream = self._stream
        index = part(stream, _PARAGRAPH_PAGES if paragraphs else _CHARACTER_PAGES, self._table)
        count = (len(index) - 4) // 8
        for page_number in set(struct.unpack_from(f"<{max(count, 0)}I", index[4 * count + 4 :])):
            page = stream[512 * page_number : 512 * page_number + 512]
            with suppress(IndexError, struct.error):
                bounds = struct.unpack_from(f"<{page[511] + 1}I", page)
                for run in range(page[511]):
                    place = 2 * page[4 * len(bounds) + run * (13 if paragraphs else 1)]
                    if place and bounds[run] < bounds[run + 1] <= len(stream):
                        read = self._of_paragraph if paragraphs else self._of_characters
                        yield bounds[run], bounds[run + 1], read(page[place:])

    def paragraph(self, text: str, properties: Properties) -> Paragraph:
        """Give a paragraph its rank as a heading, and the next number of its list."""
        outline, depth, label = number(properties, _OUTLINE, 9), number(properties, _DEPTH), ""
        if known := self._lists.get(number(properties, _LIST)):
            definition, levels, restarts = known
            while restarts:
                self._counters.forget(definition, restarts.pop())
            label = self._counters.label(definition, levels, depth)
        return Paragraph(text, outline + 1 if outline < 9 else 0, label, depth)

    def _of_paragraph(self, entry: bytes) -> Properties:
        data = entry[1 : 2 * entry[0]] if entry[0] else entry[2 : 2 + 2 * entry[1]]
        own = _properties(data[2:])
        if STORED_APART in own:
            start = number(own, STORED_APART) + 2
            size = int.from_bytes(self.data[start - 2 : start], "little")
            own |= _properties(self.data[start : start + size])
        return self._style(int.from_bytes(data[:2], "little")) | own

    def _of_characters(self, entry: bytes) -> Properties:
        own = _properties(entry[1 : 1 + entry[0]])
        return self._style(number(own, _CHARACTER_STYLE)) | own if _CHARACTER_STYLE in own else own

    def _style(self, index: int) -> Properties:
        found: Properties = {}
        for _ in range(10):
            if index in self._styles:
                index, own = self._styles[index]
                found = own | found
        return found

    def _read_fonts(self) -> None:
        data, place = part(self._stream, _FONTS, self._table), 4
        while place < len(data):
            name = data[place + 40 : place + 1 + data[place]].decode("utf-16-le", "ignore")
            self._fonts.append(name.partition("\0")[0])
            place += 1 + data[place]

    def _read_styles(self) -> None:
        data = part(self._stream, _STYLES, self._table)
        size, count, name_at = struct.unpack_from("<3H", data)
        place = 2 + size
        for index in range(count):
            (size,) = struct.unpack_from("<H", data, place)
            style, place = data[place + 2 : place + 2 + size], place + 2 + size
            if style:
                stock, kind = struct.unpack_from("<HH", style)
                at = name_at + 4 + 2 * struct.unpack_from("<H", style, name_at)[0]
                codes = style[at + 2 : at + 2 + int.from_bytes(style[at : at + 2], "little")]
                own = _properties(codes[2:] if kind & 15 == 1 else codes) if kind & 15 < 3 else {}
                if 1 <= stock & 0xFFF <= 9:
                    own.setdefault(_OUTLINE, bytes([(stock & 0xFFF) - 1]))
                self._styles[index] = kind >> 4, own

    def _read_lists(self) -> None:
        table = self._table
        start, size = struct.unpack_from("<II", self._stream, _DEFINITIONS)
        count = struct.unpack_from("<H", table, start)[0] if size else 0
        definitions: dict[int, dict[int, Level]] = {}
        place = start + 2 + 28 * count
        for key, flags in struct.iter_unpack("<I22xBx", table[start + 2 : place]):
            levels = definitions[key] = {}
            for depth in range(1 if flags & 1 else 9):
                levels[depth], place = self._level(table, place)
        data = part(self._stream, _LISTS, table)
        place = 4 + 16 * struct.unpack_from("<I", data)[0]
        for index, (key, overrides) in enumerate(struct.iter_unpack("<I8xB3x", data[4:place]), 1):
            levels, restarts = dict(definitions.get(key, {})), list[int]()
            self._lists[index] = key, levels, restarts
            place += 4
            for _ in range(overrides):
                first, flags = struct.unpack_from("<iB", data, place)
                depth, place = flags & 15, place + 8
                if flags & 0x20:
                    levels[depth], place = self._level(data, place)
                elif flags & 0x10 and depth in levels:
                    levels[depth] = levels[depth]._replace(start=first)
                restarts += [depth] if flags & 0x10 else []

    def _level(self, data: bytes, place: int) -> tuple[Level, int]:
        """The level that is described here, and where its description ends."""
        start, style, flags, of_sign, of_text = struct.unpack_from("<iBB18xBB", data, place)
        place += 28 + of_text + of_sign
        end = place + 2 + 2 * struct.unpack_from("<H", data, place)[0]
        template = data[place + 2 : end].decode("utf-16-le", "ignore")
        if style == 23:
            font = number(_properties(data[place - of_sign : place]), FONT)
            template = in_font(template, self.font(font))
        template = template.translate({depth: f"%{depth + 1}" for depth in range(9)})
        style = _NUMBER_STYLES.get(style, "1")
        return Level(template, style, start, legal=bool(flags & 4), restarts=not flags & 8), end


def _properties(data: bytes) -> Properties:
    found = {}
    place = 0
    while place + 2 < len(data):
        code = data[place] | data[place + 1] << 8
        size = _OPERAND_SIZES[code >> 13] or data[place + 2] + 1
        if code == CELL_EDGES:
            size = int.from_bytes(data[place + 2 : place + 4], "little") + 1
        found[code] = data[place + 2 : place + 2 + size]
        place += 2 + size
    return found
