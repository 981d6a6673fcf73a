import csv
from urllib.parse import quote

import pytest
import turbohtml
from sites import crawl, redirect

PICTURE = bytes.fromhex("47494638396101000100000000" + "2c00000000010001000002024401003b")


@pytest.fixture
def mirrored(site, store, command, tmp_path):
    """The file of each path of a site in GBK, which only its headers say."""
    gbk, name = {"Content-Type": "text/html; charset=gbk"}, quote("公告 (1)")
    home = f"""<base href="/deep/"><title>首页</title>
        <link rel=stylesheet href="/s.css?v=1" integrity="sha256-AAAA" crossorigin>
        <a id=query href="../view.php?id=1&amp;t=2#part">一</a> <a id=moved href="/old">二</a>
        <a id=odd href="{name}">三</a> <a id=missing href="/lost">四</a>
        <a id=here href="#top">五</a>
        <a id=tracked href="/view.php?t=2&amp;id=1&amp;utm_id=5">六</a>
        <img src="/blank.gif" data-src="/p.gif"> <p style="background: url(/p.gif)">"""
    site.serve("/", home.encode("gbk"), headers=gbk)
    site.serve("/view.php?id=1&t=2", '<p>正文<a href="/">回</a>'.encode("gbk"), headers=gbk)
    site.serve("/view.php?t=2&id=1&utm_id=5", site.routes["/view.php?id=1&t=2"])
    site.serve("/old", redirect("/view.php?id=1&t=2"))
    site.serve(f"/deep/{name}".replace("%28", "(").replace("%29", ")"), "<p>Odd")
    site.serve(f"/deep/{name}", "<p>Odd")
    css = "/* url(a) */ a { color: rgb(1, 2, 3); background: url('/deep/../p.gif') }"
    site.serve("/s.css?v=1", css, headers={"Content-Type": "text/css"})
    site.serve("/p.gif", PICTURE, headers={"Content-Type": "image/gif"})
    crawl(store, site.url(), assets=True)
    command("mirror", store, folder := tmp_path / "mirror", "--offline")
    with (folder / "_index.csv").open(encoding="utf-8-sig") as index:
        return {row["url"]: folder / row["path"] for row in csv.DictReader(index)}


def test_links_lead_to_the_local_files_or_else_to_the_web(mirrored, site):
    home = turbohtml.parse(mirrored[site.url()].read_text("utf-8-sig"))

    links = {node.attr("id"): node.attr("href") for node in home.select("a")}
    assert links == {
        "query": "view.php%40id%3D1%26t%3D2.html#part",
        "moved": "view.php%40id%3D1%26t%3D2.html",
        "odd": quote("deep/公告 (1).html"),
        "missing": site.url("/lost"),
        "here": "#top",
        "tracked": "view.php%40id%3D1%26t%3D2.html",
    }
    assert home.select_one("img").attr("src") == "p.gif"
    assert "url('p.gif')" in mirrored[site.url("/s.css?v=1")].read_text()
    assert mirrored[site.url("/p.gif")].read_bytes() == PICTURE


@pytest.mark.browser
def test_the_mirror_opens_in_a_browser_without_its_site(mirrored, site, chromium):
    from playwright.sync_api import sync_playwright

    asked = len(site.requests)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.goto(mirrored[site.url()].as_uri())
        assert tab.evaluate("getComputedStyle(document.links[0]).color") == "rgb(1, 2, 3)"
        assert tab.evaluate("document.images[0].naturalWidth") == 1
        tab.click("#moved")
        assert tab.inner_text("p") == "正文回"
        tab.click("a")
        assert tab.title() == "首页"
    assert len(site.requests) == asked
