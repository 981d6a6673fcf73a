"""Write a stream of Arrow batches as JSON lines, CSV, xlsx or Parquet."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, BinaryIO, Final

import pyarrow as pa

from mrcrawl.base.errors import UsageError
from mrcrawl.export.values import as_cell, row_batches

_ROW_GROUP_BYTES: Final = 32 * 2**20
# What json leaves unescaped although some line splitters break at it.
_LINE_BREAKS: Final = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}
_FORMULA: Final = re.compile(r"[\t\r\n]|[\s\ufeff\u200b]*[=+\-@＝＋－＠]")
_NUMBER: Final = re.compile(r"[+-]\d+(?:\.\d+)?", re.ASCII)


def write_table(
    reader: pa.RecordBatchReader,
    format: str,
    output: BinaryIO,
    notes: Mapping[str, pa.Table] | None = None,
) -> int:
    """Write every row, and return their number. `output` may be a pipe, and stays open.

    Only a workbook has room for `notes`, which become further sheets under their names.
    """
    if format not in FORMATS:
        raise UsageError(f"Unknown format {format!r}. The formats are {', '.join(FORMATS)}.")
    write = partial(_write_xlsx, notes=notes) if format == "xlsx" else FORMATS[format]
    count = write(reader, output)
    output.flush()
    return count


def json_lines(records: Iterable[dict[str, Any]]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    text = "".join(encode(record) + "\n" for record in records)
    for character, escape in _LINE_BREAKS.items():
        text = text.replace(character, escape)
    return text


def _write_jsonl(reader: pa.RecordBatchReader, output: BinaryIO) -> int:
    names = reader.schema.names
    count = 0
    for rows in row_batches(reader):
        output.write(json_lines(dict(zip(names, row, strict=True)) for row in rows).encode())
        count += len(rows)
    return count


def _write_csv(reader: pa.RecordBatchReader, output: BinaryIO) -> int:
    def write(rows: Any) -> None:
        text = io.StringIO()
        # Quoting all text keeps it in one cell where Excel splits at semicolons or tabs.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(_csv_cell, row) for row in rows)
        output.write(text.getvalue().encode())

    # Without the byte order mark, Excel reads the file in the system's code page.
    output.write("\ufeff".encode())
    write([reader.schema.names])
    count = 0
    for rows in row_batches(reader):
        write(rows)
        count += len(rows)
    return count


def _csv_cell(value: Any) -> Any:
    cell = as_cell(value)
    if isinstance(cell, str):
        cell = cell.replace("\0", "\ufffd")
        if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
            return "'" + cell
    return cell


def _write_xlsx(
    reader: pa.RecordBatchReader, output: BinaryIO, notes: Mapping[str, pa.Table] | None = None
) -> int:
    from mrcrawl.export.workbook import write_workbook

    return write_workbook(reader, output, notes or {})


def _write_parquet(reader: pa.RecordBatchReader, output: BinaryIO) -> int:
    import pyarrow.parquet as pq

    count = size = 0
    group: list[pa.RecordBatch] = []
    with pq.ParquetWriter(output, reader.schema, compression="zstd") as writer:
        for batch in reader:
            group.append(batch)
            count += batch.num_rows
            size += batch.nbytes
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))
    return count


FORMATS: Final[dict[str, Callable[[pa.RecordBatchReader, BinaryIO], int]]] = {
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "xlsx": _write_xlsx,
    "parquet": _write_parquet,
}
