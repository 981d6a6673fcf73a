"""A run that fails or is refused for a cause of our own costs no URL, site or setting anything."""

import asyncio
import errno
import os
import signal
import socket
import stat
import subprocess
import threading

import pytest
from processes import members
from sites import MRCRAWL, Reply, crawl, page, rows

from mrcrawl import Store, StoreBusyError
from mrcrawl.net import machine, network
from mrcrawl.runners.hadoop import HadoopRunner
from mrcrawl.store.disk import DiskStorage


@pytest.fixture
def crowd():
    """The URLs of 300 sites, which one thread serves, with connections that stay open."""

    async def answer(reader, writer):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                status = b"404 No" if b"/robots.txt" in head else b"200 OK"
                await asyncio.sleep(0.1)
                writer.write(b"HTTP/1.1 %s\r\nContent-Length: 9\r\n\r\n<p>A page" % status)
        except (asyncio.IncompleteReadError, OSError):
            writer.close()

    loop = asyncio.new_event_loop()
    addresses = [f"127.78.{n // 200}.{n % 200 + 1}" for n in range(300)]
    server = loop.run_until_complete(asyncio.start_server(answer, addresses, 0))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield ["http://{}:{}/".format(*each.getsockname()) for each in server.sockets]
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    server.close()
    loop.close()


@pytest.mark.slow
def test_few_open_files_fail_no_seed(crowd, store):
    limited = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
    words = ["crawl", *crowd, "-o", store, "--delay=0", "--buckets=1", "--runner=inline"]
    done = subprocess.run([*limited, *MRCRAWL, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = Store(store)
    assert [row["state"] for row in rows(found, "urls").values()] == ["done"] * len(crowd)
    assert found.table("fetches").num_rows == len(crowd)


@pytest.mark.parametrize(("fault", "known"), [("refused", False), ("407", True)])
def test_broken_proxy_costs_no_try_and_no_health(
    fault, known, new_site, store, command, monkeypatch
):
    monkeypatch.setattr("mrcrawl.download.visit._OWN_RETRY_SECONDS", (0, 0, 0))
    site, proxy = new_site(), new_site()
    site.serve("/", page("Home"))
    if known:
        command.crawl(store, site.url())
    proxy.serve("*", "Who are you?", 407)
    if fault == "refused":
        proxy.close()

    said = command.crawl(store, site.url(), "--proxy", proxy.url(""), status=1)

    assert "proxy" in said and fault in said.lower()
    (row,) = rows(Store(store), "urls").values()
    assert (row["state"], row["attempts"]) == ("done" if known else "waiting", 0)
    assert command.status(store)["health"] == []
    assert Store(store).table("fetches").num_rows == known

    proxy.close()
    mended = new_site(proxy.host, port=proxy.port)
    mended.serve(site.url(), page("Through the proxy"))
    command.crawl(store)
    assert mended.paths()[-1] == site.url()
    assert "Through the proxy" in Store(store).page(site.url()).text


@pytest.fixture
def known_urls(new_site, names, store, command):
    """The seeds of three sites under unrelated names, which have been crawled once."""
    urls = []
    for name in ("one.test", "two.test", "three.test"):
        site = new_site()
        site.serve("/", page(name))
        names[name] = [site.host]
        urls.append(f"http://{name}:{site.port}/")
    command.crawl(store, *urls)
    network._answers.clear()
    return urls


@pytest.mark.parametrize(
    ("step", "error", "hours"),
    [
        ("resolve", socket.gaierror(socket.EAI_AGAIN, "Temporary failure"), 25),
        ("connect", machine.error_of(errno.ENETUNREACH), 1),
        ("connect", TimeoutError(), 1),
    ],
)
def test_lost_uplink_costs_no_try_and_no_health(
    step, error, hours, known_urls, store, command, clock, monkeypatch
):
    def fail(*_):
        raise error

    clock.hours = hours
    with monkeypatch.context() as patch:
        patch.setattr(network, step, fail)
        assert "network and DNS" in command.crawl(store, status=1)
    assert Store(store).table("fetches").num_rows == len(known_urls)
    assert command.status(store)["health"] == []
    assert "pass 2 is finished" in command.crawl(store)


@pytest.mark.parametrize("lost", [["one.test", "two.test"], ["one.test"]])
def test_lost_names_are_the_sites_fault_if_another_answers_or_none_can_tell(
    lost, known_urls, names, store, command, clock
):
    for name in lost:
        del names[name]
    alone = ["--exclude=two|three"] * (len(lost) == 1)
    command.crawl(store, *alone, status=len(alone))
    assert sorted(site["host"] for site in command.status(store)["health"]) == lost


REFUSALS = {
    "bad setting": ["--exclude", "("],
    "missing topic example": ["--topic-example", "missing.txt"],
    "empty topic example": ["--topic-example", "empty.txt"],
    "missing seed file": ["missing.txt"],
    "bad seed file": ["broken.xlsx"],
    "bad hooks": ["--hooks", "broken.py"],
    "bad certificates": ["--ca-bundle", "empty.txt"],
    "missing secret": ["--config", "secret.toml"],
    "hadoop with a store on disk": ["--runner", "hadoop"],
    "emr with a store on disk": ["--runner", "emr"],
}


def files(store):
    kept = (path for path in store.rglob("*") if path.is_file() and path.name != "lease")
    return {path: path.read_bytes() for path in kept if path.parent.name != "logs"}


def test_refused_crawl_changes_nothing(site, store, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "seeds.txt": site.url("/listed"),
        "empty.txt": "",
        "broken.xlsx": "PK\3\4 and no more",
        "broken.py": "def (",
        "secret.toml": '[hosts."a.test"]\nheaders = { X-Key = { env = "NO_SUCH_KEY" } }',
    }.items():
        (tmp_path / name).write_text(text)
    site.serve("*", page("Text"))
    command.crawl(store, site.url())
    before = files(store)
    for cause, words in REFUSALS.items():
        command.crawl(store, site.url("/more"), "seeds.txt", "--depth=7", *words, status=2)
        assert files(store) == before, cause


@pytest.mark.parametrize(
    ("words", "cause"),
    [([], "command was not found"), (["--node-package=no-such"], "Only what pip has installed")],
)
def test_cluster_runner_refuses_before_any_seed_is_left(
    words, cause, site, store, command, tmp_path, monkeypatch
):
    """A store on disk stands in for one on HDFS."""
    monkeypatch.setattr(HadoopRunner, "storage_class", DiskStorage)
    monkeypatch.setattr(DiskStorage, "hadoop_uri", "hdfs://node/store", raising=False)
    conf = tmp_path / "mrjob.conf"
    conf.write_text(f"runners: {{hadoop: {{hadoop_bin: {tmp_path / 'hadoop'}}}}}")
    words = [site.url(), "--runner=hadoop", "--mrjob-conf", conf, *words]

    assert cause in command.crawl(store, *words, status=2)

    status = command.status(store)
    assert (status["urls"], status["seeds_in_inbox"]) == (0, False)
    assert status["settings"]["runner"] == "local"


def test_crawl_of_a_store_in_use_changes_nothing(site, store, command):
    def second_crawl(_):
        try:
            crawl(store, site.url("/more"), depth=7)
        except StoreBusyError as error:
            refusals.append(error)
        return page("Text")

    refusals = []
    site.serve("/", second_crawl)
    command.crawl(store, site.url())
    assert len(refusals) == 1
    status = command.status(store)
    assert (status["urls"], status["seeds_in_inbox"], status["settings"]["depth"]) == (1, False, 3)


@pytest.mark.parametrize(
    "credentials",
    [
        'username = "me"\npassword = { file = "secret" }',
        'headers = { X-Key = { file = "secret" } }',
        'cookies = "cookies.txt"',
    ],
    ids=["password", "header", "cookies"],
)
def test_store_crawled_with_credentials_is_its_owners(credentials, site, store, command):
    site.serve("/", page("Private"))
    folder, config = store.parent, store.parent / "crawl.toml"
    (folder / "secret").write_text("sesame")
    cookie = f"{site.host}\tFALSE\t/\tFALSE\t0\tid\tsesame"
    (folder / "cookies.txt").write_text(f"# Netscape HTTP Cookie File\n{cookie}\n")
    config.write_text(f'[hosts."{site.host}"]\n{credentials}')
    store.mkdir(mode=0o755)
    command.crawl(store, site.url(), "--config", config)
    assert stat.S_IMODE(store.stat().st_mode) == 0o700


HOOK = """
def {}(subject):
    if subject.url.endswith("/1"):
        __import__("re").match("(a+)+b", "a" * 99)
"""
HARMLESS = "def before_request(request): pass"
PATTERN, SLOW = "/(a|aa)+$", "/" + "a" * 60 + "!"


@pytest.mark.slow
@pytest.mark.parametrize("culprit", ["after_parse", "exclude"])
def test_hang_beside_a_download_ends_the_run_and_loses_nothing(culprit, new_site, store, tmp_path):
    """Another site's first answer never comes, so a download is running all the while."""
    site, other = new_site(), new_site()
    site.serve("/", page("Home", "/0", "/1", "/2"))
    site.serve("/1", page("One", SLOW))
    site.serve("*", page("Text"))
    other.serve("/", [Reply(wait=600), page("At last")])
    hooks = tmp_path / "hooks.py"
    hooks.write_text(HARMLESS if culprit == "exclude" else HOOK.format(culprit))
    words = ["crawl", site.url(), other.url(), "-o", store, "--delay=0", "--timeout=600"]
    words += ["--hooks", hooks, "--hook-timeout=0.5", "--round-seconds=0.5", "--buckets=1"]
    words += ["--exclude", PATTERN] * (culprit == "exclude")
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([*MRCRAWL, *words], **options) as process:
        try:
            said = process.communicate(timeout=60)[1]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert process.returncode == 1, said
    assert (PATTERN if culprit == "exclude" else culprit) in said
    assert "time limit" in said and "Traceback" not in said
    assert not members(process.pid)

    hooks.write_text(HARMLESS)
    found = crawl(store, exclude=["nothing"])
    assert {row["state"] for row in rows(found, "urls").values()} == {"done"}
    assert sorted(site.paths()) == ["/", "/0", "/1", "/2", SLOW]
