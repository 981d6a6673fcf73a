import pytest
from documents import read
from sites import crawl, json_lines, page

from mrcrawl import Store
from mrcrawl.pages.headers import with_headers
from mrcrawl.parse.document import Document
from mrcrawl.politeness.robots_txt import RobotsTxt
from mrcrawl.warc.reading import Stored

URL = "http://a.test/n/1.html"


def headed(name, value, document=None):
    stored = Stored({name: value.encode()}, b"", False, None)
    return with_headers(URL, document or Document("pdf"), stored)


def asks(document):
    return document.noindex, document.nofollow, document.opt_out


@pytest.mark.parametrize(
    ("name", "value", "asked"),
    [
        ("robots", "NOINDEX, follow", (True, False, None)),
        ("robots", "none", (True, True, None)),
        ("robots", "index, max-image-preview: none", (False, False, None)),
        ("robots", "noimageindex", (False, False, None)),
        ("robots", "noimageai,noai", (False, False, "noai, noimageai")),
        ("robots", "googlebot: noindex, nofollow", (False, False, None)),
        ("robots", "mrcrawl: noindex", (True, False, None)),
        ("tdm-reservation", "1", (False, False, "tdm-reservation")),
        ("tdm-reservation", "0", (False, False, None)),
        ("content-signal", "search=yes, ai-train=no", (False, False, "ai-train=no")),
        ("content-signal", "search=no, ai-input=nobody", (True, False, "search=no")),
        ("content-usage", "train-ai=n, search=y", (False, False, "train-ai=n")),
    ],
)
def test_meta_elements_and_headers_ask_alike(name, value, asked):
    assert asks(read(f'<html><meta name="{name}" content="{value}">Text'.encode())) == asked
    assert asks(headed(name.replace("robots", "x-robots-tag"), value)) == asked


def test_header_adds_to_what_the_body_asks():
    document = headed("x-robots-tag", "otherbot: none\nnoai", Document("html", opt_out="x=no"))

    assert asks(document) == (False, False, "noai, x=no")


@pytest.mark.parametrize(
    ("head", "canonical"),
    [
        ('<link rel="Canonical" href="../a b#top">', "http://a.test/a%20b"),
        ('<base href="//B.test:80/x/"><link rel=canonical href=y>', "http://b.test/x/y"),
        ("<link rel=canonical href=/a><link rel=canonical href=/b>", None),
        ('<link rel=canonical href="javascript:go()">', None),
        ('<link rel=canonical href="">', None),
    ],
)
def test_canonical_link_element(head, canonical):
    assert read(f"<html>{head}Text".encode(), url=URL).canonical == canonical


@pytest.mark.parametrize(
    ("value", "canonical"),
    [
        ('</s.css>; rel=preload, <a,b>; title="<x>"; REL="canonical"', "http://a.test/n/a,b"),
        ("</1>; rel=next\n</2>; rel=canonical", "http://a.test/2"),
        ("</1>; rel=shortlink", None),
    ],
)
def test_canonical_link_header(value, canonical):
    assert headed("link", value).canonical == canonical


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("User-agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /", {"ai-train=no"}),
        ("Content-Signal: ai-input=no", {"ai-input=no"}),
        ("User-agent: *\nDisallow: /x\n\nContent-Usage: train-ai=n", {"train-ai=n"}),
        ("User-agent: other\nContent-Signal: ai-train=no\nUser-agent: *\nAllow: /", set()),
        ("User-agent: *\nContent-Signal: /n/ ai-train=yes\nContent-Signal: ai-train=no", set()),
        ("User-agent: *\nContent-Signal: /*.html$ search=no", {"search=no"}),
        ("User-agent: *\nContent-Signal: /other search=no", set()),
        ("User-agent: *\nContent-Signal: a=no\nUser-agent: mrcrawl\nContent-Signal: a=yes", set()),
    ],
)
def test_signals_in_robots_txt(text, refused):
    assert RobotsTxt(RobotsTxt(text).signals or "").refusals(URL) == refused


def test_signal_does_not_end_a_list_of_agents():
    text = "User-agent: *\nContent-Signal: search=yes\nUser-agent: other\nDisallow: /"

    assert not RobotsTxt(text).allows(URL)


def test_what_a_site_asks_holds_for_search_export_and_mirror(site, store, command, tmp_path):
    site.serve("/", page("Tea room", "/hidden", "/mined", "/later"))
    site.serve("/hidden", '<meta name="robots" content="noindex"><p>Tea leaves')
    site.serve("/mined", page("Tea pots"), headers={"TDM-Reservation": "1"})
    site.serve("/later", page("Tea cups"))

    def paths(*words):
        found = json_lines(command(*words).out)
        return {row["url"].removeprefix(site.url("")) for row in found}

    crawl(store, site.url("/"))
    assert paths("search", store, "tea", "--json") == {"/", "/mined", "/later"}

    site.serve("/robots.txt", "User-agent: *\nContent-Signal: /later search=no")
    crawl(store, refresh=True)
    assert paths("search", store, "tea", "--json") == {"/", "/mined"}
    assert paths("export", store, "pages") == {"/", "/hidden", "/mined", "/later"}
    assert paths("export", store, "pages", "--permitted") == {"/"}
    assert Store(store).page(site.url("/later")).opt_out == "search=no"
    command("mirror", store, tmp_path / "copy", "--permitted")
    assert [path.name for path in (tmp_path / "copy").glob("*/*")] == ["index.html"]


def test_nofollow_can_be_ignored_on_ones_own_site(site, store):
    site.serve("/", '<meta name="robots" content="nofollow"><a href="/next">Next</a>')
    site.serve("/next", page("Next"))

    crawl(store, site.url("/"))
    assert Store(store).page(site.url("/next")) is None

    crawl(store, hosts={site.host: {"ignore_nofollow": True}})
    assert Store(store).page(site.url("/next")).text == "Next"
