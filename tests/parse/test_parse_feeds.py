import gzip

import pytest
from documents import read, targets

from mrcrawl.urls.links import Link

MARCH_5 = 1772668800.0
SITEMAP = """<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image">
<url><loc>
  http://site.test/a?x=1&amp;y=2 </loc><lastmod>2026-03-05T08:00:00+08:00</lastmod>
  <image:image><image:loc>http://site.test/a.png</image:loc></image:image></url>
<url><lastmod>soon</lastmod><loc><![CDATA[http://site.test/茶?x=1&y=2]]></loc></url>
<url><loc>http://site.test/bare?x=1&y=2</loc><lastmod>2026-3-5</lastmod></url>
</urlset>"""


@pytest.mark.parametrize(
    "data",
    [
        SITEMAP.encode(),
        b"\xef\xbb\xbf\n\n" + SITEMAP.encode() + b"<!-- cached -->",
        SITEMAP.replace("UTF-8", "GBK").encode("gbk"),
        SITEMAP.encode("utf-16"),
        gzip.compress(SITEMAP.encode()) + b"\n",
    ],
    ids=["plain", "padded", "gbk", "utf-16", "gzip"],
)
def test_sitemap_as_sites_write_it(data):
    document = read(data, "text/html")

    assert (document.format, document.parse_error) == ("sitemap", None)
    assert document.links == [
        Link("http://site.test/a?x=1&y=2", kind="listed", modified_at=MARCH_5),
        Link("http://site.test/%E8%8C%B6?x=1&y=2", kind="listed"),
        Link("http://site.test/bare?x=1&y=2", kind="listed", modified_at=MARCH_5),
    ]


def test_index_and_text_sitemaps():
    index = read("<sitemapindex><sitemap><loc>/more.xml</loc></sitemap></sitemapindex>")
    assert index.links == [Link("http://site.test/more.xml", kind="sitemap")]
    listed = read("http://site.test/a\r\n\r\nhttp://site.test/b\r\n", "text/plain")
    assert [(link.target[-1], link.kind) for link in listed.links] == [
        ("a", "listed"),
        ("b", "listed"),
    ]


def test_a_sitemap_cut_anywhere_gives_its_whole_addresses_and_no_half_one():
    for end in range(SITEMAP.index("</url>") + 6, len(SITEMAP)):
        document = read(SITEMAP[:end])
        assert targets(document) == targets(read(SITEMAP))[: SITEMAP[:end].count("</loc>")]
        assert "ends early" in document.parse_error


def test_entities_are_never_expanded(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("hunter2")
    document = read(
        f'<!DOCTYPE urlset [<!ENTITY a "grown"><!ENTITY b SYSTEM "{secret.as_uri()}">]><urlset>'
        "<url><loc>&a;</loc></url><url><loc>&b;</loc></url><url><loc>/real</loc></url></urlset>"
    )
    assert targets(document) == ["/real"]


@pytest.mark.slow
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_huge_sitemap_is_read_up_to_its_limit(pack):
    early, late = b"<url><loc>/early</loc></url>", b"<url><loc>/late</loc></url>"
    filler = (b"<url>" + b" " * 2**20 + b"</url>") * 64
    document = read(pack(b"<urlset>" + early + filler + late + b"</urlset>"))
    assert targets(document) == ["/early"]
    assert "limit of 64 MiB" in document.parse_error


def test_links_past_the_limit_are_named(monkeypatch):
    monkeypatch.setattr("mrcrawl.parse.draft.MAX_LINKS", 2)
    document = read(SITEMAP)
    assert (len(document.links), document.parse_error) == (2, "links cut at the limit of 2")


@pytest.mark.parametrize(
    "feed",
    [
        "<rss><channel><title>News</title><item><title>First</title><link>/1</link>"
        "<description>&lt;p&gt;Some &lt;b&gt;words&lt;/b&gt;</description>"
        "<pubDate>Thu, 05 Mar 2026 00:00:00 GMT</pubDate></item></channel></rss>",
        '<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title><entry><title>First</title>'
        '<link rel="edit" href="/edit"/><link href="/1"/><summary>Some words</summary>'
        "<updated>2026-03-05T00:00:00Z</updated></entry></feed>",
    ],
    ids=["rss", "atom"],
)
def test_feed_entries_are_links(feed):
    document = read(feed)
    assert (document.format, document.title, document.text) == ("feed", "News", "First\nSome words")
    assert document.links == [Link("http://site.test/1", "First", modified_at=MARCH_5)]
