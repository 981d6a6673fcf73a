"""The address guard. Names and connections are fake, so even a broken guard sends nothing."""

import socket

import pytest
from sites import crawl, page, redirect, rows

from mrcrawl.net import network

PUBLIC, OTHER_PUBLIC = "93.184.216.34", "93.184.216.35"


@pytest.fixture
def dialled(site, names, monkeypatch):
    """The addresses that the crawler has asked for. Each leads to the one loopback site."""
    addresses = []

    def connect(address, port, timeout):
        addresses.append(address)
        return socket.create_connection(("127.0.0.1", site.port), timeout)

    monkeypatch.setattr(network, "connect", connect)
    names["public.test"] = [PUBLIC]
    return addresses


def test_public_page_leads_to_no_private_address(site, names, dialled, store):
    names |= {"inside.test": ["10.0.0.5"], "mixed.test": ["192.168.0.9", OTHER_PUBLIC]}
    refused = [
        *("http://inside.test/", "http://127.0.0.1/", "http://0.0.0.0/", "http://[::1]/"),
        *("http://[::ffff:a00:1]/", "http://[64:ff9b::a00:1]/", "http://[fd00::1]/"),
        *("http://100.64.0.1/", "http://169.254.1.1/", "http://[fe80::1]/"),
    ]
    site.serve("/start", page("", *refused, "http://2130706434/", "http://mixed.test/", "/moved"))
    site.serve("/moved", redirect("http://172.16.0.1/"))
    urls = rows(crawl(store, "http://public.test/start", scope="any"), "urls")

    assert set(dialled) == {PUBLIC, OTHER_PUBLIC}
    for url in [*refused, "http://127.0.0.2/", "http://172.16.0.1/"]:
        assert urls[url]["state"] == "blocked", url
    assert "10.0.0.5 is a private address" in urls["http://inside.test/"]["reason"]


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("/start", redirect("http://10.0.0.1/")),
        ("/robots.txt", redirect("http://10.0.0.1/robots.txt")),
        ("/robots.txt", "Sitemap: http://10.0.0.1/map.xml"),
    ],
)
def test_public_seed_leads_to_no_private_address(path, reply, site, dialled, store):
    site.serve(path, reply)
    crawl(store, "http://public.test/start", scope="any")
    assert set(dialled) == {PUBLIC}


def test_name_that_was_public_may_not_turn_private(site, names, dialled, store):
    site.serve("/", page("", "/next"))
    crawl(store, "http://public.test/", rounds=1)
    names["public.test"] = ["10.0.0.5"]
    network._answers.clear()
    crawl(store)
    done = crawl(store)

    assert set(dialled) == {PUBLIC}
    assert done.info("http://public.test/next").state == "blocked"
    crawl(store, hosts={"public.test": {"allow_private": True}})
    assert dialled[-1] == "10.0.0.5"


def test_private_seed_may_lead_to_private_but_never_link_local(site, dialled, store):
    site.serve("/start", page("", "http://10.0.0.2/", "http://169.254.1.1/"))
    done = crawl(store, "http://10.0.0.1/start", "http://169.254.1.2/", scope="any")
    assert set(dialled) == {"10.0.0.1", "10.0.0.2"}
    assert done.info("http://169.254.1.2/").state == "blocked"


def test_guard_holds_behind_a_proxy(site, names, dialled, store):
    names["inside.test"] = ["10.0.0.5"]
    site.serve("http://public.test/", page("", "http://inside.test/", "http://10.0.0.6/"))
    crawl(store, "http://public.test/", scope="any", proxy="http://127.0.0.1:3128")
    assert [r.path for r in site.requests] == [
        "http://public.test/robots.txt",
        "http://public.test/",
    ]


def test_names_are_looked_up_once(site, dialled, store, monkeypatch):
    asked = []
    monkeypatch.setattr(network, "resolve", lambda host: asked.append(host) or [PUBLIC])
    site.serve("/", page("", "/a"))
    crawl(store, "http://public.test/")
    assert len(dialled) > 1
    assert asked == ["public.test"]
