"""The settings that only the Hadoop and EMR runners read."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from mrcrawl.settings.values import File, Folded


def _has_value(hadoop_property: str) -> str:
    if "=" not in hadoop_property.strip()[1:]:
        raise ValueError("write it as NAME=VALUE, such as mapreduce.job.queuename=crawl")
    return hadoop_property


class ClusterSettings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )

    mrjob_conf: File | None = None
    """An mrjob.conf for the hadoop and emr runners. Without it, mrjob looks for $MRJOB_CONF,
    ~/.mrjob.conf and /etc/mrjob.conf."""
    hadoop_property: tuple[Annotated[str, AfterValidator(_has_value)], ...] = ()
    """NAME=VALUE, given to every Hadoop job as with -D, such as mapreduce.job.queuename=crawl."""
    small_jobs: Annotated[Literal["driver", "cluster"], Folded] = "driver"
    """Where a cluster's jobs with little input run. Downloads always run on the cluster."""
    task_memory_mb: int = Field(default=3072, ge=256)
    """Memory of each task's container on a cluster, for Java, Python and the parser together."""
    node_python: str | None = None
    """The Python command on the cluster's nodes, if it is not python3.N of this Python's
    version."""
    node_package: tuple[str, ...] = ()
    """An installed package to send to the nodes besides mrcrawl's own, such as one that a hook
    imports."""
    cluster_id: str | None = None
    """A running EMR cluster to use and leave running, instead of starting one."""
