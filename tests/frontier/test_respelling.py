"""The spellings of one URL share a row, and are sent as the site wrote them."""

import itertools
import random
import uuid

import pyarrow as pa
import pytest
from sites import Reply, crawl, redirect, rows

from mrcrawl import Settings
from mrcrawl.base.arrow import to_table
from mrcrawl.reports.explain import explain
from mrcrawl.reports.learnt import learnt_rules
from mrcrawl.rules.sites import SiteRules
from mrcrawl.rules.spellings import row_names
from mrcrawl.urls.identity import Parameters

SITE, A, B, C = "http://a.test", "a1" * 16, "b2" * 16, "c3" * 16


class NoRows:
    def scan(self, *_):
        return []

    def read(self, table, _bucket, columns, _keys):
        return to_table(table.record, []).select(columns)


def count_rows(*paths, **columns):
    """How many rows some links get. By default each is on a page of its own."""
    own = [f"{SITE}/page/{number}" for number in range(len(paths))]
    links = {"url": [SITE + path for path in paths], "host": ["a.test"] * len(paths)}
    links = pa.table(links | {"parent": own, "anchor": own} | columns)
    return len(row_names(links, NoRows(), SiteRules(Settings()), 0).unique())


@pytest.mark.parametrize(
    "paths",
    [
        ("/n", "/n?utm_source=a&utm_medium=b", "/n?fbclid=1"),
        ("/n?a=1&b=2", "/n?b=2&a=1", "/n?b=2&gclid=7&a=1"),
        (f"/about?sid={A}", f"/about?sid={B}", "/about"),
        (f"/(S({A}))/n.aspx?id=1", f"/(S({B}))/n.aspx?id=1"),
        (f"/a.pdf?Expires=1798700000&Signature={A}", f"/a.pdf?Expires=1798786400&Signature={B}"),
        (f"/get?id=7&token={A}", f"/get?token={B}&id=7"),
    ],
)
def test_spellings_share_a_row(paths):
    assert count_rows(*paths) == 1


@pytest.mark.parametrize(
    "paths, columns",
    [
        (("/n?a=1&a=2", "/n?a=2&a=1"), {}),
        (("/n?x[1]=a&x[0]=b", "/n?x[0]=b&x[1]=a"), {}),
        (("/n?sid=12", "/n?sid=13", "/n?pk_id=1", "/n?t=7", "/n"), {}),
        (("/#/n?a=1&b=2", "/#/n?b=2&a=1"), {}),
        ((f"/view?token={A}", f"/view?token={B}"), {}),
        ((f"/n?k=1&sid={A}", f"/n?k=1&sid={B}"), {"parent": [SITE + "/"] * 2}),
        ([f"/n?sid={v}" for v in (A, B, C)], {"parent": [SITE + "/"] * 3, "anchor": ["More"] * 3}),
        ((f"/get?kind=pdf&sid={A}", f"/get?kind=pdf&sid={B}"), {"attachment": [2, 2]}),
        (("/list?c=1", f"/list?c=1&token={A}"), {"parent": [SITE + "/", SITE + "/list?c=1"]}),
    ],
)
def test_other_pages_keep_rows_of_their_own(paths, columns):
    assert count_rows(*paths, **columns) == len(paths)


def test_urls_are_one_if_each_name_has_the_same_values_in_the_same_order():
    chance = random.Random(3)
    parts = ["a=1", "a=2", "b=1", "b=", "c=%26", "utm_x=1", "utm_x=2"]
    queries = [chance.choices(parts, k=chance.randint(1, 4)) for _ in range(80)]
    found = Parameters().identities(pa.array(f"{SITE}/?{'&'.join(q)}" for q in queries))
    meant = [[[p for p in query if p[0] == name] for name in "abc"] for query in queries]
    for one, other in itertools.combinations(zip(found.to_pylist(), meant, strict=True), 2):
        assert (one[0] == other[0]) == (one[1] == other[1])


def test_a_site_whose_links_change_daily_has_only_its_real_changes(site, store):
    day = {"key": A, "terms": "Gravel: 40 tonnes"}

    def answer(request):
        path, key = request.path, day["key"]
        if path == "/":
            links = [f"/n/1?utm_campaign={key}", f"/terms.txt?sig={key}", "/moves?a=1"]
            links += [f"/shop;jsessionid={key}", f"/n/2?z=1&sid={key}&a=2"]
            links += [f"/n/{number}?stamp={uuid.uuid4().hex}" for number in (3, 4)]
            return "".join(f'<li><a href="{link}">Notice {n}</a>' for n, link in enumerate(links))
        if path.startswith("/terms"):
            return day["terms"].encode() if key in path else Reply("", 404)
        if path.startswith("/moves") and key not in path:
            return redirect(f"/moves?a=1&sid={key}")
        return f"<p>About {path.partition('?')[0].partition(';')[0]}"

    def changes(done):
        return [(r["url"], r["change"]) for r in done.changes().read_all().to_pylist()]

    site.serve("*", answer)
    done = crawl(store, site.url())
    written = {f"/n/1?utm_campaign={A}", f"/shop;jsessionid={A}", f"/n/2?z=1&sid={A}&a=2"}
    assert written < set(site.paths())
    assert {site.url("/n/1"), site.url("/shop")} < rows(done, "pages").keys()
    assert "asked for as" in explain(done, site.url("/n/1?utm_campaign=other")).reason

    day.update(key=B, terms="Gravel: 45 tonnes")
    done = crawl(store, refresh=True)
    assert changes(done) == [(site.url(f"/terms.txt?sig={A}"), "changed")]
    (learnt,) = learnt_rules(done)
    assert learnt.rule.ignore_parameters == ("stamp",)
    assert explain(done, site.url("/n/3")).learnt == [learnt]

    known = rows(done, "urls").keys()
    day.update(key=C)
    done = crawl(store, refresh=True)
    assert (rows(done, "urls").keys(), changes(done), done.health()) == (known, [], [])
    assert set(done.table("links")["target"].to_pylist()) <= known


def test_a_spelling_that_is_shut_out_is_not_sent_and_costs_no_page(site, store):
    site.serve("/robots.txt", "User-agent: *\nDisallow: /*fbclid")
    links = ["/a?fbclid=1", "/b?utm_source=x", "/b", "/c?utm_source=x", "/d?spm=1.2", "/d?spm=1.3"]
    site.serve("/", "".join(f'<a href="{link}">Page</a>' for link in links))
    crawl(store, site.url(), exclude="utm_", sites={site.host: {"keep_parameters": "spm"}})
    assert sorted(site.paths()) == ["/", "/a", "/b", "/d?spm=1.2", "/d?spm=1.3"]


def test_url_that_is_also_linked_plainly_is_asked_for_plainly(site, store):
    site.serve("/", '<a href="/n?utm_source=a">Notice</a> <a href="/n">Notice</a>')
    site.serve("/n", "<p>The notice.")
    crawl(store, site.url())
    assert [path for path in site.paths() if path.startswith("/n")] == ["/n"]
