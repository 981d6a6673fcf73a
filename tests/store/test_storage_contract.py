"""One suite for every storage: disk, real HDFS, and S3 as moto serves it."""

import io
import json
import random
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from services import serving

from mrcrawl.base.errors import CrawlError, StoreBusyError, UsageError
from mrcrawl.runners.running import stop_abandoned
from mrcrawl.store import lease
from mrcrawl.store.storage import WORK_FOLDER, open_storage

REMOTE = ["aws", pytest.param("hadoop", marks=pytest.mark.hadoop)]


@pytest.fixture(params=["disk", *REMOTE])
def storage(request, tmp_path):
    if request.param == "disk":
        return open_storage(str(tmp_path / "store"))
    return open_storage(request.getfixturevalue(request.param).new_store())


@pytest.fixture(params=REMOTE)
def remote(request):
    return open_storage(request.getfixturevalue(request.param).new_store())


def paths(storage, folder=""):
    return sorted(entry.path for entry in storage.list(folder))


def test_a_file_is_read_whole_or_by_range(storage):
    storage.write("a/b/c", b"0123456789")

    assert storage.read("a/b/c") == b"0123456789"
    assert storage.read("a/b/c", 3) == b"3456789"
    assert storage.read("a/b/c", 3, 2) == b"34"
    assert storage.read("a/b/c", 8, 100) == b"89"
    assert storage.read("a/b/c", 3, 0) == b""
    assert storage.read("a/b/c", 10, 5) == storage.read("a/b/c", 50, 5) == b""


def test_an_empty_file_is_a_file(storage):
    storage.write("empty", b"")

    assert storage.exists("empty")
    assert storage.read("empty") == b""
    with storage.open("empty") as file:
        assert file.read() == b""


def test_a_missing_file_is_not_found(storage):
    storage.write("folder/file", b"x")

    with pytest.raises(FileNotFoundError):
        storage.read("folder/other")
    with pytest.raises(FileNotFoundError):
        storage.open("other/file")
    assert not storage.exists("folder/other")
    assert not storage.exists("folder")


def test_create_replaces_a_file_and_a_failed_one_leaves_nothing(storage):
    storage.write("file", b"a long first version")
    storage.write("file", b"second")
    with pytest.raises(ZeroDivisionError), storage.create("broken") as file:
        file.write(b"half")
        raise ZeroDivisionError

    assert storage.read("file") == b"second"
    assert paths(storage) == ["file"]


def test_of_many_who_publish_one_name_one_wins(storage):
    def publish(data):
        try:
            storage.publish("commits/1", data)
        except FileExistsError:
            return None
        return data

    with ThreadPoolExecutor(4) as pool:
        winners = list(filter(None, pool.map(publish, [b"a", b"b", b"c", b"d"])))

    assert winners == [storage.read("commits/1")]
    assert publish(winners[0]) is None
    assert paths(storage) == ["commits/1"]


def test_list_and_delete_keep_to_their_folder(storage):
    before = time.time()
    for path in ("urls/0/a", "urls/1/b", "urls-old/c", "urls.txt"):
        storage.write(path, b"123")

    assert paths(storage, "urls") == ["urls/0/a", "urls/1/b"]
    assert paths(storage, "none") == paths(storage, "urls.txt") == []
    for entry in storage.list(""):
        assert entry.size == 3
        assert before - 2 < entry.modified_at < time.time() + 2

    storage.delete("urls")
    storage.delete("none")
    assert paths(storage) == ["urls-old/c", "urls.txt"]
    storage.delete("urls.txt")
    assert paths(storage) == ["urls-old/c"]


def test_odd_names_survive_and_the_uri_reaches_the_same_folder(storage):
    inner = open_storage(f"{getattr(storage, 'hadoop_uri', storage.uri)}/招标 50%25 #1")
    inner.write("a b/公告 100% +&?.txt", b"text")

    assert open_storage(inner.uri).read("a b/公告 100% +&?.txt") == b"text"
    assert paths(storage) == ["招标 50%25 #1/a b/公告 100% +&?.txt"]


def test_a_large_file_seeks_like_any_other(storage):
    generator = random.Random(4)
    data = generator.randbytes(9 * 2**20)
    storage.write("large", data)

    expected = io.BytesIO(data)
    with storage.open("large") as file:
        for _ in range(8):
            offset, size = generator.randrange(len(data)), generator.choice([1, 9999, 3 * 2**20])
            assert file.seek(offset) == expected.seek(offset)
            assert file.read(size) == expected.read(size)
        file.seek(-5, io.SEEK_END)
        assert file.read() == data[-5:]
        file.seek(2 * 2**20 - 3)
        assert file.read() == data[2 * 2**20 - 3 :]


@pytest.mark.parametrize("rows", [3, 3000])
def test_parquet_is_written_and_read_in_place(storage, rows):
    generator = random.Random(rows)
    table = pa.table({"n": range(rows), "body": [generator.randbytes(1000) for _ in range(rows)]})
    with storage.create("pages/0.parquet") as file:
        pq.write_table(table, file, row_group_size=1000)

    with storage.open("pages/0.parquet") as file:
        assert pq.ParquetFile(file).read().equals(table)


def test_of_two_writers_the_second_is_refused_until_the_first_ends(storage):
    other = open_storage(storage.uri)
    assert not other.is_leased()
    with storage.lease() as held:
        assert other.is_leased()
        with pytest.raises(StoreBusyError, match="another mrcrawl"), other.lease():
            pass
        held.check()

    assert not other.is_leased()
    with other.lease() as held:
        held.check()


def test_of_writers_who_start_together_one_gets_the_lease(storage):
    tried = threading.Barrier(4)

    def contend(_):
        try:
            with storage.lease():
                tried.wait(30)
                return True
        except StoreBusyError:
            tried.wait(30)
            return False

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(contend, range(4))) == 1


def test_a_killed_writer_on_this_machine_frees_the_store_at_once(storage):
    program = (
        "import sys; from mrcrawl.store.storage import open_storage\n"
        "with open_storage(sys.argv[1]).lease(): print(flush=True); input()"
    )
    command = [sys.executable, "-c", program, storage.uri]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert storage.is_leased()
        writer.kill()

    assert not storage.is_leased()
    with storage.lease() as held:
        held.check()


def test_a_renewed_lease_outlasts_its_term(remote, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.05)
    with remote.lease():
        [claim] = (entry for entry in remote.list("leases") if "." not in entry.path)
        while max(entry.modified_at for entry in remote.list("leases")) < claim.modified_at + 1:
            time.sleep(0.05)
        monkeypatch.setattr(remote, "_now", lambda: claim.modified_at + lease.LEASE_SECONDS + 0.5)

        assert remote.is_leased()


def test_a_silent_writer_is_taken_over_and_finds_out(remote, monkeypatch):
    other = open_storage(remote.uri)
    monkeypatch.setattr(other, "_now", lambda: time.time() + lease.LEASE_SECONDS + 5)
    with remote.lease() as old:
        new = other.lease()
        held = new.__enter__()
        with pytest.raises(CrawlError, match="taken over"):
            old.check()

    held.check()
    assert remote.is_leased()
    new.__exit__(None, None, None)
    assert not remote.is_leased()


def test_files_of_others_beside_ours_are_left_alone(remote, monkeypatch):
    names = ["notes.txt", "2024.pdf", "00000002", "20240101", "old/00000001", "j-LIST"]
    folders = ["leases", "running", "drafts", f"{WORK_FOLDER}/drafts"]
    theirs = [f"{folder}/{name}" for folder in folders for name in names]
    with remote.lease() as held:
        for path in theirs:
            remote.write(path, b"\xff theirs")
        held.check()
        with pytest.raises(StoreBusyError), remote.lease():
            pass
    with remote.lease() as held:
        monkeypatch.setattr(remote, "_now", lambda: time.time() + 3600)
        remote.sweep_drafts()
        stop_abandoned(remote)
        held.check()

    assert paths(remote) == sorted([*theirs, "leases/00000003", "leases/00000003.released"])


@pytest.mark.hadoop
def test_an_old_draft_on_hdfs_is_swept(hadoop, monkeypatch):
    storage, draft = open_storage(hadoop.new_store()), f"{WORK_FOLDER}/drafts/{'a' * 32}"
    storage.write(draft, b"half")
    storage.sweep_drafts()
    assert paths(storage) == [draft]

    monkeypatch.setattr(storage, "_now", lambda: time.time() + 3600)
    storage.sweep_drafts()
    assert paths(storage) == []


def test_an_s3_answer_that_is_cut_short_is_asked_for_again(aws, faulty_aws):
    storage = open_storage(aws.new_store())
    faulty_aws.faults["PUT"] = ["unheard"] * 10
    storage.write("file", b"0123456789")
    faulty_aws.faults["GET"] = ["cut", "cut", None, "cut", None, *["unheard"] * 10]

    assert (storage.read("file"), storage.read("file", 2, 4)) == (b"0123456789", b"2345")
    assert paths(storage) == ["file"]
    faulty_aws.faults["GET"] = ["cut"] * 100
    with pytest.raises(ConnectionError, match="crawl/file"):
        storage.read("file")


CONFLICT = 409, b"<Error><Code>ConditionalRequestConflict</Code></Error>"


@pytest.mark.parametrize("fates", [[CONFLICT], ["unanswered"], ["unanswered", CONFLICT]])
def test_an_s3_put_that_conflicts_or_loses_its_answer_has_one_winner(aws, faulty_aws, fates):
    storage = open_storage(aws.new_store())
    faulty_aws.faults["PUT"] = [*fates]
    storage.publish("commits/1", b"first")
    faulty_aws.faults["PUT"] = [*fates]
    with pytest.raises(FileExistsError):
        storage.publish("commits/1", b"second")

    assert storage.read("commits/1") == b"first"


def test_a_missing_bucket_is_named(aws):
    with pytest.raises(OSError, match="no such bucket") as raised:
        open_storage("s3://no-such-bucket/crawl").read("commits/1")
    assert not isinstance(raised.value, FileNotFoundError)
    with pytest.raises(UsageError, match="name a bucket"):
        open_storage("s3:///crawl")


def test_missing_aws_credentials_are_named(aws, monkeypatch):
    storage = open_storage(aws.new_store())
    monkeypatch.setattr(storage._client._request_signer, "_credentials", None)

    with pytest.raises(PermissionError, match="aws configure"):
        storage.exists("file")


@pytest.mark.hadoop
def test_private_files_on_hdfs_are_for_their_owner_alone(hadoop, monkeypatch):
    location = hadoop.new_store()
    own = open_storage(location)
    own.write("private/cookies/a", b"secret")
    own.publish("private/b", b"secret")
    own.write("warc/a", b"open")
    monkeypatch.setenv("HADOOP_USER_NAME", "stranger")
    other = open_storage(location)

    assert other.read("warc/a") == b"open"
    for path in ("private/cookies/a", "private/b"):
        with pytest.raises(PermissionError, match="Permission denied"):
            other.read(path)


@pytest.mark.hadoop
def test_a_restricted_store_on_hdfs_is_for_its_owner_alone(hadoop, monkeypatch):
    location = hadoop.new_store()
    own, beside = open_storage(f"{location}/own"), open_storage(location)
    own.restrict()
    own.write("warc/a", b"secret")
    beside.write("note", b"open")
    monkeypatch.setenv("HADOOP_USER_NAME", "stranger")
    other = open_storage(location)

    assert (own.read("warc/a"), other.read("note")) == (b"secret", b"open")
    with pytest.raises(PermissionError, match="Permission denied"):
        other.read("own/warc/a")


class NameNode(BaseHTTPRequestHandler):
    """Answers as Hadoop 3.4 does in each of `server.states` in turn, and then stays in the last."""

    def answer(self):
        states = self.server.states
        state = states.pop(0) if len(states) > 1 else states[0]
        refusal = {"standby": "StandbyException", "observer": "ObserverRetryOnActiveException"}
        if state == "down":
            return
        if state == "standby" or (state == "observer" and self.command != "GET"):
            status, body = 403, {"RemoteException": {"exception": refusal[state], "message": state}}
        elif state == "observer" or "/crawl/file?" not in self.path:  # It has not caught up.
            missing = {"exception": "FileNotFoundException", "message": "File does not exist"}
            status, body = 404, {"RemoteException": missing}
        else:
            status, body = 200, {"FileStatus": {"type": "FILE"}, "boolean": True}
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_PUT = do_DELETE = answer


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["standby"], ["active"]),
        (["observer"], ["active"]),
        (["standby", "standby", "active"], ["down"]),
        (["active", "active", "observer"], ["active"]),
    ],
)
def test_the_active_name_node_is_found_and_waited_for(monkeypatch, first, second):
    monkeypatch.setattr("mrcrawl.store.remote._RETRY_PAUSES", (0.01,) * 8)
    with serving(NameNode, states=[*first]) as one, serving(NameNode, states=[*second]) as two:
        storage = open_storage(f"webhdfs://{one.address},{two.address}/crawl")

        assert storage.exists("file")
        storage.delete("file")
        assert storage.exists("file")


@pytest.mark.hadoop
def test_a_name_node_that_is_down_is_passed_over(hadoop, closed_port):
    storage = open_storage(f"webhdfs://127.0.0.1:{closed_port},127.0.0.1:9870/crawls/two")
    storage.write("file", b"x")

    assert open_storage("hdfs:///crawls/two").read("file") == b"x"


def test_an_hdfs_that_does_not_answer_is_named(closed_port):
    with pytest.raises(ConnectionError, match=f"WebHDFS at 127.0.0.1:{closed_port} does not"):
        open_storage(f"webhdfs://127.0.0.1:{closed_port}/crawl").exists("file")


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]
