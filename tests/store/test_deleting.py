"""mrcrawl deletes only what it wrote, and no WARC file whose commit has gone missing."""

import re
import shutil
import tarfile
from pathlib import Path

import pytest
from sites import outcome, page

from mrcrawl import Crawler, Settings, Store

RELEASED = Path(__file__).parents[1] / "released"
FOLDERS = """drafts tmp downloading inbox private warc urls pages links index logs commits parts
    mrcrawl-work mrcrawl-work/drafts mrcrawl-work/run mrcrawl-work/run/mine tmp/mine""".split()
NAMES = ["notes.txt", "seeds.json", "00000099-minutes.parquet", "old.warc.gz", "downloading"]


@pytest.fixture
def home(site):
    site.serve("/", page("Ferns", "/a"))
    site.serve("/a", page("Mosses"))
    return site


def released(folder, name="finished"):
    with tarfile.open(RELEASED / "stores.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / name


def save(*paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    return paths


def lost(paths):
    return [path for path in paths if not (path.is_file() and path.read_text() == "mine")]


def index_and_rank(command, store):
    command("search", store, "ferns")
    command("rank", store, "--runner=inline")
    command("index", store, "--runner=inline")


def test_users_files_survive_in_every_folder(home, store, command, clock):
    for name in ("drafts", "tmp"):
        (store / name).mkdir(parents=True)
    command.crawl(store, home.url())
    mine = save(*(store / folder / name for folder in FOLDERS for name in NAMES))

    warc = next((store / "warc").glob("0*.warc.gz"))
    mine += save(warc.with_suffix(""), warc.with_suffix(".gz.cdx"))

    clock.hours = 48
    index_and_rank(command, store)
    command.crawl(store)

    assert not lost(mine)
    assert Store(store).commit.pages == 2


def test_users_files_survive_in_a_released_store(tmp_path, command):
    store = released(tmp_path)
    mine = save(*(store / folder / name for folder in FOLDERS for name in NAMES))
    index_and_rank(command, store)
    assert not lost(mine)


def test_files_named_like_work_folders_survive(home, store, command):
    command.crawl(store, home.url())
    mine = save(store / "tmp", store / "drafts", store / "downloading")
    index_and_rank(command, store)
    assert not lost(mine)


def test_what_a_symlink_leads_to_survives(home, store, command, tmp_path):
    """That includes another store's files, whose names are mrcrawl's own."""
    other = tmp_path / "other"
    command.crawl(store, home.url())
    command.crawl(other, home.url())
    mine = save(*(tmp_path / "elsewhere" / name for name in NAMES))
    theirs = contents(other)
    links = {"warc/more": other / "warc", "urls/more": other / "urls"}
    for name in ("drafts", "tmp", "mrcrawl-work/drafts", "mrcrawl-work/run", "inbox", "private/x"):
        links[name] = tmp_path / "elsewhere"
    for name, target in links.items():
        shutil.rmtree(store / name, ignore_errors=True)
        (store / name).parent.mkdir(exist_ok=True)
        (store / name).symlink_to(target)

    index_and_rank(command, store)
    command.crawl(store, "--refresh")

    assert not lost(mine)
    assert contents(other) == theirs
    assert [name for name in links if not (store / name).is_symlink()] == []


def contents(folder, pattern="*"):
    return {path.name: path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}


def take_commits(store, first):
    """Remove the commits from a number on, and return them."""
    taken = {p: p.read_bytes() for p in (store / "commits").iterdir() if int(p.stem) >= first}
    for path in taken:
        path.unlink()
    return taken


def follow_advice(said, store, commits):
    last = re.search(r"delete the commits after commits/(\d+)\.json", said)[1]
    take_commits(store, int(last) + 1)
    for path, data in commits.items():
        path.write_bytes(data)
    assert f"{store}/set-aside" in said and "set-aside/warc back to warc" in said
    for path in (store / "set-aside/warc").iterdir():
        path.rename(store / "warc" / path.name)
    restored = Store(store)
    assert all((store / path).is_file() for path in restored.commit.paths())


@pytest.mark.parametrize("missing", ["the last download", "the last pass"])
def test_warc_files_of_missing_commits_are_set_aside(missing, home, store, command):
    command.crawl(store, home.url())
    first = Store(store).commit.number + 1
    home.serve("/a", page("Lichens"))
    command.crawl(store, "--refresh")
    warcs, expected = contents(store, "*.warc.gz"), outcome(Store(store))
    if missing == "the last download":
        newest = max((store / "warc").rglob("*.gz"), key=lambda path: path.stat().st_mtime_ns).name
        first = min(int(p.stem) for p in (store / "commits").iterdir() if newest in p.read_text())
    commits = take_commits(store, first)

    said = command("search", store, "ferns").err

    assert contents(store, "*.warc.gz") == warcs
    follow_advice(said, store, commits)
    assert outcome(Store(store)) == expected


def test_no_number_of_missing_commits_loses_a_warc_file(home, store, command, tmp_path):
    """The copy is taken in mid-crawl, and has the files of later rounds too."""
    command.crawl(store, home.url())
    first, early = Store(store).commit.number + 1, tmp_path / "early"
    home.serve("/a", lambda _: shutil.copytree(store, early) and page("Lichens"))
    command.crawl(store, "--refresh")
    shutil.copytree(store / "warc", early / "warc", dirs_exist_ok=True)
    warcs = contents(store, "*.warc.gz")
    for number in range(first, Store(early).commit.number + 2):
        copy = shutil.copytree(early, tmp_path / str(number))
        take_commits(copy, number)
        with Crawler(copy, Settings(runner="inline")).session():
            pass
        assert warcs.items() <= contents(copy, "*.warc.gz").items(), number


def test_released_store_with_missing_commits(tmp_path, command):
    store = released(tmp_path)
    warcs, expected = contents(store, "*.warc.gz"), outcome(Store(store))
    commits = take_commits(store, 8)

    said = command("search", store, "fern").err

    assert contents(store, "*.warc.gz") == warcs
    follow_advice(said, store, commits)
    assert outcome(Store(store)) == expected
