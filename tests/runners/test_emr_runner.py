"""The EMR runner against moto's server. No real EMR cluster is involved."""

import gzip
import json
import logging
import os
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import probing
import pytest
from probing import probe
from services import SCRIPTS
from sites import crawl, outcome, page

from mrcrawl import Store
from mrcrawl.base.errors import CrawlError, JobError, UsageError
from mrcrawl.runners import attempts, emr_api, environment
from mrcrawl.runners import emr as emr_runner
from mrcrawl.runners.running import Running, stop_abandoned
from mrcrawl.store.storage import open_storage

pytestmark = pytest.mark.slow

PYTHON = f"python{environment.PYTHON_VERSION}"


@pytest.fixture
def conf(tmp_path, monkeypatch, aws):
    def write(**options):
        options = {"check_cluster_every": 0.02, "python_bin": PYTHON, **options}
        (tmp_path / "mrjob.conf").write_text(json.dumps({"runners": {"emr": options}}))

    write()
    monkeypatch.setenv("MRJOB_CONF", str(tmp_path / "mrjob.conf"))
    return write


@pytest.fixture
def emr(conf, monkeypatch):
    from emr_steps import Emr

    service = Emr(monkeypatch)
    yield service
    service.close()


@pytest.fixture
def storage(aws):
    return open_storage(aws.new_store())


@pytest.fixture
def running_cluster(aws, emr):
    instances = {"MasterInstanceType": "m5.xlarge", "SlaveInstanceType": "m5.xlarge"}
    return aws.client("emr").run_job_flow(
        Name="theirs",
        ReleaseLabel="emr-7.1.0",
        Applications=[{"Name": "Hadoop"}],
        Instances=instances | {"InstanceCount": 1, "KeepJobFlowAliveWhenNoSteps": True},
    )["JobFlowId"]


def opened(storage, **settings):
    tiny = [environment.Archive(environment.CODE, {"file": b""})]
    return probing.opened(storage, lambda *_: tiny, runner="emr", **settings)


def option(step, name):
    return step.args[step.args.index(name) + 1]


def runs_until_killed(cluster, step):
    return "COMPLETED" if step.args[0] == "bash" else "RUNNING"


def job_steps(emr):
    return [step for cluster in emr.clusters for step in cluster.steps if step.args[0] != "bash"]


def interrupt():
    raise KeyboardInterrupt


def test_one_cluster_runs_every_step_and_is_ended(emr, storage, conf):
    def answer(cluster, step):
        open_storage(option(step, "-output")).write("part-00000", b'"done"\t1\n')
        return "COMPLETED"

    emr.run_step = answer
    conf(num_core_instances=2, tags={"team": "library"}, bootstrap=["sudo dnf -y install tree"])
    with opened(storage) as runner:
        assert runner.tasks == 6
        assert probe(runner, "a", "b", reducers=2) == probe(runner, "c", small=True) == {"done": 1}

    [launch], [cluster] = emr.launches, emr.clusters
    assert cluster.state == "TERMINATED"
    assert launch["ReleaseLabel"].startswith("emr-7.")
    assert launch["AutoTerminationPolicy"] == {"IdleTimeout": 20 * 60}
    assert {tag["Key"] for tag in launch["Tags"]} == {
        "team",
        "for-use-with-amazon-emr-managed-policies",
    }
    [bootstrap] = launch["BootstrapActions"]
    folder, _, name = bootstrap["ScriptBootstrapAction"]["Path"].rpartition("/")
    assert b"install tree" in open_storage(folder).read(name)

    large, small = cluster.steps
    assert (large.args[0], large.action_on_failure) == ("hadoop-streaming", "CONTINUE")
    assert {"mapreduce.map.speculative=false", "mapreduce.job.reduces=2"} <= set(large.args)
    assert "mapreduce.job.ubertask.enable=true" in small.args
    command = shlex.split(option(large, "-mapper"))
    assert command[1:3] == [environment.LAUNCHER, PYTHON]
    assert "mrcrawl.jobs.probe" in command
    inputs = open_storage(option(large, "-input"))
    assert [inputs.read(entry.path) for entry in inputs.list("")] == [b"a\n", b"b\n"]
    assert not list(storage.list("running"))


def test_jobs_run_side_by_side_on_one_cluster_and_stop_apart(emr, storage, monkeypatch, caplog):
    def cancel_once_both_run():
        if [step.state for step in job_steps(emr)] == ["RUNNING"] * 2:
            raise JobError("cancelled")

    packed, pack = [], environment.Archive.pack
    monkeypatch.setattr(environment.Archive, "pack", lambda self: packed.append(self) or pack(self))
    caplog.set_level(logging.INFO, "mrcrawl")
    emr.run_step = runs_until_killed
    with opened(storage) as runner, ThreadPoolExecutor() as threads:
        kept = threads.submit(probe, runner, "kept", reducers=0, small=True)
        cancelled = threads.submit(probe, runner, "cancelled", watch=cancel_once_both_run)
        assert str(cancelled.exception()) == "cancelled"
        steps = {step.name.removeprefix("mrcrawl probe "): step for step in job_steps(emr)}
        states = {name: step.state for name, step in steps.items()}
        steps["kept"].state = "COMPLETED"
        assert kept.result() == {}

    assert states == {"kept": "RUNNING", "cancelled": "CANCELLED"}
    assert "mapreduce.job.reduces=0" in steps["kept"].args
    [launch], [cluster] = emr.launches, emr.clusters
    assert (launch["StepConcurrencyLevel"], len(packed)) == (10, 1)
    assert (
        f"mrcrawl probe kept is step {steps['kept'].id} of EMR cluster {cluster.id}" in caplog.text
    )


def test_late_tasks_and_reruns_are_told_once(emr, storage, monkeypatch, caplog):
    def rerun_once_late():
        if "have not started" in caplog.text:
            [step] = job_steps(emr)
            folder = open_storage(option(step, "-input").removesuffix("/input"))
            for name in ("m_000000_0@one", "m_000001_0@two", "m_000001_1@three"):
                folder.write(f"attempts/attempt_17_0001_{name}", b"")
            if "runs again" in caplog.text:
                step.state = "COMPLETED"

    monkeypatch.setattr(attempts, "_LOOK_SECONDS", 0)
    monkeypatch.setattr(attempts, "_LATE_SECONDS", 0)
    caplog.set_level(logging.INFO, "mrcrawl")
    emr.run_step = runs_until_killed
    with opened(storage) as runner:
        probe(runner, "a", "b", watch=rerun_once_late)

    late, rerun = (r.message for r in caplog.records if r.name == attempts.__name__)
    assert late.startswith("mrcrawl probe a: 2 of its tasks have not started")
    assert rerun.endswith("map task 1 failed or lost its node, and runs again on three.")


def test_a_lost_network_does_not_end_a_job(emr, faulty_aws, storage):
    throttled = 400, b'{"__type": "ThrottlingException"}'
    faulty_aws.faults["DescribeStep"] = ["unheard"] * 8 + [throttled, (503, b""), "cut"]
    emr.run_step = runs_until_killed

    def check_the_lease():
        if not outages:
            outages.append(["unheard"] * 100)
            faulty_aws.faults["GET"] = outages[0]
        runner.lease.check()
        if not faulty_aws.faults["DescribeStep"]:
            job_steps(emr)[0].state = "COMPLETED"

    outages = []
    with opened(storage) as runner:
        assert probe(runner, "a", watch=lambda: job_steps(emr) and check_the_lease()) == {}

    assert outages == [[]]


@pytest.mark.parametrize("fate", ["unheard", "unanswered", "cut", (500, b"")])
def test_a_lost_answer_makes_no_second_cluster_or_step(emr, faulty_aws, storage, fate):
    faulty_aws.faults.update(RunJobFlow=[fate], AddJobFlowSteps=[None, fate])
    with opened(storage) as runner:
        probe(runner, "a")
        probe(runner, "a")

    assert [(c.state, len(c.steps)) for c in emr.clusters] == [("TERMINATED", 2)]


def test_a_cluster_that_is_listed_late_is_not_left_running(emr, faulty_aws, storage):
    faulty_aws.faults.update(RunJobFlow=["unanswered"], ListClusters=[(200, b"{}")] * 4)
    with opened(storage) as runner:
        probe(runner, "a")

    assert [cluster.state for cluster in emr.clusters] == ["TERMINATED"] * 2


@pytest.mark.parametrize("fates", [["unheard"] * 1000, [(400, b'{"__type": "AccessDenied"}')]])
@pytest.mark.parametrize("interrupted", [False, True])
def test_a_cluster_that_cannot_be_ended_is_reported_and_ended_by_the_next_run(
    emr, faulty_aws, storage, monkeypatch, caplog, fates, interrupted
):
    monkeypatch.setattr(emr_api, "_PATIENCE_SECONDS", 0.1)
    faulty_aws.faults["TerminateJobFlows"] = [*fates]
    with pytest.raises(KeyboardInterrupt if interrupted else CrawlError) as raised:  # noqa: SIM117
        with opened(storage) as runner:
            probe(runner, "a")
            if interrupted:
                interrupt()

    [cluster] = emr.clusters
    command = f"aws emr terminate-clusters --region us-east-1 --cluster-ids {cluster.id}"
    assert command in (caplog.text if interrupted else str(raised.value))
    faulty_aws.faults.clear()
    stop_abandoned(storage)
    assert cluster.state == "TERMINATED"


def test_no_cluster_is_started_without_a_job(emr, storage):
    with opened(storage):
        pass

    assert not emr.clusters


def test_a_failed_step_is_explained_from_its_log_and_the_cluster_ended(emr, storage):
    def fail(cluster, step):
        if step.args[0] == "bash":
            return "COMPLETED"
        log = b"Error: subprocess failed with code 93\nStreaming Command Failed!\n"
        open_storage(cluster.log_uri).write(
            f"{cluster.id}/steps/{step.id}/stderr.gz", gzip.compress(log)
        )
        return "FAILED"

    emr.run_step = fail
    with pytest.raises(JobError, match="system or processor is not"), opened(storage) as runner:
        probe(runner, "a")

    assert emr.clusters[0].state == "TERMINATED"


def test_a_cluster_that_dies_gives_its_reason(emr, storage):
    def die(cluster, step):
        cluster.terminate()
        return "CANCELLED"

    emr.run_step = die
    with pytest.raises(JobError, match=r"cluster j-\w+ has ended"), opened(storage) as runner:
        probe(runner, "a")


def test_ctrl_c_ends_a_cluster_that_was_started(emr, storage):
    emr.run_step = runs_until_killed
    with pytest.raises(KeyboardInterrupt), opened(storage) as runner:
        probe(runner, "a", watch=lambda: job_steps(emr) and interrupt())

    assert emr.clusters[0].state == "TERMINATED"
    stop_abandoned(storage)
    assert not list(storage.list("running"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_so_does_a_kill_or_a_closed_terminal(emr, storage, request, number):
    request.addfinalizer(partial(signal.signal, number, signal.signal(number, signal.SIG_DFL)))
    emr.run_step = runs_until_killed
    with pytest.raises(KeyboardInterrupt), opened(storage) as runner:
        probe(runner, "a", watch=lambda: job_steps(emr) and signal.raise_signal(number))

    assert emr.clusters[0].state == "TERMINATED"
    assert signal.getsignal(number) == signal.SIG_DFL


def test_ctrl_c_during_the_launch_does_not_lose_the_cluster(emr, storage, monkeypatch, request):
    start = emr_api.Emr.launch

    def interrupted_start(*arguments):
        os.kill(os.getpid(), signal.SIGINT)
        return start(*arguments)

    monkeypatch.setattr(emr_api.Emr, "launch", interrupted_start)
    # A test run in the background starts with SIGINT ignored.
    request.addfinalizer(partial(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT)))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), opened(storage) as runner:
        probe(runner, "a")

    assert emr.clusters[0].state == "TERMINATED"


def test_ctrl_c_kills_the_job_on_a_joined_cluster_and_leaves_it_up(
    emr, storage, running_cluster, caplog
):
    def interrupt_once_it_runs():
        if any(step.start_date_time for step in job_steps(emr)):
            raise KeyboardInterrupt

    emr.run_step = runs_until_killed
    with pytest.raises(KeyboardInterrupt), opened(storage, cluster_id=running_cluster) as runner:
        probe(runner, "a", watch=interrupt_once_it_runs)

    [cluster] = emr.clusters
    job, kill = cluster.steps
    assert (cluster.state, job.state) == ("RUNNING", "CANCELLED")
    assert f"modify-cluster --cluster-id {cluster.id}" in caplog.text
    assert f"mapreduce.job.tags={kill.args[3]}" in job.args
    assert not list(storage.list("running"))


def test_the_next_driver_ends_the_cluster_of_one_that_died(emr, storage, running_cluster):
    Running("emr", running_cluster, None, None, running_cluster, "us-east-1", True).record(storage)

    stop_abandoned(storage)

    assert emr.clusters[0].state == "TERMINATED"
    with (
        pytest.raises(CrawlError, match=f"{running_cluster} has ended"),
        opened(storage, cluster_id=running_cluster),
    ):
        pass


def test_runs_that_share_a_cluster_file_share_a_cluster(emr, storage, tmp_path, monkeypatch):
    monkeypatch.setenv(emr_runner.CLUSTER_FILE_VARIABLE, str(tmp_path / "cluster"))
    for _ in range(2):
        with opened(storage) as runner:
            probe(runner, "a")
    [cluster] = emr.clusters
    assert (cluster.state, len(cluster.steps)) == ("RUNNING", 2)

    subprocess.run([sys.executable, "-m", emr_runner.__name__, tmp_path / "cluster"], check=True)
    assert cluster.state == "TERMINATED"


def test_a_python_that_emr_lacks_is_refused_before_anything_starts(emr, storage, conf, monkeypatch):
    conf(python_bin=None)
    monkeypatch.setattr(emr_runner, "PYTHON_VERSION", "3.13")

    with pytest.raises(UsageError, match=r"Python 3\.11 on Linux"), opened(storage):
        pass


def test_so_are_libraries_that_need_a_newer_glibc(emr, storage, monkeypatch):
    monkeypatch.setattr(emr_runner, "least_glibc", lambda _: environment.Glibc(39, "recent"))

    with pytest.raises(UsageError, match=r"older than 2\.39, which the recent"), opened(storage):
        pass


def test_an_s3_store_works_with_the_local_runner(aws, site, store):
    site.serve("/", page("Home", "/a"))
    site.serve("/a", page("A"))
    crawled = crawl(aws.new_store(), site.url("/"), runner="local", tasks=1, buckets=1)

    assert outcome(crawled) == outcome(crawl(store, site.url("/")))
    assert len(outcome(crawled)) == 2


@pytest.mark.hadoop
def test_the_depth_script_crawls_through_steps_on_one_cluster(
    aws, emr, hadoop, site, store, tmp_path, conf
):
    from emr_steps import Streaming

    site.serve("/", page("Home", "/a"))
    site.serve("/a", page("A", "/b"))
    site.serve("/b", page("B", "/c"))
    # The hadoop fixture has pointed MRJOB_CONF elsewhere.
    flags = ["--runner", "emr", "--delay", "0", "--mrjob-conf", tmp_path / "mrjob.conf"]
    emr.run_step, location = Streaming(hadoop, tmp_path), aws.new_store()

    subprocess.run(
        [SCRIPTS / "crawl-depths.sh", "2", site.url("/"), "-o", location, *flags],
        env=os.environ | {"MRCRAWL": str(Path(sys.executable).with_name("mrcrawl"))},
        check=True,
    )

    assert site.paths() == ["/", "/a", "/b"]
    assert [cluster.state for cluster in emr.clusters] == ["TERMINATED"]
    assert outcome(Store(location)) == outcome(crawl(store, site.url("/"), depth=2))


@pytest.mark.hadoop
def test_the_kill_step_ends_a_job_on_real_yarn(hadoop):
    def kill():
        if not hadoop.task_processes("--mapper"):
            return
        [application] = hadoop.unfinished()
        command = ["bash", "-c", emr_api.KILL_BY_TAG, application["applicationTags"]]
        path = f"{hadoop.bin}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(command, env=os.environ | {"PATH": path}, check=True)

    with (
        probing.opened(open_storage(hadoop.new_store()), runner="hadoop") as runner,
        pytest.raises(JobError, match="was stopped"),
    ):
        probe(runner, "sleep 600", small=True, watch=kill)
