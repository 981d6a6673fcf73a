"""Reading Parquet on the calling thread alone.

One of Arrow's own threads that still holds Python's bytes at exit aborts the process.
"""

from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq


def open_parquet(stream: IO[bytes]) -> pq.ParquetFile:
    """Its reads must be given `use_threads=False`."""
    return pq.ParquetFile(stream, pre_buffer=False)


def read_parquet(data: bytes) -> pa.Table:
    return open_parquet(pa.BufferReader(data)).read(use_threads=False)
