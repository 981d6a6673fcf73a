"""Proxies, certificates and credentials."""

import base64
import contextlib
import gzip
import socket
import socketserver
import ssl
import stat
import threading
import warnings

import pyarrow.parquet as pq
import pytest
import trustme
from sites import Reply, crawl, page, redirect

from mrcrawl import UsageError


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def bundle(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


def tls_for(authority, name="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    return context


def test_certificate_is_verified(new_site, authority, bundle, store):
    right, wrong = new_site(tls=tls_for(authority)), new_site(tls=tls_for(authority))
    right.serve("/", page("Secure", "/next"))
    untrusted = crawl(store, right.url(), wrong.url())
    assert "certificate not trusted" in untrusted.info(right.url()).reason

    trusted = crawl(store, ca_bundle=bundle)
    assert right.paths() == ["/", "/next"]
    assert "mismatch" in trusted.info(wrong.url()).reason
    assert not wrong.requests


def test_old_tls_is_for_named_hosts_only(new_site, authority, bundle, store):
    context = tls_for(authority)
    with warnings.catch_warnings(action="ignore"):
        context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    site = new_site(tls=context)
    site.serve("/", page("Old"))

    assert "old_tls" in crawl(store, site.url(), ca_bundle=bundle).info(site.url()).reason
    assert crawl(store, hosts={site.host: {"old_tls": True}}).page(site.url()).text == "Old"


def test_proxy_variables_and_their_exceptions(new_site, names, store, monkeypatch):
    proxy, direct = new_site(), new_site()
    proxy.serve("http://only-the-proxy-knows.test/", page("Through"))
    direct.serve("/", page("Direct"))
    monkeypatch.setenv("http_proxy", f"http://user:pass@{proxy.host}:{proxy.port}")
    monkeypatch.setenv("no_proxy", direct.host)
    done = crawl(store, "http://only-the-proxy-knows.test/", direct.url())

    assert done.commit.pages == 2
    assert {r.headers["Proxy-Authorization"] for r in proxy.requests} == {"Basic dXNlcjpwYXNz"}
    assert len(proxy.requests) == len(direct.requests) == 2


def test_https_goes_through_the_proxy_as_a_tunnel(new_site, authority, bundle, names, store):
    site, asked = new_site(tls=tls_for(authority, "secure.test")), []
    site.serve("/", page("Tunnelled"))

    def pump(source, sink):
        with contextlib.suppress(ConnectionError):
            while data := source.recv(65536):
                sink.sendall(data)

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            asked.append(self.rfile.readline().split()[:2])
            while self.rfile.readline().strip():
                pass
            with socket.create_connection((site.host, site.port)) as far:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                back = threading.Thread(target=pump, args=(far, self.connection), daemon=True)
                back.start()
                pump(self.connection, far)
                far.shutdown(socket.SHUT_RDWR)
                back.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        address = f"127.0.0.1:{proxy.server_address[1]}"
        done = crawl(store, "https://secure.test/", proxy=address, ca_bundle=bundle)
        proxy.shutdown()
    assert done.page("https://secure.test/").text == "Tunnelled"
    assert asked == [[b"CONNECT", b"secure.test:443"]]


def everything_in(store):
    """The bytes of each file outside private/, unpacked."""
    for path in store.rglob("*"):
        if path.is_file() and "private" not in path.relative_to(store).parts:
            data = path.read_bytes()
            if path.suffix == ".parquet":
                data = str(pq.ParquetFile(path).read().to_pylist()).encode()
            yield gzip.decompress(data) if path.suffix == ".gz" else data


def test_credentials_reach_their_host_only_and_stay_out_of_the_store(
    new_site, store, tmp_path, monkeypatch
):
    named, other = new_site(), new_site()
    named.serve("/", page("", "/away", "/next"), headers={"Set-Cookie": "s=set-by-server"})
    named.serve("/away", redirect(other.url()))
    monkeypatch.setenv("SITE_PASSWORD", "pässword")
    (tmp_path / "token").write_text("token-from-file\r\n")
    (tmp_path / "cookies.txt").write_text(
        "\ufeff# Netscape HTTP Cookie File\r\n\r\n"
        f"#HttpOnly_{named.host}\tFALSE\t/\tFALSE\t0\tlogin\tfrom-browser\r\n"
        f"{other.host}\tFALSE\t/\tFALSE\t0\tlogin\tnot-asked-for\r\n"
    )
    access = {
        "username": "reader",
        "password": {"env": "SITE_PASSWORD"},
        "headers": {"X-Token": {"file": tmp_path / "token"}, "Accept-Language": "zh-CN"},
        "cookies": tmp_path / "cookies.txt",
    }
    crawl(store, named.url(), scope="any", hosts={named.host: access})

    basic = base64.b64encode("reader:pässword".encode()).decode()
    sent = named.requests[-1].headers
    assert (sent["Authorization"], sent["X-Token"]) == (f"Basic {basic}", "token-from-file")
    assert set(sent["Cookie"].split("; ")) == {"login=from-browser", "s=set-by-server"}
    assert other.paths() == ["/"]
    for request in other.requests:
        assert not {"Authorization", "X-Token", "Cookie", "Accept-Language"} & set(request.headers)
    secrets = [basic, "pässword", "token-from-file", "from-browser", "set-by-server"]
    assert not [s for data in everything_in(store) for s in secrets if s.encode() in data]
    assert stat.S_IMODE((store / "private").stat().st_mode) == 0o700
    assert not (store / "private" / "secrets.json").exists()


def test_secrets_for_an_https_seed_never_go_without_tls(new_site, authority, bundle, store):
    secure = new_site(tls=tls_for(authority))
    plain = new_site(secure.host)
    secure.serve("/", redirect(plain.url()))
    access = {"username": "reader", "headers": {"Accept-Language": "zh"}}
    crawl(store, secure.url(), ca_bundle=bundle, hosts={secure.host: access})
    assert all(request.headers["Authorization"] for request in secure.requests)
    sent = [(r.headers["Authorization"], r.headers["Accept-Language"]) for r in plain.requests]
    assert sent == [(None, "zh")] * 2


def test_renewed_cookie_holds_until_the_users_file_changes(site, store, tmp_path):
    site.serve("/", page("", "/next"), headers={"Set-Cookie": "login=renewed; Path=/"})
    file = tmp_path / "cookies.txt"
    for value in ("first", "second"):
        file.write_text(f"{site.host}\tFALSE\t/\tFALSE\t0\tlogin\t{value}\n")
        crawl(store, site.url(), hosts={site.host: {"cookies": file}})
    sent = [r.headers["Cookie"] for r in site.requests if r.path != "/robots.txt"]
    assert sent[:3] == ["login=first", "login=renewed", "login=second"]


def test_cookie_for_a_domain_reaches_its_other_hosts(new_site, names, store):
    hosts = ["www.example.org", "files.example.org"]
    home, files = (new_site(f"127.0.0.{n + 1}", name=h) for n, h in enumerate(hosts))
    names |= {host: [f"127.0.0.{n + 1}"] for n, host in enumerate(hosts)}
    cookies = {"Set-Cookie": "wide=1; Domain=example.org", "set-cookie": "narrow=1"}
    home.serve("/", Reply(page("", files.url()), headers=cookies))
    crawl(store, home.url(), scope="domain")
    assert files.requests[-1].headers["Cookie"] == "wide=1"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hosts": {"h.test": {"username": "u", "password": "plain"}}}, "name a secret as"),
        ({"hosts": {"h.test": {"headers": {"Authorization": "plain"}}}}, "is a secret"),
        ({"proxy": "http://u:plain@127.0.0.1"}, "is a secret"),
        ({"hosts": {"h.test": {"username": "u", "password": {"env": "UNSET_"}}}}, "is not set"),
        ({"hosts": {"h.test": {"headers": {"X-A": "a\r\nX-B: b"}}}}, "line break"),
        ({"hosts": {"h.test:81": {"username": "a"}, "h.test:82": {}}}, "are one host"),
        ({"proxy": {"env": "ODD_LOGIN"}}, "%2F for /"),
        ({"ca_bundle": __file__}, "no PEM certificate"),
        ({"hosts": {"h.test": {"cookies": __file__}}}, "line 1: not a line of cookies.txt"),
    ],
)
def test_unusable_access_settings_stop_the_run_before_it_starts(
    settings, message, site, store, monkeypatch
):
    monkeypatch.setenv("ODD_LOGIN", "http://u:plain/word@127.0.0.1:1")
    with pytest.raises(UsageError, match=message) as raised:
        crawl(store, site.url(), **settings)
    assert "plain" not in str(raised.value)
    assert not store.exists()
