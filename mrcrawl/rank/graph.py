"""From the stored links to a graph of numbers.

A page is first named by its bucket and its place there, which a task can tell from one
bucket alone. A URL that redirects gets a negative name. Once every bucket's pages are
counted, names become the numbers from 0 up.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from mrcrawl.base.arrow import by_bucket, conform, hosts_of, runs, with_columns
from mrcrawl.records import State
from mrcrawl.settings.rank import RankSettings
from mrcrawl.store.commit import Commit
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import LINKS, TEMPORARY, URLS, Table
from mrcrawl.urls.links import LinkKind

_PLACE_BITS: Final = 32
_JOIN_ROWS: Final = 500_000
BLOCK_LINKS: Final = 250_000
"""About how many links one reducer sorts, and one step of the arithmetic handles."""


class Node(NamedTuple):
    url: str
    host: str


class HalfEdge(NamedTuple):
    source: int
    url: str
    weight: float = 1.0


class Edge(NamedTuple):
    source: int
    target: int
    weight: float


NODES: Final = Table(f"{TEMPORARY}rank-nodes", Node)
"""The stored pages, in the order of their numbers."""
NAMED: Final = Table(f"{TEMPORARY}rank-named", Edge)
"""Links between names, by the target's bucket."""
REDIRECTS: Final = Table(f"{TEMPORARY}rank-redirects", Edge)
INWARD: Final = Table(f"{TEMPORARY}rank-inward", Edge)
"""The graph, sorted by target. Its buckets are blocks of targets."""
OUTWARD: Final = Table(f"{TEMPORARY}rank-outward", Edge)
"""The graph with every link reversed, in the same form."""


class Shape(BaseModel):
    """How the pages are numbered, and cut into blocks."""

    firsts: list[int]
    """The number of each bucket's first page, and last of all how many pages there are."""
    block_pages: int

    @property
    def blocks(self) -> range:
        return range(-(-self.firsts[-1] // self.block_pages))


def shape_of(commit: Commit) -> Shape:
    firsts = [0, *accumulate(commit.rows(NODES, [n]) for n in range(commit.buckets))]
    blocks = 1 + commit.rows(NAMED) // BLOCK_LINKS
    return Shape(firsts=firsts, block_pages=max(-(-firsts[-1] // blocks), 1))


def _named(reader: TableReader, bucket: int) -> tuple[pa.Table, pa.Table]:
    """A bucket's pages, and its URLs that redirect."""
    rows = reader.read(URLS, bucket, ["url", "host", "state", "format", "redirect_to"])
    pages = rows.filter(pc.is_valid(rows["format"])).sort_by("url")
    moved = rows.filter(pc.equal(rows["state"], State.REDIRECTED)).sort_by("url")
    first = bucket << _PLACE_BITS
    return (
        with_columns(pages, name=pa.arange(first, first + len(pages))),
        with_columns(moved, name=pc.negate(pa.arange(first + 1, first + 1 + len(moved)))),
    )


def name_sources(
    reader: TableReader, deltas: Deltas, bucket: int, settings: RankSettings
) -> Iterator[tuple[int, pa.Table]]:
    """List a bucket's pages, and send its links and redirects to their targets' buckets."""
    pages, moved = _named(reader, bucket)
    deltas.write(NODES, bucket, conform(Node, pages))

    def send(rows: pa.Table) -> Iterator[tuple[int, pa.Table]]:
        rows = rows.drop_null()
        for number, part in by_bucket(rows, hosts_of(rows["url"]), reader.bucket_of):
            yield number, conform(HalfEdge, part)

    yield from send(pa.table({"source": moved["name"], "url": moved["redirect_to"]}))
    pieces = reader.scan(LINKS, bucket, ["source", "target", "kind", "boilerplate", "weight"])
    for links in _joined(pieces):
        weight = pc.if_else(links["boilerplate"], settings.menu_link_weight, 1.0)
        if settings.blocks:
            weight = pc.multiply(weight, links["weight"])
        source = pages["name"].take(pc.index_in(links["source"], pages["url"]))
        rows = pa.table({"source": source, "url": links["target"], "weight": weight})
        counted = pc.and_(pc.not_equal(links["kind"], LinkKind.ASSET), pc.greater(weight, 0))
        yield from send(rows.filter(counted))


def name_targets(
    reader: TableReader, deltas: Deltas, bucket: int, tables: Iterable[pa.Table]
) -> None:
    """Keep the links that lead to one of a bucket's pages or redirects."""
    known = pa.concat_tables(_named(reader, bucket))
    for rows in _joined(tables):
        target = known["name"].take(pc.index_in(rows["url"], known["url"]))
        edges = conform(Edge, with_columns(rows, target=target)).drop_null()
        redirect = pc.less(edges["source"], 0)
        deltas.write(REDIRECTS, bucket, edges.filter(redirect))
        deltas.write(NAMED, bucket, edges.filter(pc.invert(redirect)))


def _joined(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Each look-up hashes a whole bucket's URLs, so it should serve many links."""
    waiting, rows = [], 0
    for table in tables:
        waiting.append(table)
        if (rows := rows + len(table)) >= _JOIN_ROWS:
            yield pa.concat_tables(waiting)
            waiting, rows = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def final_redirects(reader: TableReader) -> pa.Table:
    """Where each chain of redirects ends. That of a loop or dead end is still negative."""
    hops = pa.concat_tables(reader.read(REDIRECTS, bucket) for bucket in range(reader.buckets))
    # Each step doubles the length of the chains that have been followed.
    for _ in range(len(hops).bit_length()):
        further = _through(hops, hops["target"])
        if further.equals(hops["target"]):
            break
        hops = with_columns(hops, target=further)
    return hops


def _through(hops: pa.Table, names: Any) -> Any:
    return pc.coalesce(hops["target"].take(pc.index_in(names, hops["source"])), names)


def number_links(
    reader: TableReader, bucket: int, hops: pa.Table, shape: Shape
) -> Iterator[tuple[int, pa.Table]]:
    """Send each link to its target's block, and reversed to its source's.

    The key is twice the block, and one more for reversed links.
    """
    firsts, size = pa.array(shape.firsts), shape.block_pages

    def number(names: Any) -> Any:
        place = pc.bit_wise_and(names, 2**_PLACE_BITS - 1)
        return pc.add(firsts.take(pc.shift_right(names, _PLACE_BITS)), place)

    for edges in _joined(reader.scan(NAMED, bucket)):
        edges = with_columns(edges, target=_through(hops, edges["target"]))
        landed = pc.greater_equal(edges["target"], 0)
        edges = edges.filter(pc.and_(landed, pc.not_equal(edges["source"], edges["target"])))
        ends = number(edges["source"]), number(edges["target"])
        for reverse, (source, target) in enumerate([ends, ends[::-1]]):
            rows = with_columns(edges, source=source, target=target).sort_by("target")
            for block, start, length in runs(pc.divide(rows["target"], size)):
                yield 2 * block + reverse, rows.slice(start, length)


def write_block(deltas: Deltas, key: int, tables: Iterable[pa.Table]) -> None:
    """Of several links between two pages, the heaviest counts."""
    block, reverse = divmod(key, 2)
    edges = merged(pa.concat_tables(tables), "max")
    deltas.write(OUTWARD if reverse else INWARD, block, edges)


def merged(edges: pa.Table, how: str) -> pa.Table:
    """One edge for each pair, sorted by target."""
    pairs = edges.group_by(["source", "target"], use_threads=False).aggregate([("weight", how)])
    pairs = conform(Edge, with_columns(pairs, weight=pairs[f"weight_{how}"]))
    return pairs.sort_by([("target", "ascending"), ("source", "ascending")])
