"""Jobs as steps on one EMR cluster, which is started for the crawl or joined."""

import gzip
import json
import logging
import os
import platform
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Final

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from mrjob.emr import EMRJobRunner

from mrcrawl.base.errors import CrawlError, JobError, UsageError
from mrcrawl.runners.cluster import ClusterRunner
from mrcrawl.runners.environment import MACHINE, PYTHON_VERSION
from mrcrawl.runners.packed import PackedJob
from mrcrawl.runners.runner import Submission
from mrcrawl.runners.running import Running
from mrcrawl.settings import Settings
from mrcrawl.store.s3 import S3Storage
from mrcrawl.store.storage import Lease, Storage

log = logging.getLogger(__name__)

RELEASE: Final = "7.13.0"
CLUSTER_FILE_VARIABLE: Final = "MRCRAWL_CLUSTER_FILE"
"""Names a file through which several runs share the cluster that the first of them starts.

Its first line is a Python, with which `-m mrcrawl.runners.emr FILE` ends that cluster.
"""

_RELEASE_PYTHON: Final = "3.11"
_INSTANCE_TYPES: Final = {"x86_64": "m5.xlarge", "aarch64": "m6g.xlarge"}
_TASKS_PER_NODE: Final = 3
_LOG_DELAY_SECONDS: Final = 360
"""EMR copies a step's log to S3 every five minutes."""
_ACTIVE_STEP: Final = ("PENDING", "CANCEL_PENDING", "RUNNING")
_KILL_BY_TAG: Final = (
    'set -e; found=$(yarn application -list -appTags "$0"); '
    'for id in $(echo "$found" | grep -o "^ *application_[0-9_]*"); '
    'do yarn application -kill "$id"; done; sleep 3'
)


class _Steps(PackedJob, EMRJobRunner):  # type: ignore[misc]
    """mrjob describes the cluster and the steps, and submits them. The waiting is done here."""

    @classmethod
    def _default_opts(cls) -> dict[str, Any]:
        return dict(
            super()._default_opts(),
            image_version=RELEASE,
            applications=["Hadoop"],
            iam_instance_profile="EMR_EC2_DefaultRole",
            iam_service_role="EMR_DefaultRole",
            max_mins_idle=20,
            check_cluster_every=5,
            cloud_fs_sync_secs=0,
        )

    def _default_instance_type(self) -> str:
        return _INSTANCE_TYPES[platform.machine()]

    def _cluster_kwargs(self, persistent: bool = False) -> dict[str, Any]:
        # EMR's own idle policy stands in for mrjob's script, which shuts the master down.
        request: dict[str, Any] = super()._cluster_kwargs(persistent=False)
        request["Instances"]["KeepJobFlowAliveWhenNoSteps"] = True
        idle = {"IdleTimeout": max(60, int(self._opts["max_mins_idle"] * 60))}
        # Amazon's managed policies ask for this tag at launch; mrjob tags only afterwards.
        tags = {"for-use-with-amazon-emr-managed-policies": "true", **self._opts["tags"]}
        listed = [{"Key": key, "Value": str(value or "")} for key, value in tags.items()]
        return {"AutoTerminationPolicy": idle, "Tags": listed} | request

    def start_cluster(self) -> str:
        self._add_bootstrap_files_for_upload()
        self._upload_local_files()
        return str(self.make_emr_client().run_job_flow(**self._cluster_kwargs())["JobFlowId"])

    def _check_output_not_exists(self) -> None:
        """The folder is new."""

    def _finish_run(self) -> None:
        """Return as soon as the step is submitted."""


class _Cluster:
    def __init__(self, cluster_id: str, region: str | None, conf_paths: list[str] | None) -> None:
        self.id, self.region = cluster_id, region
        configured = _Steps(conf_paths=conf_paths, region=region, cloud_tmp_dir="s3://unused/")
        self._client = configured.make_emr_client()
        self._poll_seconds = float(configured._opts["check_cluster_every"])

    def describe(self) -> Any:
        return self._client.describe_cluster(ClusterId=self.id)["Cluster"]

    def is_ending(self) -> bool:
        return bool(self.describe()["Status"]["State"].startswith("TERMINAT"))

    def workers(self) -> int:
        pages = self._client.get_paginator("list_instances").paginate(
            ClusterId=self.id, InstanceStates=["PROVISIONING", "BOOTSTRAPPING", "RUNNING"]
        )
        return max(1, sum(len(page["Instances"]) for page in pages) - 1)

    def end(self) -> None:
        log.info("Ending EMR cluster %s", self.id)
        self._client.terminate_job_flows(JobFlowIds=[self.id])

    def wait_for_end(self) -> None:
        while not self.describe()["Status"]["State"].startswith("TERMINATED"):
            self.pause()

    def wait_for_step(self, step_id: str, watch: Callable[[], None] = lambda: None) -> Any:
        while True:
            status = self._client.describe_step(ClusterId=self.id, StepId=step_id)["Step"]["Status"]
            if status["State"] not in _ACTIVE_STEP:
                return status
            self.pause(watch)

    def pause(self, watch: Callable[[], None] = lambda: None) -> None:
        until = time.monotonic() + self._poll_seconds
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, 1))
            watch()

    def kill(self, tag: str) -> None:
        """Cancel a job's step. That ends only the Hadoop client, so YARN is told too."""
        steps = self._client.list_steps(ClusterId=self.id)["Steps"]
        for step in (step for step in steps if step["Name"].startswith(tag)):
            if step["Status"]["State"] in _ACTIVE_STEP:
                log.info("Cancelling step %s on EMR cluster %s", step["Id"], self.id)
                self._client.cancel_steps(ClusterId=self.id, StepIds=[step["Id"]])
            status = self.wait_for_step(step["Id"])
            if status["State"] != "COMPLETED" and status["Timeline"].get("StartDateTime"):
                self._run_command(f"mrcrawl: kill {tag}", "bash", "-c", _KILL_BY_TAG, tag)

    def _run_command(self, name: str, *command: str) -> None:
        jar = {"Jar": "command-runner.jar", "Args": list(command)}
        step = {"Name": name, "ActionOnFailure": "CONTINUE", "HadoopJarStep": jar}
        [step_id] = self._client.add_job_flow_steps(JobFlowId=self.id, Steps=[step])["StepIds"]
        if self.wait_for_step(step_id)["State"] != "COMPLETED" and not self.is_ending():
            raise CrawlError(f"The step `{name}` failed on EMR cluster {self.id}; see its log.")


class EmrRunner(ClusterRunner):
    alias = "emr"
    storage_class = S3Storage
    example_store = "s3://my-bucket/crawl"
    storage: S3Storage

    def __init__(self, storage: Storage, settings: Settings, lease: Lease) -> None:
        super().__init__(storage, settings, lease)
        self._cluster: _Cluster | None = None
        self._owned: Running | None = None
        shared = os.environ.get(CLUSTER_FILE_VARIABLE)
        self._cluster_file = Path(shared) if shared else None
        if cluster_id := settings.cluster_id or self.conf.get("cluster_id"):
            self._join(_Cluster(cluster_id, self._region, self.conf_paths))
        elif self._cluster_file and (cluster := _read_cluster_file(self._cluster_file)):
            self._join(cluster)
        else:
            self._check_fit()

    @cached_property
    def tasks(self) -> int:
        if self.settings.tasks:
            return self.settings.tasks
        if self._cluster and not self._owned:
            with _aws_errors():
                return _TASKS_PER_NODE * self._cluster.workers()
        workers = sum(int(self.conf.get(f"num_{kind}_instances", 0)) for kind in ("core", "task"))
        return _TASKS_PER_NODE * max(1, workers)

    def close(self) -> None:
        if self._cluster and self._owned:
            with _aws_errors():
                self._cluster.end()
            with suppress(OSError):
                self._owned.forget(self.storage)
            self._cluster = self._owned = None

    @cached_property
    def _region(self) -> str:
        return str(self.conf.get("region") or boto3.Session().region_name or self.storage.region())

    def _join(self, cluster: _Cluster) -> None:
        with _aws_errors(f"EMR cluster {cluster.id} in {cluster.region}"):
            if cluster.is_ending():
                raise CrawlError(_why_ended(cluster))
        self._cluster = cluster

    def _check_fit(self) -> None:
        """Refuse now what would fail once a cluster has been paid for."""
        named = self.settings.node_python or self.conf.keys() & {"python_bin", "task_python_bin"}
        fits = named or PYTHON_VERSION == _RELEASE_PYTHON
        if not fits or sys.platform != "linux" or platform.machine() not in _INSTANCE_TYPES:
            raise UsageError(
                f"EMR's nodes run Python {_RELEASE_PYTHON} on Linux, and cannot use libraries "
                f"installed for Python {PYTHON_VERSION} on {MACHINE}. Run mrcrawl with Python "
                f"{_RELEASE_PYTHON} on Linux, as its Docker image does."
            )

    def _new_job(self, tag: str, folder: str) -> Running:
        if self._cluster is None:
            # Ctrl-C does not reach a thread, so the id of a cluster that was started is kept.
            with _aws_errors(), ThreadPoolExecutor(1) as thread:
                thread.submit(self._start_cluster).result()
        assert self._cluster is not None
        return self._running(self._cluster, tag, folder, ends_cluster=bool(self._owned))

    def _running(
        self, cluster: _Cluster, tag: str, folder: str | None, *, ends_cluster: bool
    ) -> Running:
        return Running(
            self.alias, tag, self.conf_paths, folder, cluster.id, cluster.region, ends_cluster
        )

    def _start_cluster(self) -> None:
        home, folder = self._home
        with _Steps(
            conf_paths=self.conf_paths,
            region=self._region,
            label="mrcrawl",
            cloud_tmp_dir=f"{home.hadoop_uri}/{folder}emr/",
            pool_clusters=False,
            cleanup=["LOCAL_TMP"],
        ) as launcher:
            launcher.storage = home
            cluster_id = launcher.start_cluster()
        self._cluster = _Cluster(cluster_id, self._region, self.conf_paths)
        self._owned = self._running(self._cluster, cluster_id, None, ends_cluster=True)
        log.info("Started EMR cluster %s; it takes some minutes to be ready", cluster_id)
        if self._cluster_file:
            place = [cluster_id, self._region, self.conf_paths]
            self._cluster_file.write_text(f"{sys.executable}\n{json.dumps(place)}\n")
            self._owned = None
        else:
            self._owned.record(self.storage)

    def _execute(self, job: Running, submission: Submission) -> str | None:
        assert self._cluster is not None
        runner = self._mrjob_runner(
            _Steps,
            job,
            submission,
            cluster_id=job.cluster_id,
            region=job.region,
            cloud_tmp_dir=f"{self.storage.hadoop_uri}/{submission.folder}/",
            cmdenv={"AWS_DEFAULT_REGION": self._bucket_region},
            add_steps_in_batch=True,
            emr_action_on_failure="CONTINUE",
            pool_clusters=False,
        )
        with _aws_errors():
            if self._cluster.is_ending():
                raise JobError(_why_ended(self._cluster))
            with runner:
                runner.run()
            step_id = runner._step_ids[-1]
            status = self._cluster.wait_for_step(step_id, submission.watch)
            if status["State"] == "COMPLETED":
                return None
            if self._cluster.is_ending():
                raise JobError(_why_ended(self._cluster))
            summary = [f"Step {step_id} of EMR cluster {job.cluster_id} is {status['State']}."]
            summary += status.get("FailureDetails", {}).values()
            # A small job is run again, and a Python error has been reported by its task.
            told = submission.small or any(self.storage.list(f"{submission.folder}/errors"))
            if status["State"] == "FAILED" and not told:
                summary.append(_step_log(self._cluster, step_id, submission.watch))
            return "\n".join(summary)

    @cached_property
    def _bucket_region(self) -> str:
        return self.storage.region()

    def _abandon(self, job: Running) -> None:
        # `close` ends an owned cluster without waiting; the job's record makes a successor wait.
        if not job.ends_cluster:
            super()._abandon(job)


def stop(job: Running) -> None:
    assert job.cluster_id is not None
    cluster = _Cluster(job.cluster_id, job.region, job.conf_paths)
    with _aws_errors(f"EMR cluster {cluster.id} may still be crawling this store"):
        try:
            ending = cluster.is_ending()
        except ClientError as error:
            # EMR forgets a cluster two months after its end.
            if "is not valid" in str(error):
                return
            raise
        if job.ends_cluster and not ending:
            cluster.end()
        if job.ends_cluster or ending:
            cluster.wait_for_end()
        else:
            cluster.kill(job.tag)


def _step_log(cluster: _Cluster, step_id: str, watch: Callable[[], None]) -> str:
    """The log of the step's Hadoop client, which alone knows why a task died."""
    if not (logs := cluster.describe().get("LogUri")):
        return ""
    folder = S3Storage(f"{logs}/{cluster.id}/steps/{step_id}")
    log.info("The step failed. Waiting for EMR to copy its log to %s", folder.uri)
    text, deadline = "", time.monotonic() + _LOG_DELAY_SECONDS
    with suppress(OSError, EOFError):
        while "Command Failed" not in text and time.monotonic() < deadline:
            cluster.pause(watch)
            names = filter(folder.exists, ("syslog.gz", "stderr.gz"))
            text = b"".join(gzip.decompress(folder.read(n)) for n in names).decode(errors="replace")
    return text


def _why_ended(cluster: _Cluster) -> str:
    reason = cluster.describe()["Status"].get("StateChangeReason", {}).get("Message")
    return f"EMR cluster {cluster.id} has ended: {reason or 'no reason was given'}."


def _read_cluster_file(file: Path) -> _Cluster | None:
    if not file.is_file() or not (lines := file.read_text().splitlines()):
        return None
    return _Cluster(*json.loads(lines[1]))


@contextmanager
def _aws_errors(place: str = "EMR") -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise CrawlError(f"{place}: {error}") from None


if __name__ == "__main__":
    if shared_cluster := _read_cluster_file(Path(sys.argv[1])):
        shared_cluster.end()
