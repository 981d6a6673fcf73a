"""What mrjob's Hadoop and EMR runners do differently here."""

import logging
from pathlib import Path
from typing import Any

from mrjob.bin import MRJobBinRunner
from mrjob.conf import combine_jobconfs
from mrjob.parse import is_uri

from mrcrawl.runners.environment import LAUNCHER, PYTHON_VERSION
from mrcrawl.runners.runner import Submission
from mrcrawl.store.remote import RemoteStorage


class PackedJob(MRJobBinRunner):  # type: ignore[misc]
    """Runs a job from the packed environment, and uploads what else it needs through a Storage.

    Left alone, mrjob would start a JVM for each file that it copies to HDFS. It would also send
    the job's file afresh, which an upgrade during a long crawl would set at odds with the rest.
    """

    storage: RemoteStorage
    submission: Submission
    default_jobconf: dict[str, Any]
    """What the user's own properties override."""
    fixed_jobconf: dict[str, Any]

    def _check_steps(self, steps: list[Any]) -> None:
        """No script is needed."""

    def get_hadoop_version(self) -> str:
        """mrjob asks only to spell property names, which have been the same since Hadoop 2."""
        return "3.0.0"

    def _default_python_bin(self, local: bool = False) -> list[str]:
        return [f"python{PYTHON_VERSION}"]

    def _script_args_for_step(self, step_num: int, mrc: str, **_: Any) -> list[str]:
        command = ["/bin/sh", LAUNCHER, *self._task_python_bin()]
        command += ["-m", "mrcrawl.runners.attempts", self.storage.uri, self.submission.folder]
        command += [f"mrcrawl.jobs.{self.submission.name}", *self._args_for_task(step_num, mrc)]
        if setup := self._setup_wrapper_script_path:
            return [*self._sh_bin(), self._working_dir_mgr.name("file", setup), *command]
        return command

    def _upload_local_files(self) -> None:
        files = {uri: path for path, uri in self._upload_mgr.path_to_uri().items()}
        for kind in ("file", "archive_file"):
            for name, path in self._working_dir_mgr.name_to_path(kind).items():
                if not is_uri(path):
                    files[self._dest_in_wd_mirror(path, name)] = path
        for uri, path in files.items():
            name = uri.removeprefix(f"{self.storage.hadoop_uri}/")
            self.storage.write(name, Path(path).read_bytes())

    def _jobconf_for_step(self, step_num: int) -> dict[str, str]:
        chosen = super()._jobconf_for_step(step_num)
        jobconf = combine_jobconfs(self.default_jobconf, chosen, self.fixed_jobconf)
        if tags := chosen.get("mapreduce.job.tags"):
            jobconf["mapreduce.job.tags"] += f",{tags}"
        return dict(jobconf)


class _Once(logging.Filter):
    """mrjob reads mrjob.conf for every job, and would repeat each warning about it."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        message = record.getMessage()
        is_news = message not in self._said and not message.startswith("No configs")
        self._said.add(message)
        return is_news


for _name in ("mrjob.conf", "mrjob.runner"):
    logging.getLogger(_name).addFilter(_Once())
