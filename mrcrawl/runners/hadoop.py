"""Jobs on YARN, through mrjob and Hadoop Streaming, with one `hadoop` call for each."""

import logging
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Final

from mrjob.hadoop import HadoopJobRunner

from mrcrawl.base.errors import CrawlError, UsageError
from mrcrawl.runners.cluster import QUICK_JVM, ClusterRunner, Watcher
from mrcrawl.runners.packed import PackedJob
from mrcrawl.runners.runner import Submission
from mrcrawl.runners.running import Running
from mrcrawl.store.hdfs import TOKEN_FILE_VARIABLE, HdfsStorage

log = logging.getLogger(__name__)

_DEFAULT_TASKS: Final = 4
_YARN_SECONDS: Final = 120
_LAST_TASK_SECONDS: Final = 3
"""Nodes hear of a kill with their next heartbeat, which by default comes every second."""
_UNFINISHED: Final = "NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING"


class _Streaming(PackedJob, HadoopJobRunner):  # type: ignore[misc]
    watcher: Watcher
    failure: str | None = None

    def _run_job_in_hadoop(self) -> None:
        with tempfile.NamedTemporaryFile() as output:
            # In a session of its own, Ctrl-C reaches only the driver, which ends the job too.
            client = subprocess.Popen(
                self._args_for_step(0),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                env=_client_environment(),
            )
            try:
                self._wait(client, Path(output.name))
            finally:
                if client.poll() is None:
                    os.killpg(client.pid, signal.SIGKILL)
                    client.wait()
            if client.returncode:
                self.failure = Path(output.name).read_text(errors="replace")

    def _wait(self, client: "subprocess.Popen[bytes]", output: Path) -> None:
        address = server = None
        while True:
            if not address:
                said = output.read_text(errors="replace")
                if address := re.search(r"The url to track the job: (\S+)\n", said):
                    log.info("%s is at %s", self.submission.title, address[1])
                # The client tries for a quarter of an hour, which would look like a hang.
                if not server and (server := re.search(r"connect to server: (\S+)\. ", said)):
                    log.warning("Hadoop cannot reach %s, and keeps trying.", server[1])
            with suppress(subprocess.TimeoutExpired):
                client.wait(1)
                return
            if address:
                self.watcher.running()
            else:
                self.watcher.waiting()


class HadoopRunner(ClusterRunner):
    alias = "hadoop"
    storage_class = HdfsStorage
    example_store = "hdfs:///crawl"
    storage: HdfsStorage

    @property
    def tasks(self) -> int:
        return self.settings.tasks or _DEFAULT_TASKS

    def check(self) -> None:
        super().check()
        self._streaming_jar  # noqa: B018

    def _new_job(self, tag: str, folder: str, watch: Callable[[], None]) -> Running:
        self._streaming_jar  # noqa: B018 (a job that no client could stop must not be recorded)
        return Running(self.alias, tag, self.conf_paths, folder)

    def _execute(self, job: Running, submission: Submission, watcher: Watcher) -> str | None:
        with self._credentials(job) as options:
            runner = self._mrjob_runner(
                _Streaming,
                job,
                submission,
                hadoop_streaming_jar=self._streaming_jar,
                hadoop_tmp_dir=f"{self.storage.hadoop_uri}/{submission.folder}",
                **options,
            )
            runner.watcher = watcher
            with runner:
                runner.run()
        failure: str | None = runner.failure
        return failure

    @contextmanager
    def _credentials(self, job: Running) -> Iterator[dict[str, Any]]:
        """Under Kerberos, tasks get a delegation token, as a file that only its owner reads."""
        if self.storage.address.user is not None:
            yield {}
            return
        path = f"private/{job.tag}"
        with self.storage.delegation_token() as token:
            self.storage.write(path, token.encode())
            try:
                yield {
                    "upload_files": [f"{self.storage.hadoop_uri}/{path}#hdfs-token"],
                    "cmdenv": {TOKEN_FILE_VARIABLE: "hdfs-token"},
                }
            finally:
                self.storage.delete(path)

    @cached_property
    def _streaming_jar(self) -> str:
        finder = _Streaming(conf_paths=self.conf_paths)
        if not shutil.which(finder.get_hadoop_bin()[0]):
            raise UsageError(
                f"The `{finder.get_hadoop_bin()[0]}` command was not found. Set HADOOP_HOME, or "
                "hadoop_bin in mrjob.conf."
            )
        if not (jar := finder.get_hadoop_streaming_jar()):
            raise UsageError(
                "No hadoop-streaming jar was found. Set HADOOP_HOME, or hadoop_streaming_jar "
                "in mrjob.conf."
            )
        return str(jar)


def _client_environment() -> dict[str, str]:
    options = f"{QUICK_JVM} {os.environ.get('HADOOP_CLIENT_OPTS', '')}"
    return os.environ | {"HADOOP_CLIENT_OPTS": options}


def stop(job: Running) -> None:
    listing = _yarn(job, "-list", "-appTags", job.tag, "-appStates", _UNFINISHED)
    if applications := re.findall(r"^\s*(application_\d+_\d+)", listing, re.M):
        log.info("Killing %s", ", ".join(applications))
        _yarn(job, "-kill", *applications)
        time.sleep(_LAST_TASK_SECONDS)


def _yarn(job: Running, *arguments: str) -> str:
    hadoop, *options = _Streaming(conf_paths=job.conf_paths).get_hadoop_bin()
    beside = Path(shutil.which(hadoop) or hadoop).with_name("yarn")
    command = [str(beside) if beside.is_file() else "yarn", *options, "application", *arguments]
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=True,
            timeout=_YARN_SECONDS,
            start_new_session=True,
            env=_client_environment(),
        ).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise CrawlError(
            f"A Hadoop job of this store may still be running, and YARN could not be asked to "
            f"end it: {error} Run this where `yarn application -list` works or, if that cluster "
            "is gone, delete the store's running/ folder."
        ) from None
