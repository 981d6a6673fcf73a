"""PageRank and HITS. `inward` is a graph, and `outward` the same with its links reversed."""

import math
from collections.abc import Callable
from operator import mul
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.rank.matrix import Matrix

DAMPING: Final = 0.85
_TOLERANCE: Final = 1e-10
_DIGITS: Final = 15
"""Beyond these there is only rounding noise, which would break ties at random."""
_LANCZOS_STEPS: Final = 24
_LANCZOS_CYCLES: Final = 60
_SQUARINGS: Final = 32


class Hits(NamedTuple):
    hubs: pa.Array
    authorities: pa.Array
    settled: bool


def pagerank(inward: Matrix, outward: Matrix) -> pa.Array:
    """A node with no links shares its rank among all."""
    size = inward.size
    weights = outward.gather(pa.repeat(1.0, size))
    shares = pc.if_else(pc.greater(weights, 0), pc.divide(DAMPING, weights), 0.0)
    ranks = pa.repeat(1 / size, size)
    # Each step shrinks the error by the damping at least.
    for _ in range(math.ceil(math.log(_TOLERANCE / 2, DAMPING))):
        passed = inward.gather(pc.multiply(ranks, shares))
        old, ranks = ranks, pc.add(passed, (1 - _sum(passed)) / size)
        if _sum(pc.abs(pc.subtract(ranks, old))) < _TOLERANCE:
            break
    return _summing_to_one(ranks)


def hits(inward: Matrix, outward: Matrix) -> Hits:
    """The limit of Kleinberg's iteration from equal hubs. With no links, all nodes are equal."""
    even = pa.repeat(1 / inward.size, inward.size)
    if not inward.links:
        return Hits(even, even, True)
    authorities, settled = _limit(lambda a: inward.gather(outward.gather(a)), inward.gather(even))
    authorities = pc.max_element_wise(authorities, 0.0)
    return Hits(_summing_to_one(outward.gather(authorities)), _summing_to_one(authorities), settled)


def _limit(step: Callable[[pa.Array], pa.Array], vector: pa.Array) -> tuple[pa.Array, bool]:
    """The direction that a symmetric step, repeated for ever, turns a vector to.

    Plain repetition needs many thousands of steps when two sites are almost equally strong.
    Lanczos's method projects the step onto a few vectors, and repeats it there.
    """
    for _ in range(_LANCZOS_CYCLES):
        basis = [pc.divide(vector, math.sqrt(_dot(vector, vector)))]
        diagonal: list[float] = []
        beside: list[float] = []
        while True:
            rest = step(basis[-1])
            if beside:
                rest = pc.subtract(rest, pc.multiply(basis[-2], beside[-1]))
            diagonal.append(_dot(rest, basis[-1]))
            rest = pc.subtract(rest, pc.multiply(basis[-1], diagonal[-1]))
            length = math.sqrt(_dot(rest, rest))
            if length <= _TOLERANCE * diagonal[0] or len(basis) == _LANCZOS_STEPS:
                break
            beside.append(length)
            basis.append(pc.divide(rest, length))
        if not beside:
            return vector, True
        vector = pa.repeat(0.0, len(vector))
        for part, amount in zip(basis, _small_limit(diagonal, beside), strict=True):
            vector = pc.add(vector, pc.multiply(part, amount))
    return vector, False


def _small_limit(diagonal: list[float], beside: list[float]) -> list[float]:
    """The first row of a very high power of a symmetric tridiagonal matrix."""
    rows = [[0.0] * len(diagonal) for _ in diagonal]
    for n, value in enumerate(diagonal):
        rows[n][n] = value
    for n, value in enumerate(beside):
        rows[n][n + 1] = rows[n + 1][n] = value
    for _ in range(_SQUARINGS):
        scale = sum(row[n] for n, row in enumerate(rows)) ** 2
        rows = [[sum(map(mul, row, column)) / scale for column in rows] for row in rows]
    return rows[0]


def _sum(values: pa.Array) -> float:
    return float(pc.sum(values).as_py())


def _dot(one: pa.Array, other: pa.Array) -> float:
    return _sum(pc.multiply(one, other))


def _summing_to_one(values: pa.Array) -> pa.Array:
    return pc.round(pc.divide(values, _sum(values)), _DIGITS)
