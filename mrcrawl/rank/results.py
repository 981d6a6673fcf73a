"""Scoring the numbered graph, and writing the scores beside their URLs and hosts."""

from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import conform, to_table, with_columns
from mrcrawl.rank.graph import INWARD, NODES, OUTWARD, Edge, Shape, merged
from mrcrawl.rank.matrix import Matrix
from mrcrawl.rank.scores import hits, pagerank
from mrcrawl.records import Rank, SiteRank
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import RANKS, SITERANKS, Table

PAGE_SCORES: Final = 0
HOST_SCORES: Final = 1


def _filled(reader: TableReader, table: Table, buckets: range) -> list[int]:
    return [bucket for bucket in buckets if reader.files(table, bucket)]


def _matrix(reader: TableReader, shape: Shape, table: Table) -> Matrix:
    blocks = (reader.read(table, block) for block in _filled(reader, table, shape.blocks))
    return Matrix(shape.firsts[-1], blocks)


def rank_pages(reader: TableReader, deltas: Deltas, shape: Shape) -> dict[str, int]:
    inward, outward = _matrix(reader, shape, INWARD), _matrix(reader, shape, OUTWARD)
    hubs, authorities, settled = hits(inward, outward)
    ranks = pagerank(inward, outward)
    scores = pa.table([inward.counts(), ranks, hubs, authorities], names=Rank._fields[1:])
    firsts = shape.firsts
    for bucket in _filled(reader, NODES, range(reader.buckets)):
        urls = reader.read(NODES, bucket, ["url"])["url"]
        rows = with_columns(scores.slice(firsts[bucket], len(urls)), url=urls)
        deltas.write(RANKS, bucket, conform(Rank, rows))
        deltas.end_bucket()
    return {"pages": inward.size, "links": inward.links, "unsettled": int(not settled)}


def rank_hosts(reader: TableReader, deltas: Deltas, shape: Shape) -> dict[str, int]:
    """PageRank over hosts. An edge weighs as much as the links from one's pages to the other's."""
    names: list[pa.Array] = []
    numbers, count = [], 0
    for bucket in _filled(reader, NODES, range(reader.buckets)):
        hosts = reader.read(NODES, bucket, ["host"])["host"].combine_chunks()
        coded = hosts.dictionary_encode()
        numbers.append(pc.add(coded.indices.cast(pa.int64()), count))
        names.append(coded.dictionary)
        count += len(coded.dictionary)
    host_of, hosts = pa.concat_arrays(numbers), pa.concat_arrays(names)
    parts = [to_table(Edge, [])]
    for block in _filled(reader, INWARD, shape.blocks):
        edges = reader.read(INWARD, block)
        source, target = host_of.take(edges["source"]), host_of.take(edges["target"])
        edges = with_columns(edges, source=source, target=target)
        parts.append(merged(edges.filter(pc.not_equal(source, target)), "sum"))
    edges = merged(pa.concat_tables(parts), "sum")
    back = with_columns(edges, source=edges["target"], target=edges["source"]).sort_by("target")
    ranks = pagerank(Matrix(len(hosts), [edges]), Matrix(len(hosts), [back]))
    deltas.spread(SITERANKS, conform(SiteRank, pa.table({"host": hosts, "siterank": ranks})))
    return {"hosts": len(hosts)}
