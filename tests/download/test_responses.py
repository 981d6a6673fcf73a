"""Odd and oversized responses."""

import gzip
import io
import random
import subprocess
import sys

import pytest
from sites import Reply, crawl, page, redirect, rows
from warcio.archiveiterator import ArchiveIterator

from mrcrawl.politeness import robots
from mrcrawl.reports.explain import explain
from mrcrawl.warc.writing import decode

HTML = b"Content-Type: text/html\r\n\r\n<title>Found</title>Text"


def records(store):
    for path in sorted((store / "warc").glob("*.warc.gz")):
        with path.open("rb") as stream:
            for record in ArchiveIterator(stream):
                yield record, record.content_stream().read()


@pytest.mark.parametrize(
    "response",
    [
        b"HTTP/1.0 200 OK\r\n" + HTML,
        b"HTTP/1.1 200\n" + HTML.replace(b"\r", b""),
        b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\nHTTP/1.1 200 OK\r\n" + HTML,
        b"\r\nHTTP/1.1 200 OK\r\nnot a header\r\nX-Spaced : 1\r\nX-Long: a\r\n b\r\n" + HTML,
        b"HTTP/1.1 200 OK\r\nContent-Encoding: utf-8\r\n" + HTML,
        b"HTTP/1.1 200 OK\r\n" + b"Set-Cookie: a=b\r\n" * 150 + HTML,
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        b"9\r\n<title>Fo\r\nf\r\nund</title>Text\r\n0\r\n\r\n",
    ],
    ids=["http-1.0", "bare-lf", "early-hints", "bad-lines", "no-coding", "many", "chunked"],
)
def test_untidy_response_is_read_as_a_browser_would(response, site, store):
    site.serve("/", Reply(response, raw=True))
    found = crawl(store, site.url()).page(site.url())
    assert (found.title, found.text) == ("Found", "Text")


@pytest.mark.parametrize("target", ["/a|b^?q={x}&r=[1]|2", "/100%?x=50%&y=%c2%cc", "//a//b?"])
def test_target_is_sent_as_a_browser_sends_it(target, site, store):
    site.serve("/", page("", site.url(target)))
    crawl(store, site.url())
    assert site.paths()[1].replace("%5E", "^") == target


def test_cookie_set_on_a_detour_leads_back_to_the_page(site, store):
    site.serve(
        "/", lambda r: page("Let in") if r.headers["Cookie"] == "ok=1" else redirect("/check")
    )
    site.serve("/check", redirect("/set"))
    site.serve("/set", redirect("/", **{"Set-Cookie": "ok=1"}))
    assert crawl(store, site.url()).page(site.url()).text == "Let in"


def test_endless_chain_of_redirects_is_a_trap(site, store):
    site.serve("/robots.txt", "")
    site.serve("*", lambda request: redirect(request.path + "x"))
    urls = rows(crawl(store, site.url(), buckets=1), "urls")
    assert urls[site.url("/" + "x" * 21)]["reason"] == "trap: more than 20 redirects in a row"
    assert len(site.paths()) == 21


def test_endless_header_hits_its_limit(site, store):
    site.serve("/", Reply(b"HTTP/1.1 200 OK\r\nX: " + b"a" * 2**20, raw=True))
    row = rows(crawl(store, site.url()), "urls")[site.url()]
    assert row["state"] == "failed"
    assert "headers over the limit" in row["reason"]


@pytest.mark.parametrize("layers", [1, 2])
def test_compression_bomb_is_cut_at_max_bytes(layers, site, store):
    bomb = b"<p>" + b"word " * 2**22
    for _ in range(layers):
        bomb = gzip.compress(bomb)
    site.serve("/", bomb, headers={"Content-Encoding": ", ".join(["gzip"] * layers)})
    found = crawl(store, site.url(), max_bytes=100_000).page(site.url())
    assert (found.size, found.truncated) == (100_000, True)
    assert "cut" in found.parse_error


def test_cut_body_is_never_passed_off_as_whole(site, store):
    site.serve("/", page("", "/exact", "/over"))
    site.serve("/exact", b"a" * 5000)
    site.serve("/over", b"a" * 5001)
    done = crawl(store, site.url(), max_bytes=5000)
    exact, over = done.page(site.url("/exact")), done.page(site.url("/over"))

    assert (exact.truncated, exact.parse_error) == (False, None)
    assert over.truncated
    assert over.parse_error
    cut = [r for r, _ in records(store) if r.rec_headers.get_header("WARC-Truncated")]
    assert [r.rec_headers.get_header("WARC-Target-URI") for r in cut] == [over.url]


@pytest.mark.parametrize(
    "body", [b"not gzip", gzip.compress(page("x " * 9000).encode())[:-30]], ids=["plain", "cut"]
)
def test_damaged_compression_costs_one_row(body, site, store):
    site.serve("/", page("", "/bad", "/good"))
    site.serve("/bad", body, headers={"Content-Encoding": "gzip"})
    site.serve("/good", page("Fine"))
    done = crawl(store, site.url())
    assert done.page(site.url("/bad")).parse_error
    assert done.page(site.url("/good")).text == "Fine"


def test_huge_robots_txt_is_read_up_to_its_limit(site, store):
    filler = "# filler\n" * (robots.MAX_BYTES // 9 + 1)
    site.serve("/robots.txt", f"User-agent: *\nDisallow: /early\n{filler}Disallow: /late\n")
    site.serve("/", page("", "/early", "/late"))
    crawl(store, site.url())
    assert site.paths() == ["/", "/late"]


def test_robots_header_for_another_crawler_is_not_ours(site, store):
    site.serve("/", page("", "/a", "/b"))
    site.serve("/a", page("", "/from-a"), headers={"X-Robots-Tag": "otherbot: noindex, nofollow"})
    site.serve("/b", page("", "/from-b"), headers={"X-Robots-Tag": "MrCrawl: noarchive, NONE"})
    crawl(store, site.url())
    assert site.paths() == ["/", "/a", "/b", "/from-a"]


def test_failed_revisit_keeps_the_last_good_page(site, store):
    site.serve("/", [page("Good"), Reply("", 500)])
    crawl(store, site.url())
    done = crawl(store)
    assert done.page(site.url()).text == "Good"
    assert done.info(site.url()).reason == "the last visit failed: HTTP 500 (3 tries)"


def test_warc_passes_warcio_check_and_holds_the_bytes(site, store):
    large = bytes(range(256)) * 9000
    site.serve("/", page("首页", "/large", "/zipped", "/missing", "/moved", "/chunked"))
    site.serve("/large", large)
    site.serve("/zipped", gzip.compress(b"Zipped"), headers={"Content-Encoding": "gzip"})
    site.serve("/moved", redirect("/"))
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"
    site.serve("/chunked", Reply(chunked, raw=True))
    crawl(store, site.url(), contact="crawl@example.org")
    done = crawl(store, refresh=True)

    files = sorted((store / "warc").glob("*.warc.gz"))
    check = [sys.executable, "-m", "warcio.cli", "check", "-v", *files]
    report = subprocess.run(check, capture_output=True, text=True, check=True).stdout
    assert report.count("digest pass") == report.count(" response\n") > 6
    found = {
        (r.rec_type, r.rec_headers.get_header("WARC-Target-URI")): b for r, b in records(store)
    }
    assert b"operator: crawl@example.org" in found["warcinfo", None]
    for path, body in {"/large": large, "/zipped": b"Zipped", "/chunked": b"abc"}.items():
        assert found["response", site.url(path)] == body == done.body(done.page(site.url(path)))
        assert {("request", site.url(path)), ("revisit", site.url(path))} <= found.keys()


def test_negative_chunk_size_costs_one_row(site, store, monkeypatch):
    monkeypatch.setattr("mrcrawl.frontier.states._RETRY_SECONDS", (0, 0))
    broken = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n-5\r\nhello\r\n"
    site.serve("/bad", Reply(broken, raw=True))
    site.serve("/", "Good")
    urls = rows(crawl(store, site.url("/bad"), site.url()), "urls")
    assert "a chunk has no valid size" in urls[site.url("/bad")]["reason"]
    assert urls[site.url()]["state"] == "done"


@pytest.mark.parametrize("tail", [b"", b"\r\n", b"\0" * 9])
def test_gzip_body_is_read_through_all_its_members(tail):
    parts = [b"one", random.Random(1).randbytes(200_000), b"", b"two"]
    packed = b"".join(map(gzip.compress, parts)) + tail
    assert decode(io.BytesIO(packed), "gzip", 10**6) == (b"".join(parts), False)
    assert decode(io.BytesIO(packed), "gzip", 10) == (b"".join(parts)[:10], True)


def test_redirects_that_come_back(site, store, monkeypatch):
    monkeypatch.setattr("mrcrawl.frontier.states._RETRY_SECONDS", (0, 0))
    site.serve("/", redirect("/home"))
    site.serve("/home", lambda asked: "In" if asked.headers["Cookie"] else redirect("/gate"))
    site.serve("/gate", redirect("/home", **{"Set-Cookie": "seen=1"}))
    site.serve("/ping", redirect("/pong"))
    site.serve("/pong", redirect("/ping"))
    insisted = {"/%E4%B8%AD": "/%e4%b8%ad", "/shop": "/shop;jsessionid=A1"}
    for normal, exact in insisted.items():
        site.serve(normal, redirect(exact))
        site.serve(exact, exact)
    done = crawl(store, *map(site.url, ["/", "/ping", *insisted]))
    assert {row["text"] for row in rows(done, "pages").values()} == {"In", *insisted.values()}
    assert done.info(site.url("/ping")).reason.startswith("redirect loop")
    assert "session id was dropped" in explain(done, site.url("/home;jsessionid=1")).reason
    assert "form a loop" in explain(done, site.url("/pong")).reason


def test_cut_body_is_fetched_whole_under_a_higher_limit(site, store):
    whole = Reply("word " * 100, headers={"ETag": '"1"'})
    site.serve("/", lambda asked: Reply("", 304) if asked.headers["If-None-Match"] else whole)
    assert crawl(store, site.url(), max_bytes=50).page(site.url()).truncated
    assert not crawl(store, max_bytes=5000).page(site.url()).truncated
