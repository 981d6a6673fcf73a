"""Excel workbooks: a row a line, a tab between cells."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from typing import Any, Final

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft, EncryptedError, ParseError, table_row

_STRICT_NAMES: Final = {
    b"purl.oclc.org/ooxml/spreadsheetml/": b"schemas.openxmlformats.org/spreadsheetml/2006/",
    b"purl.oclc.org/ooxml/officeDocument/": b"schemas.openxmlformats.org/officeDocument/2006/",
}
_HEADER_CODE: Final = re.compile(r'&(?:"[^"]*"|K[\dA-F+-]{6}|\d+|[A-Z])')
_DEFAULT_NAME: Final = re.compile(r"(?:Sheet|工作表) ?\d*")


def read_xlsx(body: Body, draft: Draft) -> None:
    from mrcrawl.parse.office.ooxml import member_links, package_title, write_members
    from mrcrawl.parse.unpack import open_package

    archive = open_package(body.data, draft)
    if "xl/workbook.bin" in archive.namelist():
        raise ParseError("binary Excel workbooks (xlsb) are not read")
    draft.title = package_title(archive)
    for name, path, sheet in _worksheets(_transitional(archive)):
        _write_name(name, draft)
        for _, cells in sheet.parse():
            _write_row({cell["column"]: _shown(cell["value"]) for cell in cells}, draft)
        if footers := getattr(sheet, "HeaderFooter", None):
            for item in (footers.oddHeader, footers.oddFooter):
                texts = (part.text or "" for part in (item.left, item.center, item.right))
                draft.write(_HEADER_CODE.sub("", table_row(texts)))
        for href in member_links(archive, path).values():
            draft.link(href)
    write_members(archive, (r"xl/drawings/drawing\d*", r"xl/comments\d*"), draft)


def read_xls(body: Body, draft: Draft) -> None:
    import xlrd

    from mrcrawl.parse.office.ole import open_container, read_stream, summary

    data = body.data
    if data.startswith(b"\xd0\xcf"):
        container = open_container(body)
        draft.title = summary(container)[0]
        data = read_stream(container, "Workbook" if container.exists("Workbook") else "Book", draft)
    try:
        book = xlrd.open_workbook(
            file_contents=data, logfile=io.StringIO(), on_demand=True, ragged_rows=True
        )
    except xlrd.XLRDError as error:
        raise EncryptedError() if "encrypted" in str(error) else error from None
    for number in range(book.nsheets):
        sheet = book.sheet_by_index(number)
        _write_name(sheet.name, draft)
        for row in range(sheet.nrows):
            if values := sheet.row_values(row):
                cells = zip(values, sheet.row_types(row), strict=False)
                draft.write(table_row(_shown(_typed(*cell, book.datemode)) for cell in cells))
        for link in sheet.hyperlink_list:
            if link.type == "url":
                draft.link(link.url_or_path, link.desc or "")
        if book.on_demand:
            book.unload_sheet(number)
    for text in _text_boxes(data) if book.biff_version >= 80 else ():
        draft.write(text)


def _worksheets(archive: zipfile.ZipFile) -> Iterator[tuple[str, str, Any]]:
    """Each sheet's name, path and row parser.

    `load_workbook` refuses a workbook over one odd style, and pads sparse sheets with empty
    cells, so this takes its steps one at a time.
    """
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.styles.stylesheet import apply_stylesheet
    from openpyxl.worksheet._reader import WorkSheetParser

    reader = ExcelReader(archive.fp, read_only=True, data_only=True, keep_links=False)
    reader.read_manifest()
    reader.read_strings()
    reader.read_workbook()
    book = reader.wb
    with suppress(TypeError, ValueError, IndexError):
        apply_stylesheet(reader.archive, book)
    for sheet, relation in reader.parser.find_sheets():
        if relation.target in reader.valid_files and "chartsheet" not in relation.Type:
            with reader.archive.open(relation.target) as source:
                formats = book._date_formats, book._timedelta_formats
                parser = WorkSheetParser(source, reader.shared_strings, True, book.epoch, *formats)
                yield sheet.name, relation.target, parser


def _transitional(archive: zipfile.ZipFile) -> zipfile.ZipFile:
    """Strict OOXML differs in its namespaces, and openpyxl silently finds no cells in it."""
    from mrcrawl.parse.unpack import read_member

    if b"purl.oclc.org" not in read_member(archive, "_rels/.rels"):
        return archive
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as copy:
        for name in archive.namelist():
            if name.endswith((".xml", ".rels")):
                data = read_member(archive, name).replace(b' conformance="strict"', b"")
                for strict, transitional in _STRICT_NAMES.items():
                    data = data.replace(strict, transitional)
                copy.writestr(name, data)
    return zipfile.ZipFile(buffer)


def _text_boxes(stream: bytes) -> Iterator[str]:
    """Text boxes and comments ([MS-XLS] TxO records), whose text follows in Continue records."""
    place = wanted = 0
    text = ""
    while place + 4 <= len(stream):
        kind = stream[place] | stream[place + 1] << 8
        start = place + 4
        place = start + (stream[place + 2] | stream[place + 3] << 8)
        if kind == 0x1B6:
            wanted, text = int.from_bytes(stream[start + 10 : start + 12], "little"), ""
        elif kind == 0x3C and len(text) < wanted and start < len(stream):
            codec = "utf-16-le" if stream[start] & 1 else "latin-1"
            text += stream[start + 1 : place].decode(codec, "ignore")
            if len(text) >= wanted:
                yield text


def _write_name(name: str, draft: Draft) -> None:
    if not _DEFAULT_NAME.fullmatch(name):
        draft.write(name)


def _write_row(cells: dict[int, str], draft: Draft) -> None:
    if filled := [column for column, text in cells.items() if text]:
        draft.write(table_row(cells.get(n, "") for n in range(min(filled), max(filled) + 1)))


def _typed(value: Any, kind: int, date_mode: int) -> Any:
    import xlrd

    if kind == xlrd.XL_CELL_DATE:
        with suppress(ValueError, OverflowError):
            moment = xlrd.xldate_as_datetime(value, date_mode)
            return moment.time() if 0 <= value < 1 else moment
    if kind == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(value)
    return bool(value) if kind == xlrd.XL_CELL_BOOLEAN else value


def _shown(value: Any) -> str:
    """Dates in ISO form, and numbers with the fifteen digits that Excel keeps."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e21 else f"{value:.15g}"
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value.replace(microsecond=0))
    return "" if value is None else str(value)
