"""Tells a failure of our own installation from the failure to read a damaged file."""

import errno
import re
import traceback
from typing import Final

from mrcrawl.base.errors import CrawlError

_NO_MEMORY: Final = re.compile(
    r"failed to map segment|cannot (?:map zero-fill|allocate memory)", re.I
)
_OF_THE_MACHINE: Final = (errno.EMFILE, errno.ENFILE, errno.EACCES, errno.EIO)


class InstallationError(CrawlError):
    """No file of some format can be read, and storing each one without its text would hide that."""


def raise_if_own(error: Exception) -> None:
    """Raise unless the body may be to blame. Every handler of all exceptions calls this first."""
    if isinstance(error, MemoryError | InstallationError):
        raise error
    modules = [
        frame.f_globals.get("__name__")
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_name == "<module>"
    ]
    if not (modules or _is_never_of_a_body(error)):
        return
    if _NO_MEMORY.search(str(error)):  # A library does not fit within parse_memory.
        raise MemoryError from error
    raise InstallationError(
        f"The parser cannot load {modules[-1] if modules else 'a library'} "
        f"({type(error).__name__}: {error}). This is a fault of the installation or the machine, "
        "not of a crawled file. Install mrcrawl's dependencies again, and rerun the command."
    )


def _is_never_of_a_body(error: Exception) -> bool:
    if isinstance(error, SyntaxError):  # XML libraries raise these too.
        return str(error.filename).endswith(".py") and type(error).__module__ == "builtins"
    return isinstance(error, ImportError) or getattr(error, "errno", None) in _OF_THE_MACHINE
