"""A name with and without `www.` is one site."""

import pytest
from sites import crawl, page, rows, shortest_pause

from mrcrawl import Settings, Store
from mrcrawl.reports.explain import explain
from mrcrawl.rules.sites import SiteRules
from mrcrawl.store import writer
from mrcrawl.store.commit import Commit


@pytest.fixture
def town(new_site, names):
    """Its server, and the origins of its two names."""
    names["town.test"] = names["www.town.test"] = ["127.0.0.1"]
    site = new_site(name="town.test")
    return site, site.url(""), site.url("").replace("//", "//www.")


def asked(site):
    return sorted(f"{r.headers['Host'].split('.')[0]} {r.path}" for r in site.requests)


def test_both_names_are_in_scope_with_one_pause_and_credentials_stay_with_theirs(
    town, store, monkeypatch
):
    site, bare, www = town
    site.serve("/n/", page("List", f"{www}/n/1", f"{www}/outside", "/n/2"))
    site.serve("*", lambda request: request.path)
    monkeypatch.setenv("KEY", "secret")
    hosts = {"town.test": {"headers": {"X-Key": {"env": "KEY"}}, "delay": 0.1}}
    crawl(store, f"{bare}/n/", scope="prefix", hosts=hosts, buckets=8, tasks=4)

    assert asked(site) == [
        "town /n/",
        "town /n/2",
        "town /robots.txt",
        "www /n/1",
        "www /robots.txt",
    ]
    assert shortest_pause(site) >= 0.095
    assert {r.headers["Host"][:4] for r in site.requests if "X-Key" in r.headers} == {"town"}


def test_a_page_that_is_linked_under_both_names_is_fetched_once(town, store):
    site, bare, www = town
    site.serve("/", page("Home", "/a", f"{www}/a", f"{www}/", f"{www}/only"))
    site.serve("/a", page("A", "/b"))
    site.serve("/only", page("Only", "/", "/a"))
    site.serve("/b", page("B", f"{www}/a"))
    done = crawl(store, f"{bare}/")

    assert set(rows(done, "pages")) == {f"{bare}/", f"{bare}/a", f"{bare}/b", f"{www}/only"}
    assert f"the same page as {bare}/a" in explain(done, f"{www}/a").reason


@pytest.mark.parametrize("by_site", [True, False])
def test_a_new_seed_takes_in_stored_links_to_its_twin(town, new_site, store, monkeypatch, by_site):
    monkeypatch.setattr(writer, "Commit", lambda **fields: Commit(**fields, by_site=by_site))
    (site, bare, www), other = town, new_site()
    other.serve("/", page("Links", f"{www}/a"))
    site.serve("*", lambda request: request.path)
    crawl(store, other.url(), buckets=3)
    done = crawl(store, f"{bare}/")
    assert (done.bucket_of("town.test") == done.bucket_of("www.town.test")) is by_site
    assert done.info(f"{www}/a").state == "done"

    crawl(store, buckets=6)
    assert Store(store).by_site
    assert Store(store).info(f"{www}/a").state == "done"


@pytest.mark.parametrize(
    ("host", "applies"), [("www.town.test", True), ("town.test", True), ("a.town.test", None)]
)
def test_a_rule_for_www_holds_for_the_bare_name_but_not_for_its_other_hosts(host, applies):
    rules = SiteRules(Settings(sites={"town": {"hosts": ["www.town.test"], "list": ["/list"]}}))
    assert rules.is_list(f"http://{host}/list", host) is applies


def test_both_names_have_one_health(town, new_site, store):
    site, bare, www = town
    site.serve("/", page("Home", f"{www}/n/1"))
    site.serve("/n/1", page("The quay", new_site().url("/terms.pdf")))
    hosts = rows(crawl(store, f"{bare}/"), "hosts")
    assert [row["health"] for row in hosts.values()] == ["incomplete", "incomplete"]
