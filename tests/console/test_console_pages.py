"""The console's pages, guard and actions, through Flask's test client."""

import os
import random
import subprocess
import threading
from urllib.parse import quote

import pytest
import requests
import turbohtml
from sites import MRCRAWL, LoopbackSite, Reply, crawl, page, redirect, rows

from mrcrawl import Crawler, Settings, Store
from mrcrawl.cli.main import main
from mrcrawl.console.app import Console
from mrcrawl.console.display import chart
from mrcrawl.console.reports import Reports

MARKUP = '"><script>alert(1)</script><img src=x onerror=alert(1)>'
ESCAPED = MARKUP.replace("<", "&lt;")
VIEWS = ["/", "/search", "/search?q=road", "/hosts", "/urls", "/failures", "/changes", "/status"]
TOKEN = "a-token-of-some-length"


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """A store of two passes, and its site."""
    store = tmp_path_factory.mktemp("console") / "store"
    with LoopbackSite() as site, LoopbackSite("127.0.0.2") as closed:
        many = [f"/list/{number}" for number in range(60)]
        site.serve("/", page("", "/road", "/old", "/lost", "/moved", "/odd", "/file", *many))
        site.serve("*", lambda request: page(f"Entry {request.path}"))
        site.serve("/road", page("The budget is 120 pounds.", title="Road tender"))
        site.serve("/lost", "", 404)
        site.serve("/moved", redirect("/road"))
        site.serve("/odd", page(f"Odd road {ESCAPED}", title=ESCAPED))
        name = {"Content-Disposition": "attachment; filename*=UTF-8''%E6%8B%9B%0D%0A%22.txt"}
        site.serve("/file", Reply(b"Plain words", headers=name | {"Content-Type": "text/plain"}))
        closed.serve("/", "Keep out", 403)
        crawl(store, site.url(), closed.url(), sitemaps=False)
        site.serve("/road", page("The budget is 150 pounds.", title="Road tender"))
        site.serve("/odd", page(f"Odd road, 7 times {ESCAPED}", title=ESCAPED))
        site.serve("/old", "", 410)
        crawl(store, refresh=True)
    assert main(["index", str(store)]) == 0
    return store, site


def entered(console):
    client = console.app.test_client()
    assert client.get(f"/?token={TOKEN}").location == "/"
    return client


def opened(store):
    return entered(Console(str(store), TOKEN, patience=60))


@pytest.fixture
def client(watched):
    return opened(watched[0])


def read(client, address, status=200):
    response = client.get(address)
    assert response.status_code == status
    return turbohtml.parse(response.text)


def texts(tree, selector):
    return [" ".join(node.text.split()) for node in tree.select(selector)]


def post(client, action, **fields):
    key = read(client, "/").select_one("[name=key]").attrs["value"]
    return client.post(action, data={"key": key, **fields}, follow_redirects=True)


def test_the_overview_counts_and_charts_the_pages(client):
    tree = read(client, "/")
    assert texts(tree, "#pages") == ["64"]
    assert texts(tree, "#formats a") == ["html 63", "text 1"]
    assert texts(tree, ".chart rect title")[-1] == "64 pages"
    assert len(tree.select("#latest li")) == 6


def test_hosts_that_are_unwell_come_first(client):
    assert texts(read(client, "/hosts"), "tbody .tag") == ["blocked", "ok"]
    assert texts(read(client, "/hosts?name=.0.1"), "td.name a") == ["127.0.0.1"]


def test_an_unwell_site_comes_with_its_remedy_and_casts_doubt_on_the_changes(client):
    assert any(line.startswith("Remedy: raise") for line in texts(read(client, "/hosts"), "td p"))
    tree = read(client, "/changes?match=nothing")
    assert texts(tree, "#doubts") == [
        "This may not be all. 1 page went unchecked in this pass. "
        "1 site to look at, such as 127.0.0.2."
    ]
    assert "No changes" not in texts(tree, "#changes")[0]


def test_failures_have_their_causes(client):
    causes = texts(read(client, "/failures"), "#failures > ul p")
    assert sorted(causes) == ["HTTP 403", "HTTP 404", "HTTP 410"]
    assert texts(read(client, "/failures?kind=failed"), "#failures > ul p") == ["HTTP 403"]


def test_a_long_list_comes_in_pages(client):
    first = read(client, "/urls?host=127.0.0.1&kind=done")
    second = read(client, "/urls" + first.select_one("[rel=next]").attrs["href"])
    assert len({*texts(first, ".rows a"), *texts(second, ".rows a")}) == 64
    assert not second.select("[rel=next]")


def test_changes_show_the_difference(client):
    tree = read(client, "/changes")
    assert texts(tree, ".chip") == ["All 3", "New 0", "Changed 2", "Gone 1"]
    assert any("120" in text and "150" in text for text in texts(tree, ".difference"))
    assert texts(read(client, "/changes?since=1&kind=new&match=budget"), ".rows a") == [
        "Road tender"
    ]
    assert "no pass, date" in texts(read(client, "/changes?since=then"), ".notice")[0]


def test_a_url_has_its_versions_and_originals(client, watched):
    tree = read(client, f"/url?u={quote(watched[1].url('/road'))}")
    assert "150 pounds" in texts(tree, "pre.text")[0]
    assert "depth 1" in texts(tree, "#reason")[0]
    *_, older, download = (link.attrs["href"] for link in tree.select("#versions a"))
    assert "120 pounds" in texts(read(client, f"/url{older}"), "pre.text")[0]
    response = client.get(download)
    assert response.text == page("The budget is 120 pounds.", title="Road tender")
    assert response.content_type == "application/octet-stream"
    assert response.headers["Content-Disposition"] == "attachment; filename=road.html"


def test_a_file_name_stays_in_its_header(client, watched):
    tree = read(client, f"/url?u={quote(watched[1].url('/file'))}")
    response = client.get(tree.select_one("a.primary").attrs["href"])
    assert response.data == b"Plain words"
    assert "filename*=UTF-8''%E6%8B%9B" in response.headers["Content-Disposition"]


def test_crawled_and_typed_markup_stays_text(client, watched):
    typed = quote(MARKUP)
    addresses = ["/search?q=odd", "/changes", f"/url?u={quote(watched[1].url('/odd'))}"]
    addresses += [f"/search?q={typed}", f"/urls?host={typed}", f"/changes?since={typed}"]
    for address in addresses:
        tree = read(client, address)
        assert (len(tree.select("script")), len(tree.select("img, [onerror]"))) == (1, 1)
        assert MARKUP in tree.text


def test_no_address_is_a_crash(client):
    chance = random.Random(5)
    names = "q u v page kind host format since match name health token".split()
    values = ["", "0", "-1", "9" * 30, "%00", "%ff", "招", MARKUP, "http://[", "a" * 3000, "done"]
    for _ in range(150):
        view = chance.choice([*VIEWS, "/url", "/original"]).partition("?")[0]
        query = "&".join(f"{name}={chance.choice(values)}" for name in chance.sample(names, 5))
        assert client.get(f"{view}?{query}").status_code < 500, (view, query)


def test_looking_writes_nothing(client, watched):
    def files():
        return {path: path.stat().st_mtime_ns for path in watched[0].rglob("*")}

    before = files()
    for view in VIEWS:
        read(client, view)
    assert files() == before


def test_an_empty_store_says_what_to_do(store, site):
    Crawler(store, Settings(runner="inline")).inject([site.url()])
    client = opened(store)
    assert texts(read(client, "/"), "#control button, .empty h2") == ["Start", "No pages yet"]
    headings = [texts(read(client, view), ".empty h2") for view in ("/search?q=a", "/changes")]
    assert headings == [["Nothing to search yet"], ["Nothing to compare yet"]]


def test_an_action_needs_the_key_and_our_origin(watched):
    console = Console(str(watched[0]), TOKEN)
    client = entered(console)
    key = read(client, "/").select_one("[name=key]").attrs["value"]
    assert client.get("/crawl").status_code == 405
    assert client.post("/crawl").status_code == 403
    for origin in ("http://other.example", "http://localhost:81", "null"):
        assert (
            client.post("/crawl", data={"key": key}, headers={"Origin": origin}).status_code == 403
        )
    assert not console.commands.running()


def test_no_page_or_action_is_had_without_the_token(watched):
    console = Console(str(watched[0]), TOKEN)
    key = read(entered(console), "/").select_one("[name=key]").attrs["value"]
    stranger = console.app.test_client()
    for address in (*VIEWS, "/url", "/original", "/?token=wrong", "/?token="):
        assert "Road" not in read(stranger, address, 403).html
    for action in ("/crawl", "/pause", "/inject", "/index"):
        assert stranger.post(action, data={"key": key}).status_code == 403
    assert not console.commands.running()


@pytest.mark.parametrize("chosen", ["", "a token & of my choice"])
def test_serve_on_loopback_prints_the_only_address_that_opens_it(chosen, watched):
    words = [*MRCRAWL, "serve", watched[0], "--port", "0"]
    env = os.environ | {"MRCRAWL_CONSOLE_TOKEN": chosen}
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=env) as server:
        try:
            printed = server.stdout.readline().strip()
            assert requests.get(printed.partition("?")[0]).status_code == 403
            assert 'id="pages"' in requests.get(printed).text
            assert f"/?token={quote(chosen)}" in printed
        finally:
            server.terminate()


def test_typed_seeds_are_never_flags_or_files(store, site, tmp_path):
    Crawler(store, Settings(runner="inline")).inject([site.url()])
    (tmp_path / "secret.txt").write_text(site.url("/secret"))
    seeds = f"--runner=emr\r\n{tmp_path}/secret.txt\r\n 招标网 {site.url('/new')} \r\n"
    response = post(opened(store), "/inject", seeds=seeds, back="//other.example/")
    assert response.request.path == "/"
    assert set(rows(Store(store), "urls")) == {site.url(), site.url("/new")}
    assert Store(store).settings.runner == "inline"


def test_no_cluster_job_is_started(store, site):
    Crawler(store, Settings(runner="inline")).inject([site.url()])
    with Crawler(store).session() as session:
        session.draft.settings.flags["runner"] = "hadoop"
        session.writer.commit()
    assert post(opened(store), "/crawl").status_code == 409


def test_a_slow_reading_holds_up_no_page():
    reports, go = Reports(patience=0.01), threading.Event()

    def ask(version):
        return reports.get("key", version, lambda: go.wait() and version)

    def finish(version):
        go.set()
        while ask(version).pending:
            pass
        go.clear()

    assert ask(1) == (None, True)
    finish(1)
    assert (ask(1), ask(2)) == ((1, False), (1, True))
    finish(2)
    assert ask(2) == (2, False)


def test_a_chart_fits_its_box():
    for most in [*range(1, 500), 39_999, 40_001, 10**7]:
        drawn = chart([(0, 0), (1, most)])
        assert most <= drawn.ticks[0] <= max(4, 2 * most)
        assert 0 <= float(drawn.line.split(",")[-1]) < 100
