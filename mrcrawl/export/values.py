"""Arrow values as the text formats hold them."""

import json
import math
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Final

import pyarrow as pa

_BYTES_AT_ONCE: Final = 2 * 2**20


def short_batches(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    for batch in reader:
        rows = max(len(batch) * _BYTES_AT_ONCE // max(batch.nbytes, _BYTES_AT_ONCE), 1)
        yield from (batch.slice(start, rows) for start in range(0, len(batch), rows))


def row_batches(
    reader: pa.RecordBatchReader, dates: bool = False
) -> Iterator[list[tuple[Any, ...]]]:
    """Short lists of rows, each value one that JSON has.

    With `dates`, days and the times that have no zone stay what they are.
    """
    for batch in short_batches(reader):
        values = (
            c.to_pylist() if dates and _is_local(c.type) else values_of(c) for c in batch.columns
        )
        yield list(zip(*values, strict=True))


def _is_local(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and not kind.tz))


def values_of(column: pa.Array) -> list[Any]:
    kind = column.type
    if pa.types.is_timestamp(kind):
        # Without a zone, Arrow formats the UTC time, and needs no time zone database.
        times = column.cast(pa.timestamp(kind.unit)).cast(pa.string()).to_pylist()
        zone = "Z" if kind.tz else ""
        return [time and time.replace(" ", "T") + zone for time in times]
    if isinstance(kind, pa.JsonType):
        return [text and json.loads(text) for text in column.storage.to_pylist()]
    if pa.types.is_float32(kind):
        # By way of its shortest spelling, so that 0.1 does not become 0.10000000149011612.
        column = column.cast(pa.string()).cast(pa.float64())
    values: list[Any] = column.to_pylist()
    if pa.types.is_string(kind) or pa.types.is_integer(kind):
        return values
    return [_plain(value) for value in values]


def _plain(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case pa.MonthDayNano():
            return f"P{value.months}M{value.days}DT{value.nanoseconds / 1e9:.9g}S"
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case bytes():
            return value.hex()
        case datetime() | date():
            return value.isoformat().replace("+00:00", "Z")
    return str(value)


def as_cell(value: Any) -> Any:
    """A value for one cell of a sheet. A list of strings takes a line for each."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return value
