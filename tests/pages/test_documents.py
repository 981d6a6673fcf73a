"""Attachments, reparse, assets and the mirror, through real crawls."""

import documents
import pytest
from sites import crawl, outcome, page, rows

from mrcrawl import Store
from mrcrawl.cli.main import main
from mrcrawl.pages.fingerprints import fingerprint

KINDS = ["pdf", "docx", "pptx", "xlsx", "doc", "ppt", "xls", "rtf"]


def test_attachments_keep_their_text_and_identity(site, store):
    files = {kind: getattr(documents, kind)() for kind in KINDS}
    site.serve("/", page("", *(f"/download?id={n}" for n in range(len(KINDS)))))
    for number, (kind, data) in enumerate(files.items()):
        name = f"招标文件.{kind}".encode("gbk").decode("latin-1")
        headers = {
            "Content-Type": "text/html",
            "Content-Disposition": f"attachment;filename={name}",
        }
        site.serve(f"/download?id={number}", data, headers=headers)
    done = crawl(store, site.url())

    for number, (kind, data) in enumerate(files.items()):
        found = done.page(site.url(f"/download?id={number}"))
        assert (found.format, found.filename, found.parent) == (
            kind,
            f"招标文件.{kind}",
            site.url(),
        )
        assert found.text == documents.read(data).text
        assert documents.HEADING in found.text
        assert done.body(found) == data


def test_links_in_documents_are_followed(site, store, monkeypatch):
    monkeypatch.setattr(documents, "ADDRESS", site.url("/terms"))
    site.serve("/a.docx", documents.docx())
    site.serve("/terms", page("Terms"))
    assert crawl(store, site.url("/a.docx")).page(site.url("/terms")).depth == 1


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["inline", "local"])
def test_bad_files_cost_their_own_rows(runner, site, store):
    slow = documents.pdf([b"q Q " * 2_000_000] * 60)
    bodies = {"/slow": slow, "/cut": documents.docx()[:900], "/fine": documents.rtf()}
    for path, data in bodies.items():
        site.serve(path, data)
    seeds = map(site.url, bodies)
    done = crawl(store, *seeds, runner=runner, parse_timeout=3, pdf_reader="pdfminer", depth=0)

    assert "time limit" in done.page(site.url("/slow")).parse_error
    assert done.page(site.url("/cut")).parse_error
    assert done.page(site.url("/fine")).parse_error is None
    assert done.body(done.page(site.url("/slow"))) == slow


def test_copies_are_marked_but_one_figure_makes_another_notice(site, store):
    def notice(amount, menu):
        return f"<nav><a href='/'>{menu}</a></nav><main><p>Road works for {amount} pounds.</main>"

    site.serve("/", page("", "/a", "/a-again", "/b"))
    site.serve("/a", notice(120, "Home"))
    site.serve("/a-again", notice(" 120 ", "Back"))
    site.serve("/b", notice(121, "Home"))
    marks = {
        url: row["duplicate_of"] for url, row in rows(crawl(store, site.url()), "pages").items()
    }
    assert {url: mark for url, mark in marks.items() if mark} == {
        site.url("/a-again"): site.url("/a")
    }


def test_reparse_needs_no_network_and_changes_nothing_else(site, store):
    site.serve("/", page("Front", "/a.pdf", "/copy", "/missing"))
    site.serve("/copy", page("Front", "/a.pdf", "/copy", "/missing"))
    site.serve("/a.pdf", documents.pdf())
    before = crawl(store, site.url())
    site.close()
    assert main(["reparse", str(store)]) == 0

    after = Store(store)
    assert after.commit.number > before.commit.number
    assert (outcome(after), after.commit.counts) == (outcome(before), before.commit.counts)
    assert rows(after, "pages") == rows(before, "pages")
    assert after.table("changes").num_rows == before.table("changes").num_rows


def test_assets_make_a_complete_mirror(site, store, tmp_path):
    files = {
        "/index.html": b"<html><link rel=stylesheet href=s.css><script src=a.js></script>",
        "/s.css": b"body { background: url(img/b.png) }",
        "/a.js": b"let a;",
        "/img/b.png": b"\x89PNG\r\n\x1a\n" + bytes(20),
    }
    for path, data in files.items():
        site.serve(path, data)
    crawl(store, site.url("/index.html"), depth=0)
    assert site.paths() == ["/index.html"]

    crawl(store, assets=True)
    assert main(["mirror", str(store), str(tmp_path / "copy")]) == 0
    (folder,) = (path for path in (tmp_path / "copy").iterdir() if path.is_dir())
    assert {path: (folder / path[1:]).read_bytes() for path in files} == files


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("第 1 条 第 2 条", "第1条第2条", True),
        ("Lot\xa0１２\n", "Lot 12", True),
        ("Lot 1\t25", "Lot 12\t5", False),
        ("1.25", "12.5", False),
    ],
)
def test_white_space_counts_in_a_copy_only_between_figures(one, other, same):
    assert (fingerprint(one).digest == fingerprint(other).digest) == same
