"""Seeds on their way into a store. Anyone may leave them; the writer takes them in."""

import re
import uuid
from collections.abc import Iterable
from itertools import islice
from typing import Final

import pyarrow as pa
import pyarrow.parquet as pq

from mrcrawl.store.parquet import naming_damage, read_parquet
from mrcrawl.store.storage import Storage

SEEDS_PER_FILE: Final = 200_000
_NAME: Final = re.compile(r"inbox/[0-9a-f]{32}\.parquet")


def pack_seeds(seeds: Iterable[tuple[str, float]]) -> list[bytes]:
    """Turn URLs and their priorities into files. All are read before any reaches a store."""
    files, remaining = [], iter(seeds)
    while batch := list(islice(remaining, SEEDS_PER_FILE)):
        urls, priorities = zip(*batch, strict=True)
        table = pa.table({"url": urls, "score": pa.array(priorities, pa.float64())})
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd", use_dictionary=False)
        files.append(sink.getvalue().to_pybytes())
    return files


def leave_seeds(storage: Storage, files: Iterable[bytes]) -> None:
    for data in files:
        storage.publish(f"inbox/{uuid.uuid4().hex}.parquet", data)


def waiting_files(storage: Storage) -> list[str]:
    return sorted(entry.path for entry in storage.list("inbox") if _NAME.fullmatch(entry.path))


def read_waiting(storage: Storage, path: str) -> pa.Table:
    with naming_damage(storage, path):
        return read_parquet(storage.read(path))
