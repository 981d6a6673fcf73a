"""The settings that only the Hadoop and EMR runners read."""

from pydantic import BaseModel, ConfigDict, Field


class ClusterSettings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )

    mrjob_conf: str | None = None
    """An mrjob.conf for the hadoop and emr runners. Without it, mrjob looks for $MRJOB_CONF,
    ~/.mrjob.conf and /etc/mrjob.conf."""
    hadoop_property: tuple[str, ...] = ()
    """NAME=VALUE, given to every Hadoop job as with -D, such as mapreduce.job.queuename=crawl."""
    task_memory_mb: int = Field(default=2048, ge=256)
    """Memory of each task's container on a cluster, for Java, Python and the parser together."""
    node_python: str | None = None
    """The Python command on the cluster's nodes, if it is not python3.N of this Python's
    version."""
    cluster_id: str | None = None
    """A running EMR cluster to use and leave running, instead of starting one."""
