"""Write rows as an xlsx workbook in which text stays text."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain, islice
from typing import Any, BinaryIO, Final
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font, NamedStyle
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from mrcrawl.export.values import as_cell, row_batches

SHEET_ROWS = 1_048_576
SHEET_LINKS = 65_530
CELL_UNITS: Final = 32_767
CUT_MARK: Final = "…[cut]"

_ROWS_FOR_WIDTHS: Final = 200
_WIDTHS: Final = (8, 60)
_ADDRESSES: Final = frozenset(
    "url parent source target redirect_to duplicate_of refers_to files".split()
)
"""The columns whose cells are links."""
# Excel calls a workbook damaged if a link is longer, or is no valid URI.
_LINK: Final = re.compile(r"https?://(?:[\w.~:/?#@!$&'()*+,;=-]|%[0-9a-fA-F]{2})+", re.ASCII)
_FONTS: Final = {
    "Header": Font(name="Calibri", size=11, bold=True),
    "Link": Font(name="Calibri", size=11, color="0563C1", underline="single"),
}
"""By style. Setting a cell's font costs many times more than naming its style."""
_NOT_XML: Final = re.compile("[\0-\x08\x0e-\x1f\ufffe\uffff]")
_UNFIT: Final = [*map(chr, [*range(9), *range(11, 32)]), "\ufffe", "\uffff"]
_LINE_BREAK: Final = re.compile("\r\n?|[\x0b\x0c]")
# Excel reads _x0041_ as "A", unless its first underscore is itself written that way.
_LIKE_AN_ESCAPE: Final = re.compile(r"_(?=x[0-9a-fA-F]{4}_)")


def write_workbook(
    reader: pa.RecordBatchReader, output: BinaryIO, notes: Mapping[str, pa.Table]
) -> int:
    """Return the number of the reader's rows. Each of the `notes` follows them in a sheet."""
    book = Workbook(write_only=True)
    for name, font in _FONTS.items():
        book.add_named_style(NamedStyle(name, font))
    count = _write_sheets(book, reader, None)
    for title, table in notes.items():
        _write_sheets(book, table.to_reader(), title)
    with ZipFile(output, "w", ZIP_DEFLATED, compresslevel=1) as archive:  # A quarter of the time.
        ExcelWriter(book, archive).write_data()
    return count


def _write_sheets(book: Any, reader: pa.RecordBatchReader, title: str | None) -> int:
    """Rows that one sheet cannot hold go on in the next, under the same header."""
    names = reader.schema.names
    rows = chain.from_iterable(row_batches(reader, dates=True))
    first_rows = list(islice(rows, _ROWS_FOR_WIDTHS))
    widths = [_width(column) for column in zip(names, *first_rows, strict=True)]
    rows, count = chain(first_rows, rows), 0
    ahead: list[tuple[Any, ...]] = []
    while True:
        sheet = _add_sheet(book, title, names, widths)
        count += _fill(sheet, names, islice(chain(ahead, rows), SHEET_ROWS - 1))
        if not (ahead := list(islice(rows, 1))):
            return count


def _fill(sheet: Any, names: list[str], rows: Iterable[tuple[Any, ...]]) -> int:
    addresses = [column for column, name in enumerate(names) if name in _ADDRESSES]
    count = links = 0
    for row in rows:
        cells = [_cell(sheet, as_cell(value)) for value in row]
        for column in addresses:
            address = as_cell(row[column])
            if links < SHEET_LINKS and _is_link(address):
                cells[column].hyperlink, cells[column].style = address, "Link"
                links += 1
        sheet.append(cells)
        count += 1
    sheet.auto_filter.ref = f"A1:{get_column_letter(max(len(names), 1))}{count + 1}"
    return count


def _is_link(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= 2000 and bool(_LINK.fullmatch(value))


def _add_sheet(book: Any, title: str | None, names: list[str], widths: list[int]) -> Any:
    sheet = book.create_sheet(title or f"Sheet{len(book.worksheets) + 1}")
    sheet.freeze_panes = "A2"
    for column, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(column)].width = width
    header = [_text_cell(sheet, name) for name in names]
    for cell in header:
        cell.style = "Header"
    sheet.append(header)
    return sheet


def _width(values: tuple[Any, ...]) -> int:
    least, most = _WIDTHS
    texts = {str(as_cell(value))[:most] for value in values if value is not None}
    widest = max(len(text) + sum(map(_is_wide, text)) for text in texts)
    return max(least, min(most, widest + 2))


@cache
def _is_wide(sign: str) -> bool:
    return unicodedata.east_asian_width(sign) in "WF"


def _cell(sheet: Any, value: Any) -> Any:
    # Excel keeps 15 digits of a number.
    if isinstance(value, str) or (isinstance(value, int) and abs(value) >= 10**15):
        return _text_cell(sheet, str(value))
    return value


def _text_cell(sheet: Any, text: str) -> Any:
    text = text[: 2 * CELL_UNITS + 2]
    if not text.isprintable() and any(
        map(text.__contains__, _UNFIT)
    ):  # Many times quicker than the patterns.
        text = _LINE_BREAK.sub("\n", _NOT_XML.sub("\ufffd", text))
    if 2 * len(text) > CELL_UNITS and len(units := text.encode("utf-16-le")) > 2 * CELL_UNITS:
        text = units[: 2 * (CELL_UNITS - len(CUT_MARK))].decode("utf-16-le", "ignore") + CUT_MARK
    cell = WriteOnlyCell(sheet)
    # The `value` property would take "=1" for a formula, and cut again after escaping.
    cell._value = _LIKE_AN_ESCAPE.sub("_x005F_", text) if "_x" in text else text
    cell.data_type = "s"
    return cell
