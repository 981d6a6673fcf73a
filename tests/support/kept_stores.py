"""A store with two days of two sites, and ways to damage it and to look into its files."""

import gzip
import io
import shutil
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import documents
import pyarrow.parquet as pq
import pytest
from sites import LoopbackSite, Reply, crawl, page, redirect

from mrcrawl import Crawler, Settings, Store
from mrcrawl.driver.indexing import update_index
from mrcrawl.driver.ranking import rank
from mrcrawl.store.disk import DiskStorage

MARKER = "quillwort"
"""On the second site's pages, and nowhere else."""
DAYS_AGO = 100
SAME = "Peat bogs keep a record of the pollen that has fallen on them."
MORE = "<p>" + "It has grown on the hill for as long as anyone can remember. " * 9


@dataclass
class Web:
    ferns: LoopbackSite
    bogs: LoopbackSite
    store: Path

    def copy(self, to):
        return Path(shutil.copytree(self.store, to))


def serve_first_day(ferns, bogs):
    links = ["/a", "/b", "/copy", "/moved", "/dead", "/short", "/file?id=1", bogs.url()]
    ferns.serve("/", page("Ferns of the north", *links))
    ferns.serve("/a", page(f"The first version speaks of bracken.{MORE}", "/deep"))
    ferns.serve("/b", page("Hart's tongue grows on walls."), headers={"ETag": '"b"'})
    ferns.serve("/deep", page("Moonwort is rare.", "/deeper"))
    ferns.serve("/deeper", page("Adder's tongue is rarer."))
    ferns.serve("/copy", page(SAME))
    ferns.serve("/moved", redirect("/target", 301))
    ferns.serve("/target", page("Royal fern likes wet feet."))
    ferns.serve("/short", page("This notice of spleenwort lasts a day."))
    ferns.serve("/file?id=1", Reply(documents.pdf(), headers={"Content-Type": "application/pdf"}))
    ferns.serve("/from-bogs", Reply(documents.docx()))
    bogs.serve("/robots.txt", f"# {MARKER}\nUser-agent: *\nAllow: /")
    named = f'<a href="{ferns.url("/from-bogs")}">{MARKER} list</a>'
    away = f'<a href="http://127.0.0.240:9/{MARKER}">{MARKER}</a>'
    bogs.serve("/", page(f"Bogs and {MARKER}", "/x", "/y", "/s") + named + away)
    bogs.serve("/x", page(f"The {MARKER} lives under water.", title=MARKER))
    bogs.serve("/y", page(f"Sundews catch flies near the {MARKER}."))
    bogs.serve("/s", page(SAME))


@pytest.fixture(scope="session")
def two_days(tmp_path_factory):
    """The first day is long ago. On the second, a page has changed, one is new, and one gone."""
    with ExitStack() as stack:
        ferns, bogs = (stack.enter_context(LoopbackSite(f"127.0.0.{n}")) for n in (231, 232))
        serve_first_day(ferns, bogs)
        store, now = tmp_path_factory.mktemp("two-days") / "store", time.time
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(time, "time", lambda: now() - DAYS_AGO * 86400)
            crawl(store, ferns.url(), bogs.url(), bogs.url("/never-there"), buckets=2)
        ferns.serve("/a", page(f"The second version speaks of horsetails.{MORE}", "/deep"))
        ferns.routes["/"].body += '<a href="/new">/new</a>'
        ferns.serve("/new", page("Polypody has just come."))
        ferns.serve("/short", "Not found", 404)
        crawl(store, refresh=True)
        with Crawler(store, Settings(runner="inline")).session() as session:
            rank(session)
            update_index(session)
        yield Web(ferns, bogs, store)


def shown(store, history=True):
    """What users read of a store, but for times and places."""
    store = Store(store)
    columns = {
        "pages": "url title text main_text format filename parent depth duplicate_of digest",
        "urls": "url state reason http_status depth parent seed redirect_to",
        "links": "source target anchor kind",
        "seeds": "url",
    }
    found = {name: store.table(name, columns=wanted.split()) for name, wanted in columns.items()}
    if history:
        for since in (1, 2):
            found[f"changes {since}"] = (
                store.changes(since).read_all().select(["url", "change", "difference"])
            )
    tables = {name: sorted(map(repr, rows.to_pylist())) for name, rows in found.items()}
    bodies = {page.url: store.body(page) for page in store.pages()}
    counts = {name: n for name, n in store.commit.counts.items() if not name.startswith("rate/")}
    return tables | {"bodies": bodies, "counts": counts}


def files_with(word, store):
    """The files of a store that hold a word, unpacked."""
    found = []
    for path in filter(Path.is_file, store.rglob("*")):
        data = path.read_bytes()
        if path.suffix == ".gz":
            data = gzip.decompress(data)
        elif path.suffix == ".parquet":
            data += repr(pq.read_table(io.BytesIO(data)).to_pylist()).encode()
        if word.encode() in data.lower():
            found.append(path.relative_to(store).as_posix())
    return found


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip(path):
    """Change a byte among the first values, or in the last record's checksum."""
    data = bytearray(path.read_bytes())
    data[-6 if path.suffix == ".gz" else min(45, len(data) // 4)] ^= 0x55
    path.write_bytes(data)


def as_if_killed(store, monkeypatch, *moments):
    """Copy a store just before each `(method, path)` of its storage is first called.

    A path is matched by its start. The list that is returned fills as a command runs.
    """
    copies, waiting = [], set(moments)

    def watch(name):
        method = getattr(DiskStorage, name)

        def watched(storage, path, *rest):
            for moment in [m for m in waiting if m[0] == name and path.startswith(m[1])]:
                waiting.remove(moment)
                copies.append(Path(shutil.copytree(store, f"{store}-killed-{len(copies)}")))
            return method(storage, path, *rest)

        monkeypatch.setattr(DiskStorage, name, watched)

    for name in {name for name, _ in moments}:
        watch(name)
    return copies
