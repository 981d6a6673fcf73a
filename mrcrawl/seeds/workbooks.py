"""The rows of xlsx and xls workbooks, with each hyperlink in place of its label."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from lxml import etree
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.utils.escape import unescape

from mrcrawl.base.errors import UsageError
from mrcrawl.seeds.addresses import has_scheme
from mrcrawl.seeds.table import Row

MAX_UNPACKED_BYTES: Final = 2**30

_HYPERLINK: Final = re.compile(r'\s*HYPERLINK\(\s*"((?:[^"]|"")*)"\s*[,;)]', re.IGNORECASE)

_Cells = dict[int, dict[int, str]]
"""Text by row and column, both counted from 1."""


class Sheet(NamedTuple):
    name: str
    is_hidden: bool
    rows: Iterator[Row]


def read_sheets(data: bytes, name: str) -> Iterator[Sheet]:
    try:
        yield from _xlsx_sheets(data, name) if data.startswith(b"PK") else _xls_sheets(data)
    except UsageError:
        raise
    except Exception as error:  # A damaged file makes the readers raise all sorts.
        raise UsageError(
            f"{name}: this is no Excel workbook, or it is damaged or has a password ({error}). "
            "Save the seeds as xlsx, CSV or text, without a password."
        ) from error


def _rows(cells: _Cells) -> Iterator[Row]:
    for number, row in sorted(cells.items()):
        yield number, [row.get(column, "").strip() for column in range(1, max(row) + 1)]


def _linked(label: str, target: str) -> str:
    """A label that is a whole URL wins: Excel keeps the old target when a cell is typed over."""
    is_whole_url = has_scheme(label) and not label.rstrip().endswith(("...", "…"))
    return label if is_whole_url or not has_scheme(target) else target.strip().replace(" ", "%20")


def _xls_sheets(data: bytes) -> Iterator[Sheet]:
    import xlrd

    for sheet in xlrd.open_workbook(file_contents=data, logfile=io.StringIO()).sheets():
        cells: _Cells = {}
        for row in range(sheet.nrows):
            for column, value in enumerate(sheet.row_values(row)):
                if text := f"{value:.15g}" if isinstance(value, float) else str(value):
                    link = sheet.hyperlink_map.get((row, column))
                    target = link.url_or_path if link and link.type == "url" else ""
                    cells.setdefault(row + 1, {})[column + 1] = _linked(text, target)
        yield Sheet(sheet.name, bool(sheet.visibility), _rows(cells))


def _xlsx_sheets(data: bytes, name: str) -> Iterator[Sheet]:
    # openpyxl's streaming mode has no hyperlinks, and it finds no cells in Strict files.
    archive = zipfile.ZipFile(io.BytesIO(data))
    if (
        sum(part.file_size for part in archive.filelist if ".xml" in part.filename)
        > MAX_UNPACKED_BYTES
    ):
        raise UsageError(f"{name}: the workbook unpacks to over 1 GiB. Save the seeds as CSV.")
    book = _related(archive, "", "officeDocument")[0]
    strings = [
        _text(item)
        for part in _related(archive, book, "sharedStrings")
        for item in _elements(archive, part, "si")
    ]
    parts = {key: target for key, _, target in _relations(archive, book)}
    sheets = [
        (sheet.get("name"), sheet.get("state", "visible"), parts[_relation_id(sheet)])
        for sheet in _elements(archive, book, "sheet")
    ]
    if not sheets:
        raise ValueError("it has no sheets")
    for title, state, part in sheets:
        yield Sheet(title, state != "visible", _rows(_xlsx_cells(archive, part, strings)))


def _xlsx_cells(archive: zipfile.ZipFile, part: str, strings: list[str]) -> _Cells:
    targets = {key: target for key, _, target in _relations(archive, part)}
    cells: _Cells = {}
    number = 0
    for element in _elements(archive, part, "row", "mergeCell", "hyperlink"):
        if element.tag.endswith("row"):
            number, column = int(element.get("r", number + 1)), 0
            for cell in element.iterchildren("{*}c"):
                column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
                if len(cell) and (text := _cell_text(cell, strings)):
                    cells.setdefault(number, {})[column] = text
            continue
        left, top, right, bottom = range_boundaries(element.get("ref"))
        left, top = left or 1, top or 1
        rows = [cells[n] for n in range(top, min(bottom or number, number) + 1) if n in cells]
        if element.tag.endswith("hyperlink"):
            for row in rows:
                for column in [c for c in row if left <= c <= (right or c)]:
                    row[column] = _linked(row[column], targets.get(_relation_id(element), ""))
        elif re.fullmatch(r"[\d.-]+", text := cells.get(top, {}).get(left, "")):
            # A priority merged down several rows is meant for each.
            for row in rows:
                row[left] = text
    return cells


def _cell_text(cell: Any, strings: list[str]) -> str:
    value: str = cell.findtext("{*}v") or ""
    if cell.get("t") == "s" and value:
        return strings[int(value)]
    if cell.get("t") == "inlineStr":
        return "".join(map(_text, cell.iterchildren("{*}is")))
    formula = cell.findtext("{*}f")
    if formula and (link := _HYPERLINK.match(formula)):
        return _linked("", link[1].replace('""', '"')) or link[1]
    # A formula that was never calculated must not pass for an empty cell.
    return "=(a formula)" if formula and not value and cell.get("t") != "str" else value


def _text(item: Any) -> str:
    runs = (run for run in item.iter("{*}t") if not run.getparent().tag.endswith("rPh"))
    return str(unescape("".join(run.text or "" for run in runs)))


def _elements(archive: zipfile.ZipFile, part: str, *names: str) -> Iterator[Any]:
    with archive.open(part) as stream:
        tags = ["{*}" + name for name in names]
        for _, element in etree.iterparse(stream, tag=tags, resolve_entities=False):
            yield element
            element.clear()


def _relations(archive: zipfile.ZipFile, part: str) -> Iterator[tuple[str, str, str]]:
    """The id, kind and target of each thing that a part refers to."""
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", name + ".rels")
    if listing in archive.namelist():
        for relation in _elements(archive, listing, "Relationship"):
            target = relation.get("Target")
            if relation.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
            yield relation.get("Id"), relation.get("Type").rpartition("/")[2], target


def _related(archive: zipfile.ZipFile, part: str, kind: str) -> list[str]:
    return [target for _, each, target in _relations(archive, part) if each == kind]


def _relation_id(element: Any) -> str:
    return next((str(value) for key, value in element.items() if key.endswith("}id")), "")
