import pytest
from sites import Reply, crawl, page, redirect, rows


def sitemap(site, *paths):
    return "<urlset>" + "".join(f"<url><loc>{site.url(p)}</loc></url>" for p in paths) + "</urlset>"


@pytest.mark.parametrize("moved", [False, True])
def test_a_sitemap_that_robots_txt_does_not_name_is_read(site, store, moved):
    site.serve("*", page("Here"))
    site.serve("/sitemap_index.xml", sitemap(site, "/unlinked"))
    site.serve(
        "/sitemap.xml", redirect("/sitemap_index.xml") if moved else sitemap(site, "/unlinked")
    )
    assert set(rows(crawl(store, site.url()), "pages")) == {site.url(), site.url("/unlinked")}


def test_a_miss_leaves_no_trace_and_is_not_asked_for_again(new_site, store):
    misses = [Reply("", 404), Reply("", 500), page("Home", "/x"), redirect("/"), Reply(raw=True)]
    sites = [new_site() for _ in misses]
    for site, miss in zip(sites, misses, strict=True):
        site.serve("/", page(site.host))
        site.serve("/sitemap.xml", miss)
    for _ in range(2):
        done = crawl(store, *(site.url() for site in sites))

    assert set(rows(done, "urls")) == {site.url() for site in sites}
    assert {(row["health"], row["reason"]) for row in rows(done, "hosts").values()} == {
        ("ok", None)
    }
    assert [site.paths() for site in sites[:4]] == [["/", "/sitemap.xml", "/"]] * 4


def test_it_is_not_tried_if_named_or_disallowed_or_on_a_host_without_a_seed(new_site, store):
    named, disallowed, other = sites = [new_site() for _ in range(3)]
    named.serve("/robots.txt", "Sitemap: /map.xml")
    disallowed.serve("/robots.txt", "User-agent: *\nDisallow: /sitemap")
    for site in sites:
        site.serve("/", page(site.host, other.url()))
    crawl(store, named.url(), disallowed.url(), scope="any")
    assert other.paths() == ["/"]
    assert [site.guesses for site in sites] == [[], [], []]


@pytest.mark.parametrize("bound", [{"sitemaps": False}, {"depth": 0}, {"exclude": ["xml"]}])
def test_settings_hold_it_back(site, store, bound):
    site.serve("/", page("Home"))
    crawl(store, site.url(), **bound)
    assert (site.paths(), site.guesses) == (["/"], [])
