"""Sharing out a round's answers among the parse tasks, by how much there is to parse."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import pyarrow.compute as pc

from mrcrawl.base.arrow import to_rows
from mrcrawl.store import tables
from mrcrawl.store.messages import Answer
from mrcrawl.store.snapshot import Snapshot

Slice = tuple[int, float, float]
"""The number of a list of answers, and where a part of its work starts and ends, from 0 to 1."""


def plan_slices(weights: dict[int, int], tasks: int, least: float) -> list[list[Slice]]:
    """Cut the lists, laid end to end, into waves of `tasks` equal parts.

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
    for number, weight in weights.items():
        low, high = ((edge - before) / weight for edge in (start, end))
        if low < 1 and high > 0:
            yield number, low, high
        before += weight


def slice_of(snapshot: Snapshot, number: int, start: float, end: float) -> list[Answer]:
    """The answers whose middle is within the slice, in the order of their WARC files."""
    answers = snapshot.read(tables.ANSWERS, number)
    ends = pc.cumulative_sum(answers["work"])
    middles = pc.divide(pc.subtract(ends, pc.divide(answers["work"], 2.0)), ends[-1])
    chosen = answers.filter(pc.and_(pc.greater_equal(middles, start), pc.less(middles, end)))
    order = [("warc_file", "ascending"), ("warc_offset", "ascending")]
    return to_rows(Answer, chosen.sort_by(order))
