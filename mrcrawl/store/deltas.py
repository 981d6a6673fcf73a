"""Writing a task's new table files, and merging a bucket's files when they pile up."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any, Final

import pyarrow as pa
import pyarrow.parquet as pq

from mrcrawl.base.arrow import schema_of, to_table
from mrcrawl.store.commit import Commit, FileRef, Receipt, data_path
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import COMMITTED, Table

MOST_FILES: Final = 6
"""Small files in a bucket before the newest are merged."""
MOST_BULKY_FILES: Final = 32
"""A crawl seldom reads these tables, and merging them costs as much as writing them did."""
_FULL_FILE_BYTES: Final = 64 * 2**20
"""A bulky table's file of this size is never written again."""
_GROUP_BYTES: Final = 8 * 2**20
_GROUP_ROWS: Final = 2048
"""Small row groups of sorted keys let a look-up skip most of a large file."""
_LONG_TEXT: Final = frozenset({"text", "main_text"})


class _File:
    def __init__(self, stream: IO[bytes], table: Table, path: str) -> None:
        schema = schema_of(table.record)
        self.stream, self.table, self.path, self.rows = stream, table, path, 0
        self.waiting: list[pa.Table] = []
        self.waiting_bytes = 0
        self.writer = pq.ParquetWriter(
            stream,
            schema,
            compression="zstd",
            write_statistics=[table.key] if table.key else False,
            use_dictionary=not table.temporary and [*set(schema.names) - _LONG_TEXT],
            store_schema=False,
        )

    def write(self, rows: pa.Table) -> None:
        self.waiting.append(rows)
        self.waiting_bytes += rows.nbytes
        self.rows += rows.num_rows
        if self.table.bulky and self.waiting_bytes >= _GROUP_BYTES // 4:
            self._flush()

    def _flush(self) -> None:
        rows = pa.concat_tables(self.waiting)
        group_rows = max(1, len(rows) * _GROUP_BYTES // max(self.waiting_bytes, 1))
        if self.table.key and not self.table.bulky:
            rows, group_rows = rows.sort_by(self.table.key), _GROUP_ROWS
        self.writer.write_table(rows, min(group_rows, 2**17))
        large, self.waiting, self.waiting_bytes = self.waiting_bytes > _GROUP_BYTES, [], 0
        if large:
            del rows
            pa.default_memory_pool().release_unused()

    def finish(self) -> FileRef:
        if self.waiting:
            self._flush()
        self.writer.close()
        return FileRef(self.path, self.rows, self.stream.tell())


class Deltas:
    """Adds files for the coming commit, and notes them in a receipt."""

    def __init__(self, snapshot: Snapshot, receipt: Receipt) -> None:
        self._snapshot, self._receipt = snapshot, receipt
        self._open: dict[tuple[Table, int], _File] = {}
        self._stack = ExitStack()

    def write(self, table: Table, bucket: int, rows: pa.Table | Iterable[Sequence[Any]]) -> None:
        """Add rows, given as records or as an Arrow table."""
        if not isinstance(rows, pa.Table):
            if not (rows := list(rows)):
                return
            rows = to_table(table.record, rows)
        if rows.num_rows:
            if (table, bucket) not in self._open:
                self._open[table, bucket] = self._stack.enter_context(self._file(table, bucket))
            self._open[table, bucket].write(rows)

    def flush(self) -> None:
        """Finish the files written so far."""
        with self._stack:
            for (table, bucket), file in self._open.items():
                self._receipt.added.append((table.folder, bucket, file.finish()))
        self._open = {}

    def abandon(self, error: BaseException) -> None:
        self._stack.__exit__(type(error), error, error.__traceback__)

    def compact(self, bucket: int) -> None:
        for table, files in piled_up(self._snapshot.commit, bucket):
            with self._file(table, bucket) as file:
                for piece in self._snapshot.scan(table, bucket, files=files, tombstones=True):
                    file.write(piece)
                old = [replaced.path for replaced in files]
                self._receipt.merged.append((table.folder, bucket, old, file.finish()))

    @contextmanager
    def _file(self, table: Table, bucket: int) -> Iterator[_File]:
        path = data_path(table.folder, self._snapshot.commit.number, bucket, ".parquet")
        with self._snapshot.storage.create(path) as stream:
            file = _File(stream, table, path)
            with file.writer:
                yield file


def piled_up(commit: Commit, bucket: int) -> Iterator[tuple[Table, list[FileRef]]]:
    """The newest files of each table that has too many.

    An older file joins only once the newer ones are about its size, so that a row is
    written again a logarithmic number of times.
    """
    for table in COMMITTED:
        files = commit.files(table, bucket)
        if table.bulky:
            full = [n for n, file in enumerate(files) if file.size >= _FULL_FILE_BYTES]
            files = files[full[-1] + 1 :] if full else files
        if len(files) <= (MOST_BULKY_FILES if table.bulky else MOST_FILES) or not table.compacted:
            continue
        start = len(files) - 2
        while start and files[start - 1].size <= 2 * sum(file.size for file in files[start:]):
            start -= 1
        yield table, files[start:]
