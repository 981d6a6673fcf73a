"""Scoring the numbered graph, and writing the scores beside their URLs and hosts."""

from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import conform, to_table, with_columns
from mrcrawl.mapreduce.task import Task
from mrcrawl.rank.graph import INWARD, NODES, OUTWARD, Edge, first_numbers, merged
from mrcrawl.rank.matrix import Matrix
from mrcrawl.rank.scores import hits, pagerank
from mrcrawl.records import Rank, SiteRank
from mrcrawl.store.tables import RANKS, SITERANKS, Table

PAGE_SCORES: Final = 0
HOST_SCORES: Final = 1


def _matrix(task: Task, table: Table) -> Matrix:
    blocks = (task.snapshot.read(table, block) for block in task.commit.filled(table))
    return Matrix(first_numbers(task.commit)[-1], blocks)


def rank_pages(task: Task) -> None:
    inward, outward = _matrix(task, INWARD), _matrix(task, OUTWARD)
    hubs, authorities, settled = hits(inward, outward)
    ranks = pagerank(inward, outward)
    scores = pa.table([inward.counts(), ranks, hubs, authorities], names=Rank._fields[1:])
    firsts = first_numbers(task.commit)
    for bucket in task.commit.filled(NODES):
        urls = task.snapshot.read(NODES, bucket, ["url"])["url"]
        rows = with_columns(scores.slice(firsts[bucket], len(urls)), url=urls)
        task.deltas.write(RANKS, bucket, conform(Rank, rows))
        task.deltas.flush()
    task.receipt.events.update(pages=inward.size, links=inward.links, unsettled=int(not settled))


def rank_hosts(task: Task) -> None:
    """PageRank over hosts. An edge weighs as much as the links from one's pages to the other's."""
    names: list[pa.Array] = []
    numbers, count = [], 0
    for bucket in task.commit.filled(NODES):
        hosts = task.snapshot.read(NODES, bucket, ["host"])["host"].combine_chunks()
        coded = hosts.dictionary_encode()
        numbers.append(pc.add(coded.indices.cast(pa.int64()), count))
        names.append(coded.dictionary)
        count += len(coded.dictionary)
    host_of, hosts = pa.concat_arrays(numbers), pa.concat_arrays(names)
    parts = [to_table(Edge, [])]
    for block in task.commit.filled(INWARD):
        edges = task.snapshot.read(INWARD, block)
        source, target = host_of.take(edges["source"]), host_of.take(edges["target"])
        edges = with_columns(edges, source=source, target=target)
        parts.append(merged(edges.filter(pc.not_equal(source, target)), "sum"))
    edges = merged(pa.concat_tables(parts), "sum")
    back = with_columns(edges, source=edges["target"], target=edges["source"]).sort_by("target")
    ranks = pagerank(Matrix(len(hosts), [edges]), Matrix(len(hosts), [back]))
    for bucket, rows in task.by_bucket(pa.table({"host": hosts, "siterank": ranks})):
        task.deltas.write(SITERANKS, bucket, conform(SiteRank, rows))
    task.receipt.events["hosts"] += len(hosts)
