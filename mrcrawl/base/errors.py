"""Errors that stop a command. Each message names its place, cause and remedy."""


class CrawlError(Exception):
    """The run cannot go on. The command line exits with 1."""


class UsageError(CrawlError):
    """A wrong call, setting or input file. The command line exits with 2."""


class StoreBusyError(CrawlError):
    """Another process holds the store's lease."""


class JobError(CrawlError):
    """A MapReduce job failed."""


class WorkerLostError(JobError):
    """A local worker or a lone container died, so the job may well succeed if it is run again."""
