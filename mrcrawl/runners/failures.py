"""Why a job failed, told from the log of the Hadoop client that ran it."""

import re
from collections.abc import Sequence
from typing import Final

from mrcrawl.runners import environment
from mrcrawl.runners.environment import MACHINE, PYTHON_VERSION

_KILLED: Final = 128 + 9
_EXIT_CODES: Final = {
    environment.NO_PYTHON: (
        f"a node cannot run Python. Install Python {PYTHON_VERSION} on every node, or give its "
        "path there with --node-python."
    ),
    environment.WRONG_PYTHON: (
        f"a node's Python is not {PYTHON_VERSION}, for which the packed libraries were built. "
        f"Name a Python {PYTHON_VERSION} on the nodes with --node-python, or install mrcrawl "
        "with the nodes' version."
    ),
    environment.WRONG_MACHINE: (
        f"a node's system or processor is not {MACHINE}, for which the packed libraries were "
        "built. Run mrcrawl on a machine of the nodes' kind, or in its Docker image."
    ),
    environment.BROKEN_LIBRARIES: (
        "the packed libraries do not load on a node, whose system is probably older than this "
        "one. Install and run mrcrawl on one of the cluster's own machines."
    ),
    _KILLED: "a task was killed, most likely by a node that ran out of memory.",
}
_OVER_LIMIT: Final = re.compile(
    r"beyond (?:the )?'?(physical|virtual)'? memory limits?\.(?: Current usage: ([^;]+);)?", re.I
)
_STOPPED: Final = re.compile(
    r"Application \S+ was killed by user|Kill job \S+ received| is CANCELLED\."
)
_COMPLAINT: Final = re.compile(
    r"^(?:.* (?:ERROR|FATAL) \S+.*?: |Error: |Exception in thread \S+ |Caused by: "
    r"|.*failed with state \w+ due to: )(.+)",
    re.M,
)


def was_stopped(log: str) -> bool:
    """Whether the job was killed in YARN, or its step cancelled on EMR."""
    return bool(_STOPPED.search(log))


def old_glibc(where: str, needed: environment.Glibc) -> str:
    return (
        f"{where} has a glibc older than 2.{needed.minor}, which the {needed.package} installed "
        "here needs. Install and run mrcrawl on a system as old as the nodes', where pip chooses "
        "libraries that fit them."
    )


def diagnose(log: str, task_memory_mb: int, packages: Sequence[str] = ()) -> str:
    if over := _OVER_LIMIT.search(log):
        usage = f" ({over[2]})" if over[2] else ""
        return (
            f"YARN killed a task for going over its {over[1].lower()} memory limit{usage}. "
            f"Raise --task-memory-mb, which is {task_memory_mb}."
        )
    if "java.lang.OutOfMemoryError" in log:
        return f"a task's JVM ran out of memory. Raise --task-memory-mb, which is {task_memory_mb}."
    if re.search(r"(?i)more than the supported max|greater than maximum allowed alloc", log):
        return (
            "a task needs more memory than the cluster gives one container. "
            f"Lower --task-memory-mb, which is {task_memory_mb}."
        )
    if codes := re.findall(r"subprocess failed with code (\d+)", log):
        if int(codes[-1]) == environment.OLD_GLIBC:
            return old_glibc("a node", environment.least_glibc(packages))
        return _EXIT_CODES.get(int(codes[-1]), f"a task ended with exit code {codes[-1]}.")
    said = _COMPLAINT.findall(log) or log.strip().splitlines()[-5:]
    return "Hadoop said:\n" + "\n".join(f"  {line[:500]}" for line in list(dict.fromkeys(said))[:5])
