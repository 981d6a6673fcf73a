"""Requests to EMR, which sit out a lost network, and never make two of what was asked for once."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Final

from botocore.exceptions import BotoCoreError, ClientError

from mrcrawl.base.errors import CrawlError
from mrcrawl.store.s3 import is_transient

log = logging.getLogger(__name__)

Watch = Callable[[], None] | None
"""Called each second of a wait, which it ends by raising."""

_PATIENCE_SECONDS: Final = 60.0
_WATCHED_PATIENCE_SECONDS: Final = 1800.0
"""A job goes on without its driver, so it is worth a long wait."""
_LOOKS: Final = 4
"""How many polls EMR is given to list what a request with a lost answer has made."""
_LIVE_CLUSTER: Final = ["STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING"]
_ACTIVE_STEP: Final = ("PENDING", "CANCEL_PENDING", "RUNNING")
KILL_BY_TAG: Final = (
    'set -e; found=$(yarn application -list -appTags "$0"); '
    'for id in $(echo "$found" | grep -o "^ *application_[0-9_]*"); '
    'do yarn application -kill "$id"; done; sleep 3'
)


class Emr:
    """The service in one region. Its client must not retry by itself."""

    def __init__(self, client: Any, poll_seconds: float) -> None:
        self._client, self._poll_seconds = client, poll_seconds
        self.region: str = client.meta.region_name

    def ask(self, operation: str, watch: Watch = None, **request: Any) -> Any:
        """Send a request that does no harm if it arrives twice."""
        return self._retry(lambda: getattr(self._client, operation)(**request), watch)

    def listed(self, operation: str, key: str, watch: Watch = None, **request: Any) -> list[Any]:
        pages = self._client.get_paginator(operation).paginate(**request)
        return list(self._retry(pages.build_full_result, watch).get(key, []))

    def launch(self, request: dict[str, Any]) -> "Cluster":
        """Start a cluster, whose name no other has."""

        def find() -> list[str]:
            clusters = self.listed("list_clusters", "Clusters", ClusterStates=_LIVE_CLUSTER)
            return [found["Id"] for found in clusters if found["Name"] == request["Name"]]

        cluster_id, *others = self._create(
            lambda: self._client.run_job_flow(**request)["JobFlowId"], find, None
        )
        for other in others:
            Cluster(self, other).end()
        return Cluster(self, cluster_id)

    def add_step(self, cluster_id: str, step: dict[str, Any], watch: Watch) -> str:
        """Submit a step, whose arguments no other has."""
        # Any other action is refused by a cluster that runs several steps at once.
        request = {"JobFlowId": cluster_id, "Steps": [step | {"ActionOnFailure": "CONTINUE"}]}

        def find() -> list[str]:
            steps = self.listed("list_steps", "Steps", watch, ClusterId=cluster_id)
            wanted = step["HadoopJarStep"]["Args"]
            return [s["Id"] for s in reversed(steps) if s["Config"].get("Args") == wanted]

        step_id, *others = self._create(
            lambda: self._client.add_job_flow_steps(**request)["StepIds"][0], find, watch
        )
        if others:
            self.ask("cancel_steps", watch, ClusterId=cluster_id, StepIds=others)
        return step_id

    def pause(self, watch: Watch = None) -> None:
        until = time.monotonic() + self._poll_seconds
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, 1))
            if watch:
                watch()

    def _create(
        self, send: Callable[[], str], find: Callable[[], list[str]], watch: Watch
    ) -> list[str]:
        """The ids of what a request made: more than one only if EMR acted very late on a try.

        EMR takes no idempotency token, so what a failed try may have made is looked for first.
        """
        tried = False

        def attempt() -> list[str]:
            nonlocal tried
            if not tried:
                tried = True
                return [send()]
            for _ in range(_LOOKS):
                if found := find():
                    return found
                self.pause(watch)
            made = send()
            return list(dict.fromkeys([*find(), made]))

        return list(self._retry(attempt, watch))

    def _retry(self, request: Callable[[], Any], watch: Watch) -> Any:
        deadline = None
        while True:
            try:
                return request()
            except (BotoCoreError, ClientError) as error:
                if not is_transient(error) or (deadline and time.monotonic() > deadline):
                    raise
                if deadline is None:
                    patience = _WATCHED_PATIENCE_SECONDS if watch else _PATIENCE_SECONDS
                    deadline = time.monotonic() + patience
                    log.warning("EMR does not answer, and is asked again. %s", error)
            self.pause(watch)


class Cluster:
    def __init__(self, emr: Emr, cluster_id: str) -> None:
        self.emr, self.id = emr, cluster_id

    def describe(self, watch: Watch = None) -> Any:
        return self.emr.ask("describe_cluster", watch, ClusterId=self.id)["Cluster"]

    def why_ended(self, watch: Watch = None) -> str | None:
        """None unless the cluster has ended, or is about to."""
        status = self.describe(watch)["Status"]
        if not status["State"].startswith("TERMINAT"):
            return None
        reason = status.get("StateChangeReason", {}).get("Message")
        return f"EMR cluster {self.id} has ended: {reason or 'no reason was given'}."

    def workers(self) -> int:
        states = ["PROVISIONING", "BOOTSTRAPPING", "RUNNING"]
        nodes = self.emr.listed(
            "list_instances", "Instances", ClusterId=self.id, InstanceStates=states
        )
        return max(1, len(nodes) - 1)

    def end(self) -> None:
        log.info("Ending EMR cluster %s", self.id)
        remedy = (
            f"EMR cluster {self.id} could not be ended, and costs money for as long as it runs. "
            f"Run `aws emr terminate-clusters --region {self.emr.region} --cluster-ids {self.id}`"
        )
        try:
            with aws_errors(remedy):
                self.emr.ask("terminate_job_flows", JobFlowIds=[self.id])
        except KeyboardInterrupt:
            log.warning("%s.", remedy)
            raise

    def wait_for_end(self) -> None:
        while not self.describe()["Status"]["State"].startswith("TERMINATED"):
            self.emr.pause()

    def wait_for_step(
        self, step_id: str, watch: Watch = None, while_running: Watch = None
    ) -> dict[str, Any]:
        """The status with which the step ends."""
        while True:
            step = self.emr.ask("describe_step", watch, ClusterId=self.id, StepId=step_id)["Step"]
            status: dict[str, Any] = step["Status"]
            if status["State"] not in _ACTIVE_STEP:
                return status
            self.emr.pause(while_running or watch if status["State"] == "RUNNING" else watch)

    def kill(self, tag: str) -> None:
        """Cancel a job's step. That ends only the Hadoop client, so YARN is told too."""
        for step in self.emr.listed("list_steps", "Steps", ClusterId=self.id):
            arguments = step["Config"].get("Args", ())
            if not any(word.startswith(f"mapreduce.job.tags={tag}") for word in arguments):
                continue
            if step["Status"]["State"] in _ACTIVE_STEP:
                log.info("Cancelling step %s on EMR cluster %s", step["Id"], self.id)
                self.emr.ask("cancel_steps", ClusterId=self.id, StepIds=[step["Id"]])
            status = self.wait_for_step(step["Id"])
            if status["State"] != "COMPLETED" and status["Timeline"].get("StartDateTime"):
                self._run_command(f"mrcrawl: kill {tag}", "bash", "-c", KILL_BY_TAG, tag)

    def _run_command(self, name: str, *command: str) -> None:
        jar = {"Jar": "command-runner.jar", "Args": [*command, uuid.uuid4().hex]}
        step_id = self.emr.add_step(self.id, {"Name": name, "HadoopJarStep": jar}, None)
        if self.wait_for_step(step_id)["State"] != "COMPLETED" and not self.why_ended():
            raise CrawlError(f"The step `{name}` failed on EMR cluster {self.id}; see its log.")


@contextmanager
def aws_errors(place: str = "EMR") -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise CrawlError(f"{place}: {error}") from None
