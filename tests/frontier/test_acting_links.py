import pytest
from sites import crawl, page, redirect, rows

ACTS = "it acts on the site ({}), so it is fetched only as a seed"
MARKED = ACTS.format("by the text or markup of a link")


def skipped(done, site):
    found = rows(done, "urls").values()
    start = len(site.url(""))
    return {row["url"][start:]: row["reason"] for row in found if row["state"] == "skipped"}


def test_links_buttons_and_redirects_that_act_are_skipped(site, store):
    site.serve(
        "/",
        """<a href="/wp-login.php?action=logout">Bye</a> <a href="/leave">Leave</a>
        <button onclick="location.href='/u/9'">退出登录</button>
        <a href="javascript:go('/x.do?id=5')" title="Delete"><img src=bin.png></a>
        <a href="/close?id=5" onclick="return confirm('Sure?')">Close the tender</a>
        <a href="/posts/5/star" data-method="post">Star</a>
        <script>function doLogout() { location.href = "/end.do" }
        function more() { location.href = "/more.html" }</script>
        <a href="/a.pdf?v=2" onclick="return confirm('It is large')">Annex</a>
        <a href="/wiki/Logout">Logout</a> <a href="/sql-delete.html">DELETE</a>""",
    )
    site.serve("/leave", redirect("/users/sign_out"))
    site.serve("*", page("Text"))
    done = crawl(store, site.url())

    read = ["/", "/a.pdf?v=2", "/leave", "/more.html", "/sql-delete.html", "/wiki/Logout"]
    assert sorted(site.paths()) == read
    assert skipped(done, site) == {
        "/wp-login.php?action=logout": ACTS.format("log out"),
        "/users/sign_out": ACTS.format("log out"),
        "/u/9": ACTS.format("log out"),
        "/x.do?id=5": ACTS.format("delete"),
        "/close?id=5": MARKED,
        "/posts/5/star": MARKED,
        "/end.do": MARKED,
    }


@pytest.mark.parametrize("other", ["/", "/0", "/2", "/seed"])
def test_url_that_acts_stays_skipped_when_linked_with_other_words(other, site, store):
    pages = {"/": page("", "/0", "/1"), "/1": page("", "/2"), "/0": "", "/2": "", "/seed": ""}
    pages["/" if other == "/" else "/1"] += '<a href="/u/9">Log out</a>'
    pages[other] += '<a href="/u/9">Leave this computer to someone else</a>'
    for path, html in pages.items():
        site.serve(path, f"<p>{path}{html}")
    crawl(store, site.url())
    done = crawl(store, site.url("/seed"), refresh=True)
    assert "/u/9" not in site.paths()
    assert skipped(done, site)["/u/9"].startswith("it acts on the site")


@pytest.mark.parametrize("showing", ["/", "/later"])
def test_page_is_read_although_a_script_deletes_at_its_url(showing, site, store):
    pages = {"/later": page(), "/": page("", "/later")}
    pages["/"] += """<a href="/posts/5" data-method="delete">Delete</a>
        <a href="/posts/6" onclick="drop(6); return false">Delete</a>
        <a href="/posts/7">Delete</a> <a href="/mug?id=8">Add to cart</a>"""
    things = ["/mug?id=8", "/posts/5", "/posts/6", "/posts/7"]
    pages[showing] += "".join(f'<a href="{thing}">It</a>' for thing in things)
    for path, html in pages.items():
        site.serve(path, html)
    site.serve("*", page("Post"))
    assert skipped(crawl(store, site.url()), site) == {}
    assert sorted(site.paths()) == ["/", "/later", *things]


def test_seed_is_fetched_but_not_an_action_that_it_redirects_to(site, store):
    site.serve("/", page("", "/unsubscribe"))
    site.serve("/unsubscribe", page("How to"))
    site.serve("/old", redirect("/logout"))
    crawl(store, site.url())
    done = crawl(store, site.url("/unsubscribe"), site.url("/old"))
    assert sorted(site.paths()) == ["/", "/old", "/unsubscribe"]
    assert skipped(done, site) == {"/logout": ACTS.format("log out")}
