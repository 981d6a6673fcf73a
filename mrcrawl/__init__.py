"""A polite web crawler that runs breadth-first rounds of MapReduce jobs."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from mrcrawl.base.errors import CrawlError, StoreBusyError, UsageError
from mrcrawl.base.version import VERSION

if TYPE_CHECKING:
    from mrcrawl.crawler import Crawler
    from mrcrawl.mapreduce.page_job import PageJob
    from mrcrawl.records import HTMLPage, URLInfo
    from mrcrawl.reports.reader import Store
    from mrcrawl.settings import Settings

__all__ = [
    "CrawlError",
    "Crawler",
    "HTMLPage",
    "PageJob",
    "Settings",
    "Store",
    "StoreBusyError",
    "URLInfo",
    "UsageError",
]
__version__ = VERSION

_HOMES = {
    "Crawler": "crawler",
    "Store": "reports.reader",
    "HTMLPage": "records",
    "URLInfo": "records",
    "Settings": "settings",
    "PageJob": "mapreduce.page_job",
}

# In a checkout, mrcrawl.jobs is the folder `jobs` beside this package.
if "jobs" not in os.listdir(__path__[0]):  # noqa: PTH208 (pathlib is slow to import)
    __path__.append(__path__[0].rpartition(os.sep)[0])


def __getattr__(name: str) -> Any:
    """Import on first use, so that each worker process loads only what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'mrcrawl' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mrcrawl.{_HOMES[name]}"), name)
