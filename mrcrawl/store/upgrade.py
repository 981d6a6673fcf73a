"""Reading the files of store format 1, which have reasons in words and no causes."""

from collections.abc import Sequence
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mrcrawl.base.arrow import among
from mrcrawl.records import Cause, Fetch, Host, Robots, URLInfo

_SOURCES: Final[dict[Any, list[str]]] = {
    URLInfo: ["reason", "state"],
    Fetch: ["reason", "outcome"],
    Host: ["last_error"],
    Robots: ["error"],
}
"""The column with the words, and the one that says whether they tell of a failure."""
# The words are those that format 1 was written with, whatever today's are. The first match counts.
_FAILURES: Final = {
    Cause.DISALLOWED: r"disallowed by robots\.txt",
    Cause.REFUSED: r"HTTP (?:40[137]|412|429|451)\b",
    Cause.PRIVATE_ADDRESS: r" is a (?:private|link-local or multicast) address",
    Cause.ERROR: "",
}
_OTHERS: Final = {
    Cause.TOO_DEEP: "^deeper than the depth limit$",
    Cause.LOOP: "^redirect loop through ",
    Cause.SAYS_MISSING: "^the page says that it does not exist$",
    Cause.SAYS_DOWN: "^the page says that the site is out of order$",
    Cause.SAYS_REFUSED: "^the page turns crawlers away$",
}


def read_upgraded(
    record: Any, parquet: pq.ParquetFile, groups: Sequence[int], columns: Sequence[str]
) -> pa.Table:
    """Read some of a file's row groups, with at least those of the columns that it can give."""
    if "cause" not in columns or "cause" in parquet.schema_arrow.names:
        return parquet.read_row_groups(groups, columns, use_threads=False)
    needed = list(dict.fromkeys([*columns, *_SOURCES.get(record, [])]))
    return upgraded(record, parquet.read_row_groups(groups, needed, use_threads=False))


def upgraded(record: Any, rows: pa.Table) -> pa.Table:
    """Derive `cause` from the words, for rows that lack the column."""
    if record not in _SOURCES or "cause" in rows.column_names:
        return rows
    words, *kinds = (rows[name] for name in _SOURCES[record])
    failed = pc.is_valid(words)
    for kind in kinds:
        failed = pc.or_(
            among(kind, ["failed", "blocked", "transient", "permanent"]),
            pc.starts_with(words, "the last visit failed"),
        )
    causes = pc.if_else(failed, _first_match(words, _FAILURES), _first_match(words, _OTHERS))
    return rows.append_column("cause", causes)


def _first_match(words: pa.ChunkedArray, patterns: dict[Cause, str]) -> pa.ChunkedArray:
    found = (
        pc.if_else(pc.match_substring_regex(words, pattern), cause.value, None)
        for cause, pattern in patterns.items()
    )
    return pc.coalesce(*found)
