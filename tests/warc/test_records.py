"""The records as replay tools and validators need them, and as mrcrawl reads them back."""

import gzip
import uuid
from types import SimpleNamespace

import pytest
from sites import Reply, crawl, page
from warcio.archiveiterator import ArchiveIterator

from mrcrawl.store.disk import DiskStorage
from mrcrawl.warc.reading import read_responses

SHOUT = """
def after_response(response):
    response.body = response.body.upper()
"""


def records(store, kind):
    """The WARC fields and whole block of each record of a kind, but for robots.txt."""
    found = []
    for path in sorted((store / "warc").rglob("*.warc.gz")):
        with path.open("rb") as stream:
            for record in ArchiveIterator(stream, no_record_parse=True):
                fields = dict(record.rec_headers.headers)
                if record.rec_type == kind and "robots" not in fields["WARC-Target-URI"]:
                    found.append((fields, record.raw_stream.read()))
    return found


@pytest.fixture
def hooks(tmp_path):
    (tmp_path / "hooks.py").write_text(SHOUT)
    return [tmp_path / "hooks.py"]


@pytest.mark.parametrize("hooked", [False, True])
def test_304_is_a_revisit_with_no_head_to_replay(hooked, hooks, site, store):
    whole = Reply(page("Same"), headers={"ETag": '"1"'})
    site.serve("/", lambda asked: Reply("", 304) if asked.headers["If-None-Match"] else whole)
    crawl(store, site.url(), hooks=hooks if hooked else [])
    crawl(store, refresh=True)

    [(capture, _)], [(revisit, block)] = records(store, "response"), records(store, "revisit")
    assert (block, revisit.get("Content-Type")) == (b"", None)
    assert revisit["WARC-Profile"].endswith("/server-not-modified")
    assert revisit["WARC-Refers-To-Target-URI"] == site.url()
    assert revisit["WARC-Refers-To-Date"] == capture["WARC-Date"]
    assert revisit.get("WARC-Payload-Digest") == (
        None if hooked else capture["WARC-Payload-Digest"]
    )
    assert uuid.UUID(revisit["WARC-Record-ID"].strip("<>")).version == 4


def test_conversion_is_a_plain_body_under_a_name_of_its_own(hooks, site, store):
    name = 'attachment; filename="公告.txt"'.encode("gbk").decode("latin-1")
    headers = {"Content-Type": "text/plain; charset=utf-8", "Content-Disposition": name}
    site.serve("/", b"quiet", headers=headers)
    done = crawl(store, site.url(), hooks=hooks)

    [(capture, sent)], [(made, block)] = records(store, "response"), records(store, "conversion")
    assert (capture["WARC-Target-URI"], sent[-9:]) == (site.url(), b"\r\n\r\nquiet")
    assert made["WARC-Target-URI"] == f"urn:conversion:{site.url()}"
    assert made["WARC-Refers-To"] == capture["WARC-Record-ID"]
    assert (made["Content-Type"], block) == (headers["Content-Type"], b"QUIET")
    (stored,) = read_responses(done.storage, [done.page(site.url())], 100)
    assert (stored.body, stored.headers["content-disposition"]) == (
        b"QUIET",
        name.encode("latin-1"),
    )


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        (b"Content-Length: 4\r\n\r\nabcd", b"Content-Length: 4\r\n\r\nabcd"),
        (b"Content-Length: 6\r\n\r\nabcdef", b"X-Crawler-Content-Length: 6\r\n\r\nabcd"),
        (
            b"Content-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n",
            b"X-Crawler-Content-Length: 9\r\nX-Crawler-Transfer-Encoding: chunked\r\n\r\nab",
        ),
    ],
    ids=["whole", "cut", "chunked"],
)
def test_head_never_misstates_the_kept_body(sent, kept, site, store):
    site.serve("/", Reply(b"HTTP/1.1 200 OK\r\n" + sent, raw=True))
    crawl(store, site.url(), max_bytes=4)
    assert [block for _, block in records(store, "response")] == [b"HTTP/1.1 200 OK\r\n" + kept]


def test_conversion_of_the_first_release_is_read(tmp_path):
    block = b"HTTP/1.1 200 \r\ncontent-type: text/plain\r\n\r\nMade"
    record = gzip.compress(
        b"WARC/1.1\r\nWARC-Type: conversion\r\nContent-Type: application/http; msgtype=response\r\n"
        b"Content-Length: %d\r\n\r\n%s\r\n\r\n" % (len(block), block)
    )
    (tmp_path / "old.warc.gz").write_bytes(record)
    place = SimpleNamespace(warc_file="old.warc.gz", warc_offset=0, warc_length=len(record))
    (stored,) = read_responses(DiskStorage(str(tmp_path)), [place], 100)
    assert (stored.header("content-type"), stored.body) == ("text/plain", b"Made")
