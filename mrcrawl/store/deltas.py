"""Writing a task's new table files, and merging a bucket's files when they pile up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO, Any, Final, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from mrcrawl.base.arrow import by_bucket, schema_of, to_table
from mrcrawl.store import paths
from mrcrawl.store.commit import FileRef, Receipt
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import LASTING, Table

MOST_FILES: Final = 6
"""Small files in a bucket before the newest are merged."""
MOST_BULKY_FILES: Final = 32
"""A crawl seldom reads these tables, and merging them costs as much as writing them did."""
_FULL_FILE_BYTES: Final = 64 * 2**20
"""A bulky table's file of this size is never written again."""
_OWN_FILE_BYTES: Final = 2**20
"""Fewer bytes of rows share a file with those of the task's other buckets."""
_HELD_BYTES: Final = 16 * 2**20
_GROUP_BYTES: Final = 8 * 2**20
_GROUP_ROWS: Final = 2048
"""Small row groups of sorted keys let a look-up skip most of a large file."""
_LONG_TEXT: Final = frozenset({"text", "main_text"})

Rows: TypeAlias = pa.Table | Iterable[Sequence[Any]]
"""As an Arrow table, or as records."""


class _File:
    def __init__(self, stream: IO[bytes], table: Table, path: str) -> None:
        schema = schema_of(table.record)
        self.stream, self.table, self.path = stream, table, path
        self.writer = pq.ParquetWriter(
            stream,
            schema,
            compression="zstd",
            write_statistics=[table.key] if table.key else False,
            use_dictionary=not table.temporary and [*set(schema.names) - _LONG_TEXT],
            store_schema=False,
            write_page_checksum=True,
        )

    def write(self, rows: pa.Table, size: int, group_bytes: int) -> None:
        group_rows = max(1, len(rows) * group_bytes // max(size, 1))
        if self.table.key and not self.table.bulky:
            group_rows = _GROUP_ROWS
        self.writer.write_table(rows, min(group_rows, 2**17))

    def close(self) -> int:
        self.writer.close()
        return self.stream.tell()


@dataclass(slots=True)
class _Delta:
    """New rows for one bucket of one table."""

    table: Table
    bucket: int
    replaces: list[FileRef] = field(default_factory=list)
    waiting: list[pa.Table] = field(default_factory=list)
    waiting_bytes: int = 0
    rows: int = 0
    file: _File | None = None
    closing: ExitStack = field(default_factory=ExitStack)

    def take(self) -> pa.Table:
        rows, self.waiting, self.waiting_bytes = pa.concat_tables(self.waiting), [], 0
        return rows.sort_by(self.table.key) if self.table.key and not self.table.bulky else rows


class Deltas:
    """Adds files for the coming commit, and notes them in a receipt.

    Buckets with few new rows share a file, so a job's files grow with its tasks and its bytes,
    and not with its tasks times the buckets.
    """

    def __init__(self, reader: TableReader, receipt: Receipt, run: str = "0" * 8) -> None:
        self._reader, self._receipt, self._run = reader, receipt, run
        self._open: dict[tuple[Table, int], _Delta] = {}
        self._held: list[_Delta] = []
        self._stack = ExitStack()

    def write(self, table: Table, bucket: int, rows: Rows) -> None:
        if (rows := _as_table(table, rows)) is not None:
            if (table, bucket) not in self._open:
                self._open[table, bucket] = _Delta(table, bucket)
            self._append(self._open[table, bucket], rows)

    def spread(self, table: Table, rows: Rows) -> None:
        """Add each row to the bucket that it belongs in."""
        if (rows := _as_table(table, rows)) is not None:
            for bucket, part in by_bucket(rows, table.bucket_keys(rows), self._reader.bucket_of):
                self.write(table, bucket, part)

    def compact(self, bucket: int) -> None:
        for table, files in piled_up(self._reader, bucket):
            delta = _Delta(table, bucket, files)
            for piece in self._reader.scan(table, bucket, files=files, tombstones=True):
                self._append(delta, piece)
            self._finish(delta)

    def end_bucket(self) -> None:
        """Say that no more rows come for the buckets written so far, which frees their memory."""
        for delta in self._open.values():
            self._finish(delta)
        self._open = {}
        if sum(delta.waiting_bytes for delta in self._held) > _HELD_BYTES:
            self._write_shared()

    def flush(self) -> None:
        """Finish all files."""
        self.end_bucket()
        self._write_shared()

    def abandon(self, error: BaseException) -> None:
        self._stack.__exit__(type(error), error, error.__traceback__)

    def path(self, table: Table, bucket: int, suffix: str = ".parquet") -> str:
        above = f"{paths.run_folder(self._run)}/" if table.temporary else ""
        return paths.data_path(above + table.folder, self._reader.number, bucket, self._run, suffix)

    def _append(self, delta: _Delta, rows: pa.Table) -> None:
        delta.waiting.append(rows)
        delta.waiting_bytes += rows.nbytes
        delta.rows += rows.num_rows
        if delta.table.bulky and delta.waiting_bytes >= _GROUP_BYTES // 4:
            self._write_own(delta)

    def _write_own(self, delta: _Delta) -> _File:
        delta.file = delta.file or self._create(delta)
        if size := delta.waiting_bytes:
            delta.file.write(delta.take(), size, _GROUP_BYTES)
        if size > _GROUP_BYTES:
            pa.default_memory_pool().release_unused()
        return delta.file

    def _finish(self, delta: _Delta) -> None:
        if delta.file is None and delta.waiting_bytes < _OWN_FILE_BYTES:
            self._held.append(delta)
            return
        with delta.closing:
            file = self._write_own(delta)
            self._note(delta, FileRef(file.path, delta.rows, file.close()))

    def _write_shared(self) -> None:
        by_table = defaultdict(list)
        for delta in self._held:
            by_table[delta.table].append(delta)
        self._held = []
        for deltas in by_table.values():
            with deltas[0].closing:
                file, size = self._create(deltas[0]), sum(d.waiting_bytes for d in deltas)
                file.write(pa.concat_tables([d.take() for d in deltas]), size, _OWN_FILE_BYTES)
                size, start = file.close(), 0
            for delta in deltas:
                shared = start if len(deltas) > 1 else None
                self._note(delta, FileRef(file.path, delta.rows, size, shared))
                start += delta.rows

    def _create(self, delta: _Delta) -> _File:
        path, closing = self.path(delta.table, delta.bucket), delta.closing
        self._stack.enter_context(closing)
        file = _File(closing.enter_context(self._reader.storage.create(path)), delta.table, path)
        closing.enter_context(file.writer)
        return file

    def _note(self, delta: _Delta, file: FileRef) -> None:
        if delta.replaces:
            self._receipt.merged.append((delta.table.folder, delta.bucket, delta.replaces, file))
        else:
            self._receipt.added.append((delta.table.folder, delta.bucket, file))


def _as_table(table: Table, rows: Rows) -> pa.Table | None:
    """None if there is no row."""
    if isinstance(rows, pa.Table):
        return rows if rows.num_rows else None
    return to_table(table.record, records) if (records := list(rows)) else None


def piled_up(reader: TableReader, bucket: int) -> Iterator[tuple[Table, list[FileRef]]]:
    """The newest files of each table that has too many.

    An older file joins only once the newer ones have about its rows, so that a row is
    written again a logarithmic number of times.
    """
    for table in LASTING:
        files = reader.files(table, bucket)
        if table.bulky:
            full = [n for n, file in enumerate(files) if file.size >= _FULL_FILE_BYTES]
            files = files[full[-1] + 1 :] if full else files
        if len(files) <= (MOST_BULKY_FILES if table.bulky else MOST_FILES):
            continue
        start = len(files) - 2
        # A small file costs more to open than to write again.
        while start and files[start - 1].rows <= 2 * sum(f.rows for f in files[start:]) + 50:
            start -= 1
        yield table, files[start:]
