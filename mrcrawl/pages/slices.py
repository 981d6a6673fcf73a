"""Sharing out the bodies to parse among tasks, by how much there is to parse."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

WORK_OF_ANY_PAGE: Final = 6000
"""In bytes of body that take as long to parse."""


class Slice(NamedTuple):
    """A part of a bucket's work, which runs from 0 to 1."""

    bucket: int
    start: float
    end: float


def plan_slices(weights: dict[int, int], tasks: int, least: float) -> list[list[Slice]]:
    """Cut the buckets, laid end to end, into waves of `tasks` equal parts.

    Bytes tell only roughly how long a part will take. So each wave takes half of what is left,
    down to parts of `least`, and the short last tasks fill the time until the others end.
    """
    total = sum(weights.values())
    sizes = [total / tasks]
    while sizes[-1] >= 2 * least:
        sizes[-1:] = [sizes[-1] / 2] * 2
    edges = [0.0, *accumulate(size for size in sizes for _ in range(tasks))]
    edges[-1] = total
    return [part for span in pairwise(edges) if (part := list(_within(weights, *span)))]


def _within(weights: dict[int, int], start: float, end: float) -> Iterator[Slice]:
    before = 0
    for bucket, weight in weights.items():
        low, high = ((edge - before) / weight for edge in (start, end))
        if low < 1 and high > 0:
            yield Slice(bucket, low, high)
        before += weight


def rows_within(rows: pa.Table, sizes: pa.ChunkedArray, part: Slice) -> pa.Table:
    """The rows whose middle is within the slice, if each is as long as its work."""
    if not rows.num_rows:
        return rows
    work = pc.add(sizes, WORK_OF_ANY_PAGE)
    ends = pc.cumulative_sum(work)
    middles = pc.divide(pc.subtract(ends, pc.divide(work, 2.0)), ends[-1])
    return rows.filter(pc.and_(pc.greater_equal(middles, part.start), pc.less(middles, part.end)))
