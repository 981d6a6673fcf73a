"""Jobs as steps on one EMR cluster, which is started for the crawl or joined."""

import gzip
import json
import logging
import os
import platform
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Final

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError
from mrjob.emr import EMRJobRunner
from mrjob.fs.s3 import _endpoint_url

from mrcrawl.base.errors import CrawlError, JobError, UsageError
from mrcrawl.runners.cluster import ClusterRunner, Once, Watcher
from mrcrawl.runners.emr_api import Cluster, Emr, aws_errors
from mrcrawl.runners.environment import MACHINE, PYTHON_VERSION, least_glibc
from mrcrawl.runners.failures import old_glibc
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
_RELEASE_GLIBC: Final = 34
"""Amazon Linux 2023 has glibc 2.34."""
_INSTANCE_TYPES: Final = {"x86_64": "m5.xlarge", "aarch64": "m6g.xlarge"}
_TASKS_PER_NODE: Final = 3
_LOG_DELAY_SECONDS: Final = 360
"""EMR copies a step's log to S3 every five minutes."""
_STEP_NAME_LENGTH: Final = 256
_ONE_TRY: Final = Config(connect_timeout=10, read_timeout=30, retries={"total_max_attempts": 1})
"""botocore would send RunJobFlow again after a lost answer, and so start a second cluster."""


class _Steps(PackedJob, EMRJobRunner):  # type: ignore[misc]
    """mrjob describes the cluster and the steps, and uploads their files."""

    @classmethod
    def _default_opts(cls) -> dict[str, Any]:
        return dict(
            super()._default_opts(),
            image_version=RELEASE,
            applications=["Hadoop"],
            iam_instance_profile="EMR_EC2_DefaultRole",
            iam_service_role="EMR_DefaultRole",
            max_mins_idle=20,
            max_concurrent_steps=10,
            check_cluster_every=5,
            cloud_fs_sync_secs=0,
        )

    def _default_instance_type(self) -> str:
        return _INSTANCE_TYPES[platform.machine()]

    def get_image_version(self) -> str:
        """mrjob asks only to learn how streaming is started, which is the same since EMR 4."""
        return RELEASE

    def cluster_request(self) -> dict[str, Any]:
        self._add_bootstrap_files_for_upload()
        self._upload_local_files()
        # EMR's own idle policy stands in for mrjob's script, which shuts the master down.
        request: dict[str, Any] = self._cluster_kwargs(persistent=False)
        request["Instances"]["KeepJobFlowAliveWhenNoSteps"] = True
        idle = {"IdleTimeout": max(60, int(self._opts["max_mins_idle"] * 60))}
        # Amazon's managed policies ask for this tag at launch; mrjob tags only afterwards.
        tags = {"for-use-with-amazon-emr-managed-policies": "true", **self._opts["tags"]}
        listed = [{"Key": key, "Value": str(value or "")} for key, value in tags.items()]
        return {"AutoTerminationPolicy": idle, "Tags": listed} | request

    def step_requests(self) -> list[dict[str, Any]]:
        """The job's step, after one that fetches the `libjars` of mrjob.conf if there are any."""
        self._prepare_for_launch()
        return list(self._steps_to_submit())

    def _check_output_not_exists(self) -> None:
        """The folder is new."""


def _connect(region: str | None, conf_paths: list[str] | None) -> Emr:
    options = _Steps(conf_paths=conf_paths, region=region, cloud_tmp_dir="s3://unused/")._opts
    keys = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
    # boto3's default session, which mrjob would use, is not safe to share between threads.
    session = boto3.Session(region_name=options["region"], **{key: options[key] for key in keys})
    endpoint = _endpoint_url(options["emr_endpoint"])
    client = session.client("emr", endpoint_url=endpoint, config=_ONE_TRY)
    return Emr(client, float(options["check_cluster_every"]))


class EmrRunner(ClusterRunner):
    alias = "emr"
    storage_class = S3Storage
    example_store = "s3://my-bucket/crawl"
    storage: S3Storage

    def __init__(self, storage: Storage, settings: Settings, lease: Lease) -> None:
        super().__init__(storage, settings, lease)
        self._joined: Cluster | None = None
        self._started = Once(self._start_cluster)
        self._owned: Cluster | None = None
        shared = os.environ.get(CLUSTER_FILE_VARIABLE)
        self._cluster_file = Path(shared) if shared else None
        if cluster_id := settings.cluster_id or self.conf.get("cluster_id"):
            self._join(Cluster(_connect(self._region, self.conf_paths), cluster_id))
        elif self._cluster_file and (cluster := _read_cluster_file(self._cluster_file)):
            self._join(cluster)
        else:
            self._check_fit()

    @cached_property
    def tasks(self) -> int:
        if self.settings.tasks:
            return self.settings.tasks
        if self._joined:
            with aws_errors():
                return _TASKS_PER_NODE * self._joined.workers()
        workers = sum(int(self.conf.get(f"num_{kind}_instances", 0)) for kind in ("core", "task"))
        return _TASKS_PER_NODE * max(1, workers)

    def close(self) -> None:
        super().close()
        self._started.finish()
        if cluster := self._owned:
            self._owned = None
            cluster.end()
            with suppress(OSError):
                self._running(cluster, cluster.id, None).forget(self.storage)

    @cached_property
    def _region(self) -> str:
        return str(self.conf.get("region") or boto3.Session().region_name or self.storage.region())

    def _join(self, cluster: Cluster) -> None:
        with aws_errors(f"EMR cluster {cluster.id} in {cluster.emr.region}"):
            if reason := cluster.why_ended():
                raise CrawlError(reason)
            # The level is its owner's to raise: that changes what a failure of their steps does.
            if cluster.describe().get("StepConcurrencyLevel", 1) == 1:
                log.warning(
                    "EMR cluster %s runs one step at a time, so downloads will wait for other "
                    "jobs. `aws emr modify-cluster --cluster-id %s --step-concurrency-level 10` "
                    "lifts that.",
                    cluster.id,
                    cluster.id,
                )
        self._joined = cluster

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
        if not self.conf.keys() & {"image_version", "release_label", "image_id"}:
            needed = least_glibc(self._packages)
            if needed.minor > _RELEASE_GLIBC:
                raise UsageError(old_glibc(f"EMR {RELEASE}", needed))

    def _cluster(self, watch: Callable[[], None]) -> Cluster:
        return self._joined or self._started.result(watch)

    def _new_job(self, tag: str, folder: str, watch: Callable[[], None]) -> Running:
        return self._running(self._cluster(watch), tag, folder)

    def _running(self, cluster: Cluster, tag: str, folder: str | None) -> Running:
        return Running(
            runner=self.alias,
            tag=tag,
            conf_paths=self.conf_paths,
            folder=folder,
            cluster_id=cluster.id,
            region=cluster.emr.region,
            ends_cluster=folder is None,
        )

    def _start_cluster(self) -> Cluster:
        home, folder = self._home
        with _Steps(
            conf_paths=self.conf_paths,
            region=self._region,
            label=f"mrcrawl-{uuid.uuid4().hex[:8]}",
            cloud_tmp_dir=f"{home.hadoop_uri}/{folder}emr/",
            pool_clusters=False,
            cleanup=["LOCAL_TMP"],
        ) as launcher:
            launcher.storage = home
            request = launcher.cluster_request()
        with aws_errors(f"Starting EMR cluster {request['Name']} in {self._region}"):
            cluster = self._owned = _connect(self._region, self.conf_paths).launch(request)
        log.info("Started EMR cluster %s; it takes some minutes to be ready", cluster.id)
        if self._cluster_file:
            place = [cluster.id, self._region, self.conf_paths]
            self._cluster_file.write_text(f"{sys.executable}\n{json.dumps(place)}\n")
            self._owned = None
        else:
            self._running(cluster, cluster.id, None).record(self.storage)
        return cluster

    def _execute(self, job: Running, submission: Submission, watcher: Watcher) -> str | None:
        cluster, watch = self._cluster(watcher.waiting), watcher.waiting
        with self._mrjob_runner(
            _Steps,
            job,
            submission,
            cluster_id=job.cluster_id,
            region=job.region,
            cloud_tmp_dir=f"{self.storage.hadoop_uri}/{submission.folder}/",
            cmdenv={"AWS_DEFAULT_REGION": self._bucket_region},
            pool_clusters=False,
        ) as runner:
            steps = runner.step_requests()
        with aws_errors(f"EMR cluster {cluster.id}"):
            for step in steps:
                if reason := cluster.why_ended(watch):
                    raise JobError(reason)
                name = submission.title[:_STEP_NAME_LENGTH]
                step_id = cluster.emr.add_step(cluster.id, step | {"Name": name}, watch)
                log.info("%s is step %s of EMR cluster %s", submission.title, step_id, cluster.id)
                status = cluster.wait_for_step(step_id, watch, watcher.running)
                if status["State"] != "COMPLETED":
                    return self._failure(cluster, step_id, status, submission, watch)
        return None

    def _failure(
        self,
        cluster: Cluster,
        step_id: str,
        status: dict[str, Any],
        submission: Submission,
        watch: Callable[[], None],
    ) -> str:
        if reason := cluster.why_ended(watch):
            raise JobError(reason)
        summary = [f"Step {step_id} of EMR cluster {cluster.id} is {status['State']}."]
        summary += status.get("FailureDetails", {}).values()
        # A small job is run again, and a Python error has been reported by its task.
        told = submission.small or any(self.storage.list(f"{submission.folder}/errors"))
        if status["State"] == "FAILED" and not told:
            summary.append(_step_log(cluster, step_id, watch))
        return "\n".join(summary)

    @cached_property
    def _bucket_region(self) -> str:
        return self.storage.region()


def stop(job: Running) -> None:
    assert job.cluster_id is not None
    cluster = Cluster(_connect(job.region, job.conf_paths), job.cluster_id)
    with aws_errors(f"EMR cluster {cluster.id} may still be crawling this store"):
        try:
            ending = cluster.why_ended()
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


def _step_log(cluster: Cluster, step_id: str, watch: Callable[[], None]) -> str:
    """The log of the step's Hadoop client, which alone knows why a task died."""
    if not (logs := cluster.describe(watch).get("LogUri")):
        return ""
    folder = S3Storage(f"{logs}/{cluster.id}/steps/{step_id}")
    log.info("The step failed. Waiting for EMR to copy its log to %s", folder.uri)
    text, deadline = "", time.monotonic() + _LOG_DELAY_SECONDS
    while "Command Failed" not in text and time.monotonic() < deadline:
        cluster.emr.pause(watch)
        try:
            names = filter(folder.exists, ("syslog.gz", "stderr.gz"))
            text = b"".join(gzip.decompress(folder.read(n)) for n in names).decode(errors="replace")
        except (OSError, EOFError):
            break
    return text


def _read_cluster_file(file: Path) -> Cluster | None:
    if not file.is_file() or not (lines := file.read_text().splitlines()):
        return None
    cluster_id, region, conf_paths = json.loads(lines[1])
    return Cluster(_connect(region, conf_paths), cluster_id)


if __name__ == "__main__":
    if shared_cluster := _read_cluster_file(Path(sys.argv[1])):
        try:
            shared_cluster.end()
        except CrawlError as refusal:
            sys.exit(f"mrcrawl: {refusal}")
