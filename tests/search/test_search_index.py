"""The index follows the crawl, on any storage."""

import random
import shutil

import pytest
from sites import crawl, json_lines, mrcrawl, page

from mrcrawl import Crawler, CrawlError, Store
from mrcrawl.cli.main import main
from mrcrawl.driver.indexing import update_index
from mrcrawl.records import Rank
from mrcrawl.search.searcher import Searcher
from mrcrawl.store import sweep
from mrcrawl.store.commit import Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import PAGES, RANKS


def index(store):
    with Crawler(store).session() as session:
        done = update_index(session)
    return done["indexed"], done["dropped"]


def found(store, query):
    return [hit.url.split("/", 3)[3] for hit in Searcher(Store(store)).search(query, 50).hits]


def write_rows(store, table, host, rows):
    with Crawler(store).session() as session:
        snapshot, receipt = Snapshot(session.storage, session.draft), Receipt()
        deltas = Deltas(snapshot, receipt)
        deltas.write(table, snapshot.bucket_of(host), rows)
        deltas.flush()
        session.draft.apply(receipt)
        session.writer.commit()


@pytest.fixture
def garden(site):
    site.serve("/", page("Welcome", "/a", "/b", "/c"))
    for name, text in {"a": "apple tree", "b": "birch tree", "c": "cedar tree"}.items():
        site.serve(f"/{name}", page(text))
    return site


def test_only_what_changed_is_indexed_again(garden, store):
    crawl(store, garden.url())
    assert index(store) == (4, 0)
    number = Store(store).commit.number
    assert (index(store), Store(store).commit.number) == ((0, 0), number)
    crawl(store, refresh=True)
    assert index(store) == (0, 0)

    garden.serve("/a", page("apricot tree"))
    garden.serve("/b", "Gone", 410)
    crawl(store, refresh=True)
    assert index(store) == (1, 1)
    assert (found(store, "apple OR birch"), found(store, "apricot")) == ([], ["a"])
    assert sorted(found(store, "tree")) == ["a", "c"]


def test_a_link_from_another_host_names_an_unchanged_page(garden, new_site, store):
    other = new_site()
    other.serve("/", f'<a href="{garden.url("/c")}">evergreen</a>')
    crawl(store, garden.url())
    index(store)
    crawl(store, other.url())
    assert index(store) == (2, 0)
    assert sorted(found(store, "evergreen")) == ["", "c"]


def test_a_version_that_is_read_again_is_indexed_again(garden, store):
    old = crawl(store, garden.url()).page(garden.url("/a"))
    write_rows(store, PAGES, garden.host, [old._replace(text="misread", main_text="misread")])
    index(store)
    assert found(store, "misread") == ["a"]
    Crawler(store).reparse()
    assert index(store) == (1, 0)
    assert (found(store, "misread"), found(store, "apple")) == ([], ["a"])


def test_pagerank_decides_between_equals(garden, store):
    crawl(store, garden.url())
    for best in "bc":
        ranks = [Rank(garden.url(f"/{n}"), 1, 0.8 if n == best else 0.1, 0, 0) for n in "abc"]
        write_rows(store, RANKS, garden.host, ranks)
        index(store)
        assert found(store, "tree")[0] == best


def test_many_updates_equal_one_build_and_leave_no_litter(garden, store, monkeypatch):
    monkeypatch.setattr(sweep, "GRACE_SECONDS", -1)
    names = "abcdefghijklmnopqrst"
    garden.serve("/", page("Welcome", *(f"/{name}" for name in names)))
    for name in names:
        garden.serve(f"/{name}", page(f"tree {name}0"))
    pages = [page for page in crawl(store, garden.url()).pages() if page.depth]
    chance, latest = random.Random(3), dict.fromkeys(names, 0)
    for step in range(1, 17):
        changed = chance.sample(pages, 2 if step < 12 else 15)
        texts = [f"tree {old.url[-1]}{step}" for old in changed]
        rows = [p._replace(text=t, main_text=t) for p, t in zip(changed, texts, strict=True)]
        write_rows(store, PAGES, garden.host, rows)
        latest |= {old.url[-1]: step for old in changed}
        index(store)
        assert sorted(found(store, "tree")) == list(names)
        current = " OR ".join(f"{name}{number}" for name, number in latest.items())
        assert sorted(found(store, current)) == list(names)
    named = {path for path in Store(store).commit.paths() if path.startswith("index/")}
    assert {f"index/{path.name}" for path in (store / "index").iterdir()} == named
    assert len(named) < 30


def test_search_builds_and_updates_the_index_on_the_default_runner(garden, store):
    crawl(store, garden.url(), runner="local", tasks=1)
    (hit,) = json_lines(mrcrawl("search", store, "birch", "--json").stdout)
    assert (hit["url"], hit["snippet"]) == (garden.url("/b"), "birch tree")


def test_search_says_when_it_cannot_update_the_index(garden, store, capsys):
    storage = crawl(store, garden.url()).storage
    with storage.lease():
        assert main(["search", str(store), "apple"]) == 1
    assert "no search index yet" in capsys.readouterr().err
    index(store)
    garden.serve("/a", page("apricot tree"))
    crawl(store, refresh=True)
    with storage.lease():
        assert main(["search", str(store), "apple"]) == 0
    printed = capsys.readouterr()
    assert "behind" in printed.err and "apple tree" in printed.out
    assert main(["search", str(store), "apricot"]) == 0
    assert "apricot tree" in capsys.readouterr().out


def test_a_searcher_refuses_an_index_that_is_missing_or_behind(garden, store):
    number = crawl(store, garden.url()).commit.number
    for allow_stale in (False, True):
        with pytest.raises(CrawlError, match=f"no search index yet. `mrcrawl index {store}`"):
            Searcher(Store(store), allow_stale=allow_stale)
    assert Store(store).commit.number == number

    index(store)
    garden.serve("/a", page("apricot tree"))
    crawl(store, refresh=True)
    with pytest.raises(CrawlError, match=f"behind the crawl. `mrcrawl index {store}`"):
        found(store, "apricot")
    [hit] = Searcher(Store(store), allow_stale=True).search("apple").hits
    assert hit.url == garden.url("/a")


def test_search_starts_no_cluster_job(garden, store, capsys):
    crawl(store, garden.url())
    with Crawler(store).session() as session:
        session.draft.settings.flags["runner"] = "hadoop"
        session.writer.commit()
    assert main(["search", str(store), "apple"]) == 1
    assert "run on hadoop" in capsys.readouterr().err


def test_a_store_without_pages_has_no_hits(site, store, capsys):
    crawl(store, site.url())
    assert main(["search", str(store), "apple"]) == 0
    assert (index(store), found(store, "apple")) == ((0, 0), [])
    assert capsys.readouterr().out == ""


def test_a_copied_store_is_searched_and_a_damaged_index_rebuilt(garden, store, tmp_path, capsys):
    crawl(store, garden.url())
    index(store)
    moved = shutil.move(store, tmp_path / "moved")
    assert found(moved, "cedar") == ["c"]
    (file := next((moved / "index").glob("*.idx"))).write_bytes(b"cut")
    assert main(["search", str(moved), "cedar"]) == 1
    assert f"{file} is damaged" in capsys.readouterr().err
    assert main(["index", str(moved), "--rebuild"]) == 0
    assert found(moved, "cedar") == ["c"]


@pytest.mark.slow
def test_a_store_on_s3(garden, aws, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    store = aws.new_store()
    crawl(store, garden.url())
    index(store)
    assert found(store, "apple") == ["a"]
    garden.serve("/a", page("apricot tree"))
    crawl(store, refresh=True)
    assert index(store) == (1, 0)
    assert (found(store, "apple"), found(store, "apricot")) == ([], ["a"])
