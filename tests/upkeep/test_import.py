"""Other crawlers' WARC files become a store."""

import gzip
import io
import os
import random
import shutil
import subprocess
from collections import Counter

import documents
import pytest
import requests
from kept_stores import files_with, shown
from processes import strays
from sites import Reply, crawl, page, redirect, rows
from warcio import StatusAndHeaders, WARCWriter

from mrcrawl import Store
from mrcrawl.warc.captures import captures
from mrcrawl.warc.scanning import records

NOTICE = page("道路养护招标公告，预算金额一百二十万元。", "/deep", title="公告")


@pytest.fixture
def home(site):
    body = page("Sent in chunks.").encode()
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(c), c) for c in (body[:9], body[9:], b""))
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n"
    links = ["/gbk", "/chunked", "/moved", "/terms.pdf", "/dead"]
    site.serve("/", page("Ferns", *links), headers={"Set-Cookie": "session=hush"})
    site.serve("/gbk", NOTICE.encode("gbk"), headers={"Content-Type": "text/html; charset=gbk"})
    site.serve("/chunked", Reply(head + b"Connection: close\r\n\r\n" + chunks, raw=True))
    site.serve("/moved", redirect("/target"))
    site.serve("/target", page("Mosses"))
    site.serve("/deep", page("Lichens"))
    site.serve("/terms.pdf", documents.pdf(), headers={"Content-Type": "application/pdf"})
    return site


def warc(*answers, packed=True, date="2024-05-01T08:00:00Z"):
    """Each answer is a URL, a body and headers. warcio writes them, each with its request."""
    writer = WARCWriter(file := io.BytesIO(), gzip=packed)
    for url, body, headers, *more in answers:
        status, method = more or ("200 OK", "GET")
        head = StatusAndHeaders(status, list(headers.items()), protocol="HTTP/1.1")
        asked = StatusAndHeaders(f"{method} / HTTP/1.1", [], is_http_request=True)
        dated = {"warc_headers_dict": {"WARC-Date": date}}
        writer.write_request_response_pair(
            writer.create_warc_record(url, "request", http_headers=asked),
            writer.create_warc_record(
                url, "response", io.BytesIO(body), len(body), http_headers=head, **dated
            ),
        )
    return file.getvalue()


def html(url, text, *links):
    return url, page(text, *links).encode(), {"Content-Type": "text/html"}


def read(data, limit=2**20):
    left_out = Counter()
    found = captures(records(io.BytesIO(data)), limit, left_out)
    return {c.page.url: (c.response.body.read(), c.response) for c in found}, left_out


def test_wget_gives_the_store_of_our_own_crawl(home, store, tmp_path, command):
    if not (shutil.which("wget") or os.environ.get("CI")):
        pytest.skip("needs wget")
    words = ["wget", "--no-config", "--no-proxy", "-qr", "--warc-file=site", home.url()]
    subprocess.run(words, cwd=tmp_path, check=False, timeout=60)
    home.requests.clear()
    said = command("import", tmp_path / "site.warc.gz", "-o", store, "--runner=inline").err
    assert not home.requests and "left out" not in said
    crawl(tmp_path / "own", home.url())

    assert shown(store, history=False) == shown(tmp_path / "own", history=False)
    assert home.url("/gbk") in command("search", store, "招标").out
    assert files_with("hush", store) == []
    command("check", store)


def test_warcio_gives_the_same_texts_and_a_crawl_goes_on(home, store, tmp_path, command):
    fetched = [requests.get(home.url(path), timeout=9) for path in ("/", "/gbk", "/terms.pdf")]
    file = tmp_path / "site.warc"
    file.write_bytes(warc(*((r.url, r.content, r.headers) for r in fetched), packed=False))
    (tmp_path / "empty.warc.gz.open").touch()
    assert "open is left out" in command("import", tmp_path, "-o", store, "--runner=inline").err
    texts = {
        url: row["text"] for url, row in rows(crawl(tmp_path / "own", home.url()), "pages").items()
    }
    assert [rows(Store(store), "pages")[r.url]["text"] for r in fetched] == [
        texts[r.url] for r in fetched
    ]

    commit = Store(store).commit
    assert "3 that the store had" in command("import", file, "-o", store).err
    assert Store(store).commit == commit and not strays(store)

    command.crawl(store, home.url())
    assert {url: row["text"] for url, row in rows(Store(store), "pages").items()} == texts
    assert set(Store(store).changes().read_all()["change"].to_pylist()) == {"new"}


def test_an_import_opens_no_private_address(site, store, tmp_path, command):
    site.serve("/", page("Ferns", "/more"))
    site.serve("/more", page("Mosses"))
    (file := tmp_path / "site.warc.gz").write_bytes(warc(html(site.url(), "Ferns", "/more")))
    assert "allow_private" in command("import", file, "-o", store, "--runner=inline").err
    for lost in ("urls", "commits"):
        shutil.rmtree(store / lost)
        (store / "last-commit.json").unlink()
        command("check", store, "--repair", "--runner=inline")

    crawl(store, refresh=True)
    assert not site.requests and Store(store).page(site.url()).text.startswith("Ferns")
    assert "private address" in Store(store).info(site.url("/more")).reason

    assert crawl(store, site.url()).page(site.url("/more")).text == "Mosses"


def test_later_captures_are_changes_and_earlier_ones_versions(store, tmp_path, command):
    url = "http://127.0.0.1:9/notice"
    for month, text in ((2, "Bids close on Monday."), (3, "Bids close on Friday."), (1, "Soon.")):
        file = tmp_path / f"{month}.warc.gz"
        file.write_bytes(warc(html(url, text), date=f"2024-0{month}-01T08:00:00Z"))
        command("import", file, "-o", store, "--runner=inline")
    texts = [version.text for version in Store(store).versions(url)]
    assert texts == ["Soon.", "Bids close on Monday.", "Bids close on Friday."]
    assert Store(store).page(url).text == texts[-1]
    assert Store(store).changes(2).read_all()["change"].to_pylist() == ["changed"]


def test_a_file_that_is_missing_or_no_warc_makes_no_store(store, tmp_path, command):
    (tmp_path / "notes.warc.gz").write_bytes(gzip.compress(b"notes"))
    for name in ("notes.warc.gz", "missing.warc"):
        assert name in command("import", tmp_path / name, "-o", store, status=2).err
    assert not store.exists()


@pytest.mark.parametrize("packed", [True, False])
def test_damage_costs_only_its_records(packed):
    chance = random.Random(7)
    answers = [(f"http://a.test/{n}", gzip.compress(chance.randbytes(900)), {}) for n in range(6)]
    parts = [warc(answer, packed=packed) for answer in answers]
    bodies = {url: body for url, body, _ in answers}
    for _ in range(150):
        hit = chance.randrange(len(parts))
        part, at = parts[hit], chance.randrange(20, len(parts[hit]) - 20)
        harmed = chance.choice(
            [part[:at], part[:at] + b"\0\1\2" + part[at + 3 :], part[:at] + part[at + 9 :]]
        )
        found, _ = read(b"".join([*parts[:hit], harmed, *parts[hit + 1 :]]))
        assert bodies.keys() - found.keys() <= {answers[hit][0]}
        assert all(body in bodies.values() for body, _ in found.values())


def test_a_file_that_is_gzipped_whole_and_cut():
    chance = random.Random(3)
    answers = [(f"http://a.test/{n}", chance.randbytes(40_000), {}) for n in range(4)]
    data = gzip.compress(warc(*answers, packed=False))
    assert len(read(data)[0]) == 4
    found, left_out = read(data[:-20_000])
    assert (len(found), left_out) == (3, {"damaged": 1})


def test_bodies_as_other_crawlers_keep_them():
    text = b"<p>Plain words, which no coding has touched.</p>"
    found, left_out = read(
        warc(
            ("http://a.test/packed", gzip.compress(text), {"Content-Encoding": "gzip"}),
            ("http://a.test/unpacked", text, {"Content-Encoding": "gzip"}),
            ("http://a.test/unchunked", text, {"Transfer-Encoding": "chunked"}),
            ("http://a.test/cut", text, {"Content-Length": "9000"}),
            ("http://a.test/long", text * 9, {}),
            ("http://a.test/robots.txt", text, {}),
            ("http://a.test/posted", text, {}, "200 OK", "POST"),
            ("http://a.test/range", text, {}, "206 Partial Content", "GET"),
            ("dns:a.test", text, {}),
        ),
        limit=200,
    )
    facts = {
        url.rpartition("/")[2]: (body == text, r.headers.get("content-encoding"), r.truncated)
        for url, (body, r) in found.items()
    }
    assert facts == {
        "packed": (False, "gzip", False),
        "unpacked": (True, None, False),
        "unchunked": (True, None, False),
        "cut": (True, None, True),
        "long": (False, None, True),
    }
    assert left_out.total() == 2
