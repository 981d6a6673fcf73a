"""What a crawl asks for first."""

import pytest
from sites import crawl, page, redirect, rows

from mrcrawl import Crawler, Settings
from mrcrawl.driver.ranking import rank
from mrcrawl.frontier.order import round_size
from mrcrawl.store.commit import Commit


def serve(site, links):
    site.serve("*", page("A leaf"))
    for path, targets in links.items():
        site.serve(path, page(path, *targets))


def run_rank(store):
    with Crawler(store).session() as session:
        rank(session)


def test_depth_first_finishes_a_branch_before_the_next(site, store):
    serve(site, {"/": ["/a", "/b"], "/a": ["/a1"], "/a1": ["/a2"], "/b": ["/b1"], "/b1": ["/b2"]})
    crawl(store, site.url(), order="dfs")
    branches = ["/a", "/a1", "/a2"], ["/b", "/b1", "/b2"]
    assert site.paths()[1:] in (branches[0] + branches[1], branches[1] + branches[0])


def test_opic_shares_cash_among_links_and_through_redirects(site, store):
    serve(site, {"/": ["/a", "/moved"], "/a": ["/x", "/y", "/z", "/both"], "/b": ["/both"]})
    site.serve("/moved", redirect("/b"))
    urls = rows(crawl(store, site.url(), order="opic", depth=1), "urls")
    scores = [urls[site.url(path)]["score"] for path in ("/a", "/b", "/x", "/both")]
    assert scores == [1 / 2, 1 / 2, 1 / 8, 1 / 8 + 1 / 2]
    crawl(store, depth=2, max_pages=1)
    assert site.paths()[-1] == "/both"


@pytest.mark.parametrize("order", ["bfs", "dfs", "opic", "topic", "pagerank"])
def test_seeds_go_by_priority(site, store, tmp_path, order):
    serve(site, {})
    lines = [f"{site.url(f'/{priority}')} {priority}" for priority in (2, 0, 9, 5)]
    (seeds := tmp_path / "seeds.txt").write_text("\n".join(lines))
    crawl(store, seeds, order=order, max_pages=3)
    assert site.paths() == ["/9", "/5", "/2"]


@pytest.mark.parametrize("order", ["dfs", "opic"])
def test_a_finished_crawl_is_the_same_in_any_order(site, store, order):
    serve(site, {f"/{n}": [f"/{n + 1}", f"/{n * 3 % 7}"] for n in range(7)})
    found = [
        {url: (row["state"], row["depth"]) for url, row in rows(result, "urls").items()}
        for result in (crawl(store / o, site.url("/1"), order=o, depth=3) for o in ("bfs", order))
    ]
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("order", "first"), [("pagerank", "/from-star"), ("authority", "/from-hub"), ("inlinks", "/2")]
)
def test_waiting_urls_go_by_the_ranks_of_the_pages_that_link_to_them(site, store, order, first):
    fans = [f"/fan{n}" for n in range(4)]
    others = [f"/other{n}" for n in range(6)]
    links = {fan: ["/star"] for fan in fans} | {"/star": ["/from-star"]}
    links |= {"/hub": ["/star", *others, "/from-hub"], "/one": ["/2"], "/two": ["/2"]}
    serve(site, links)
    crawl(store, *map(site.url, [*links, *others]), depth=0)
    run_rank(store)
    crawl(store, order=order, depth=1, max_pages=1)
    assert site.paths()[-1] == first


def test_revisits_go_by_a_page_s_own_rank(site, store):
    leaves = [f"/{n}" for n in range(8)]
    serve(site, {"/": leaves} | {leaf: ["/5"] for leaf in leaves})
    crawl(store, site.url())
    run_rank(store)
    crawl(store, order="pagerank", refresh=True, max_pages=2)
    assert site.paths()[-2:] == ["/", "/5"]


def test_siterank_prefers_the_host_that_others_link_to(new_site, store):
    sites = [new_site() for _ in range(4)]
    for site in sites:
        serve(site, {"/": [sites[2].url(), "/more"]})
    serve(sites[2], {"/": [sites[0].url("/cited"), "/more"]})
    crawl(store, *(site.url() for site in sites), depth=0)
    run_rank(store)
    crawl(store, order="siterank", depth=1, max_pages=1)
    assert [site.paths()[1:] for site in sites] == [[], [], ["/more"], []]


def test_path_ascending_tries_the_folders_above(site, store):
    serve(site, {})
    crawl(store, site.url("/a/b/c.html?from=/x/y/"))
    assert len(site.paths()) == 1
    crawl(store, path_ascending=True)
    assert set(site.paths()) == {"/a/b/c.html?from=/x/y/", "/a/b/", "/a/"}


def test_rounds_stay_small_beside_the_run_s_budget_however_large_the_store():
    large = Commit(buckets=1, counts={"format/html": 50_000})
    assert round_size(Settings(order="opic", max_pages=100), large) == 5
    assert round_size(Settings(order="opic"), large) == 5000
    assert round_size(Settings(order="opic", max_pages=10**9), Commit(buckets=1)) == 5
    assert round_size(Settings(max_pages=100), large) is None


def test_the_seeds_of_many_sites_share_the_first_round(new_site, store):
    sites = [new_site() for _ in range(12)]
    for site in sites:
        serve(site, {})
    assert crawl(store, *(site.url() for site in sites), order="opic", rounds=1).commit.pages == 12


def test_a_breadth_first_store_can_switch_to_opic(site, store):
    site.serve("/", page("", "/a", "/b"))
    site.serve("/a", page("", "/a1", "/a2", "/a3", "/z"))
    site.serve("/b", page("", "/z"))
    site.serve("*", page())
    crawl(store, site.url(), depth=1)
    crawl(store, order="opic", depth=2, max_pages=1)
    assert site.paths()[3:] == ["/z"]
