"""`formats` keeps a crawl to some formats, by their bytes."""

import gzip

import pytest
from sites import Reply, crawl, page, rows

from mrcrawl import Settings
from mrcrawl.base.errors import UsageError
from mrcrawl.download.formats import other_format


@pytest.mark.parametrize(
    "start, wanted, found",
    [
        (b"%PDF-1.7\n", ["pdf"], None),
        (b"%PDF-1.7\n", ["docx"], "pdf"),
        (b"Warning: no cache\n%PDF-1.7\n", ["pdf"], None),
        (b"\n\nPK\x03\x04", ["xlsx"], None),
        (b"PK\x03\x04", ["pdf"], "zip or docx or xlsx or pptx"),
        (b"<html><a href=a.pdf>", ["pdf"], None),
        (gzip.compress(b"<urlset>", mtime=0), ["pdf"], None),
        (bytes(range(256)), ["html"], "binary"),
    ],
)
def test_the_first_bytes_tell_whatever_the_labels_say(start, wanted, found):
    assert other_format("http://a.test/a.doc", wanted, {"content-type": "a/b"}, start) == found


def test_formats_are_read_as_people_write_them(store):
    assert Settings(formats=["HTML, .pdf", "*.txt"]).formats == ("html", "pdf", "text")
    with pytest.raises(UsageError, match="'word' is none of"):
        crawl(store, "http://127.0.0.1:1/", formats="word")


def test_other_downloads_are_broken_off_until_more_is_wanted(site, store):
    def endless():
        while not site.closed.wait(0.01):
            yield b"\0" * 1000

    head = b"HTTP/1.1 200 OK\r\nContent-Length: 90000000\r\n\r\nRar!\x1a\x07"
    site.serve("/", page("Files", "/a.txt", "/big", "/b.rtf"))
    site.serve("/a.txt", b"Plain words")
    site.serve("/big", Reply(head, raw=True, more=endless()))
    site.serve("/b.rtf", b"{\\rtf1 Rich words}")
    done = crawl(store, site.url(), formats="text")
    assert list(rows(done, "pages")) == [site.url("/a.txt")]
    big = done.info(site.url("/big"))
    assert (big.state, done.health()) == ("skipped", [])
    assert big.reason == "rar, so its download was broken off (see formats)"

    crawl(store, refresh=True, depth=4)
    assert site.paths().count("/b.rtf") == 1
    site.serve("/big", b"Rar!\x1a\x07")
    done = crawl(store, formats="html,text,rtf")
    assert {row["format"] for row in rows(done, "pages").values()} == {"html", "text", "rtf"}
