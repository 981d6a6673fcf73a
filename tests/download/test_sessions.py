"""A session that ends, beside pages that go while it lasts."""

from contextlib import ExitStack
from urllib.parse import quote

import pytest
from sites import LoopbackSite, Reply, crawl, page, redirect, rows

FORM = "<title>Zugang</title><form><input name=n><input type=PASSWORD name=k value={}></form>"
LOST = {
    "login": (1, redirect("/wp-login.php")),
    "return address": (1, lambda r: redirect(f"/tor?w={quote(r.path, safe='')}")),
    "one place": (3, redirect("/tor")),
    "form": (1, FORM.format(0)),
    "401": (1, Reply("", 401)),
    "403": (1, Reply("", 403)),
    "404": (6, Reply("", 404)),
}
GONE = {
    "deleted": (3, Reply("", 404)),
    "merged": (1, redirect("/n/5")),
    "error page": (1, lambda r: redirect(f"/error.aspx?aspxerrorpath={r.path}")),
    "no credentials": (6, Reply("", 404)),
}
MOVED = {"moved": (6, lambda r: redirect(f"/new{r.path}"))}
ALL = LOST | GONE | MOVED


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    """Each case has a site with six notices, of which so many give its answer on the second day."""
    folder = tmp_path_factory.mktemp("sessions")
    store, cookies, notices = folder / "store", folder / "cookies.txt", range(6)
    with ExitStack() as stack:
        sites = {
            name: stack.enter_context(LoopbackSite(f"127.0.0.{number}"))
            for number, name in enumerate(ALL, 1)
        }
        cookies.write_text(
            "".join(f"{s.host}\tFALSE\t/\tFALSE\t0\tid\t1\n" for s in sites.values())
        )
        hosts = {s.host: {"cookies": cookies} for n, s in sites.items() if n != "no credentials"}

        def restore(site):
            for n in notices:
                site.serve(f"/n/{n}", page(f"Notice {n}"))

        for site in sites.values():
            site.serve("/", page("Home", "/zugang", *(f"/n/{n}" for n in notices)))
            site.serve("/zugang", [FORM.format(1), FORM.format(1), FORM.format(2)])
            site.serve("/error.aspx?aspxerrorpath=/n/0", page("Sorry"))
            restore(site)
        crawl(store, *(site.url() for site in sites.values()), hosts=hosts)
        for name, (count, reply) in ALL.items():
            for n in range(count):
                sites[name].serve(f"/n/{n}", reply)
                sites[name].serve(f"/new/n/{n}", page(f"Notice {n}"))
        done = crawl(store, refresh=True)
        second = {table: rows(done, table) for table in ("pages", "urls", "hosts", "changes")}
        for site in sites.values():
            restore(site)
        done = crawl(store, refresh=True)
    return sites, second, {table: rows(done, table) for table in ("hosts", "changes")}


@pytest.mark.parametrize("name", LOST)
def test_lost_session_keeps_the_pages_and_blocks_the_site(name, days):
    sites, second, third = days
    site = sites[name]
    texts = [second["pages"][site.url(f"/n/{n}")]["text"] for n in range(6)]
    assert texts == [f"Notice {n}" for n in range(6)]
    for day in second, third:
        assert site.host not in {row["host"] for row in day["changes"].values()}
    assert second["hosts"][site.host]["health"] == "blocked"
    assert "renew the host's cookies" in second["hosts"][site.host]["reason"]
    assert third["hosts"][site.host]["health"] == "ok"


@pytest.mark.parametrize("name", GONE)
def test_pages_still_go_while_the_session_lasts(name, days):
    sites, second, _ = days
    site = sites[name]
    for n in range(GONE[name][0]):
        assert second["urls"][site.url(f"/n/{n}")]["state"] in ("gone", "redirected")
    assert second["hosts"][site.host]["health"] == "ok"


def test_pages_that_each_move_to_their_own_address_are_followed(days):
    sites, second, _ = days
    assert all(sites["moved"].url(f"/new/n/{n}") in second["pages"] for n in range(6))
    assert second["hosts"][sites["moved"].host]["health"] == "ok"
