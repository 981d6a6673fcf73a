import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from services import SCRIPTS
from sites import crawl, outcome, page, redirect

from mrcrawl import Store

SCRIPT = SCRIPTS / "crawl-depths.sh"


@pytest.fixture(autouse=True)
def _command(monkeypatch):
    monkeypatch.setenv("MRCRAWL", str(Path(sys.executable).with_name("mrcrawl")))


@pytest.mark.slow
def test_depths_in_a_chain_equal_one_crawl(new_site, tmp_path):
    one, other = sites = new_site(), new_site()
    one.serve("/robots.txt", f"Sitemap: {one.url('/sitemap.xml')}")
    one.serve("/sitemap.xml", f"<urlset><url><loc>{one.url('/listed')}</loc></url></urlset>")
    one.serve("/", page("Home", "/moved", other.url("/xx")))
    one.serve("/moved", redirect("/new"))
    for site in sites:
        site.serve("*", lambda request: page(request.path, f"{request.path}x", "/"))
    store = tmp_path / "a store"
    flags = ["--runner", "inline", "--delay", "0", "--buckets", "2", "--refresh"]

    command = [SCRIPT, "3", one.url("/"), "-", "-o", store, *flags]
    subprocess.run(command, input=other.url("/"), text=True, check=True)

    chained = [sorted(site.paths()) for site in sites]
    for site in sites:
        site.requests.clear()
    whole = crawl(tmp_path / "whole", one.url("/"), other.url("/"), depth=3, buckets=2)
    assert outcome(Store(store)) == outcome(whole)
    assert chained == [sorted(site.paths()) for site in sites]
    assert {"/newxx", "/listedx"} < set(one.paths())


@pytest.mark.parametrize("words", [[], ["deep", "-o", "x"], ["2", "-o", "x", "--depth=3"]])
def test_a_wrong_call_gets_the_usage(words):
    done = subprocess.run([SCRIPT, *words], capture_output=True, text=True)

    assert (done.returncode, "usage:" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("ending", "status"), [("exit 0", 0), ("exit 1", 1), ("INT", 130), ("TERM", 143)]
)
def test_a_shared_cluster_is_ended_once_however_the_script_ends(tmp_path, ending, status):
    """The crawl here only leaves word of a cluster, as the EMR runner does."""
    signalled = not ending.startswith("exit")
    programs = {
        "mrcrawl": f'echo {tmp_path}/python >"$MRCRAWL_CLUSTER_FILE"; echo crawl\n'
        + ("exec sleep 60" if signalled else ending),
        "python": "echo end",
    }
    for name, text in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)

    with subprocess.Popen(
        [SCRIPT, "2", "-o", "store"],
        env=os.environ | {"MRCRAWL": str(tmp_path / "mrcrawl")},
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as script:
        first = script.stdout.readline()
        if signalled:
            script.send_signal(getattr(signal, f"SIG{ending}"))
        said = (first + script.stdout.read()).split()

    assert script.returncode == status
    assert said == ["crawl"] * (1 if status else 2) + ["end"]
