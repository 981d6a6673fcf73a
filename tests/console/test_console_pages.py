"""The console's pages and downloads, through Flask's test client."""

import random
import shutil
import threading
import time
from urllib.parse import quote

import pytest
from consoles import MARKUP, Client, texts
from sites import crawl, page

from mrcrawl import Settings, Store
from mrcrawl.console import lists
from mrcrawl.console.advice import advice
from mrcrawl.console.background import Background
from mrcrawl.console.comparison import compared
from mrcrawl.console.display import chart
from mrcrawl.console.views import PAGES
from mrcrawl.records import Cause, Gap
from mrcrawl.reports.remedies import remedy
from mrcrawl.watch.health import Sign
from mrcrawl.watch.period import Latest

VIEWS = ["/", *(f"/{name}" for name in PAGES if name != "overview")]


def href(tree, selector):
    return tree.select_one(selector).attrs["href"]


def about(site, path, view="url"):
    return f"/{view}?u={quote(site.url(path))}"


def test_each_figure_of_the_overview_opens_a_list_of_that_many(client):
    tree = client.read("/")
    for link in tree.select("#figures a, .bars a"):
        assert client.texts(link.attrs["href"], ".chip[aria-current] b")[:1] in (
            texts(link, "b"),
            [] if texts(link, "b") == ["0"] else None,
        ), link.html
    assert texts(tree, "#pages") != texts(tree, "#states b")[:1], "a sitemap is done, and no page"
    assert texts(tree, ".chart rect title")[-1] == f"{texts(tree, '#pages')[0]} pages"
    assert len(tree.select("#latest li")) == 6


def test_sites_that_are_unwell_come_first(client):
    assert client.texts("/hosts", "tbody .tag")[:3] == ["blocked", "failing", "failing"]
    assert client.texts("/hosts?name=.0.1", "td.name > a") == ["127.0.0.1"]


def test_only_an_answer_gives_a_site_a_last_answer(client, watch):
    cells = "[data-label=Response], [data-label='Last answer']"
    assert client.texts(f"/hosts?name={watch.dead.host}", cells) == ["–", "never"]
    (dying,) = client.sheet(f"/hosts.csv?name={watch.dying.host}")
    (before,) = Client(watch.first).sheet(f"/hosts.csv?name={watch.dying.host}")
    assert dying["answered_at"] == before["answered_at"] != ""


def test_a_site_has_its_history_and_remedy(client, watch):
    tree = client.read(f"/site?host={watch.dying.host}")
    assert texts(tree, "#history .tag") == ["failing", "ok"]
    assert texts(tree, "#health .remedy")[0].startswith("Remedy See whether it opens")
    saved = client.sheet("/" + href(tree, "#history .downloads a").lstrip("/"))
    assert [(row["pass_number"], row["health"]) for row in saved] == [(2, "failing"), (1, "ok")]
    assert client.texts("/site?host=nowhere", ".empty h2") == ["This site is not in the crawl"]


def test_a_remedy_offers_the_setting_or_button(client, watch):
    tree = client.read(f"/site?host={watch.closed.host}")
    assert texts(tree, ".remedy")[0].startswith("Remedy Raise “Pause”, or ask the site")
    view, _, field = href(tree, ".offers a").partition("#")
    assert client.texts(view, f"[for={field}]") == ["Pause"]
    assert client.sheet("/hosts.csv?kind=blocked")[0]["remedy"].startswith("raise “Pause”")
    assert advice(remedy(Sign.CUT, Settings()))[:3] == (
        "raise “Largest file”, and check everything again",
        {"max_bytes": "Largest file"},
        {"refresh": "Check everything again"},
    )
    assert advice("a copy of http://a.test/--depth").settings == {}
    for cause in (*Cause, *Gap, *Sign):
        words = advice(remedy(cause, Settings(scout=False))).words
        assert "--" not in words and "mrcrawl re" not in words, cause


def test_a_site_says_why_it_is_incomplete_and_what_was_learnt(site, store):
    shell = '<title>App</title><div id="app"></div><script src="/app.js"></script>'
    site.serve("/", page("Home", "/app", *(f"/{n}" for n in range(8))))
    site.serve("/app", shell)
    site.serve("*", lambda r: page(f"On {r.path}</p><p>Olvasva: {len(site.requests) + 100}"))
    crawl(store, site.url(), buckets=1)
    crawl(store, refresh=True)
    tree = Client(store).read(f"/site?host={site.host}")
    (health,) = texts(tree, "#health li")
    assert health.startswith("incomplete pages that only scripts would fill: 1")
    assert "/app Remedy" in health
    assert "olvasva" in texts(tree, "#learnt pre")[0].lower()


def test_failures_have_what_is_wrong_now(client, watch):
    found = {row["url"]: row["trouble"] for row in client.sheet("/failures.csv")}
    assert found[watch.town.url("/list/7")] == "failed"
    assert found[watch.town.url("/soft")] == "soft 404"
    assert found[watch.town.url("/old")] == "gone"
    assert found[watch.dying.url("/tides")] in ("failed", "unchecked")
    assert "done" not in client.texts("/failures", ".tag")
    assert client.texts(about(watch.town, "/list/7"), ".notice .tag")[0] == "failed"


def test_a_long_list_comes_in_pages_and_downloads_whole(client):
    query = "?host=127.0.0.1&kind=done"
    first = client.read(f"/urls{query}")
    second = client.read("/urls" + href(first, "[rel=next]"))
    assert not second.select("[rel=next]")
    saved = [row["url"].removeprefix("http://") for row in client.sheet(f"/urls.xlsx{query}")]
    assert texts(first, ".rows a") + texts(second, ".rows a") == saved


@pytest.mark.parametrize(
    "address",
    [
        "/changes?kind=changed&match=text:pounds",
        "/notices?from.budget=50万&sort=-budget",
        "/hosts?kind=failing",
        "/seeds?kind=failing",
        "/failures?kind=gone",
        "/dead?name=dead",
        "/search?q=text:pounds",
    ],
)
def test_a_download_has_the_rows_on_the_screen(client, address):
    tree = client.read(address)
    shown = tree.select("main .card:last-child .rows > li, tbody tr, .hits li")
    sheets = [client.sheet(link.attrs["href"]) for link in tree.select(".downloads a")]
    assert [len(rows) for rows in sheets] == [len(shown)] * 2 and len(shown) > 1
    for row, node in zip(sheets[0], shown, strict=True):
        assert (row.get("title") or row.get("host") or row["url"][7:]) in node.text


def test_changes_say_what_they_may_lack(client, watch):
    tree = client.read("/changes?kind=changed")
    assert any("120" in text and "150" in text for text in texts(tree, ".difference"))
    assert tree.select_one(".heading [name=kind]").attrs["value"] == "changed"
    assert "pages went unchecked" in texts(tree, "#doubts")[0]
    assert watch.dying.host in texts(tree, "#doubts a")
    assert client.texts("/changes?match=zebra", ".empty h2") == ["No change matches these words"]
    assert client.texts("/changes?since=then", ".notice.bad")[0].startswith("Since 'then' is no")
    assert "Budget 2,500,000 CNY" in texts(tree, ".facts span")


@pytest.mark.parametrize("since", [None, 1])
def test_the_latest_changes_are_rows_of_the_whole_report(watch, since):
    store = Store(watch.store)
    every = store.changes(since).read_all().sort_by(lists.LISTS["changes"].order).to_pylist()
    for pages in (1, 5, 10**4):
        some = store.changes(Latest(pages, since)).read_all().to_pylist()
        assert len(some) <= pages and all(row in every for row in some)
    assert len(some) == len(every)


@pytest.mark.parametrize("view", ["changes", "notices", "dead"])
def test_a_large_store_shows_its_first_rows_while_the_rest_are_read(
    client, watch, view, monkeypatch
):
    rows, go, kept = "main .rows > li, tbody tr", threading.Event(), lists.LISTS[view]
    expected = client.texts(f"/{view}", rows)
    slow = kept._replace(rows=lambda *given: go.wait() and kept.rows(*given))
    monkeypatch.setitem(lists.LISTS, view, slow)
    monkeypatch.setattr("mrcrawl.console.frame.SKETCH_FROM_PAGES", 1)
    tree = Client(watch.store).read(f"/{view}")
    go.set()
    assert texts(tree, rows) == expected != []
    assert tree.select("[data-pending]") and not tree.select("a.chip")


def test_a_notice_closes_by_the_clock_on_the_screen_and_in_the_download(watch, monkeypatch):
    client = Client(watch.first)
    assert len(client.texts("/notices?kind=open", "tbody tr")) == 3
    monkeypatch.setattr(time, "time", lambda: 4.2e9)
    assert client.texts("/notices?kind=open", "tbody tr") == []
    assert client.sheet("/notices.csv?kind=open") == []


def test_notices_are_sorted_and_filtered_by_their_fields(client):
    def goods(query):
        return [
            title.partition("采购")[0] for title in client.texts(f"/notices?{query}", "td.name > a")
        ]

    assert goods("sort=-budget") == ["路灯", "电梯", "救护车", "空调", "图书"]
    assert goods("sort=-published") == goods("") == goods("sort=published")[::-1]
    assert goods("sort=budget&from.budget=45万&to.budget=2,500,000") == ["空调", "救护车", "电梯"]
    assert goods("from.deadline=2099-03-02&to.deadline=2099-03-03") == ["路灯", "空调"]
    assert goods("from.published=2024-02-05") == goods("has.buyer=第5&is.kind=tender") == ["救护车"]
    assert (goods("kind=closed"), goods("match=电梯"), goods("is.kind=award")) == (
        ["图书"],
        ["电梯"],
        [],
    )
    assert "预算金额：250万元" in client.texts("/notices?match=电梯", ".sources q")
    assert "is no amount" in client.texts("/notices?from.budget=much", ".notice.bad")[0]


def test_an_alert_is_previewed(client):
    tree = client.read("/alerts?q=救护车")
    assert texts(tree, ".message b") == ["Preview: 1 new", "lifts: 1 amended"]
    assert "250" in texts(tree, ".alert pre")[0]


def test_a_url_has_its_fields_versions_and_originals(client, watch):
    assert "预算金额：250万元" in client.texts(about(watch.tenders, "/n/1"), "#fields q")
    tree = client.read(about(watch.town, "/road"))
    assert "150 pounds" in texts(tree, "pre.text")[0]
    *_, older, download = (link.attrs["href"] for link in tree.select("#versions a"))
    assert "120 pounds" in client.texts(f"/url{older}", "pre.text")[0]
    response = client.http.get(download)
    assert response.text == page("The budget is 120 pounds.", title="Road tender")
    assert response.content_type == "application/octet-stream"
    assert response.headers["Content-Disposition"] == "attachment; filename=road.html"


def test_versions_are_compared_in_full(client, watch):
    tree = client.read(about(watch.town, "/fees", "compare"))
    assert texts(tree, "del mark") == [str(n + 10) for n in range(39)]
    assert texts(tree, "ins mark") == [str(n + 75) for n in range(39)]
    old, new = (option.attrs["value"] for option in tree.select("[name=old] option"))
    back = f"{about(watch.town, '/fees', 'compare')}&old={quote(new)}&new={quote(old)}"
    assert client.texts(back, "ins") == texts(tree, "del")


def test_a_comparison_loses_no_line_of_either_text():
    chance = random.Random(3)
    for _ in range(300):
        lines = ["a b 1", "a c 1", "招标 12", "招商 13", "x", "y y"]
        old, new = ("\n".join(chance.choices(lines, k=chance.randrange(25))) for _ in range(2))
        for text, other in ((old, "added"), (new, "removed")):
            kept = [
                line for block in compared(old, new) if block.kind != other for line in block.lines
            ]
            assert "\n".join("".join(part for part, _ in line.parts()) for line in kept) == text


def test_a_dead_link_names_the_pages_that_hold_it_now(client, watch):
    tree = client.read(about(watch.town, "/dead"))
    assert [link[-2:] for link in texts(tree, "#links li")] == ["/b", "/c"]
    assert texts(tree, "#path li")[1].endswith("/a no longer links to it")
    assert texts(tree, "#text .empty p") == ["The site says that there is no such page."]


def test_search_follows_a_store_that_has_no_index(site, store):
    site.serve("/", page("Ferns grow in shade", "/later", title="Home"))
    site.serve("/later", page("Ferns and moss", title="Later"))
    crawl(store, site.url(), rounds=1, buckets=1)
    client = Client(store)
    assert client.texts("/search?q=fern", ".hits h2") == ["Home"]
    site.serve("/", page("Cacti like sun", "/later", title="Home"))
    crawl(store, refresh=True)
    assert client.texts("/search?q=fern", ".hits h2") == ["Later"]
    assert "index" not in Store(store).commit.derived


def test_a_file_name_stays_in_its_header(client, watch):
    response = client.http.get(href(client.read(about(watch.town, "/file")), "a.primary"))
    assert response.data == b"Plain words"
    assert "filename*=UTF-8''%E6%8B%9B" in response.headers["Content-Disposition"]


def test_crawled_and_typed_markup_stays_text(client, watch):
    addresses = [
        "/search?q=text:odd",
        "/changes",
        *(about(watch.town, "/odd", v) for v in ("url", "compare")),
    ]
    queries = "search?q urls?host changes?since site?host alerts?q notices?from.budget".split()
    for address in [*addresses, *(f"/{query}={quote(MARKUP)}" for query in queries)]:
        tree = client.read(address)
        assert (len(tree.select("script")), len(tree.select("img, [onerror]"))) == (1, 1)
        assert MARKUP in tree.text, address


def test_no_address_is_a_crash_or_writes_anything(client, watch):
    def files():
        return {path: path.stat().st_mtime_ns for path in watch.store.rglob("*")}

    chance, before = random.Random(5), files()
    names = "q u v page kind host format since match name only sort from.budget to.deadline".split()
    values = ["", "0", "-1", "9" * 30, "%00", "%ff", "招", MARKUP, "http://[", "a" * 3000, "files"]
    for view in [*VIEWS, "/original", "/status", "/urls.csv", "/notices.csv", "/search.csv"] * 3:
        query = "&".join(f"{name}={chance.choice(values)}" for name in chance.sample(names, 4))
        assert client.http.get(f"{view}?{query}").status_code < 500, (view, query)
    assert files() == before


def test_a_store_that_has_lost_a_file_says_so(watch, store):
    shutil.copytree(watch.first, store)
    shutil.rmtree(store / "urls")
    assert "is missing" in texts(Client(store).read("/urls", 503), "#error")[0]


def test_a_slow_reading_holds_up_no_page():
    background, go = Background(), threading.Event()

    def ask(version):
        return background.get("key", version, lambda: go.wait() and version, patience=0.01)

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
