"""Site health and dead links."""

import json
from contextlib import ExitStack

import pytest
from board import events
from sites import LoopbackSite, crawl, page, redirect, rows

from mrcrawl import Store
from mrcrawl.cli.main import main
from mrcrawl.watch.health import periods, quietness

EXPECTED = {
    "well": ("ok", None),
    "target": ("ok", None),
    "down": ("failing", "refused"),
    "missing": ("failing", "HTTP 404"),
    "maintenance": ("failing", "out of order"),
    "forbidden": ("blocked", "HTTP 403"),
    "robots": ("blocked", "robots.txt"),
    "captcha": ("blocked", "turns crawlers away"),
    "notices forbidden": ("blocked", "3 of 4 pages: HTTP 403"),
    "moved": ("moved", "redirects to"),
    "one seed missing": ("failing", "1 of 2 seeds"),
}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    store = tmp_path_factory.mktemp("health")
    with ExitStack() as stack:
        sites = {
            name: stack.enter_context(LoopbackSite(f"127.0.0.{number}"))
            for number, name in enumerate(EXPECTED, 1)
        }
        for site in sites.values():
            site.serve("/", page("Notices"))
        well = sites["well"]
        well.serve("/", page("Notices", "/a", "/dead", "/old", "/soft", "/broken"))
        well.serve("/a", page("A notice", "/dead"))
        well.serve("/old", redirect("/lost"))
        well.serve("/soft", page("页面不存在"))
        well.serve("/broken", "", 400)
        sites["one seed missing"].serve("/more", page("More"))
        seeds = [site.url() for name, site in sites.items() if name != "target"]
        crawl(store, *seeds, sites["one seed missing"].url("/more"))

        sites["down"].close()
        sites["missing"].serve("/", "", 404)
        sites["maintenance"].serve("/", page("网站正在维护"))
        sites["forbidden"].serve("/", "", 403)
        sites["robots"].serve("/robots.txt", "User-agent: *\nDisallow: /")
        sites["captcha"].serve("/", page("Please verify you are human"))
        sites["notices forbidden"].serve("/", page("Notices", "/1", "/2", "/3"))
        sites["notices forbidden"].serve("*", "", 403)
        sites["moved"].serve("/", redirect(sites["target"].url(), 301))
        sites["one seed missing"].serve("/more", "", 404)
        crawl(store, refresh=True)
    return store, sites


@pytest.mark.parametrize("name", EXPECTED)
def test_hosts_and_seeds_have_a_health_and_a_reason(watched, name):
    store, site = Store(watched[0]), watched[1][name]
    health, reason = EXPECTED[name]
    host = rows(store, "hosts")[site.host]
    assert (host["health"], host["siterank"]) == (health, None)
    assert bool(host["remedy"] and host["cause"] and host["example"]) == (health != "ok")
    assert reason in host["reason"] if reason else host["reason"] is None
    seeds = {
        url: row["health"] for url, row in rows(store, "seeds").items() if row["host"] == site.host
    }
    others = {"target": {}, "one seed missing": {site.url(): "ok", site.url("/more"): health}}
    assert seeds == others.get(name, {site.url(): health})


def test_a_site_that_is_down_or_refuses_is_not_gone(watched):
    gone = Store(watched[0]).table("changes").to_pylist()
    hosts = {
        watched[1][name].host for name in ("down", "maintenance", "forbidden", "robots", "captcha")
    }
    assert gone
    assert not hosts & {row["host"] for row in gone}


def test_status_names_the_sites_that_need_a_look(watched, capsys):
    expected = {watched[1][name].host: h for name, (h, _) in EXPECTED.items() if h != "ok"}
    main(["status", str(watched[0]), "--json"])
    told = json.loads(capsys.readouterr().out)["health"]
    assert {site["host"]: site["health"] for site in told} == expected
    main(["status", str(watched[0])])
    text = capsys.readouterr().out
    assert all(f"{health:<7} {host}: " in text for host, health in expected.items())


def test_dead_links_come_with_the_pages_that_hold_them(watched):
    url = watched[1]["well"].url
    found = Store(watched[0]).table("dead-links").to_pylist()
    assert [(r["url"], r["source"], r["reason"]) for r in found if r["url"].startswith(url())] == [
        (url("/broken"), url(), "HTTP 400"),
        (url("/dead"), url(), "HTTP 404"),
        (url("/dead"), url("/a"), "HTTP 404"),
        (url("/old"), url(), f"redirects to {url('/lost')}: HTTP 404"),
        (url("/soft"), url(), "the page says that it does not exist"),
    ]


def test_a_site_that_stops_publishing_is_quiet(site, store):
    site.serve("*", page("A notice"))
    for count in (2, 12, 12):
        site.serve("/", page("Notices", *(f"/{n}" for n in range(count))))
        done = crawl(store, site.url())
        health = rows(done, "hosts")[site.host]["health"]
        assert health == ("ok" if events(done) else "quiet")
    assert "0 in the last pass, against 10" in rows(done, "seeds")[site.url()]["reason"]


@pytest.mark.parametrize(
    ("new_pages", "quiet"),
    [
        ([], False),
        ([0], False),
        ([20, 25, 18, 2], True),
        ([20, 25, 18, 9], False),
        ([1, 0, 2, 1, 0], False),
        ([0, 0, 0, 40, 0], False),
        ([9, 9, 0, 0, 9, 9, 9, 9, 9, 0, 0], False),
        ([9, 9, 0, 0, 9, 9, 9, 9, 9, 0, 0, 0], True),
        ([9, 9, 9, *[0] * 20], True),
    ],
)
def test_quietness(new_pages, quiet):
    assert bool(quietness(new_pages)) == quiet


def test_a_second_run_on_one_morning_joins_the_first():
    day = 86400
    assert periods([0, day, 2 * day, 2 * day + 60]) == [range(1, 2), range(2, 3), range(3, 5)]
