"""Whether this machine has a browser to run."""

import importlib.util
import os
import shutil
from typing import Final

from mrcrawl.base.errors import UsageError
from mrcrawl.settings import Settings

VARIABLE: Final = "MRCRAWL_BROWSER"
"""Names the program, where the setting `browser` does not."""
_PROGRAMS: Final = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
)
_NOT_ON_NODES: Final = (
    "The nodes have no browser. Install Chromium there, turn yarn.nodemanager.vmem-check-enabled "
    "off, and give --node-package playwright."
)


class NoBrowserError(UsageError):
    """The message says how to get one."""


def find_program(settings: Settings) -> str:
    named = settings.browser or os.environ.get(VARIABLE)
    if not importlib.util.find_spec("playwright"):
        raise NoBrowserError(
            "There is no browser. Install Chromium or Chrome, and pip install playwright."
        )
    names = [os.path.expanduser(named)] if named else _PROGRAMS  # noqa: PTH111
    if program := next(filter(None, map(shutil.which, names)), None):
        return program
    raise NoBrowserError(
        f"There is no program {named or 'chromium'}. "
        "Install Chromium or Chrome, or name it in the setting browser."
    )


def why_no_scout(settings: Settings) -> str | None:
    """None if a download may have a browser for a scout. A cluster's nodes have their own."""
    if not settings.scout:
        return "The setting scout is off."
    if settings.runner in ("hadoop", "emr"):
        # Chromium reserves so much address space that YARN, as it comes, would kill the task.
        return None if "playwright" in settings.node_package else _NOT_ON_NODES
    try:
        find_program(settings)
    except NoBrowserError as error:
        return str(error)
    return None
