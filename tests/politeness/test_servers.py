"""Hosts that share a domain or an address share one pause."""

import pytest
from sites import crawl, page, shortest_pause

from mrcrawl.base.arrow import bucket_of
from mrcrawl.runners.local import InlineRunner

SHARING = {
    "domain": {"a.example.org": 1, "b.example.org": 2, "c.example.org": 3},
    "ip": {"one.example": 1, "two.example": 1, "three.example": 1},
}


@pytest.mark.parametrize("politeness", SHARING)
def test_pause_is_shared_across_buckets_tasks_rounds_and_runs(
    politeness, new_site, names, store, monkeypatch
):
    monkeypatch.setattr(InlineRunner, "tasks", 4)
    hosts = SHARING[politeness]
    assert len({bucket_of(host, 4) for host in hosts}) > 1
    names |= {host: [f"127.0.0.{number}"] for host, number in hosts.items()}
    first, second, third = sites = [new_site(names[host][0], name=host) for host in hosts]
    first.serve("/", page("", third.url()))
    third.serve("/", page("", second.url("/last")))
    second.serve("*", page())

    settings = {"politeness": politeness, "scope": "any", "delay": 0.2, "buckets": 4}
    crawl(store, first.url(), second.url(), rounds=2, **settings)
    crawl(store, **settings)

    assert [site.paths() for site in sites] == [["/"], ["/", "/last"], ["/"]]
    assert shortest_pause(*sites) >= 0.199


@pytest.mark.parametrize(
    ("politeness", "hosts"), [("ip", SHARING["domain"]), ("domain", SHARING["ip"])]
)
def test_hosts_that_share_something_else_do_not_wait_for_each_other(
    politeness, hosts, new_site, names, store
):
    names |= {host: [f"127.0.0.{number}"] for host, number in hosts.items()}
    sites = [new_site(names[host][0], name=host) for host in hosts]

    crawl(store, *(site.url() for site in sites), politeness=politeness, delay=1000)

    assert [len(site.requests) for site in sites] == [1, 1, 1]


def test_address_is_the_same_however_the_resolver_rotates(new_site, names, store):
    names |= {"one.example": ["127.0.0.1", "127.0.0.2"], "two.example": ["127.0.0.2", "127.0.0.1"]}
    sites = [new_site(addresses[0], name=host) for host, addresses in names.items()]

    crawl(store, *(site.url() for site in sites), politeness="ip", delay=1000)

    assert sum(len(site.requests) for site in sites) == 1
