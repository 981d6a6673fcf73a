"""Cookies by RFC 6265."""

import json
from pathlib import Path

import pytest
from clients import client_for, fetch
from sites import Reply, crawl, page

from mrcrawl import UsageError
from mrcrawl.net.cookies import keep_jar, make_jar, read_cookies_txt
from mrcrawl.records import Cookies

HOST = "www.example.org"
PAST, FUTURE = "Expires=Sun, 06 Nov 1994 08:49:37 GMT", "Expires=Fri, 01 Jan 2100 00:00:00 GMT"


def jar_after(*headers, host=HOST, given=(), kept=()):
    jar = make_jar(host, list(given), kept)
    jar.receive(f"http://{host}/docs/set?to=/x/y", headers)
    return jar


@pytest.mark.parametrize(
    ("headers", "sent"),
    [
        (["a=1\r2", "b=\0", "c=\x7f", "d=1; Path=/\x01", "ok=1\t2"], "ok=1\t2"),
        (["id=wide; Path=/", "id=narrow; Path=/docs"], "id=narrow; id=wide"),
        (["a=1", "b=2", "a=3"], "a=3; b=2"),
        (
            ["a=1; Max-Age=soon", "b=2; Max-Age=", "c=3; Max-Age=1.5", "d=4; Max-Age"],
            "a=1; b=2; c=3; d=4",
        ),
        ([f"a=1; Max-Age={'9' * 5000}", f"b=2; Max-Age=-{'9' * 30}"], "a=1"),
        (
            [f"a=1; Max-Age=60; {PAST}", f"b=2; Max-Age=0; {FUTURE}", f"c=3; Max-Age=x; {PAST}"],
            "a=1",
        ),
        (
            ["a=1; Expires=never", "b=2; Expires=31 Feb 1999 00:00:00", "c=3; Expires"],
            "a=1; b=2; c=3",
        ),
        (
            ["a=1; expires=Sunday, 06-Nov-94 08:49:37 GMT", "b=2; Expires=Sun Nov  6 8:49:37 1994"],
            "",
        ),
        (["a=1", "a=; Expires=Thu, 01 Jan 1970 00:00:00 GMT", f"b=2; {FUTURE}"], "b=2"),
        (
            ['a="x \\"y\\""; Version=1; Port=1', " b = =, \xa0 ", "c="],
            'a="x \\"y\\""; b==, \xa0; c=',
        ),
        (["bare", "=", "", "expires=1", "big=" + "x" * 4094], "bare; expires=1"),
        (["a=1; Path=/doc", "b=2; Path=/docs/", "c=3; Path=docs", "d=4; Path=/x"], "b=2; c=3"),
        (["a=1; Secure", "b=2; HttpOnly; SameSite=Strict"], "b=2"),
        (
            [
                "a=1; Domain=.Example.ORG",
                "b=2; Domain=org",
                "c=3; Domain=ample.org",
                "d=4; Domain=",
            ],
            "a=1; d=4",
        ),
    ],
)
def test_what_is_sent_back_now_and_in_a_later_round(headers, sent):
    jar, url = jar_after(*headers), f"http://{HOST}/docs/page"
    assert jar.header(url) == sent
    assert make_jar(HOST, [], [keep_jar(HOST, jar, [])]).header(url) == sent


@pytest.mark.parametrize("host", ["intranet", "[::1]", "10.0.0.1", "github.io"])
def test_host_without_a_registered_domain(host):
    jar = jar_after("a=1", f"b=2; Domain={host}", "c=3; Domain=0.0.1", "d=4; Domain=io", host=host)
    assert jar.header(f"http://{host}/docs") == "a=1; b=2"


def test_named_cookies_replace_those_of_their_names():
    jar = jar_after("a=1", "a=2; Path=/", "b=3")
    assert jar.header(f"http://{HOST}/docs", "a=x;c=y; c=z") == "b=3; a=x; c=y; c=z"


def test_change_by_one_host_of_a_domain_reaches_the_others():
    other = "files.example.org"
    first = keep_jar(HOST, jar_after("a=1; Domain=example.org", "b=1; Domain=example.org"), [])
    changes = "a=2; Domain=example.org", "b=; Domain=example.org; Max-Age=0", "own=1"
    second = keep_jar(other, jar_after(*changes, host=other, kept=[first]), [])
    assert make_jar(HOST, [], [first, second]).header(f"http://{HOST}/docs") == "a=2"


def test_full_jar_drops_the_oldest_but_never_the_users():
    given = read_cookies_txt(f"{HOST}\tFALSE\t/\tFALSE\t0\tlogin\tme", HOST, Path("cookies.txt"))
    jar = jar_after(*(f"c{n}=1" for n in range(300)), given=given)
    expected = [*(f"c{n}=1" for n in range(121, 300)), "login=me"]
    assert jar.header(f"http://{HOST}/docs").split("; ") == expected


def test_jar_can_be_kept_while_it_takes_a_response():
    jar, seen = jar_after("a=1"), []

    def headers():
        for header in ("b=2", "a=; Max-Age=0"):
            yield header
            seen.append(keep_jar(HOST, jar, []))

    before = keep_jar(HOST, jar, [])
    jar.receive(f"http://{HOST}/docs/", headers())
    assert seen == [before, before]
    assert jar.header(f"http://{HOST}/docs") == "b=2"


def test_jar_of_the_first_release_loads_without_what_cannot_be_sent(site, names):
    names["intranet"] = [site.host]
    pairs = [("bad", "1\r2"), ("good", "1"), ("bare", None)]
    cookies = [[name, value, "intranet.local", "/", False, None] for name, value in pairs]
    row = Cookies("intranet", "intranet", json.dumps({"given": "", "cookies": cookies}))
    client = client_for(url := f"http://intranet:{site.port}/", kept=[row])
    fetch(client, url)
    client.close()
    assert site.requests[0].headers["Cookie"] == "good=1; bare"


def test_cookie_with_a_bare_cr_does_not_shut_its_host_out(site, store):
    cookies = {"Set-Cookie": "bad=1\r2", "set-cookie": "good=1; Max-Age=never"}
    site.serve("/", Reply(page("", "/next"), headers=cookies))
    site.serve("/next", page("Next"))
    assert crawl(store, site.url()).page(site.url("/next")).text == "Next"
    assert site.requests[-1].headers["Cookie"] == "good=1"


def test_users_cookie_with_a_control_character_is_refused():
    with pytest.raises(UsageError, match="line 1: the cookie holds a control character"):
        read_cookies_txt(f"{HOST}\tFALSE\t/\tFALSE\t0\tid\ta\x01b", HOST, Path("cookies.txt"))
