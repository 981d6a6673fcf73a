"""Where HTTP messages start and end, and which connections are used again."""

import io
import random
import socket

import pytest
from sites import Reply, crawl, page, rows

from mrcrawl.net import framing, network

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


def read(file, method="GET"):
    """A response's body, and whether its connection is kept."""
    reply = framing.Reply(file, method)
    return b"".join(reply.pieces()), reply.reusable


def stream(data):
    return io.BufferedReader(io.BytesIO(data))


def framed(body, chance):
    if chance.random() < 0.4:
        return OK + b"content-length:%d \r\n" % len(body) * chance.randint(1, 2) + b"\r\n" + body
    chunks, end = [CHUNKED], chance.choice([b"\r\n", b"\n"])
    while body:
        size = chance.randint(1, len(body))
        line = chance.choice([b"%x", b"%X", b"%08x", b"%x ", b"%x;name=1"]) % size
        chunks += line, end, body[:size], end
        body = body[size:]
    return b"".join([*chunks, b"0", end, chance.choice([b"", b"X-Sum: 1" + end]), end])


@pytest.mark.parametrize("seed", range(30))
def test_each_response_ends_where_the_next_starts(seed):
    chance = random.Random(seed)
    bodies = [
        chance.choice([b"\r\n", b"0\r\n\r\n", OK, b"x" * 9000]) * chance.randint(0, 20)
        for _ in range(8)
    ]
    file = stream(b"".join(framed(body, chance) for body in bodies))
    assert [read(file) for _ in bodies] == [(body, True) for body in bodies]
    assert not file.read()


@pytest.mark.parametrize(
    ("whole", "unneeded"),
    [(OK + b"Content-Length: 5\r\n\r\nhello", 0), (CHUNKED + b"5\r\nhello\r\n0\r\n\r\n", 4)],
)
def test_response_that_breaks_off_anywhere_is_an_error(whole, unneeded):
    for size in range(len(whole) - unneeded):
        with pytest.raises(framing.HTTPException):
            read(stream(whole[:size]))


@pytest.mark.parametrize(
    ("response", "method", "body", "kept"),
    [
        (OK + b"\r\nab", "GET", b"ab", False),
        (OK + b"Content-Length: -1\r\n\r\nab", "GET", b"ab", False),
        (OK + b"Content-Length: 1\r\nContent-Length:\r\n\r\nab", "GET", b"a", True),
        (OK + b"Content-Length: 1, 01\r\n\r\nab", "GET", b"a", True),
        (OK + b"Content-Length: 1\r\nConnection: Close\r\n\r\nab", "GET", b"a", False),
        (OK + b"Content-Length: 9\r\n\r\n", "HEAD", b"", True),
        (b"HTTP/1.1 304 No\r\nTransfer-Encoding: chunked\r\n\r\n", "GET", b"", True),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\na", "GET", b"a", False),
        (
            b"HTTP/1.0 200\r\nContent-Length: 1\r\nConnection: Keep-Alive\r\n\r\na",
            "GET",
            b"a",
            True,
        ),
        (CHUNKED[:-2] + b"Content-Length: 1\r\n\r\n2\r\nab\r\n0\r\n\r\n", "GET", b"ab", True),
    ],
)
def test_headers_decide_the_body_and_the_connection(response, method, body, kept):
    assert read(stream(response), method) == (body, kept)


def test_body_is_handed_on_as_it_comes():
    ours, theirs = socket.socketpair()
    with ours, theirs, ours.makefile("rb") as file:
        ours.settimeout(5)
        theirs.sendall(OK + b"Content-Length: 9000\r\n\r\nstart")
        assert next(framing.Reply(file, "GET").pieces()) == b"start"


def test_headers_are_unfolded_trimmed_and_joined():
    head = OK + b"ETag:\t a b \r\nX-Empty:\r\nVary: a\nvary : b,\r\n\tc\r\nX-Raw: \xa0\x85\r\n\r\n"
    headers = {"etag": "a b", "x-empty": "", "vary": "a, b, c", "x-raw": "\xa0\x85"}
    assert framing.Reply(stream(head), "GET").headers == headers


def test_lengths_that_disagree_are_an_error():
    with pytest.raises(framing.HTTPException, match="disagree"):
        read(stream(OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"))


@pytest.mark.parametrize(
    ("method", "target", "headers"),
    [
        ("GET", "/", {"Referer": "a\r\nX-Added: 1"}),
        ("GET", "/", {"Referer": "a\nX-Added: 1"}),
        ("GET", "/", {"Referer": "a\rb"}),
        ("GET", "/", {"A: 1\r\nB": "2"}),
        ("GET", "/", {"": "2"}),
        ("GET", "/a b", {}),
        ("GET / HTTP/1.1\r\nA:", "/", {}),
    ],
)
def test_text_cannot_add_to_a_request(method, target, headers):
    with pytest.raises(ValueError, match="line break"):
        framing.request_head(method, target, headers)


def test_connection_is_used_again_unless_a_body_was_left_unread(site, store, monkeypatch):
    opened_after = []

    def connect(address, port, timeout):
        opened_after.append(site.paths()[-1:])
        return socket.create_connection((address, port), timeout)

    monkeypatch.setattr(network, "connect", connect)
    paths = ["/a", "/b", "/c", "/d"]
    site.serve("*", lambda asked: Reply("x" * 10**6) if asked.path == "/b" else page(asked.path))
    pages = rows(crawl(store, *map(site.url, paths), max_bytes=1000), "pages")

    assert site.paths() == paths
    assert opened_after == [[], ["/b"]]
    assert [pages[site.url(path)]["text"] for path in paths] == ["/a", "x" * 1000, "/c", "/d"]


def test_each_port_of_a_host_gets_its_own_requests(site, new_site, store):
    other = new_site(site.host)
    crawl(store, *(server.url(path) for path in ("/a", "/b", "/c") for server in (site, other)))
    for server in (site, other):
        assert sorted(server.paths()) == ["/a", "/b", "/c"]
        assert {r.headers["Host"] for r in server.requests} == {f"{site.host}:{server.port}"}
