import re

import pytest
from sites import crawl, page, rows

from mrcrawl import CrawlError
from mrcrawl.base import patterns

SLOW, LONG = r"/(a|aa)+$", "/" + "a" * 80 + "b"


@pytest.fixture(autouse=True)
def _little_time(monkeypatch):
    monkeypatch.setattr(patterns, "SPARE_SECONDS", 0.1)
    patterns.compiled.cache_clear()


def test_nested_repeats_that_would_stall_re_are_simply_matched(site, store):
    name = "/annual-report-on-the-procurement-of-office-furniture-and-supplies"
    site.serve("/", page("", f"{name}.html", f"{name}.pdf"))
    crawl(store, site.url(), exclude=r"/(\w+-?)+\.pdf$")
    assert site.paths() == ["/", f"{name}.html"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["exclude", "include", "list", "detail", "render"])
def test_slow_pattern_stops_the_run_until_it_is_mended(name, site, store, monkeypatch):
    def settings(pattern):
        if name in ("exclude", "include"):
            return {name: pattern}
        return {"sites": {site.host: {name: pattern}}}

    monkeypatch.setattr("mrcrawl.crawler.find_program", str)
    site.serve("/", page("", *(LONG + str(n) for n in range(20))))
    site.serve("*", page("Text"))
    with pytest.raises(CrawlError, match=f"The pattern {re.escape(SLOW)} ran past .* on http"):
        crawl(store, site.url(), **settings(SLOW))

    mended = "/none" if name == "exclude" else [] if name == "render" else "/a+b"
    urls = rows(crawl(store, site.url(), **settings(mended)), "urls")
    assert [row["state"] for row in urls.values()] == ["done"] * 21


def test_searches_that_each_stay_within_the_limit_share_it(monkeypatch):
    monkeypatch.setattr(patterns, "_FREE_SECONDS", 0.0)
    pattern = patterns.compiled(SLOW)
    with pytest.raises(patterns.SlowPatternError):
        for _ in range(1000):
            assert pattern.find("/" + "a" * 20 + "b") is None


def test_slow_pattern_of_a_field_costs_only_that_field(site, store):
    site.serve("/", page(f"No. 7 {LONG}", "/next"))
    site.serve("/next", page("No. 8"))
    fields = {"slow": {"regex": SLOW}, "number": {"regex": r"No\. (\d)"}}
    pages = rows(crawl(store, site.url(), sites={site.host: {"fields": fields}}), "pages")
    assert f"site rule: The pattern {SLOW} ran past" in pages[site.url()]["parse_error"]
    assert sorted(row["number"] for row in pages.values()) == ["7", "8"]


@pytest.mark.parametrize("pattern", ["/{id}/", "x{e}", "[{]i", r"\{id}", "d{1,}}", "i{,2}d"])
def test_braces_mean_what_they_do_in_re(pattern):
    url = "http://a.test/{id}/"
    ours, theirs = patterns.compiled(pattern).find(url), re.search(pattern, url)
    assert (ours and ours.span()) == (theirs and theirs.span())
