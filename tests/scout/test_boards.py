"""Mornings on boards that scripts fill, with a real browser for a scout."""

import tomllib

import pytest
from sites import crawl, mrcrawl, rows, shortest_pause

from mrcrawl.net import network

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("chromium")]

LIBRARIES = "datatables layui bootstrap-table vue react htmx infinite-scroll jsonp".split()
LIST = '<ul id="list"></ul><button id="next">Next</button>'
OPEN = "const open = async (id) => one('#text').innerHTML = (await %s).body;"
CLICKED = "(n) => `<a href='javascript:void open(${n.id})'>${n.title}</a> ${n.date}`"
WITHOUT_LIBRARY = {
    "tabs": (
        f'<ul id="tabs"><li class="on">Works</li><li>Goods</li></ul>{LIST}',
        """let half = 0;
        const show = paged((page) => get(`/api/list?half=${half}&page=${page}`));
        [...one("#tabs").children].forEach((tab, n) => tab.onclick = () => { half = n; show(1); });
        """,
    ),
    "drop-down": (
        '<select id="kind"><option value="a">Works<option value="b">Goods</select>'
        f'<select id="mail"><option>Daily<option>Weekly</select>{LIST}',
        """const half = () => one("#kind").selectedIndex;
        const show = paged((page) => get(`/api/list?half=${half()}&page=${page}`));
        one("#kind").onchange = () => show(1);
        one("#mail").onchange = () => fetch("/api/mail?often=1");
        """,
    ),
    "two lists": (
        "<section><ul></ul><button>Next</button></section>" * 2,
        """document.querySelectorAll("section").forEach(({ children: [list, next] }, half) => {
          let page = 0;
          (next.onclick = async () => {
            const { total, items } = await get(`/api/list?half=${half}&page=${++page}`);
            list.innerHTML = items.map(linked).map(row).join("");
            next.disabled = page * 10 >= total;
          })();
        })""",
    ),
    "dialog": (
        f'{LIST}<div id="text"></div>',
        OPEN % "get(`/api/notice?id=${id}`)"
        + f"paged((page) => get(`/api/list?page=${{page}}`), {CLICKED})",
    ),
    "text in the rows": (
        LIST,
        "paged((page) => get(`/api/list?whole=1&page=${page}`),"
        " (n) => `<h3>${n.title}</h3><div>${n.body}</div>${n.date}`)",
    ),
}
FOR_THE_BROWSER = {
    "encrypted, with only the rows in sight": (
        '<div id="box" style="height: 300px; overflow: auto; position: relative"><ul id="list">',
        """decrypted("/api/list?encrypted=1&page=1&size=99").then(({ items }) => {
          one("#list").style.height = `${items.length * 60}px`;
          (one("#box").onscroll = () => {
            const first = Math.floor(one("#box").scrollTop / 60);
            one("#list").innerHTML = items.slice(first, first + 6).map((n, place) =>
              `<li style="position: absolute; top: ${(first + place) * 60}px">${linked(n)}</li>`
            ).join("");
          })();
        })""",
    ),
    "encrypted dialog": (
        f'{LIST}<div id="text"></div>',
        OPEN % "decrypted(`/api/notice?encrypted=1&id=${id}`)"
        + f"paged((n) => decrypted(`/api/list?encrypted=1&size=3&page=${{n}}`), {CLICKED}, 3)",
    ),
}
OUT_OF_REACH = {
    "search form": (
        f'<input><button id="search">Search</button>{LIST}',
        "one('#search').onclick = () => paged((page) => get(`/api/list?page=${page}`))",
        "its buttons are no pager",
    ),
    "unknown button": (
        '<ul id="list"></ul><button id="x">Gjør det</button>',
        """decrypted("/api/list?encrypted=1&page=1").then(({ items }) =>
          one("#list").innerHTML = items.map(linked).map(row).join(""));
        one("#x").onclick = () => fetch("/api/delete")""",
        "could not be turned",
    ),
}


def missing(board, store):
    return board.missing(page["text"] for page in rows(store, "pages").values())


def troubles(store):
    return [(site.health, site.cause, site.reason) for site in store.health()]


def news(store):
    return [row["change"] for row in rows(store, "changes").values()]


def morning(board, store, **settings):
    """Crawl, and check that all is found, that the site is well, and that nothing was deleted."""
    done = crawl(store, board.seed, **settings)
    assert (missing(board, done), board.forbidden(), troubles(done)) == ([], [], [])
    assert "gone" not in news(done)
    return done


def plain(new_board, main, script, **options):
    board = new_board("plain", **options)
    board.main, board.script = main, script
    return board


@pytest.mark.parametrize("kind", [*LIBRARIES, *WITHOUT_LIBRARY])
def test_board_is_learnt_once_and_then_read_without_scripts(kind, new_board, store):
    board = new_board(kind) if kind in LIBRARIES else plain(new_board, *WITHOUT_LIBRARY[kind])
    morning(board, store)
    assert not any("/api/mail" in path for path in board.paths())
    known = len(board.markers)

    board.next_day()
    done = morning(board, store, browser="not-installed")
    assert board.scripts() == []
    assert news(done) == ["new"] * (len(board.markers) - known)


def test_body_in_json_becomes_a_page_that_a_person_can_open(new_board, store, tmp_path):
    board = new_board("vue", old=12)
    notice, done = board.notices[-1], morning(board, store)
    [page] = (page for page in done.pages() if notice.marker in page.text)
    assert page.url.startswith(board.url("/#/")) and page.url.endswith(str(notice.id))
    assert (page.title, page.published) == (notice.title, notice.date)

    # What is printed does the same as a rule of the user's, with no scout.
    printed = tomllib.loads(mrcrawl("rules", store, board.host).stdout)
    board.next_day()
    morning(board, tmp_path / "other", scout=False, **printed)
    assert board.scripts() == []


def test_site_is_scouted_again_after_a_redesign(new_board, store):
    board = new_board("plain", old=15)
    morning(board, store)

    board.next_day()
    board.api, board.script = "/v2/find", board.script.replace("/api/list", "/v2/find")
    [(health, cause, _)] = troubles(crawl(store, scout=False))
    assert (health, cause) == ("incomplete", "misfit")
    morning(board, store, scout=True)

    board.next_day()
    morning(board, store)
    assert board.scripts() == []


@pytest.mark.parametrize("kind", ["signed", *FOR_THE_BROWSER])
def test_browser_reads_each_day_what_no_recipe_can(kind, new_board, store):
    options = {"old": 4, "daily": 1} if "dialog" in kind else {"old": 22}
    given = FOR_THE_BROWSER.get(kind)
    board = plain(new_board, *given, **options) if given else new_board(kind, **options)
    morning(board, store)
    board.next_day()
    assert news(morning(board, store)) == ["new"] * board.daily

    [(_, _, reason)] = troubles(crawl(store, browser="not-installed"))
    assert "Install Chromium" in reason


@pytest.mark.parametrize("kind", OUT_OF_REACH)
def test_what_takes_another_button_is_left_and_reported(kind, new_board, store):
    *page, said = OUT_OF_REACH[kind]
    board = plain(new_board, *page)
    [(health, _, reason)] = troubles(crawl(store, board.seed))
    assert health == "incomplete" and said in reason
    assert board.forbidden() == [] and not any("page=2" in path for path in board.paths())


def test_scout_obeys_robots_txt_and_rests_after_a_vain_look(new_board, store):
    board = new_board("plain")
    board.serve("/robots.txt", "User-agent: *\nDisallow: /api/")
    for has_scripts in (True, False):
        [(health, _, reason)] = troubles(crawl(store, board.seed))
        assert health == "incomplete" and "disallowed by robots.txt" in reason
        assert not any(path.startswith("/api/") for path in board.paths())
        assert bool(board.scripts()) == has_scripts
        board.next_day()


def test_pause_holds_for_a_server_that_another_task_crawls(new_board, store):
    board, api = new_board("plain", old=12), new_board("plain", old=12)
    board.script = board.script.replace("/api/list", api.url("/api/list"))
    seeds = [api.url(f"/notice/{notice.id}.html") for notice in api.notices]
    done = crawl(store, board.seed, *seeds, runner="local", tasks=2, delay=0.3)
    assert {board.url(f"/notice/{n.id}.html") for n in board.notices} <= set(rows(done, "pages"))
    assert min(shortest_pause(board), shortest_pause(api)) >= 0.29


def test_public_list_reaches_no_private_address(new_board, names, store, monkeypatch):
    board, inner = new_board("plain", name="public.test"), new_board("plain", name="inner.test")
    names |= {"public.test": ["93.184.216.34"], "inner.test": ["10.0.0.5"]}
    places, connect = {"93.184.216.34": "127.0.0.101", "10.0.0.5": "127.0.0.102"}, network.connect
    monkeypatch.setattr(network, "connect", lambda to, *rest: connect(places[to], *rest))
    board.script = board.script.replace("/api/list", inner.url("/api/list"))
    [(health, _, reason)] = troubles(crawl(store, board.seed))
    assert (health, inner.requests) == ("incomplete", []) and "inner.test" in reason


def test_looks_at_a_site_are_bounded_in_each_pass(site, store, monkeypatch):
    monkeypatch.setattr("mrcrawl.download.looks.MOST_SCOUTED", 2)
    paths = [f"/{name}" for name in "abcde"]
    site.serve("/", "".join(f'<a href="{path}">List {path}</a> ' for path in paths))
    site.serve("*", "<div id=app></div><script>fetch('/looked')</script>")
    site.serve("/looked", "")
    crawl(store, site.url())
    assert site.paths().count("/looked") == 2


@pytest.mark.parametrize(("menu", "is_scouted"), [("ul", False), ("nav", True)])
def test_odd_entry_among_articles_is_reported_and_not_scouted(menu, is_scouted, site, store):
    links = "".join(f'<li><a href="/{n}">The harbour board in year {n}</a>' for n in range(12))
    site.serve("/", f"<h1>Reports</h1><{menu}>{links}</{menu}><p>{'What we did. ' * 9}")
    for n in range(12):
        site.serve(f"/{n}", f"<h1>Report {n}</h1><p>{f'The ferry ran on {n} days. ' * 30}")
    site.serve("/7", "<div id=app></div><script>fetch('/looked')</script>")
    site.serve("/looked", "")
    [(health, _, reason)] = troubles(crawl(store, site.url()))
    assert health == "incomplete"
    assert ("/looked" in site.paths()) == is_scouted
    assert is_scouted or (site.paths().count("/7") == 1 and "only as a seed" in reason)


def test_seed_that_is_a_table_of_contents_is_not_scouted(site, store):
    rows = "".join(f'<p><a href="/{n}">Part {n}</a><br>what to read in week {n}' for n in range(20))
    site.serve("/", f"<script src=/theme.js></script><h1>Manual</h1>{rows}")
    site.serve("*", "<p>Read on.")
    crawl(store, site.url())
    assert site.paths().count("/") == 1 and "/theme.js" not in site.paths()
