"""The arithmetic, against networkx's plain iterations."""

import random

import networkx as nx
import pytest
from networkx.algorithms.link_analysis.hits_alg import _hits_python
from networkx.algorithms.link_analysis.pagerank_alg import _pagerank_python

from mrcrawl.base.arrow import to_table
from mrcrawl.rank import scores
from mrcrawl.rank.graph import Edge
from mrcrawl.rank.matrix import Matrix


def matrices(graph, blocks=1):
    for directed in (graph, graph.reverse()):
        edges = sorted(directed.edges(data="weight", default=1.0), key=lambda edge: edge[1])
        parts = ([edge for edge in edges if edge[1] % blocks == n] for n in range(blocks))
        yield Matrix(len(graph), (to_table(Edge, part) for part in parts))


def close_to(expected):
    return pytest.approx([expected[node] for node in sorted(expected)], abs=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_with_dangling_pages(seed):
    chance = random.Random(seed)
    size = chance.choice([5, 30, 120])
    graph = nx.gnm_random_graph(size, int(size * chance.uniform(1, 4)), seed, directed=True)
    graph.remove_edges_from(list(graph.out_edges(chance.sample(range(size), size // 4))))
    for *_, data in graph.edges(data=True):
        data["weight"] = chance.choice([1.0, 0.2]) if seed % 2 else 1.0
    inward, outward = matrices(graph, blocks=1 + seed % 3)

    hubs, authorities = _hits_python(graph, max_iter=100_000, tol=1e-12)
    found = scores.hits(inward, outward)
    assert found.settled
    assert found.hubs.to_pylist() == close_to(hubs)
    assert found.authorities.to_pylist() == close_to(authorities)
    ranks = _pagerank_python(graph, max_iter=1000, tol=1e-13)
    assert scores.pagerank(inward, outward).to_pylist() == close_to(ranks)
    assert inward.counts().to_pylist() == [graph.in_degree(node) for node in range(size)]


def stars(*sizes):
    """Node n has as many pages of its own linking to it as the nth size."""
    centres = [centre for centre, size in enumerate(sizes) for _ in range(size)]
    return nx.DiGraph(list(enumerate(centres, len(sizes))))


def test_the_slightly_stronger_of_two_sites_takes_all_authority():
    found = scores.hits(*matrices(stars(2000, 1999)))
    assert found.authorities.to_pylist()[:2] == pytest.approx([1, 0], abs=1e-9)


def test_equal_sites_share_authority():
    found = scores.hits(*matrices(stars(7, 7, 7, 3)))
    assert found.authorities.to_pylist()[:4] == pytest.approx([1 / 3] * 3 + [0], abs=1e-9)


def test_an_iteration_that_is_cut_short_says_so(monkeypatch):
    chain = nx.path_graph(301).to_directed()
    assert scores.hits(*matrices(chain)).settled
    monkeypatch.setattr(scores, "_LANCZOS_CYCLES", 1)
    found = scores.hits(*matrices(chain))
    assert not found.settled
    assert sum(found.authorities.to_pylist()) == pytest.approx(1)
