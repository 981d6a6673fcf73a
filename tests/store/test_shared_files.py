"""Buckets that share files, and the manifest through which a task finds them."""

import random
from collections import defaultdict
from itertools import chain

import pytest

from mrcrawl.records import PageLink, URLInfo
from mrcrawl.store import deltas, snapshot
from mrcrawl.store.commit import Commit, FileRef, Receipt
from mrcrawl.store.disk import DiskStorage
from mrcrawl.store.manifest import Manifest, write_manifest
from mrcrawl.store.tables import LINKS, URLS


def manifest(storage, commit):
    sections = write_manifest(storage, "manifest", commit)
    return Manifest(storage, commit.buckets, True, commit.number, "manifest", sections)


@pytest.mark.parametrize("seed", range(2))
def test_buckets_read_as_plain_dicts(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(deltas, "_GROUP_ROWS", 5)
    monkeypatch.setattr(deltas, "_OWN_FILE_BYTES", 1500)
    monkeypatch.setattr(deltas, "_HELD_BYTES", 4000)
    monkeypatch.setattr(deltas, "MOST_BULKY_FILES", 3)
    monkeypatch.setattr(snapshot, "_SMALL_FILE_BYTES", seed % 2 * 2**20)
    chance, storage, commit = random.Random(seed), DiskStorage(str(tmp_path)), Commit(buckets=64)
    keys, buckets = [f"http://h/{n}" for n in range(20)], [0, 1, 15, 16, 50]
    urls, links = defaultdict(dict), defaultdict(dict)
    for step in range(10):
        receipt = Receipt()
        files = deltas.Deltas(manifest(storage, commit), receipt)
        for bucket in chance.sample(buckets, 4):
            files.compact(bucket)
            for key in (changed := chance.sample(keys, chance.choice([1, 2, 3, 15]))):
                urls[bucket][key] = URLInfo(key, str(bucket), depth=step)
                links[bucket][key] = [PageLink(key, t) for t in keys[: chance.randint(0, 3)]]
                files.write(LINKS, bucket, links[bucket][key] or [PageLink(key)])
            files.write(URLS, bucket, [urls[bucket][key] for key in changed])
            files.end_bucket()
        files.flush()
        commit.apply(receipt)

    reader, some = manifest(storage, commit), chance.sample(keys, 5)
    for bucket in [*buckets, 33, 63]:
        assert sorted(reader.rows(URLS, bucket)) == sorted(urls[bucket].values())
        assert set(reader.rows(URLS, bucket, some)) == {*map(urls[bucket].get, some)} - {None}
        assert sorted(reader.rows(LINKS, bucket)) == sorted(chain(*links[bucket].values()))
    shared = {file.start is not None for n in buckets for file in commit.files(URLS, n)}
    assert shared == {True, False}


def test_task_writes_one_file_for_any_number_of_small_buckets(tmp_path):
    view, receipt = snapshot.Snapshot(DiskStorage(str(tmp_path)), Commit(buckets=256)), Receipt()
    files = deltas.Deltas(view, receipt)
    files.spread(URLS, [URLInfo(f"http://h{n}/", f"h{n}") for n in range(1000)])
    files.flush()

    assert len(receipt.added) > 200
    assert len(receipt.paths()) == len(list(tmp_path.rglob("*.parquet"))) == 1


def test_task_reads_only_its_own_part_of_the_manifest(tmp_path, monkeypatch):
    storage, commit, sizes = DiskStorage(str(tmp_path)), Commit(buckets=1024), []
    for bucket in range(commit.buckets):
        commit.add(URLS, bucket, [FileRef(f"urls/{bucket}.parquet", 1, 2, 3)])
    reader, read = manifest(storage, commit), storage.read

    def counting(*arguments):
        sizes.append(len(data := read(*arguments)))
        return data

    monkeypatch.setattr(storage, "read", counting)

    assert reader.files(URLS, 700) == [FileRef("urls/700.parquet", 1, 2, 3)]
    assert sum(sizes) < (tmp_path / "manifest").stat().st_size / 50
