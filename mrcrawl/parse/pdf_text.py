"""A PDF page's text as a viewer shows it, from the characters that PDFium lists."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Final, NamedTuple

import pypdfium2.raw as pdfium

from mrcrawl.parse.raised import lowered, raised
from mrcrawl.parse.symbols import TICKED, UNTICKED, in_font

_GAP: Final = re.compile(r"(?<=\S) +(?=\S)")
_LINE: Final = re.compile(r"\S[^\r\n]*")
_BREAK: Final = re.compile(r"(?<=\S)( *)\r\n( *)(?=\S)")
_WORD: Final = re.compile(r"(?<=[^\W\d])[^\W\d]")
"""It starts at the second letter, since the first may be a drop capital."""
_TOP_CHARACTERS: Final = 10_000
_NUMBER: Final = re.compile(r"\d[\d.,+−-]*\d")
_REPEAT: Final = re.compile(r"(\S[^\r\n]{0,199}?) *+\1")
_RUN: Final = re.compile(r"(.)(?: *+\1)*+")
_SYMBOL: Final = re.compile("[\uf020-\uf0ff]")
_HYPHEN: Final = re.compile("[\x02\ufffe](?<=[^\\W\\d].)")
"""PDFium's two marks for a word hyphenated at the end of a line."""
_LOOKALIKE: Final = re.compile("[\u2e80-\u2fd5\uf900-\ufad9]")
_RADICALS: Final = dict(
    zip(
        "⺁⺄⺇⺒⺓⺟⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳⾭",
        "厂乙几巳幺母民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟青",
        strict=True,
    )
)
"""Those for which Unicode's normal forms give no everyday character."""
_HIDDEN: Final = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_BOXES: Final = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES: Final = (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.top - self.bottom


class Entry(NamedTuple):
    """What is filled in, or typed on the page, and is no part of the page's own content."""

    box: Box
    text: str


_Edit = tuple[int, int, str]
"""Characters from one index to another, and the text that takes their place."""


def page_text(characters: Any, entries: list[Entry]) -> str:
    text: str = characters.get_text_range(errors="replace")
    if len(text) != characters.count_chars():
        codes = (pdfium.FPDFText_GetUnicode(characters, n) for n in range(characters.count_chars()))
        text = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)
    page = _Page(characters.raw, text)
    edits = [*page.overprinted(), *page.gaps(), *page.false_breaks()]
    edits += [*page.shifted(), *page.symbols()]
    edits += map(page.placed, sorted(entries, key=lambda entry: (-entry.box.top, entry.box.left)))
    pieces, done = list[str](), 0
    for start, end, new in sorted(edits, key=lambda edit: (edit[0], edit[0] < edit[1], -edit[1])):
        if start >= done or start == end:
            pieces += text[done:start], new
        done = max(done, end)
    text = "".join([*pieces, text[done:]]).replace("\r\n", "\n")
    if len(text) != len(page.text) and not text.isascii():  # Halves of a pair may stand apart.
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return common_characters(_HYPHEN.sub("", text))


def largest_lines(characters: Any) -> str:
    """The first lines that are set in a page's largest type, if that stands out from the rest."""
    page = _Page(characters.raw, characters.get_text_range(errors="replace")[:_TOP_CHARACTERS])
    lines = [
        (page.size(letter.start()), line[0].strip())
        for line in _LINE.finditer(page.text)
        if (letter := _WORD.search(page.text, *line.span()))
    ]
    sizes = sorted(size for size, _ in lines)
    if len(sizes) < 2 or sizes[-1] < 1.15 * sizes[(len(sizes) - 1) // 2]:
        return ""
    runs = groupby(lines, lambda line: line[0] > 0.95 * sizes[-1])
    largest = next((list(run) for is_largest, run in runs if is_largest), [])
    return _HYPHEN.sub("", " ".join(text for _, text in largest)) if len(largest) <= 4 else ""


def common_characters(text: str) -> str:
    """Put characters in place of the radicals with which they share a glyph."""
    if text.isascii() or not _LOOKALIKE.search(text):
        return text
    simplified = len(text.encode("gb2312", "ignore")) >= len(text.encode("big5", "ignore"))
    known = _RADICALS | {"⼾": "户"} if simplified else _RADICALS
    return _LOOKALIKE.sub(lambda m: known.get(m[0]) or unicodedata.normalize("NFKC", m[0]), text)


def entry_of(annotation: Any, form: Any) -> Entry | None:
    """A form field's value, or the text of a note that is typed straight on the page."""
    kind, text = pdfium.FPDFAnnot_GetSubtype(annotation), ""
    if kind == pdfium.FPDF_ANNOT_FREETEXT:
        text = wide_string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
    elif kind == pdfium.FPDF_ANNOT_WIDGET:
        text = _field_value(annotation, form)
    if not text.strip() or pdfium.FPDFAnnot_GetFlags(annotation) & _HIDDEN:
        return None
    place = pdfium.FS_RECTF()
    pdfium.FPDFAnnot_GetRect(annotation, place)
    (left, right), (low, high) = (
        sorted((place.left, place.right)),
        sorted((place.top, place.bottom)),
    )
    return Entry(Box(left, high, right, low), " ".join(text.split()))


def wide_string(function: Any, *arguments: Any) -> str:
    """Call one of PDFium's functions that fill a buffer with UTF-16."""
    buffer = (pdfium.FPDF_WCHAR * (function(*arguments, None, 0) // 2))()
    function(*arguments, buffer, 2 * len(buffer))
    return bytes(buffer).decode("utf-16-le", "ignore").rstrip("\0")


def _field_value(field: Any, form: Any) -> str:
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, field) if form else -1
    if kind < 0:  # The file does not list it among its fields.
        value = wide_string(pdfium.FPDFAnnot_GetStringValue, field, b"V")
        if wide_string(pdfium.FPDFAnnot_GetStringValue, field, b"FT") == "Btn":
            return UNTICKED if value in ("", "Off") else TICKED
        return value
    if kind in _BOXES:
        return TICKED if pdfium.FPDFAnnot_IsChecked(form, field) else UNTICKED
    if kind in _CHOICES:
        options = range(pdfium.FPDFAnnot_GetOptionCount(form, field))
        if chosen := [n for n in options if pdfium.FPDFAnnot_IsOptionSelected(form, field, n)]:
            label = pdfium.FPDFAnnot_GetOptionLabel
            return ", ".join(wide_string(label, form, field, n) for n in chosen)
    elif kind != pdfium.FPDF_FORMFIELD_TEXTFIELD:
        return ""
    if pdfium.FPDFAnnot_GetFormFieldFlags(form, field) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    return wide_string(pdfium.FPDFAnnot_GetFormFieldValue, form, field)


class _Page:
    """Asks PDFium where a character is only when the text gives a reason, for each call is slow."""

    def __init__(self, handle: Any, text: str) -> None:
        self.handle, self.text = handle, text
        self._rectangle = pdfium.FS_RECTF()
        self._boxes: list[tuple[int, Box]] | None = None

    def box(self, index: int) -> Box:
        pdfium.FPDFText_GetLooseCharBox(self.handle, index, found := self._rectangle)
        return Box(found.left, found.top, found.right, found.bottom)

    def size(self, index: int) -> float:
        """The size of a character's type, as it is printed."""
        pdfium.FPDFText_GetMatrix(self.handle, index, matrix := pdfium.FS_MATRIX())
        stated: float = pdfium.FPDFText_GetFontSize(self.handle, index)
        return math.hypot(matrix.c, matrix.d) * abs(stated)

    def gaps(self) -> Iterator[_Edit]:
        """PDFium joins a row's cells with a space; a gap wider than a letter is high is a tab."""
        left, right = pdfium.FS_RECTF(), pdfium.FS_RECTF()
        handle, box = self.handle, pdfium.FPDFText_GetLooseCharBox
        for start, end in map(re.Match.span, _GAP.finditer(self.text)):
            if box(handle, start - 1, left) and box(handle, end, right):
                width = right.left - left.right
                if (
                    width > 0.9 * (left.top - left.bottom)
                    and width > 0.9 * (right.top - right.bottom) > 0
                ):
                    yield start, end, "\t"

    def false_breaks(self) -> Iterator[_Edit]:
        """PDFium may end a line at a raised or lowered sign, although the line goes on."""
        last, first = pdfium.FS_RECTF(), pdfium.FS_RECTF()
        handle, box = self.handle, pdfium.FPDFText_GetLooseCharBox
        for found in _BREAK.finditer(self.text):
            start, end = found.span()
            if not (box(handle, start - 1, last) and box(handle, end, first)):
                continue
            if first.left < last.left - (last.top - last.bottom):
                continue  # As nearly always, the next line starts back at the left.
            low = min(last.top - last.bottom, first.top - first.bottom)
            gap = first.left - last.right
            shared = min(last.top, first.top) - max(last.bottom, first.bottom)
            if shared > 0.3 * low and -0.2 * low < gap < low:
                are_digits = (self.text[start - 1] + self.text[end]).isdecimal()
                yield start, end, " " if are_digits or found[1] or found[2] or gap > low / 5 else ""

    def overprinted(self) -> Iterator[_Edit]:
        """Text that is drawn again a little apart, for bold or a shadow."""
        text, seen = self.text, dict[str, int]()
        for line in _LINE.finditer(text):
            start, end = line.span()
            earlier = seen.setdefault(content := line[0].rstrip(), start)
            if earlier < start and self._coincide(earlier, start, len(content)):
                yield start, end + 2 * text.startswith("\r\n", end), ""
            elif len(set(content)) < len(content):
                while repeat := _REPEAT.search(text, start, end):
                    first, size = repeat.start(), len(repeat[1])
                    start = first + 1
                    if self._coincide(first, repeat.end() - size, size):
                        yield (
                            first + len(repeat[1].rstrip()),
                            repeat.end() - size + len(repeat[1].rstrip()),
                            "",
                        )
                        start = repeat.end() - size
                    elif size == 1 and (run := _RUN.match(text, first, end)):
                        start = run.end() - 1  # Past the dots of a table of contents.

    def _coincide(self, first: int, second: int, size: int) -> bool:
        one, other = self.box(first), self.box(second)
        if one == other and self._drawn_by(first) == self._drawn_by(second):
            return False  # One glyph stands for both, as the ligature in "offer" does.
        reach = (0.3 if size > 2 else 0.25) * min(
            one.height, (one.right - one.left) * (9 if size > 2 else 1)
        )
        return abs(one.left - other.left) < reach and abs(one.bottom - other.bottom) < reach

    def _drawn_by(self, index: int) -> int | None:
        return ctypes.cast(pdfium.FPDFText_GetTextObject(self.handle, index), ctypes.c_void_p).value

    def shifted(self) -> Iterator[_Edit]:
        """Raised and lowered digits, which would join the number beside them."""
        for number in _NUMBER.finditer(self.text):
            start, end = number.span()
            if pdfium.FPDFText_CountRects(self.handle, start, end - start) < 2:
                continue  # It is drawn in one piece.
            first, last = self.box(start), self.box(end - 1)
            if abs(first.bottom - last.bottom) <= 0.1 * first.height:
                continue
            if 0.1 < pdfium.FPDFText_GetCharAngle(self.handle, start) < 6.18:
                continue
            step = abs(self._baseline(end - 1) - (base := self._baseline(start)))
            if step > 0.12 * max(first.height, last.height):
                cut = next(n for n in range(start, end) if abs(self._baseline(n) - base) > step / 2)
                if first.height < 0.9 * last.height:  # The mark of a footnote, before its text.
                    yield cut, cut, " "
                else:
                    spell = raised if self._baseline(cut) > base else lowered
                    yield cut, end, spell(self.text[cut:end], self.text[start:cut].rstrip("+−-"))

    def _baseline(self, index: int) -> float:
        x, y = ctypes.c_double(), ctypes.c_double()
        pdfium.FPDFText_GetCharOrigin(self.handle, index, x, y)
        return y.value

    def symbols(self) -> Iterator[_Edit]:
        name = ctypes.create_string_buffer(128)
        for sign in _SYMBOL.finditer(self.text):
            if pdfium.FPDFText_GetFontInfo(self.handle, sign.start(), name, 128, None):
                shown = in_font(sign[0], name.value.decode("latin-1"))
                # Word's usual bullet, under whatever name its font was embedded.
                yield *sign.span(), shown.replace("\uf0b7", "•")

    def placed(self, entry: Entry) -> _Edit:
        """A value goes after the words to its left, or else above; a tick box before its words."""
        if self._boxes is None:
            self._boxes = [(m.start(), self.box(m.start())) for m in re.finditer(r"\S", self.text)]
        own = entry.box
        level = [(n, b) for n, b in self._boxes if own.bottom <= b.bottom + b.height / 2 <= own.top]
        before = [(box.right, n) for n, box in level if box.right <= own.left + box.height / 2]
        after = [(box.left, n) for n, box in level if box.left >= own.right - box.height / 2]
        if after and (
            not before
            or (entry.text in (TICKED, UNTICKED) and min(after)[0] - own.right < 2 * own.height)
        ):
            return (index := min(after)[1]), index, f"{entry.text} "
        if before:
            index = max(before)[1] + 1
            return index, index, f"\t{entry.text}"
        above = [(box.bottom, -n) for n, box in self._boxes if box.bottom > own.bottom]
        line = _LINE.match(self.text, -min(above)[1]) if above else None
        return (line.end(), line.end(), f"\n{entry.text}") if line else (0, 0, f"{entry.text}\n")
