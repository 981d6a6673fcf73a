"""Two attempts at one fetch list never make requests at the same time."""

import threading

import pytest
from sites import Reply, crawl, page

from mrcrawl.base.errors import JobError
from mrcrawl.download.claim import Claim
from mrcrawl.runners.local import InlineRunner
from mrcrawl.store.disk import DiskStorage

LEASE = 0.4
PATIENCE = 30


class CutOff(DiskStorage):
    """A store that a node can no longer reach: it refuses, or it never answers."""

    fault = None

    def exists(self, path):
        if self.fault:
            self.fault()
        return super().exists(path)


def refuse():
    raise ConnectionError


def claim(storage, lost=None, fetch_list=0):
    return Claim(storage, "round", fetch_list, LEASE, lost or threading.Event())


def test_claim_is_renewed_and_another_list_does_not_touch_it(tmp_path):
    storage, lost = DiskStorage(str(tmp_path)), threading.Event()
    with Claim(storage, "round", 0, 0.8, lost) as first, claim(storage, fetch_list=1) as other:
        assert not lost.wait(1.0)
        assert (first.holds(), first.attempt, other.attempt) == (True, 0, 0)


@pytest.mark.parametrize("fault", ["none", "refuses", "hangs"])
def test_successor_starts_only_when_the_first_attempt_has_been_told_to_stop(fault, tmp_path):
    storage, lost, back = CutOff(str(tmp_path)), threading.Event(), threading.Event()
    with claim(storage, lost) as first:
        storage.fault = {"none": None, "refuses": refuse, "hangs": back.wait}[fault]
        with claim(DiskStorage(str(tmp_path))) as second:
            assert (first.holds(), second.holds(), second.attempt) == (False, True, 1)
            assert lost.wait(PATIENCE)
        storage.fault = None
        back.set()
        with pytest.raises(JobError, match="another attempt has taken its fetch list"):
            first.check()


def test_claim_lapses_when_its_round_is_swept_away(tmp_path):
    storage, lost = DiskStorage(str(tmp_path)), threading.Event()
    with claim(storage, lost) as first:
        storage.delete("round")
        assert lost.wait(PATIENCE)
        assert not first.holds()


@pytest.mark.parametrize("fault", ["overtaken", "cut off"])
def test_download_that_loses_its_claim_breaks_off_and_asks_no_more(fault, site, store, monkeypatch):
    monkeypatch.setattr(InlineRunner, "lease_seconds", 2 * LEASE)
    paths = ["/1", "/2", "/3"]

    def lose(_):
        if fault == "overtaken":
            [first] = store.glob("**/claims/0000-0")
            first.with_name("0000-1").touch()
        else:
            monkeypatch.setattr(DiskStorage, "exists", lambda *_: refuse())
        return Reply(page(), wait=600)

    site.serve("*", page())
    site.serve("/2", [lose, page()])
    with pytest.raises(JobError, match="has stopped downloading"):
        crawl(store, *map(site.url, paths), timeout=600)

    assert site.paths() == ["/1", "/2"]
    assert not list(store.glob("**/parts/*"))
