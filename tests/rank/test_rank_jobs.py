"""Rankings of crawled sites."""

import os
import random
from pathlib import Path

import networkx as nx
import pytest
from networkx.algorithms.link_analysis.hits_alg import _hits_python
from networkx.algorithms.link_analysis.pagerank_alg import _pagerank_python
from sites import crawl, json_lines, mrcrawl, page, redirect, rows

from mrcrawl import Crawler, Settings, Store
from mrcrawl.driver.ranking import rank
from mrcrawl.rank import graph as graphs

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")


def ranked(store, **settings):
    with Crawler(store, Settings(**settings)).session() as session:
        rank(session)
    return Store(store)


def column(found, name):
    return {key: row[name] for key, row in found.items()}


def pagerank(graph):
    return pytest.approx(_pagerank_python(graph, max_iter=1000, tol=1e-13), abs=1e-8)


def assert_agrees(pages, graph):
    hubs, authorities = _hits_python(graph, max_iter=10_000, tol=1e-11)
    assert column(pages, "inlinks") == dict(graph.in_degree)
    assert column(pages, "pagerank") == pagerank(graph)
    assert column(pages, "hub") == pytest.approx(hubs, abs=1e-8)
    assert column(pages, "authority") == pytest.approx(authorities, abs=1e-8)


def test_a_random_web_with_redirects_and_dead_links(new_site, store, monkeypatch):
    monkeypatch.setattr(graphs, "BLOCK_LINKS", 40)
    monkeypatch.setattr(graphs, "_JOIN_ROWS", 10)
    chance, sites = random.Random(1), [new_site() for _ in range(4)]
    homes = {chance.choice(sites).url(f"/{n}"): n for n in range(50)}
    owner = {url: site for url in homes for site in sites if url.startswith(site.url())}
    graph = nx.empty_graph(homes, nx.DiGraph)

    def detour(url, hops):
        for _ in range(hops):
            site, path = chance.choice(sites), f"/moved/{chance.random()}"
            site.serve(path, redirect(url))
            url = site.url(path)
        return url

    sites[0].serve("/loop", redirect("/pool"))
    sites[0].serve("/pool", redirect("/loop"))
    nowhere = [sites[0].url("/loop"), detour(sites[1].url("/missing"), 1), "http://a.invalid/"]
    for url, number in homes.items():
        targets = [*chance.choices(list(homes), k=4), url] if number % 5 else []
        graph.add_edges_from((url, target) for target in targets if target != url)
        links = [detour(target, chance.choice([0, 0, 1, 3])) for target in targets + targets[:1]]
        owner[url].serve(f"/{number}", page(number, *links, chance.choice(nowhere)))
    crawl(store, *homes)

    result = ranked(store)

    assert_agrees(rows(result, "pages"), graph)
    hosts = nx.MultiDiGraph()
    pairs = ((owner[source].host, owner[target].host) for source, target in graph.edges)
    hosts.add_edges_from(pair for pair in pairs if pair[0] != pair[1])
    assert column(rows(result, "hosts"), "siterank") == pagerank(hosts)


@pytest.mark.slow
@pytest.mark.skipif(
    not MANUAL.is_dir() and not os.environ.get("CI"), reason="needs postgresql-doc-15"
)
def test_the_postgresql_manual_from_the_command_line(site, store):
    for file in MANUAL.glob("*.html"):
        site.serve(f"/{file.name}", file.read_text())
    links = crawl(store, site.url("/index.html")).table("links").to_pylist()

    said = mrcrawl("rank", store, "--runner", "local", "--tasks", 2).stderr

    pages = {row["url"]: row for row in json_lines(mrcrawl("export", store, "pages").stdout)}
    graph = nx.DiGraph((link["source"], link["target"]) for link in links).subgraph(pages).copy()
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    assert f"Ranked {len(pages):,} pages on 1 host by {graph.number_of_edges():,} links" in said
    assert len(pages) > 1000
    assert_agrees(pages, graph)


def test_links_in_menus_can_count_for_less(site, store):
    words = "Ferns grow best in damp shade, and need little else from the gardener. " * 5
    site.serve(
        "/",
        f'<nav><a href="/legal">Legal</a></nav><main><p>{words}<a href="/ferns">More</a></main>',
    )
    site.serve("*", page("A leaf"))
    crawl(store, site.url())
    home, ferns, legal = map(site.url, ["/", "/ferns", "/legal"])
    graph = nx.DiGraph([(home, ferns), (home, legal)])

    assert_agrees(rows(ranked(store), "pages"), graph)
    graph.add_edge(home, legal, weight=0.25)
    assert_agrees(rows(ranked(store, menu_link_weight=0.25), "pages"), graph)
    graph.remove_edge(home, legal)
    assert_agrees(rows(ranked(store, menu_link_weight=0), "pages"), graph)


def test_a_block_shares_its_importance_among_its_links(site, store, command):
    words = "Ferns grow best in damp shade, and need little else from the gardener. " * 5
    menu = "".join(f'<li><a href="/{name}">{name}</a>' for name in ("Home", "About", "Contact"))
    site.serve(
        "/",
        f'<nav><ul>{menu}</ul></nav><main><p>{words}<a href="/ferns">Ferns</a> or '
        '<a href="/About">us</a></main><footer><a href="/legal">Privacy</a></footer>',
    )
    site.serve("*", page("A leaf", "/"))
    crawl(store, site.url())
    # A line counts for its characters and five more; outside the main text, for a tenth of that.
    nav = (len("HomeAboutContact") + 3 * 5) / 10
    main, footer = len(f"{words}Ferns or us") + 5, (len("Privacy") + 5) / 10
    shares = {"Home": nav / 3, "About": nav / 3 + main / 2, "Contact": nav / 3}
    shares |= {"ferns": main / 2, "legal": footer}
    graph = nx.DiGraph()
    for name, share in shares.items():
        graph.add_edge(site.url(), site.url(f"/{name}"), weight=share)
        graph.add_edge(site.url(f"/{name}"), site.url())

    command("rank", store, "--blocks")

    assert column(rows(Store(store), "pages"), "pagerank") == pagerank(graph)


def test_a_ranking_replaces_the_last_and_new_pages_wait_for_the_next(site, store):
    site.serve("/", page("Home", "/old"))
    site.serve("/old", page("Old"))
    assert column(rows(crawl(store, site.url()), "hosts"), "siterank") == {site.host: None}
    ranked(store)
    site.serve("/", page("Home", "/new"))
    site.serve("/new", page("New", "/"))
    site.serve("/old", "Gone", 410)

    pages = rows(crawl(store, refresh=True), "pages")
    assert column(pages, "inlinks") == {site.url(): 0, site.url("/new"): None}
    pages = rows(ranked(store), "pages")
    assert column(pages, "pagerank") == {site.url(): 0.5, site.url("/new"): 0.5}


def test_pages_without_links_are_equal_and_images_do_not_count(site, store):
    site.serve("/", '<p>Alone<img src="/a.png">')
    site.serve("/a.png", b"\x89PNG\r\n\x1a\n", headers={"Content-Type": "image/png"})
    crawl(store, site.url(), assets=True)
    pages = rows(ranked(store), "pages").values()
    scores = [(row["inlinks"], row["pagerank"], row["hub"], row["authority"]) for row in pages]
    assert scores == [(0, 0.5, 0.5, 0.5)] * 2


def test_a_store_without_pages_and_wrong_calls(site, store, command):
    assert "no store" in command("rank", store, status=2).err
    crawl(store, site.url("/missing"))
    assert "Ranked 0 pages" in command("rank", store).err
    assert "menu_link_weight" in command("rank", store, "--menu-link-weight", 2, status=2).err
