import shutil

import documents
import pytest
from sites import Reply, crawl, json_lines

from mrcrawl import Store, UsageError
from mrcrawl.export.names import markdown_name

PAGE = '<h1>Road works</h1><p>The road by the mill is shut.</p><p><a href="terms.docx">Terms</a>'


def test_pages_export_and_mirror_give_the_markdown_that_parse_does(
    site, store, command, tmp_path, monkeypatch
):
    site.serve("/", PAGE)
    site.serve("/terms.docx", Reply(documents.docx()))
    crawl(store, site.url("/"), depth=1)
    (tmp_path / "page.html").write_text(PAGE)
    parsed = command("parse", "--json", "--url", site.url("/"), tmp_path / "page.html")
    markdown = json_lines(parsed.out)[0]["markdown"]
    rows = {row["url"]: row for row in json_lines(command("export", store, "pages").out)}
    command("mirror", store, tmp_path / "copy", "--markdown")
    files = {path.name: path.read_text() for path in (tmp_path / "copy").glob("*/*")}

    assert "The road by the mill is shut." in markdown
    assert rows[site.url("/")]["markdown"] == markdown
    assert Store(store).markdown(Store(store).page(site.url("/"))) == markdown
    assert files == {
        "index.md": f"{markdown}\n",
        "terms.docx.md": rows[site.url("/terms.docx")]["markdown"] + "\n",
    }
    assert "markdown" not in json_lines(command("export", store, "pages", "--no-markdown").out)[0]
    monkeypatch.setattr("mrcrawl.cli.export.FEW_PAGES", 1)
    large = command("export", store, "pages")
    assert "markdown" not in json_lines(large.out)[0] and "--markdown adds it" in large.err
    assert json_lines(command("export", store, "pages", "--markdown").out) == list(rows.values())
    with pytest.raises(UsageError, match="urls has no option markdown"):
        Store(store).table("urls", markdown=True)

    shutil.rmtree(store / "warc")
    left = Store(store).table("pages", markdown=True)["markdown"].to_pylist()
    assert "Road works\n\nThe road by the mill is shut.\n\nTerms" in left


def test_markdown_lacks_what_a_hook_took_out(site, store, tmp_path):
    hooks = tmp_path / "hooks.py"
    hooks.write_text("def after_parse(page):\n    page.main_text = page.main_text.split(' by')[0]")
    site.serve("/", PAGE)

    found = crawl(store, site.url("/"), depth=0, hooks=[hooks]).table("pages", markdown=True)

    assert found["markdown"].to_pylist() == ["Road works\n\nThe road"]


def test_field_takes_the_place_of_a_column_of_its_name(site, store):
    site.serve("/", '<meta name="author" content="Desk"><p>Clerk: Ada Byrne')
    rule = {"hosts": "*", "fields": {"author": "Clerk", "noindex": "Hidden"}}

    found = crawl(store, site.url("/"), sites={"all": rule}).table("pages", permitted=True)

    assert found["author"].to_pylist() == ["Ada Byrne"]


@pytest.mark.parametrize(
    ("path", "filename", "format", "name"),
    [
        ("/a/b.shtml", None, "html", "b.md"),
        ("/show.php?to=a/b", None, "html", "show.php@to=a_b.md"),
        ("/get?id=1", "招标文件.pdf", "pdf", "招标文件.pdf.md"),
    ],
)
def test_names_of_markdown_files(path, filename, format, name):
    assert markdown_name(f"http://a.test{path}", filename, format) == name
