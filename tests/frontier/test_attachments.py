import pytest
from documents import read
from sites import crawl, page, redirect, rows

from mrcrawl import Store
from mrcrawl.reports.explain import explain
from mrcrawl.urls.links import is_attachment


@pytest.mark.parametrize(
    ("url", "anchor", "expected"),
    [
        ("http://a.test/terms.PDF?v=2", "", True),
        ("http://a.test/get?name=terms.docx", "", True),
        ("http://a.test/system/download.jsp?id=7", "", True),
        ("http://a.test/7f3a", "附件1：技术要求", True),
        ("http://a.test/7f3a", "terms.pdf (2 MB)", True),
        ("http://a.test/7f3a", "Unterlagen herunterladen »", True),
        ("http://a.test/7f3a", "Télécharger le dossier", True),
        ("http://a.test/7f3a", "仕様書のダウンロード", True),
        ("http://a.test/7f3a", "Downloaded twice", False),
        ("http://a.test/files/index.html", "资料下载", False),
        ("http://a.test/terms.pdf.html", "", False),
        ("http://www.doc.test/", "", False),
    ],
)
def test_what_an_attachment_is(url, anchor, expected):
    assert is_attachment(url, anchor) is expected


def test_markup_shows_attachments():
    markup = (
        '<html><a href="/1" download>a</a><a href="/2" type="application/pdf">b</a><a href="/3">c'
    )
    links = read(markup, "text/html").links
    assert [bool(link.attachment) for link in links] == [True, True, False]


def test_a_page_has_its_files_from_its_domain_and_from_where_its_links_redirect(
    new_site, store, names
):
    hosts = ["www.town.test", "files.town.test", "cdn.example.test", "other.test"]
    town, files, cdn, other = sites = [new_site(name=name) for name in hosts]
    names.update({name: [f"127.0.0.{n}"] for n, name in enumerate(hosts, 1)})
    links = [files.url("/a.txt"), files.url("/gate.pdf"), files.url("/about"), other.url("/c.txt")]
    town.serve("/n/1", page("The quay", *links, "/download?id=2", "/get/3", "/away"))
    town.serve("/download?id=2", redirect(cdn.url("/2")))
    town.serve("/get/3", redirect(cdn.url("/3.txt")))
    town.serve("/away", redirect(cdn.url("/home")))
    files.serve("/robots.txt", "Sitemap: /map.xml")
    files.serve("/gate.pdf", page("Enter the code", "/more.txt", town.url("/hidden")))
    for site in sites[1:]:
        site.serve("*", lambda request: request.path)
    done = crawl(store, town.url("/n/1"))

    assert sorted(files.paths()) == ["/a.txt", "/gate.pdf"]
    assert (sorted(cdn.paths()), other.requests) == (["/2", "/3.txt"], [])
    assert "/hidden" not in town.paths()
    assert rows(done, "hosts")[town.host]["health"] == "incomplete"
    assert done.info(town.url("/n/1")).foreign_file == other.url("/c.txt")
    assert "see attachments" in explain(done, other.url("/c.txt")).reason
    assert explain(done, files.url("/a.txt")).reason.startswith("an attachment of")

    crawl(store, attachments="any")
    assert (other.paths(), town.paths().count("/n/1")) == (["/c.txt"], 1)

    crawl(store, files.url("/about"))
    assert "/more.txt" in files.paths()
    assert "/hidden" in town.paths()


def test_with_none_no_linked_document_is_fetched_until_that_is_lifted(site, store):
    site.serve("/", page("Home", "/a.txt", "/next"))
    site.serve("*", lambda request: request.path)
    done = crawl(store, site.url(), site.url("/seed.txt"), attachments="none")
    assert sorted(site.paths()) == ["/", "/next", "/seed.txt"]
    assert "attachments is none" in rows(done, "urls")[site.url("/a.txt")]["reason"]
    crawl(store, attachments="site")
    assert site.paths()[3:] == ["/a.txt"]


@pytest.mark.parametrize(
    ("bound", "fetched"),
    [({"scope": "prefix"}, True), ({"depth": 3}, False), ({"include": ["/n/"]}, False)],
)
def test_only_a_given_depth_or_pattern_parts_a_page_from_its_file(site, store, bound, fetched):
    for number in range(5):
        site.serve(f"/n/{number}.html", page(number, f"{number + 1}.html", f"/f/{number}.txt"))
    crawl(store, site.url("/n/0.html"), **bound)
    assert ("/f/3.txt" in site.paths(), "/n/4.html" in site.paths()) == (fetched, False)


def test_a_changed_page_has_its_file_on_another_host_read_again(new_site, store):
    town, files = new_site(), new_site()
    for day in ("Monday", "Friday"):
        town.serve("/", page(f"Bids close on {day}.", files.url("/terms.txt")))
        files.serve("/terms.txt", f"Deliver by {day}.")
        crawl(store, town.url(), attachments="any")
    assert rows(Store(store), "pages")[files.url("/terms.txt")]["text"] == "Deliver by Friday."
