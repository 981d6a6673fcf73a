import subprocess
import sys

import pytest
from sites import Reply, crawl, redirect, rows, shortest_pause

from mrcrawl import UsageError
from mrcrawl.net import network

JS = {"Content-Type": "text/javascript"}
CORS = {"Access-Control-Allow-Origin": "*"}
SHOW = "const show = text => document.body.insertAdjacentHTML('beforeend', `<p>${text}</p>`);"


def scripted(code, *sources):
    loads = "".join(f'<script src="{source}"></script>' for source in sources)
    return f"<title>App</title><body><script>{SHOW}</script>{loads}<script>{code}</script>"


def get(url):
    return f"fetch('{url}').then(r => r.text()).then(show, () => show('refused'));"


def rendering(site, pattern="/app", **more):
    return {"sites": {site.host: {"render": pattern, **more}}}


@pytest.mark.browser
@pytest.mark.usefixtures("chromium")
class TestInChromium:
    def test_scripts_may_fetch_data_but_not_act(self, site, store):
        form = "{method: 'POST', body: new URLSearchParams({action: 'logout'})}"
        calls = [
            get("/api/logout"),
            get("/leave"),
            get("/more?action=next&_wpnonce=1a"),
            "fetch('/posts/5', {method: 'DELETE'});",
            f"fetch('/api', {form});",
        ]
        site.serve("/app", scripted("".join(calls)))
        site.serve("/leave", redirect("/logout"))
        site.serve("*", "Data")
        crawl(store, site.url("/app"), **rendering(site))
        assert sorted(site.paths()) == ["/app", "/leave", "/more?action=next&_wpnonce=1a"]

    def test_challenge_is_not_run(self, site, store):
        site.serve("/app", scripted("document.cookie = 'ok=1'; fetch('/ok'); location.reload()"))
        done = crawl(store, site.url("/app"), **rendering(site))
        assert site.paths() == ["/app"]
        assert "challenge" in rows(done, "urls")[site.url("/app")]["reason"]

    def test_page_is_stored_as_its_scripts_leave_it(self, new_site, store):
        site, cdn = new_site(), new_site()
        cdn.serve("/lib.js", "show('From the library')", headers=JS)
        post = "fetch('/api', {method: 'POST', body: 'n=1'}).then(r => r.text()).then(show);"
        late = "setTimeout(() => show('<a id=late href=/plain>迟到</a>'), 1200);"
        code = f"document.cookie = 'js=1'; {post} {late}"
        app = scripted(code, cdn.url("/lib.js")) + "<img src=/a.png width=16 height=16>"
        headers = {"Content-Type": "text/html; charset=gbk", "Set-Cookie": "s=2", "ETag": '"1"'}
        site.serve("/app", app.encode("gbk"), headers=headers)
        site.serve("/api", redirect("/data"))
        site.serve("/data", ["Budget 120", "Budget 130"])
        site.serve("/plain", scripted("show('Never run')"))
        rules = rendering(site, render_until="#late")
        done = crawl(store, site.url("/app"), delay=0.2, scout=False, **rules)

        assert done.page(site.url("/app")).text.split("\n")[::1] in (
            ["From the library", "Budget 120", "迟到"],
            ["From the library", "迟到", "Budget 120"],
        )
        assert done.page(site.url("/plain")).text == ""
        assert site.paths() == ["/app", "/api", "/data", "/plain"]
        asked = site.requests[2]
        assert (asked.body, asked.headers["Cookie"]) == (b"n=1", "s=2; js=1")
        assert asked.headers["User-Agent"].startswith("mrcrawl/")
        assert [request.path for request in cdn.requests] == ["/robots.txt", "/lib.js"]
        assert min(shortest_pause(site), shortest_pause(cdn)) >= 0.19
        check = [sys.executable, "-m", "warcio.cli", "check", *(store / "warc").iterdir()]
        subprocess.run(check, check=True)

        assert "Budget 130" in crawl(store).page(site.url("/app")).text

    def test_requests_obey_robots_txt_and_carry_no_credentials_abroad(self, new_site, store):
        site, other = new_site(), new_site()
        for host in (site, other):
            host.serve("/robots.txt", "User-agent: *\nDisallow: /shut")
            host.serve("*", "served", headers=CORS)
        site.serve("/turn", redirect(other.url("/shut")))
        socket = f"new WebSocket('ws://{other.host}:{other.port}/socket');"
        urls = ["/shut", "/turn", other.url("/shut"), other.url("/open")]
        site.serve("/app", scripted(socket + "".join(map(get, urls))))
        hosts = {other.host: {"headers": {"X-Member": "7"}}}
        done = crawl(store, site.url("/app"), hosts=hosts, **rendering(site))

        assert sorted(done.page(site.url("/app")).text.split()) == [*["refused"] * 3, "served"]
        assert (site.paths(), other.paths()) == (["/app", "/turn"], ["/open"])
        assert "X-Member" not in other.requests[-1].headers

    def test_public_page_reaches_no_private_address(self, new_site, names, store, monkeypatch):
        site, inner = new_site(name="public.test"), new_site(name="inner.test")
        names |= {"public.test": ["93.184.216.34"], "inner.test": ["10.0.0.5"]}
        places, connect = {"93.184.216.34": "127.0.0.1", "10.0.0.5": "127.0.0.2"}, network.connect
        monkeypatch.setattr(network, "connect", lambda to, *rest: connect(places[to], *rest))
        inner.serve("*", "secret", headers=CORS)
        site.serve("/app", scripted(get(inner.url("/a")) + get(f"http://127.0.0.2:{inner.port}/")))
        done = crawl(store, site.url("/app"), **rendering(site))
        assert (done.page(site.url("/app")).text, inner.requests) == ("refused\nrefused", [])

    def test_troubled_pages_cost_their_own_rows(self, site, store, monkeypatch):
        monkeypatch.setattr("mrcrawl.frontier.states.TRIES", 1)
        site.serve("/app/stuck", scripted("while (true) {}"))
        site.serve("/app/partial", scripted(get("/broken")))
        site.serve("/broken", Reply("", 500))
        site.serve("/app/moving", scripted("location.href = '/app/' + 'fine'"))
        site.serve("/app/fine", scripted("show('Fine')"))
        site.serve("/app/file", b"Plain words", headers={"Content-Type": "text/plain"})
        seeds = [site.url(f"/app/{name}") for name in ("file", "moving", "partial", "stuck")]
        done = crawl(store, *seeds, render_timeout=20, **rendering(site))

        reasons = {url: row["reason"] for url, row in rows(done, "urls").items()}
        assert reasons[site.url("/app/stuck")].startswith("rendering took over 20 s")
        assert f"needs {site.url('/broken')}: HTTP 500" in reasons[site.url("/app/partial")]
        assert done.page(site.url("/app/fine")).text == "Fine"
        assert done.page(site.url("/app/file")).text == "Plain words"


def test_missing_browser_is_named_before_the_crawl(site, store):
    with pytest.raises(UsageError, match="no program nowhere"):
        crawl(store, site.url(), browser="nowhere", **rendering(site))
    assert not site.requests
