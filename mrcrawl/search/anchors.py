"""The texts of the links to a page."""

from collections.abc import Iterable, Iterator
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, hosts_of, runs
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import LINKS

MOST_ANCHORS: Final = 10
NO_ANCHORS: Final = pa.schema(
    [("target", pa.string()), ("anchor", pa.string()), ("links", pa.int64())]
).empty_table()


def counted_anchors(reader: TableReader, bucket: int) -> Iterator[pa.Table]:
    """How many links of a bucket's pages have each target and text, with the target's host."""
    wanted = (pc.field("anchor") != "") & (pc.field("source") != pc.field("target"))
    for piece in reader.scan(LINKS, bucket, ["source", "target", "anchor", "nofollow"]):
        links = piece.filter(wanted & ~pc.field("nofollow"))
        sums = links.group_by(["target", "anchor"], use_threads=False).aggregate(
            [([], "count_all")]
        )
        sums = sums.select(["target", "anchor", "count_all"]).rename_columns(
            NO_ANCHORS.column_names
        )
        yield sums.append_column("host", hosts_of(sums["target"]))


def commonest_anchors(counts: Iterable[pa.Table], urls: pa.ChunkedArray) -> dict[str, list[str]]:
    mine = [t.filter(among(t["target"], urls)).select(NO_ANCHORS.column_names) for t in counts]
    grouped = pa.concat_tables([NO_ANCHORS, *mine]).group_by(["target", "anchor"])
    sums = grouped.aggregate([("links", "sum")]).sort_by(
        [("target", "ascending"), ("links_sum", "descending"), ("anchor", "ascending")]
    )
    texts = sums["anchor"].combine_chunks()
    return {
        url: texts[start : start + min(length, MOST_ANCHORS)].to_pylist()
        for url, start, length in runs(sums["target"])
    }
