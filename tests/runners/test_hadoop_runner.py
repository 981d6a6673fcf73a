"""The Hadoop runner on a real cluster, with a job that does as it is told."""

import json
import logging
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from probing import opened, probe

from mrcrawl.base.errors import JobError, UsageError, WorkerLostError
from mrcrawl.runners import environment
from mrcrawl.store.storage import open_storage

TWICE = ["mapreduce.map.maxattempts=2"]


@pytest.fixture
def storage(hadoop):
    return open_storage(hadoop.new_store())


@pytest.mark.hadoop
def test_a_job_gets_its_inputs_whole_and_the_users_options(hadoop, tmp_path):
    storage = open_storage(f"{hadoop.new_store()}/招标")
    storage.write("note", b"from the store")
    (tmp_path / "file").write_text("shipped")
    options = {
        "jobconf": {"mapreduce.job.tags": "mine", "mapreduce.map.speculative": True, "a.b": "conf"},
        "cmdenv": {"COLOUR": "green"},
        "setup": [f"SHIPPED=$(cat {tmp_path}/file#shipped )", "export SHIPPED"],
    }
    (tmp_path / "mrjob.conf").write_text(json.dumps({"runners": {"hadoop": options}}))
    names = ["COLOUR", "SHIPPED", "a_b", "c_d", "mapreduce_map_speculative", "mapreduce_job_maps"]
    names += ["mapreduce_job_reduces"]
    settings = {"mrjob_conf": tmp_path / "mrjob.conf", "hadoop_property": ["c.d=flag"]}

    with opened(storage, runner="hadoop", **settings) as runner:
        asked = "\n".join(f"getenv {name}" for name in names)
        output = probe(runner, asked, "python\nread note\nbuckets 16", reducers=2)

    assert [output[name][0] for name in names] == [
        *("green", "shipped", "conf", "flag"),
        *("false", "2", "2"),
    ]
    assert output["python"] == [str(hadoop.home / "python")]
    assert output["note"] == ["from the store"]
    assert [output[bucket] for bucket in range(16)] == [0, 1] * 8
    assert "mine" in hadoop.applications()[-1]["applicationTags"].split(",")
    assert not list(storage.list("running"))


@pytest.mark.hadoop
def test_the_environment_is_uploaded_once_for_all_stores(hadoop, monkeypatch):
    with opened(open_storage(hadoop.new_store()), runner="hadoop") as runner:
        first = runner._upload_archives()
    monkeypatch.delattr(environment.Archive, "pack")
    storage = open_storage(hadoop.new_store())
    with opened(storage, runner="hadoop") as runner:
        assert runner._upload_archives() == first

    assert all(entry.path.startswith("leases/") for entry in storage.list(""))


@pytest.mark.hadoop
def test_a_user_without_a_home_keeps_the_environment_in_the_store(hadoop, monkeypatch):
    location = hadoop.new_store()
    own = open_storage(location)
    own.write("note", b"")
    own._request("PUT", "SETOWNER", owner="stranger")
    monkeypatch.setenv("HADOOP_USER_NAME", "stranger")

    with opened(open_storage(location), runner="hadoop") as runner:
        assert all(
            f"{own.hadoop_uri}/.mrcrawl/" in archive for archive in runner._upload_archives()
        )


@pytest.mark.hadoop
def test_a_node_with_another_python_is_reported(storage, tmp_path):
    python = tmp_path / "python"
    python.write_text("#!/bin/sh\necho 3.6\n")
    python.chmod(0o755)

    with opened(storage, runner="hadoop", node_python=str(python), hadoop_property=TWICE) as runner:
        with pytest.raises(WorkerLostError):
            probe(runner, "python", small=True)
        with pytest.raises(JobError, match=r"failed: a node's Python is not 3\..*--node-python"):
            probe(runner, "python")


@pytest.mark.hadoop
def test_a_death_over_the_memory_limit_is_reported(storage):
    with (
        opened(storage, runner="hadoop", task_memory_mb=1024, hadoop_property=TWICE) as runner,
        pytest.raises(JobError, match=r"memory limit \(.* of 1 GB .*Raise --task-memory-mb"),
    ):
        probe(runner, "hoard 1100")


@pytest.mark.hadoop
def test_a_task_with_400_threads_keeps_within_yarns_virtual_memory_limit(storage):
    with opened(storage, runner="hadoop", hadoop_property=TWICE) as runner:
        [[java, python]] = probe(runner, "threads 400")["threads"]

    assert java + python < 2.1 * runner.settings.task_memory_mb


@pytest.mark.hadoop
def test_asking_for_more_memory_than_a_container_has_is_reported(storage):
    with (
        opened(storage, runner="hadoop", task_memory_mb=100_000) as runner,
        pytest.raises(JobError, match="Lower --task-memory-mb"),
    ):
        probe(runner, "python")


@pytest.mark.hadoop
def test_a_long_task_outlives_the_timeout_that_ends_a_silent_one(storage, caplog):
    timeout = ["mapreduce.task.timeout=25000", "mapreduce.task.timeout.check-interval-ms=1000"]
    with opened(storage, runner="hadoop", hadoop_property=timeout) as runner:
        attempts = probe(runner, "work 35", "hang")

    assert (attempts["work"][0][-2:], attempts["hang"][0][-2:]) == ("_0", "_1")
    assert len(re.findall(r"map task \d failed or lost its node, and runs again", caplog.text)) == 1


@pytest.mark.hadoop
def test_stopping_one_job_kills_it_and_no_other(hadoop, storage, caplog):
    def interrupt_once_both_run():
        if len(hadoop.task_processes("--mapper")) == 2:
            raise KeyboardInterrupt

    caplog.set_level(logging.INFO, "mrcrawl")
    with opened(storage, runner="hadoop") as runner, ThreadPoolExecutor() as threads:
        other = threads.submit(probe, runner, "await go", reducers=0, small=True)
        with pytest.raises(KeyboardInterrupt):
            probe(runner, "sleep 600", watch=interrupt_once_both_run)
        storage.write("go", b"")
        assert other.result() == {"await": ["await", "go"]}, "a mapper's own output"

    jobs = {job["name"]: job for job in hadoop.applications()[-2:]}
    assert {name: job["finalStatus"] for name, job in jobs.items()} == {
        "mrcrawl probe sleep 600": "KILLED",
        "mrcrawl probe await go": "SUCCEEDED",
    }
    for name, job in jobs.items():
        assert re.search(rf"{name} is at http://\S+{job['id']}", caplog.text)
    assert not hadoop.task_processes()
    assert not list(storage.list("running"))


@pytest.mark.hadoop
def test_a_missing_hadoop_command_or_conf_file_is_named(storage, tmp_path):
    conf = tmp_path / "mrjob.conf"
    for text, message in [
        (None, "there is no file"),
        ("runners: [", "is not YAML"),
        ("runners: {hadoop: {hadoop_bin: /nowhere/hadoop}}", "/nowhere/hadoop` command was not"),
    ]:
        if text:
            conf.write_text(text)
        with (
            pytest.raises(UsageError, match=message),
            opened(storage, runner="hadoop", mrjob_conf=conf) as runner,
        ):
            probe(runner, "python")
    assert not list(storage.list("running"))


@pytest.mark.parametrize(("runner", "example"), [("hadoop", "hdfs:///"), ("emr", "s3://")])
def test_a_cluster_runner_refuses_a_store_on_disk(aws, tmp_path, runner, example):
    storage = open_storage(os.fspath(tmp_path))

    with pytest.raises(UsageError, match=f"such as {example}"), opened(storage, runner=runner):
        pass
