"""Errors that stop a command. Each message names its place, cause and remedy."""

import shlex


class CrawlError(Exception):
    """The run cannot go on. The command line exits with 1."""


class UsageError(CrawlError):
    """A wrong call, setting or input file. The command line exits with 2."""


class StoreBusyError(CrawlError):
    """Another process holds the store's lease."""


class DamagedError(CrawlError):
    """A file of the store is missing or cannot be read."""

    def __init__(self, store: str, path: str, fault: str) -> None:
        super().__init__(store, path, fault)
        self.store, self.path, self.fault = store, path, fault

    def __str__(self) -> str:
        replaced = "If the store was written meanwhile, try again. " * (self.fault == "missing")
        return (
            f"{self.store}/{self.path} is {self.fault}. {replaced}To mend the store, restore that "
            f"from a copy, or run `mrcrawl check {shlex.quote(self.store)} --repair`."
        )


class JobError(CrawlError):
    """A MapReduce job failed."""


class WorkerLostError(JobError):
    """A local worker or a lone container died, so the job may well succeed if it is run again."""
