"""Whole crawls on a real cluster, whose nodes' Python has no package installed."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from services import SCRIPTS
from sites import MRCRAWL, crawl, json_lines, mrcrawl, outcome, page, rows, shortest_pause

from mrcrawl import Store
from mrcrawl.store.storage import WORK_FOLDER, open_storage

pytestmark = pytest.mark.hadoop

DOCUMENTS = sorted((Path(__file__).parents[2] / "examples/site/files").iterdir())
DELAY = 0.3
ALL_ON_THE_CLUSTER = ["--small-jobs", "cluster"]
FLAGS = ["--runner", "hadoop", "--tasks", "2", "--depth", "1", "--delay", str(DELAY)]


@pytest.fixture
def web(new_site):
    """Four hosts that link to each other, each with pages and one kind of document."""
    sites = [new_site() for _ in DOCUMENTS]
    for site, neighbour, document in zip(sites, sites[1:] + sites, DOCUMENTS, strict=False):
        links = ["/a", f"/{document.name}", "/missing", "/closed", neighbour.url("/b")]
        site.serve("/robots.txt", "User-agent: *\nDisallow: /closed")
        site.serve("/", page(f"Home of {site.host}", *links))
        site.serve("/a", page(f"招标公告 {site.host}", "/deeper"))
        site.serve("/b", page(f"B of {site.host}", "/"))
        site.serve(f"/{document.name}", document.read_bytes())
    return sites


def seeds(web):
    return [site.url("/") for site in web]


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, "the crawl ended too soon"
        time.sleep(0.05)


def hold(site, path):
    """Leave the next request for a path unanswered. The event tells when it has come."""
    asked, reply = threading.Event(), site.routes[path]

    def wait(request):
        site.routes[path] = reply
        asked.set()
        site.closed.wait()
        return reply

    site.routes[path] = wait
    return asked


def test_a_crawl_on_hadoop_equals_the_inline_one(hadoop, web, store, tmp_path):
    calls, counting = tmp_path / "calls", tmp_path / "bin/hadoop"
    counting.parent.mkdir()
    counting.write_text(f'#!/bin/sh\necho "$1" >>{calls}\nexec {hadoop.bin}/hadoop "$@"\n')
    counting.chmod(0o755)
    (tmp_path / "conf").write_text(f"runners: {{hadoop: {{hadoop_bin: {counting}}}}}")
    location, earlier = hadoop.new_store(), len(hadoop.applications())
    probe = subprocess.run([hadoop.node_python, "-I", "-c", "import mrcrawl"], capture_output=True)
    assert b"No module named 'mrcrawl'" in probe.stderr

    hooks = tmp_path / "hooks.py"
    hooks.write_text("def after_parse(page):\n    page.text += ' (hooked)'\n")
    flags = [*FLAGS, *ALL_ON_THE_CLUSTER, "--mrjob-conf", tmp_path / "conf", "--hooks", hooks]
    subprocess.run([*MRCRAWL, "crawl", *seeds(web), "-o", location, *flags], check=True)

    for site in web:
        assert shortest_pause(site) >= DELAY
        assert set(Counter(request.path for request in site.requests).values()) == {1}
    crawled = Store(location)
    assert outcome(crawled) == outcome(crawl(store, *seeds(web), depth=1, hooks=hooks))
    assert all(row["text"].endswith("(hooked)") for row in rows(crawled, "pages").values())
    formats = {row["format"] for row in rows(crawled, "pages").values() if row["text"]}
    assert formats == {"html", "pdf", "docx", "pptx", "xlsx"}

    jobs = hadoop.applications()[earlier:]
    names = [job["name"].split()[1] for job in jobs]
    assert names[:4] == ["inject", "partition", "download", "update"]
    assert set(names[4:]) == {"partition", "download", "update", "survey"}
    assert jobs[2]["name"] == f"mrcrawl download round 1 {crawled.storage.uri}"
    assert calls.read_text().split() == ["jar"] * len(jobs)
    download = hadoop.history(jobs[names.index("download")])
    assert (download["JOB_INITED"]["totalMaps"], download["JOB_INITED"]["totalReduces"]) == (2, 0)
    assert not download["JOB_INITED"]["uberized"]
    assert hadoop.history(jobs[0])["JOB_INITED"]["uberized"]
    counters = download["JOB_FINISHED"]["totalCounters"]["groups"]
    [own] = (group["counts"] for group in counters if group["name"] == "mrcrawl")
    assert {count["name"]: count["value"] for count in own}["ok"] == len(web)


def test_killed_tasks_and_drivers_lose_nothing_and_duplicate_nothing(hadoop, web, store):
    expected = outcome(crawl(store, *seeds(web), depth=1))
    for site in web:
        site.requests.clear()
    location = hadoop.new_store()
    storage = open_storage(location)
    command = [*MRCRAWL, "crawl", *seeds(web), "-o", location, *FLAGS, "--timeout", "600"]

    def end_held_request(site):
        """A killed task never reads its answer; its request ends when it does."""
        for request in site.requests:
            request.answered = min(request.answered, time.monotonic())

    # Round 1: a download task is killed. Then its driver is, once the answers are in.
    asked = hold(web[0], "/")
    with subprocess.Popen(command) as driver:
        try:
            wait_until(asked.is_set, driver)
            refused = mrcrawl("crawl", "-o", location, status=1)
            assert "another mrcrawl" in refused.stderr
            for task in hadoop.task_processes("--mapper", "mrcrawl.jobs.download"):
                os.kill(task, signal.SIGKILL)
            end_held_request(web[0])
            wait_until(lambda: web[0].paths().count("/") == 2, driver)
            wait_until(lambda: any("-update/" in e.path for e in storage.list(WORK_FOLDER)), driver)
        finally:
            driver.kill()

    # Round 2: a driver is killed during a download, which goes on without it.
    asked = hold(web[1], "/a")
    with subprocess.Popen(command) as driver:
        try:
            wait_until(asked.is_set, driver)
        finally:
            driver.kill()
    abandoned = max(hadoop.unfinished(), key=lambda job: job["id"])
    old_tasks = set(hadoop.task_processes("--mapper"))
    assert old_tasks

    script = [SCRIPTS / "crawl-depths.sh", "1", "-o", location]
    environment = os.environ | {"MRCRAWL": str(Path(sys.executable).with_name("mrcrawl"))}
    earlier = len(hadoop.applications())
    with subprocess.Popen(script, env=environment) as driver:
        wait_until(lambda: len(hadoop.applications()) > earlier, driver)
        assert not old_tasks & set(hadoop.task_processes())
        end_held_request(web[1])
    assert driver.returncode == 0

    states = {job["id"]: job["finalStatus"] for job in hadoop.applications()}
    assert states[abandoned["id"]] == "KILLED"
    assert {job["name"].split()[1] for job in hadoop.applications()[earlier:]} == {"download"}
    crawled = Store(location)
    assert outcome(crawled) == expected
    fetched = Counter(crawled.table("fetches")["url"].to_pylist())
    assert set(fetched.values()) == {1}
    for site in web:
        assert shortest_pause(site) >= DELAY


def test_ranks_an_index_and_a_users_job_from_hadoop_equal_the_inline_ones(
    hadoop, web, store, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    location, earlier = hadoop.new_store(), len(hadoop.applications())
    disk = crawl(store, *seeds(web), depth=2, buckets=4).storage
    copy = open_storage(location)
    for entry in disk.list(""):
        copy.write(entry.path, disk.read(entry.path))

    def results(place, runner):
        for command in ("rank", "index"):
            subprocess.run(
                [*MRCRAWL, command, place, "--runner", runner, *ALL_ON_THE_CLUSTER], check=True
            )
        scores = {
            (url, name): row[name]
            for url, row in rows(Store(place), "pages").items()
            for name in ("inlinks", "pagerank", "hub", "authority")
        }
        hits = json_lines(mrcrawl("search", place, "招标 OR home", "--json", "--limit=99").stdout)
        return scores, {hit["url"]: hit["score"] for hit in hits}

    (scores, hits), expected = results(location, "hadoop"), results(store, "inline")

    assert (scores, hits) == (pytest.approx(expected[0]), pytest.approx(expected[1]))
    assert all(scores[url, "pagerank"] for url in hits)
    assert {site.url(path) for site in web for path in ("/", "/a")} <= hits.keys()
    example = Path(__file__).parents[2] / "conf/word_count.py"
    there, here = (
        sorted(mrcrawl("run", place, example, "--runner", runner).stdout.splitlines())
        for place, runner in ((location, "hadoop"), (store, "inline"))
    )
    assert there == here != []
    names = {job["name"].split()[1] for job in hadoop.applications()[earlier:]}
    assert {"rank", "index", "user"} <= names


def test_damage_that_a_task_meets_reaches_the_user(hadoop, site):
    location = hadoop.new_store()
    mrcrawl("inject", site.url("/"), "-o", location, "--runner", "inline")
    storage = open_storage(location)
    for entry in list(storage.list("urls")):
        storage.write(entry.path, b"not Parquet")

    once = [f"--hadoop-property=mapreduce.{kind}.maxattempts=1" for kind in ("map", "reduce")]
    failed = mrcrawl("crawl", "-o", location, *FLAGS, *ALL_ON_THE_CLUSTER, *once, status=1)

    assert re.search(r"mrcrawl: The \w+ job failed", failed.stderr)
    assert "Traceback" not in failed.stderr
    assert re.search(r"urls/\S+\.parquet.*mrcrawl check \S+ --repair", failed.stderr)


def test_the_scout_runs_on_the_nodes(hadoop, chromium, new_board):
    board, location = new_board("plain", old=15), hadoop.new_store()
    command = [*MRCRAWL, "crawl", board.seed, "-o", location, *FLAGS, "--browser", chromium]
    command += ["--node-package", "playwright"]
    for has_scripts in (True, False):
        subprocess.run(command, check=True)
        crawled = Store(location)
        assert board.missing(row["text"] for row in rows(crawled, "pages").values()) == []
        assert (bool(board.scripts()), board.forbidden()) == (has_scripts, [])
        assert shortest_pause(board) >= DELAY
        assert crawled.health() == []
        board.next_day()
