import csv
import io
import json
import os
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.escape import unescape

from mrcrawl.base.errors import UsageError
from mrcrawl.export import workbook
from mrcrawl.export.cells import CUT_MARK
from mrcrawl.export.writers import FORMATS, write_table

MOMENT = datetime(2024, 3, 1, 8, 30, 5, 120000, tzinfo=UTC)
PAGES = pa.table(
    {
        "title": ['招标, "一"\n二', None],
        "fetched_at": pa.array([MOMENT, None], pa.timestamp("ms", "UTC")),
        "score": pa.array([-0.1, None], pa.float32()),
        "depth": [-3, 0],
        "words": [["甲", "b"], []],
    }
)
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", " =1", "＝1", "\n=1", "#N/A"]


def written(table, format):
    output = io.BytesIO()
    assert write_table(table.to_reader(max_chunksize=3), format, output) == len(table)
    return output.getvalue()


def csv_rows(table):
    return list(csv.reader(io.StringIO(written(table, "csv").decode("utf-8-sig"), newline="")))


def sheets(table):
    return openpyxl.load_workbook(io.BytesIO(written(table, "xlsx"))).worksheets


def test_jsonl_keeps_types_and_spells_times_in_iso_8601():
    first, second = map(json.loads, written(PAGES, "jsonl").splitlines())
    assert first == {
        "title": '招标, "一"\n二',
        "fetched_at": "2024-03-01T08:30:05.120Z",
        "score": -0.1,
        "depth": -3,
        "words": ["甲", "b"],
    }
    assert second == {"title": None, "fetched_at": None, "score": None, "depth": 0, "words": []}


def test_jsonl_has_no_nan():
    table = pa.table({"x": [float("nan"), float("inf")]})
    assert written(table, "jsonl") == b'{"x":null}\n' * 2


def test_csv_has_a_byte_order_mark_and_plain_negative_numbers():
    assert written(PAGES, "csv").startswith(b"\xef\xbb\xbf")
    assert csv_rows(PAGES)[1:] == [
        ['招标, "一"\n二', "2024-03-01T08:30:05.120Z", "-0.1", "-3", "甲\nb"],
        ["", "", "", "0", ""],
    ]
    assert csv_rows(pa.table({"x": ["-1.5"]}))[1] == ["-1.5"]


def test_no_csv_cell_starts_a_formula():
    texts = FORMULAS[:-1]
    rows = csv_rows(pa.table({"=name": texts, "list": [[text] for text in texts]}))
    assert rows == [["'=name", "list"], *(["'" + text] * 2 for text in texts)]


def test_xlsx_has_typed_cells_a_frozen_header_and_widths():
    (sheet,) = sheets(PAGES)
    assert list(sheet.values)[:2] == [
        tuple(PAGES.column_names),
        ('招标, "一"\n二', "2024-03-01T08:30:05.120Z", -0.1, -3, "甲\nb"),
    ]
    assert sheet.freeze_panes == "A2"
    assert [sheet.column_dimensions[column].width for column in "BD"] == [26, 8]


def test_xlsx_has_dates_links_and_a_filter(monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_LINKS", 2)
    urls = ["http://a.test/1?x=%20", "file:///c", "http://a.test/a b", *["https://a.test/"] * 2]
    day = datetime(2027, 3, 1, 9, 30)
    table = {
        "url": urls,
        "title": urls,
        "deadline": pa.array([day] * 5, pa.timestamp("s")),
        "published": [day.date()] * 5,
    }
    (sheet,) = sheets(pa.table(table))
    links = [cell.hyperlink and cell.hyperlink.target for cell in sheet["A"][1:]]
    assert links == [urls[0], None, None, urls[3], None]
    assert not any(cell.hyperlink for cell in sheet["B"])
    assert [cell.value for cell in sheet[2]] == [urls[0], urls[0], day, datetime(2027, 3, 1)]
    assert sheet.auto_filter.ref == "A1:D6"


def test_xlsx_text_stays_text():
    (sheet,) = sheets(pa.table({"=name": FORMULAS}))
    assert [(c.value, c.data_type) for c in sheet["A"]] == [(t, "s") for t in ["=name", *FORMULAS]]


def test_xlsx_escapes_what_excel_would_unescape_and_keeps_long_numbers():
    data = written(pa.table({"x": ["_x0041_x0042_"], "id": [2**60]}), "xlsx")
    xml = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml").decode()
    assert "_x005F_x0041_x005F_x0042_" in xml
    assert f"<t>{2**60}</t>" in xml


@pytest.mark.parametrize("unit", ["字", "😀", "_x0041_"])
def test_a_long_cell_is_cut_with_a_mark(unit):
    (sheet,) = sheets(pa.table({"text": [unit * 40_000, "a" * 32_767]}))
    text = unescape(sheet["A2"].value)
    assert text.endswith(CUT_MARK)
    assert (unit * 40_000).startswith(text.removesuffix(CUT_MARK))
    assert len(text.encode("utf-16-le")) // 2 in (32_766, 32_767)
    assert sheet["A3"].value == "a" * 32_767


@pytest.mark.parametrize(("count", "sizes"), [(3, [3]), (7, [3, 3, 1])])
def test_rows_past_a_sheet_go_on_in_the_next(monkeypatch, count, sizes):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 4)
    columns = [
        [cell.value for cell in sheet["A"]] for sheet in sheets(pa.table({"n": range(count)}))
    ]
    assert [(column[0], len(column) - 1) for column in columns] == [("n", size) for size in sizes]
    assert [n for column in columns for n in column[1:]] == list(range(count))


def test_any_text_survives_every_format():
    chance = random.Random(1)
    alphabet = [
        *map(chr, range(0x30)),
        *"\x7f\x85\u2028\u2029\ufeff\ufffe\uffff;<=\\中😀",
        "_x000D_",
    ]
    texts = ["a" + "".join(chance.choices(alphabet, k=12)) + "z" for _ in range(300)]
    table = pa.table({texts[0]: texts})

    lines = written(table, "jsonl").decode().splitlines()
    assert [json.loads(line) for line in lines] == table.to_pylist()
    assert csv_rows(table)[1:] == [[text.replace("\0", "\ufffd")] for text in texts]
    assert pq.read_table(io.BytesIO(written(table, "parquet"))) == table

    def visible(text):
        return [c for c in text if c.isprintable() and c != "\ufffd"]

    cells = [unescape(cell.value) for cell in sheets(table)[0]["A"][1:]]
    assert list(map(visible, cells)) == list(map(visible, texts))


def test_an_empty_table_keeps_its_header():
    empty = PAGES.schema.empty_table()
    assert written(empty, "jsonl") == b""
    assert csv_rows(empty) == [PAGES.column_names]
    assert list(sheets(empty)[0].values) == [tuple(PAGES.column_names)]
    assert pq.read_table(io.BytesIO(written(empty, "parquet"))).schema.names == PAGES.column_names


@pytest.mark.parametrize("format", FORMATS)
def test_a_pipe_gets_the_same_rows_and_stays_open(format):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, ThreadPoolExecutor() as pool:
        received = pool.submit(source.read)
        with os.fdopen(writing, "wb") as output:
            write_table(PAGES.to_reader(), format, output)
            assert not output.closed
        data = received.result()
    if format == "xlsx":
        sheet = openpyxl.load_workbook(io.BytesIO(data)).active
        assert list(sheet.values) == list(sheets(PAGES)[0].values)
    else:
        assert data == written(PAGES, format)


def test_an_unknown_format_names_the_known_ones():
    with pytest.raises(UsageError, match="jsonl, csv, xlsx, parquet"):
        written(PAGES, "xml")
