"""On the local runner, downloads go on beside merges and beside slow transfers."""

import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import Future

import pytest
from graphs import random_web, search
from processes import strays
from sites import Reply, crawl, page, redirect, rows, shortest_pause

from mrcrawl import Crawler, Settings, Store
from mrcrawl.base.errors import JobError
from mrcrawl.cli.main import main
from mrcrawl.driver import pipeline
from mrcrawl.driver.progress import Ending
from mrcrawl.driver.round import Round
from mrcrawl.driver.session import Session
from mrcrawl.runners.local import LocalRunner

PATIENCE = 30
"""Only a test that fails waits so long."""

# Parsing is slow until a request has come in the middle of it.
SLOW_PARSING = """
import pathlib, time
folder = pathlib.Path({folder!r})
def after_parse(page):
    (folder / "parsing").touch()
    give_up_at = time.monotonic() + 1
    while not (folder / "overlapped").exists() and time.monotonic() < give_up_at:
        time.sleep(0.01)
    (folder / "parsing").unlink(missing_ok=True)
"""


@pytest.fixture(autouse=True)
def _short_gaps(monkeypatch):
    monkeypatch.setattr(LocalRunner, "gap_seconds", 0.05)


def run(store, *seeds, **settings):
    settings = {
        "runner": "local",
        "tasks": 2,
        "delay": 0,
        "round_seconds": 0.3,
        "buckets": 4,
        **settings,
    }
    return Crawler(store, Settings(**settings)).run(seeds)


def until(event, reply):
    """A route that answers once the event is set, and with an error if it never is."""
    return lambda _: reply if event.wait(PATIENCE) else Reply("Held up", 400)


def then(action, reply):
    """A route that does something before it answers."""

    def route(_):
        action()
        return reply

    return route


def chain(site, length):
    """Pages that take a round each. Return their paths."""
    paths = ["/", *(f"/{number}" for number in range(1, length))]
    for path, following in zip(paths, [*paths[1:], "/"], strict=True):
        site.serve(path, page(path, following))
    return paths


@pytest.mark.slow
def test_overlapping_rounds_equal_a_breadth_first_search(new_site, store, tmp_path, monkeypatch):
    monkeypatch.setattr(LocalRunner, "urls_per_task", 3)
    chance, sites = random.Random(1), [new_site() for _ in range(4)]
    web = random_web(chance, sites, 30)
    seeds, hooks = chance.sample(list(web), 8), tmp_path / "hooks.py"
    hooks.write_text(SLOW_PARSING.format(folder=str(tmp_path)))

    def note_overlap():
        if (tmp_path / "parsing").exists():
            (tmp_path / "overlapped").touch()

    for site in sites:
        for path, reply in site.routes.items():
            reply.wait = 0.2 * (chance.random() < 0.2)
            site.serve(path, then(note_overlap, reply))

    run(store, *seeds, scope="any", depth=3, delay=0.03, round_seconds=0.15, hooks=[hooks])

    depths, found = search(web, seeds, 3), rows(Store(store), "urls")
    fetched = sorted(url for url, depth in depths.items() if depth <= 3)
    assert {url: row["depth"] for url, row in found.items()} == depths
    assert sorted(url for url, row in found.items() if row["state"] != "waiting") == fetched
    assert sorted(site.url(path) for site in sites for path in site.paths()) == fetched
    assert min(map(shortest_pause, sites)) >= 0.029
    assert (tmp_path / "overlapped").exists()
    assert not strays(store)


def test_slow_transfer_keeps_only_its_own_host_waiting(new_site, store):
    """It ends only when another host has had four rounds, and a late seed has had its turn."""
    slow, fast, late, through = new_site(), new_site(), new_site(), threading.Event()
    slow.serve("/big", until(through, page("Big")))
    slow.serve("/small", page("Small"))
    paths, injected = chain(fast, 4), []
    fast.routes["/"].headers["Set-Cookie"] = "session=1"
    fast.serve("/robots.txt", "User-agent: *\nCrawl-delay: 0.2")

    def inject():
        while Store(store).commit.pages < len(paths) and not fast.closed.wait(0.05):
            pass
        time.sleep(0.3)  # The crawl has nothing left but the slow transfer.
        injected.append(Crawler(store).inject(late.url()))

    fast.serve(paths[-1], then(threading.Thread(target=inject).start, page("End")))
    late.serve("/", then(through.set, page("Late")))

    run(store, slow.url("/big"), slow.url("/small"), fast.url(), depth=9, timeout=600, tasks=1)

    assert {row["state"] for row in rows(Store(store), "urls").values()} == {"done"}
    assert (slow.paths(), late.paths(), injected) == (["/big", "/small"], ["/"], [None])
    assert shortest_pause(slow) >= 0
    assert [request.path for request in fast.requests] == ["/robots.txt", *paths]
    assert {request.headers["Cookie"] for request in fast.requests[2:]} == {"session=1"}
    assert shortest_pause(fast) >= 0.199
    assert not strays(store)


def test_robots_txt_that_redirects_to_a_busy_host_is_fetched_afterwards(new_site, store):
    slow, moved, fast, through = new_site(), new_site(), new_site(), threading.Event()
    slow.serve("/", until(through, page("Big")))
    moved.serve("/robots.txt", redirect(slow.url("/rules")))
    moved.serve("/", page("Moved"))
    fast.serve(chain(fast, 3)[-1], then(through.set, page("End")))

    run(store, slow.url(), moved.url(), fast.url(), timeout=600, buckets=64)

    assert (slow.paths(), moved.paths()) == (["/", "/rules"], ["/"])
    assert shortest_pause(slow) >= 0


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["pause", "Ctrl-C"])
def test_stopping_breaks_off_a_lingering_transfer_and_keeps_the_rest(stop, new_site, store):
    slow, fast = new_site(), new_site()
    slow.serve("/", [Reply(page("Big"), wait=600), page("Big")])
    paths, after_round = chain(fast, 2), []

    def watch(progress):
        if progress.commit.pages == len(paths) and not after_round:
            after_round.append(progress)
            main(["pause", str(store)]) if stop == "pause" else os.kill(os.getpid(), signal.SIGINT)

    crawler = Crawler(store, Settings(delay=0, round_seconds=0.3, timeout=600), watch=watch)
    if stop == "pause":
        crawler.run([slow.url(), fast.url()])
    else:
        with pytest.raises(KeyboardInterrupt):
            crawler.run([slow.url(), fast.url()])

    assert after_round[0].ending == (Ending.PAUSED if stop == "pause" else Ending.INTERRUPTED)
    assert Store(store).info(slow.url()).attempts == 0
    assert not strays(store)
    assert crawl(store).commit.pages == len(paths) + 1
    assert (slow.paths(), fast.paths()) == (["/", "/"], paths)


def test_failed_update_repeats_no_request_even_of_the_download_beside_it(site, store, monkeypatch):
    monkeypatch.setattr(LocalRunner, "urls_per_task", 4)
    monkeypatch.setattr(LocalRunner, "gap_seconds", 5.0)
    paths, start, update = [f"/{number}" for number in range(10)], Session.start, Future()

    def fail(_):
        if len(site.paths()) == 6:
            update.set_exception(JobError("The update failed."))
        return Reply(page(), wait=0.15 * update.done())

    site.serve("*", fail)
    with monkeypatch.context() as patch, pytest.raises(JobError, match="The update failed"):
        patch.setattr(Session, "start", lambda s, j: update if j.name == "update" else start(s, j))
        run(store, *map(site.url, paths), tasks=1, round_seconds=60)

    assert 6 <= len(site.paths()) <= 8
    assert crawl(store).commit.pages == len(paths)
    assert sorted(site.paths()) == paths
    assert not strays(store)


@pytest.mark.slow
def test_killed_worker_repeats_only_what_came_after_its_last_part(
    new_site, store, tmp_path, monkeypatch
):
    """The short site's end makes the list hand in a part, while the other's request is out."""
    long, short, noted, hooks = new_site(), new_site(), threading.Event(), tmp_path / "hooks.py"
    paths, note = [f"/{number}" for number in range(4)], pipeline.Pipeline._note

    def noting(self, part):
        note(self, part)
        if part.receipt.events["ok"] and part.busy is None:
            noted.set()

    def kill():
        noted.wait(PATIENCE)
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)

    monkeypatch.setattr(pipeline.Pipeline, "_note", noting)
    hooks.write_text(
        "import os, pathlib\n"
        "def before_request(request):\n"
        f"    pathlib.Path({str(tmp_path / 'pid')!r}).write_text(str(os.getppid()))\n"
    )
    reached = threading.Event()
    short.serve("/", until(reached, page("Short")))
    long.serve("*", lambda request: page(request.path))
    long.serve("/2", [then(lambda: (reached.set(), kill()), page()), page("/2")])

    run(store, short.url(), *map(long.url, paths), tasks=1, round_seconds=60, hooks=[hooks])

    assert Store(store).commit.pages == len(paths) + 1
    assert Counter(long.paths()) == Counter([*paths, "/2"])
    assert [request.path for request in short.requests] == ["/robots.txt", "/"]
    assert not strays(store)


def test_round_takes_over_from_one_that_is_still_running(new_site, store, monkeypatch):
    """The chain's last page releases the long site, whose first round would otherwise go on."""
    long, short, through = new_site(), new_site(), threading.Event()
    many, paths = [f"/{number}" for number in range(200)], chain(short, 3)
    short.serve(paths[-1], then(through.set, page("End")))
    long.serve("/robots.txt", "", headers={"Set-Cookie": "session=1"})
    long.serve("*", lambda _: Reply(page(), wait=0 if through.is_set() else 0.04))
    wait, taken_over, idle_waits = pipeline.wait, [], []
    take_parts = Round.take_parts

    def noting(self):
        taken_over.append(self.after is not None)
        return take_parts(self)

    def waiting(jobs, *arguments):
        idle_waits.append(any(job.done() for job in jobs))
        return wait(jobs, *arguments)

    monkeypatch.setattr(Round, "take_parts", noting)
    monkeypatch.setattr(pipeline, "wait", waiting)

    run(store, short.url(), *map(long.url, many), tasks=1, round_seconds=60, delay=0.002)

    assert any(taken_over)
    assert sum(idle_waits) <= 3, "the driver spins on a job that has ended"
    assert (sorted(long.paths()), short.paths()) == (sorted(many), paths)
    assert len(long.requests) == len(many) + 1
    assert {request.headers["Cookie"] for request in long.requests[1:]} == {"session=1"}
    assert shortest_pause(long) >= 0.001
    assert not strays(store)


def test_max_pages_counts_the_round_that_is_taken_over_from(new_site, store, monkeypatch):
    monkeypatch.setattr(LocalRunner, "urls_per_task", 6)
    monkeypatch.setattr(Round, "wants_successor", lambda *_: Store(store).commit.queued.total() > 6)
    sites = [new_site() for _ in range(2)]
    for site in sites:
        site.serve("*", lambda request: page(request.path))
        site.serve("/robots.txt", "", 404)
    first, second = ([site.url(f"/{number}") for number in range(6)] for site in sites)
    sites[0].serve("/5", then(lambda: Crawler(store).inject(second), Reply(page(), wait=0.7)))

    progress = run(store, *first, tasks=1, round_seconds=60, max_pages=7)

    assert progress.pages == served(sites) == 7


@pytest.fixture
def endless(new_site, monkeypatch):
    """Sites whose pages have 1,000 bytes, and a third of whose links are dead."""
    monkeypatch.setattr(LocalRunner, "urls_per_task", 3)

    def answer(request):
        if request.path.endswith(("c/", ".txt")):
            return Reply(b"", 404)
        body = page(request.path, *(f"{request.path}{name}/" for name in "abc"))
        return Reply(body.ljust(1000), wait=0.01)

    sites = [new_site() for _ in range(4)]
    for site in sites:
        site.serve("*", answer)
    return sites


def served(sites):
    return sum(request.status == 200 for site in sites for request in site.requests)


def test_max_pages_is_exact(endless, store):
    progress = run(store, *(site.url() for site in endless), depth=9, max_pages=17)

    assert progress.ending == Ending.PAGES
    assert progress.pages == Store(store).commit.pages == served(endless) == 17


def test_max_total_bytes_is_exact(endless, store):
    progress = run(store, endless[0].url(), depth=9, max_total_bytes=6500)

    assert progress.ending == Ending.BYTES
    assert progress.events["bytes"] == 7000
    assert Store(store).commit.pages == served(endless) == 7


def test_pages_that_a_failed_run_has_downloaded_count_towards_max_pages(
    endless, store, monkeypatch
):
    def fail(*_):
        raise JobError("The update failed.")

    with monkeypatch.context() as patch, pytest.raises(JobError):
        patch.setattr(pipeline, "BacklogUpdate", fail)
        crawl(store, *(site.url() for site in endless), max_pages=2)

    assert run(store, max_pages=3).pages == served(endless) == 3


@pytest.mark.parametrize("fault", ["disallowed", "dead"])
def test_links_that_give_no_page_cost_no_round_each(fault, site, store):
    site.serve("/robots.txt", "User-agent: *\nDisallow: /a" if fault == "disallowed" else "")
    site.serve("/", page("", *(f"/a{number}" for number in range(25)), "/y", "/z"))
    site.serve("/y", page("Y"))
    site.serve("/z", page("Z"))

    done = crawl(store, site.url(), max_pages=2)

    assert (done.commit.pages, done.commit.rounds) == (2, 2)
    assert len({"/y", "/z"} & set(site.paths())) == 1
