"""Rich Text Format 1.9: groups in braces, control words, and bytes in the font's code page."""

import re
from dataclasses import dataclass, replace
from typing import Final

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import MAX_TEXT_CHARACTERS, Draft, ParseError, table_row
from mrcrawl.parse.office.windows import code_page_of_charset, codec_of, field_address

MAX_NESTING: Final = 1000

_TOKEN: Final = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|((?:\\'[0-9a-fA-F]{2})++)|\\(.)|([{}])|([^\\{}\r\n]+)",
    re.DOTALL,
)
_BRACE: Final = re.compile(rb"[{}]|\\bin(\d{1,10}) ?|\\[\\{}]")
_CHARACTERS: Final = {
    b"line": "\n", b"tab": "\t", b"nestcell": "\t", b"nestrow": "\n", b"emdash": "—",
    b"endash": "–", b"bullet": "•", b"lquote": "‘", b"rquote": "’", b"ldblquote": "“",
    b"rdblquote": "”", b"emspace": " ", b"enspace": " ", b"qmspace": " ", b"~": " ", b"_": "-",
    b"chftn": " ",
}  # fmt: skip
_PARAGRAPH_ENDS: Final = (b"par", b"sect", b"page", b"column", b"\n", b"\r")
_UNSEEN: Final = frozenset(
    b"colortbl stylesheet pict objdata listtable listoverridetable revtbl author operator company"
    b" subject keywords comment doccomm creatim revtim printim buptim manager category sp xe tc"
    b" nonshppict shprslt nonesttables ftnsep ftnsepc aftnsep aftnsepc pntxta pntxtb".split()
)
_ASIDES: Final = frozenset(
    b"footnote shptxt dptxbxtext header headerl headerr headerf footer"
    b" footerl footerr footerf".split()
)
_READ_THOUGH_OPTIONAL: Final = _ASIDES | {b"fldinst", b"shpinst", b"do", b"nesttableprops", b"ud"}
_CODE_PAGES: Final = {b"mac": 10000, b"pc": 437, b"pca": 850}


@dataclass(slots=True)
class _Group:
    """What a group inherits, and gives back when it closes."""

    text: list[str]
    """Where its characters go."""
    cells: list[str]
    destination: bytes = b""
    font: int | None = None
    fallback_size: int = 1
    in_table: bool = False
    deleted: bool = False


def read_rtf(body: Body, draft: Draft) -> None:
    reader = _Reader(body.data, draft)
    try:
        reader.read()
    finally:
        reader.end_paragraph(reader.groups[0])
        for aside in reader.asides:
            draft.write(aside)


class _Reader:
    def __init__(self, data: bytes, draft: Draft) -> None:
        self.data, self.draft = data, draft
        self.place = 0
        self.groups = [_Group([], [])]
        self.code_page: int | None = None
        self.default_font: int | None = None
        self.font_pages: dict[int | None, int | None] = {}
        self.pending = bytearray()
        """Bytes not yet decoded: one character may be spelt across several tokens."""
        self.to_skip = 0
        """Characters that follow a \\u escape for readers that do not know it."""
        self.optional = False
        self.href: str | None = None
        self.asides: list[str] = []

    def read(self) -> None:
        while match := _TOKEN.search(self.data, self.place):
            self.place = match.end()
            word, number, escaped, symbol, brace, plain = match.groups()
            if escaped or plain or symbol in (b"\\", b"{", b"}"):
                data = bytes.fromhex(escaped.replace(b"\\'", b"").decode()) if escaped else None
                data = data or plain or symbol
                self.pending += data[self.to_skip : 2 * MAX_TEXT_CHARACTERS + 2]
                self.to_skip = max(self.to_skip - len(data), 0)
                continue
            self._decode()
            self.to_skip = 0
            if brace == b"{":
                if len(self.groups) > MAX_NESTING:
                    raise ParseError(f"RTF groups nested beyond the limit of {MAX_NESTING}")
                self.groups.append(replace(self.groups[-1], destination=b""))
            elif brace:
                self._close()
            else:
                self._control(word or symbol, int(number) if number else None)
        self._decode()
        if len(self.groups) > 1 and not self.data[-64:].rstrip(b"\0 \r\n").endswith(b"}"):
            self.draft.report("the RTF ends early: the file is cut off or damaged")

    def end_paragraph(self, group: _Group) -> None:
        text = _joined(group.text)
        self._emit(group, table_row([*group.cells, text]) if group.cells else text)

    def _emit(self, group: _Group, line: str) -> None:
        group.text.clear()
        group.cells.clear()
        if group.text is self.groups[0].text:
            self.draft.write(line)
        elif line.strip():
            self.asides.append(line)

    def _decode(self) -> None:
        if self.pending:
            font = self.groups[-1].font
            page = self.font_pages.get(self.default_font if font is None else font)
            self._add(self.pending.decode(codec_of(page or self.code_page), "replace"))
            self.pending.clear()

    def _add(self, text: str) -> None:
        if not self.groups[-1].deleted:
            self.groups[-1].text.append(text)

    def _control(self, word: bytes, number: int | None) -> None:
        group = self.groups[-1]
        optional, self.optional = self.optional, word == b"*"
        if word in _UNSEEN or (optional and word not in _READ_THOUGH_OPTIONAL):
            self._skip_group()
        elif word == b"u" and number is not None:
            self._add(chr(number & 0xFFFF))
            self.to_skip = group.fallback_size
        elif word in _CHARACTERS:
            self._add(_CHARACTERS[word])
        elif word in _PARAGRAPH_ENDS and group.in_table:
            self._add("\n")
        elif word in _PARAGRAPH_ENDS or word == b"row":
            self.end_paragraph(group)
        elif word == b"cell":
            group.cells.append(_joined(group.text))
            group.text.clear()
        elif word in _ASIDES or word in (b"fonttbl", b"title", b"fldinst", b"info", b"upr"):
            group.destination, group.text, group.cells, group.in_table = word, [], [], False
        elif word == b"fldrslt":
            group.destination = word
            group.text.append("")
        elif word == b"bin":
            self.place += max(number or 0, 0)
        else:
            self._set(group, word, number)

    def _set(self, group: _Group, word: bytes, number: int | None) -> None:
        if word == b"f":
            group.font = number
        elif word == b"plain":
            group.font, group.deleted = None, False
        elif word in (b"intbl", b"pard"):
            group.in_table = word == b"intbl"
        elif word == b"deleted":
            group.deleted = number != 0
        elif word == b"uc":
            group.fallback_size = max(number or 0, 0)
        elif word == b"fcharset":
            self.font_pages[group.font] = code_page_of_charset(number or 0)
        elif word == b"cpg":
            self.font_pages[group.font] = number
        elif word == b"deff":
            self.default_font = number
        elif word == b"ansicpg" or word in _CODE_PAGES:
            self.code_page = _CODE_PAGES.get(word, number)

    def _close(self) -> None:
        if len(self.groups) == 1:
            return
        group = self.groups.pop()
        if group.destination in _ASIDES:
            self.end_paragraph(group)
        elif group.destination == b"title":
            self.draft.title = _joined(group.text)
        elif group.destination == b"fldinst":
            self.href = field_address(_joined(group.text))
        elif group.destination == b"fldrslt" and self.href:
            # The result began with an empty string, which no other text leaves.
            recent = group.text[:-100:-1]
            result = recent[: recent.index("")] if "" in recent else recent
            self.draft.link(self.href, _joined(result[::-1]))
            self.href = None
        if len(self.groups) == 1 and b"\\" not in self.data[self.place : self.place + 256]:
            self.place = len(self.data)  # What a download script prints after the end is not text.

    def _skip_group(self) -> None:
        depth = 1
        while depth and (match := _BRACE.search(self.data, self.place)):
            self.place = match.end() + int(match[1] or 0)
            depth += (match[0] == b"{") - (match[0] == b"}")
        if depth:
            self.place = len(self.data)
        else:
            self._close()


def _joined(pieces: list[str]) -> str:
    """Characters beyond the basic plane come as two \\u escapes."""
    return "".join(pieces).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")
