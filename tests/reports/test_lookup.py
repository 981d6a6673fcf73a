import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from mrcrawl.base import lookup
from mrcrawl.records import URLInfo
from mrcrawl.store import deltas, snapshot
from mrcrawl.store.commit import Commit, Receipt
from mrcrawl.store.storage import open_storage
from mrcrawl.store.tables import URLS
from mrcrawl.urls.identity import starts_of_spellings


@pytest.mark.parametrize(
    "hashing", [hash, lambda text: len(text or "")], ids=["true hashes", "colliding hashes"]
)
def test_an_index_finds_what_arrow_finds(monkeypatch, hashing):
    monkeypatch.setattr(lookup, "hash", hashing, raising=False)
    chance, index, keys = random.Random(1), lookup.Lookup(), []
    for _ in range(4):
        for size in (0, 1, *[50] * 12):
            values = [chance.choice([None, *map(str, chance.sample(range(20_000), 9))])] * 2
            values = pa.chunked_array([values * size], pa.string())
            expected = pc.index_in(values, pa.array(keys, pa.string()))
            assert index.places(values).to_pylist() == expected.to_pylist()
        keys += (more := [str(chance.randrange(20_000)) for _ in range(5000)])
        index.add(more)
    assert len(index._hashes) == 15_000


def test_prefixes_find_their_rows_in_every_row_group(tmp_path, monkeypatch):
    monkeypatch.setattr(deltas, "_GROUP_ROWS", 7)
    monkeypatch.setattr(snapshot, "_SMALL_FILE_BYTES", 0)
    session = "(S(abcdefghijklmnopqrstuvwx))"
    urls = [
        f"http://a.test/{f}{n}?p={p}" for f in ("", f"{session}/") for n in "12" for p in range(9)
    ]
    store = snapshot.Snapshot(open_storage(str(tmp_path)), Commit(buckets=1))
    files = deltas.Deltas(store, receipt := Receipt())
    files.write(URLS, 0, [URLInfo(url, "a.test") for url in urls])
    files.flush()
    store.commit.apply(receipt)

    starts = lookup.Prefixes(starts_of_spellings(f"http://a.test/{session}/2?utm_source=x"))
    assert sorted(row.url for row in store.rows(URLS, 0, starts)) == sorted(urls[9:])
