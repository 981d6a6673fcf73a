"""Challenges and empty answers, beside real pages that look like them."""

import zlib
from contextlib import ExitStack

import pytest
from sites import LoopbackSite, Reply, crawl, page, rows

COOKIE = "document.cookie = 'pass=' + (6 * 7);"
SHELL = '<title>Portal</title><script src="/app.js"></script><body><div id="app"></div>'
PACKED = {"Content-Encoding": "deflate", "Content-Type": "text/html"}
CHALLENGES = {
    "aws": Reply("", 202, {"x-amzn-waf-action": "challenge"}),
    "cloudflare": Reply("Wait", 503, {"cf-mitigated": "challenge"}),
    "reload": Reply(f"<p>Einen Moment…</p><script>{COOKIE} location.reload()</script>"),
    "token": Reply(f"<script>{COOKIE} location.href = '/token?i=1'</script>"),
    "self": Reply(f"<script>{COOKIE} location.href = location.pathname</script>", 403),
    "cookie": Reply(zlib.compress(f"<SCRIPT>{COOKIE}</SCRIPT>".encode()), headers=PACKED),
    "obfuscated": Reply("<script>var _0x1f2e = ['x']; eval(_0x1f2e[0])</script>"),
    "accepted": Reply('<script src="/a/b.js"></script><body></body>', 202),
    "words": Reply("<h1>正在进行安全验证</h1><script src='/check.js'></script>"),
}
REPLACEMENTS = {
    "empty": Reply(""),
    "blank": Reply("<!DOCTYPE html>\n<html><head></head><body> </body></html>\n"),
    "script": Reply('<script src="/unknown/vendor.js"></script>'),
}
REAL = {
    "shell": f"{SHELL}<noscript>Please enable JavaScript.</noscript>",
    "shell-with-cookie": f"{SHELL}<script>{COOKIE} onerror = () => location.reload()</script>",
    "short": f"<p>Closed today.</p><script>{COOKIE}</script>",
    "board": "<p>Gate 4</p><script>setTimeout(() => location.reload(), 9000)</script>",
    "language": f"<script>{COOKIE} location.href = '/en/'</script>",
    "computed": f"<script>{COOKIE} location.href = '/' + language</script>",
    "frames": f"<script>{COOKIE}</script><frameset><frame src='/en/'></frameset>",
    "consent": f"<button>Agree</button><script>{COOKIE} location.reload()</script>",
    "article": page("Such a page holds _cf_chl_opt. " * 20) + "<script></script>",
    "drawn": f"<div id='list'></div><script>{COOKIE} list.append('Lots')</script>",
}
ALL = CHALLENGES | REPLACEMENTS | REAL


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    """Each case has a site. On the second day it replaces a known page, and comes as a new one."""
    store = tmp_path_factory.mktemp("challenges")
    with ExitStack() as stack:
        sites = {
            name: stack.enter_context(LoopbackSite(f"127.0.0.{number}"))
            for number, name in enumerate(ALL, 1)
        }
        for name, site in sites.items():
            site.serve("/", page("Home", f"/{name}"))
            site.serve(f"/{name}", page("The good text"))
        crawl(store, *(site.url() for site in sites.values()))
        for name, site in sites.items():
            site.serve("/", page("Home", f"/{name}", f"/{name}?i"))
            site.serve(f"/{name}", ALL[name])
            site.serve(f"/{name}?i", ALL[name] if name != "token" else ALL["reload"])
        done = crawl(store, refresh=True)
        second = {table: rows(done, table) for table in ("pages", "urls", "hosts", "changes")}
        second["dead"] = set(done.table("dead-links")["url"].to_pylist())
        for name, site in sites.items():
            site.serve(f"/{name}", page("The good text"))
            site.serve(f"/{name}?i", page("Another text"))
        done = crawl(store)
    return sites, second, {table: rows(done, table) for table in ("pages", "hosts", "changes")}


@pytest.mark.parametrize("name", CHALLENGES | REPLACEMENTS)
def test_good_page_is_kept_and_its_site_is_blocked_until_the_next_pass(name, days):
    sites, second, third = days
    site, url = sites[name], sites[name].url(f"/{name}")
    assert second["pages"][url]["text"] == "The good text"
    assert url not in {*second["changes"], *third["changes"], *second["dead"]}
    assert second["hosts"][site.host]["health"] == "blocked"
    assert "in place of the page" in second["hosts"][site.host]["reason"]
    assert site.paths().count(f"/{name}") == 3
    assert third["hosts"][site.host]["cause"] is None


@pytest.mark.parametrize("name", CHALLENGES)
def test_challenge_is_not_stored_on_a_first_visit(name, days):
    sites, second, third = days
    url = sites[name].url(f"/{name}?i")
    assert second["urls"][url]["state"] == "failed"
    assert url not in {*second["pages"], *second["dead"]}
    assert third["pages"][url]["text"] == "Another text"


@pytest.mark.parametrize("name", REAL)
def test_real_page_is_no_challenge(name, days):
    sites, second, _ = days
    for url in sites[name].url(f"/{name}"), sites[name].url(f"/{name}?i"):
        assert (second["urls"][url]["state"], second["urls"][url]["reason"]) == ("done", None)
