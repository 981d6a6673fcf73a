"""Every command says the same of a store on HDFS or S3 as of its copy on disk."""

import json

import pytest
from sites import json_lines, mrcrawl, outcome, page

from mrcrawl import Store
from mrcrawl.cli.main import main
from mrcrawl.store.storage import open_storage

FLAGS = ["--runner", "inline", "--delay", "0", "--buckets", "1"]


@pytest.fixture(
    params=[
        pytest.param("aws", marks=pytest.mark.slow),
        pytest.param("hadoop", marks=pytest.mark.hadoop),
    ]
)
def location(request):
    return request.getfixturevalue(request.param).new_store()


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(*words):
        assert main([*map(str, words)]) == 0
        return capfd.readouterr().out

    return run


def test_every_command_works_on_a_remote_store(location, run, site, store, tmp_path):
    def pause(request):
        """Never answered, so only the pause can end the first crawl with /a still waiting."""
        site.serve("/a", page("Ferns like shade", "/"))
        mrcrawl("pause", location)
        site.closed.wait()
        return ""

    site.serve("/robots.txt", "User-agent: *\nDisallow: /closed")
    site.serve("/", page("Home", "/a", "/closed"))
    site.serve("/a", pause)

    run("inject", site.url("/"), "-o", location, "--runner", "inline", "--buckets", "1")
    run("crawl", "-o", location, *FLAGS)
    paused = Store(location).info(site.url("/a"))
    assert (paused.state, paused.attempts) == ("waiting", 0)
    run("crawl", "-o", location)
    assert site.paths() == ["/", "/a", "/a"]
    crawled = outcome(Store(location))
    run("reparse", location)
    assert outcome(Store(location)) == crawled
    run("rank", location)
    run("index", location)

    remote, copy = open_storage(location), open_storage(str(store))
    for entry in remote.list(""):
        copy.write(entry.path, remote.read(entry.path))

    def same(command, *words):
        said = run(command, location, *words)
        assert said == run(command, store, *words)
        return said

    assert "robots.txt" in same("explain", site.url("/closed"))
    assert site.url("/a") in same("search", "shade")
    assert len(json_lines(same("changes"))) == 2
    assert all(row["pagerank"] for row in json_lines(run("export", location, "pages")))
    for table, count in {"pages": 2, "urls": 3, "links": 3, "hosts": 1, "seeds": 1}.items():
        assert len(json_lines(same("export", table))) == count
    assert json.loads(run("status", location, "--json"))["pages"] == 2
    run("mirror", location, tmp_path / "mirror")
    files = [path.read_text() for path in (tmp_path / "mirror").rglob("*.html")]
    assert page("Ferns like shade", "/") in files
