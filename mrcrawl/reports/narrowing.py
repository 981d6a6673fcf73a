"""What a reader of a large table needs of it, so that the rest is not read."""

from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.errors import UsageError
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import Table
from mrcrawl.urls.normalize import host_of, normalize


class Need(NamedTuple):
    """A table may give more than this. By default it is all."""

    columns: frozenset[str] | None = None
    host: str | None = None
    url: str | None = None

    def of(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.columns is None or name in self.columns]

    def buckets(self, store: Snapshot, table: Table) -> list[int]:
        only = None if self.host is None else store.bucket_of(self.host)
        return [bucket for bucket in store.commit.filled(table) if only in (None, bucket)]

    @property
    def keys(self) -> list[str] | None:
        return None if self.url is None else [self.url]


EVERYTHING: Final = Need()


def checked(name: str, schema: pa.Schema, columns: Sequence[str] | None) -> list[str]:
    wanted = [columns] if isinstance(columns, str) else schema.names if columns is None else columns
    if wrong := [column for column in wanted if column not in schema.names]:
        raise UsageError(
            f"The table {name} has no column {wrong[0]!r}. It has {', '.join(schema.names)}."
        )
    return list(wanted)


def need_of(
    schema: pa.Schema, key: str, columns: Sequence[str], filter: pc.Expression | None
) -> Need:
    """`key` is the column with a row's own URL."""
    if filter is None:
        return Need(frozenset(columns))
    from pyarrow.dataset import get_partition_keys

    empty = schema.empty_table()
    if fault := _fault(empty, filter):
        raise UsageError(f"The filter does not fit the table: {fault}")
    # An expression does not tell its columns, but it fails without any of them.
    tested = [name for name in schema.names if _fault(empty.drop_columns(name), filter)]
    fixed = {k: v for k, v in get_partition_keys(filter).items() if isinstance(v, str)}
    url = fixed.get(key)
    host = host_of(url) if url and normalize(url) else fixed.get("host")
    return Need(frozenset([*columns, *tested]), host, url)


def _fault(table: pa.Table, filter: pc.Expression) -> str | None:
    try:
        table.filter(filter)
    except (pa.ArrowException, TypeError) as error:
        return str(error).partition(" in ")[0].partition("\n")[0]
    return None
