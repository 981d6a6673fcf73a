"""Write a stream of Arrow batches as JSON lines, CSV, xlsx or Parquet."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, BinaryIO, Final

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from mrcrawl.base.errors import UsageError
from mrcrawl.base.threads import in_threads
from mrcrawl.export.values import as_cell, short_batches, values_of

_ROW_GROUP_BYTES: Final = 32 * 2**20
# What JSON leaves unescaped although some line splitters break at it.
_LINE_BREAKS: Final = {sign.encode(): b"\\u%04x" % ord(sign) for sign in "\x85\u2028\u2029"}
_FORMULA: Final = r"^(?:[\t\r\n]|[\s\v\x1c-\x1f\x85\pZ\x{feff}\x{200b}]*[=+\-@＝＋－＠])"
_NUMBER: Final = r"^[+-]\d+(?:\.\d+)?$"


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


def json_lines(records: Iterable[dict[str, Any]]) -> bytes:
    data = b"\n".join([*map(to_json, records), b""])
    for character, escape in _LINE_BREAKS.items():
        if character[-1] in data:  # One byte is found many times quicker than several.
            data = data.replace(character, escape)
    return data


def _write_text(
    lines: Callable[[pa.RecordBatch], bytes], reader: pa.RecordBatchReader, output: BinaryIO
) -> int:
    count = 0
    for rows, data in in_threads(lambda batch: (len(batch), lines(batch)), short_batches(reader)):
        output.write(data)
        count += rows
    return count


def _json_lines(batch: pa.RecordBatch) -> bytes:
    # As bytes, a text is not decoded and encoded again.
    columns = (
        c.cast(pa.binary()).to_pylist() if pa.types.is_string(c.type) else values_of(c)
        for c in batch.columns
    )
    names = batch.schema.names
    return json_lines(dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


def _write_csv(reader: pa.RecordBatchReader, output: BinaryIO) -> int:
    names = reader.schema.names
    # Without the byte order mark, Excel reads the file in the system's code page.
    output.write("\ufeff".encode() + _csv_lines(pa.record_batch([[name] for name in names], names)))
    return _write_text(_csv_lines, reader, output)


def _csv_lines(batch: pa.RecordBatch) -> bytes:
    lines = pc.binary_join_element_wise(*map(_csv_cells, batch.columns), ",").cast(pa.binary())
    return b"\r\n".join([*lines.to_pylist(), b""]).replace(b"\0", "\ufffd".encode())


def _csv_cells(column: pa.Array) -> pa.Array:
    """Quoting all text keeps it in one cell where Excel splits at semicolons or tabs."""
    if not pa.types.is_string(column.type):
        cells = list(map(as_cell, values_of(column)))
        column = pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
        if str not in map(type, cells):
            return column.fill_null('""')
    column, matches = column.fill_null(""), pc.match_substring_regex
    is_formula = pc.and_not(matches(column, _FORMULA), matches(column, _NUMBER))
    opening = pc.if_else(is_formula, "\"'", '"')
    return pc.binary_join_element_wise(opening, pc.replace_substring(column, '"', '""'), '"', "")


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
    "jsonl": partial(_write_text, _json_lines),
    "csv": _write_csv,
    "xlsx": _write_xlsx,
    "parquet": _write_parquet,
}
