"""A crawl on three workers, one of which is cut off while it downloads."""

import subprocess
import time
from collections import Counter

import pytest
from nodes import WORKERS, too_soon
from sites import outcome

from mrcrawl import Store

pytestmark = pytest.mark.nodes

DELAY = 2.0
SLOW_PAGES = 70
"""For each site. They take a task longer than YARN takes to give up its node and rerun it."""


def test_a_worker_that_is_cut_off_changes_no_result_and_breaks_no_pause(nodes, tmp_path):
    def wait_for(condition):
        while not (found := condition()):
            assert driver.poll() is None, "the crawl ended too soon"
            assert time.time() < began + 900, "the crawl is stuck"
            time.sleep(0.5)
        return found

    def busy_worker():
        counts = Counter(r.node for r in nodes.requests(began) if r.path.startswith("/flat/"))
        return next((node for node in WORKERS.values() if counts[node] >= 10), None)

    seeds = [f"http://site{site}.test/" for site in range(1, 11)]
    seeds += [f"{seed}flat/{page}" for seed in seeds[:-1] for page in range(SLOW_PAGES)]
    (tmp_path / "seeds.txt").write_text("\n".join(seeds))
    crawl = ["crawl", tmp_path / "seeds.txt", "--depth", "1", "-o"]
    subprocess.run(nodes.mrcrawl(*crawl, tmp_path / "local", "--delay", "0"), check=True)

    began = time.time()
    flags = ["--runner", "hadoop", "--tasks", "3", "--delay", DELAY]
    driver = subprocess.Popen(nodes.mrcrawl(*crawl, "hdfs:///crawl", *flags))
    worker = wait_for(busy_worker)
    nodes.cut(worker)
    cut_at = time.time()
    its_hosts = {request.host for request in nodes.requests(began) if request.node == worker}
    wait_for(lambda: any(r.host in its_hosts and r.node != worker for r in nodes.requests(cut_at)))
    # Healing ends its old task, which must first have had its chance to do harm.
    taken_over_at = time.time()
    assert taken_over_at - cut_at < (SLOW_PAGES - 10) * (DELAY + 0.4), "it had no work left"
    wait_for(lambda: time.time() > taken_over_at + 10)
    nodes.heal(worker)
    assert driver.wait(900) == 0

    assert too_soon(nodes.requests(began), DELAY) == []
    copy = nodes.on_driver("hadoop", "fs", "-get", "-ignoreCrc", "/crawl", tmp_path / "cluster")
    subprocess.run(copy, check=True)
    expected = outcome(Store(tmp_path / "local"))
    assert outcome(Store(tmp_path / "cluster")) == expected
    assert len(expected) > len(seeds)
