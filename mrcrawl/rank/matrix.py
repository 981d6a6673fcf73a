"""A graph as a sparse matrix, in four bytes a link, or twelve if links have weights."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc


class _Block(NamedTuple):
    sources: pa.Array
    weights: pa.Array | None
    targets: pa.Array
    """Each once."""
    lasts: pa.Array
    """The place of each target's last link."""


class Matrix:
    def __init__(self, size: int, blocks: Iterable[pa.Table]) -> None:
        """Take tables of edges, each sorted by target. No two may share a target."""
        self.size = size
        self._blocks = [_block(edges) for edges in blocks if len(edges)]
        self.links = sum(len(block.sources) for block in self._blocks)
        targets = pa.chunked_array([block.targets for block in self._blocks], pa.int64())
        # A node with no link takes the zero that follows the other nodes' sums.
        self._places = pc.index_in(pa.arange(0, size), targets).fill_null(len(targets))

    def gather(self, values: pa.Array) -> pa.Array:
        """For each node, the weighted sum of the values of the nodes that link to it."""
        sums = []
        for block in self._blocks:
            # Every source is below `size`, and checking that again doubles the time.
            sent = pc.take(values, block.sources, boundscheck=False)
            if block.weights is not None:
                sent = pc.multiply(sent, block.weights)
            sums.append(_steps(pc.cumulative_sum(sent).take(block.lasts)))
        return pa.concat_arrays([*sums, pa.array([0.0])]).take(self._places)

    def counts(self) -> pa.Array:
        """How many links lead to each node."""
        counts = [_steps(pc.add(block.lasts, 1)) for block in self._blocks]
        return pa.concat_arrays([*counts, pa.array([0])]).take(self._places)


def _block(edges: pa.Table) -> _Block:
    runs = pc.run_end_encode(edges["target"].combine_chunks(), run_end_type=pa.int64())
    plain = pc.all(pc.equal(edges["weight"], 1.0)).as_py()
    return _Block(
        edges["source"].cast(pa.int32()).combine_chunks(),
        None if plain else edges["weight"].combine_chunks(),
        runs.values,
        pc.subtract(runs.run_ends, 1),
    )


def _steps(totals: pa.Array) -> pa.Array:
    """What each running total adds to the one before."""
    return pa.concat_arrays([totals[:1], pc.subtract(totals[1:], totals[:-1])])
