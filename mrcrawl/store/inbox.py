"""Seeds on their way into a store. Anyone may leave them; the writer takes them in."""

import uuid
from collections.abc import Iterable
from itertools import islice
from typing import Final

import pyarrow as pa
import pyarrow.parquet as pq

from mrcrawl.store.parquet import read_parquet
from mrcrawl.store.storage import Storage

_SEEDS_PER_FILE: Final = 200_000


def leave_seeds(storage: Storage, seeds: Iterable[tuple[str, float]]) -> int:
    """Take URLs and their priorities, and return how many there were."""
    count, remaining = 0, iter(seeds)
    while batch := list(islice(remaining, _SEEDS_PER_FILE)):
        urls, priorities = zip(*batch, strict=True)
        table = pa.table({"url": urls, "score": pa.array(priorities, pa.float64())})
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd", use_dictionary=False)
        storage.publish(f"inbox/{uuid.uuid4().hex}.parquet", sink.getvalue().to_pybytes())
        count += len(batch)
    return count


def waiting_files(storage: Storage) -> list[str]:
    return sorted(entry.path for entry in storage.list("inbox") if entry.path.endswith(".parquet"))


def read_waiting(storage: Storage, path: str) -> pa.Table:
    return read_parquet(storage.read(path))
