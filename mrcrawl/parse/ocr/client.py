"""Talks to the OCR process, which has a memory limit of its own and whose death costs one page."""

import atexit
import time
from contextlib import suppress
from subprocess import TimeoutExpired
from typing import Final

from PIL.Image import Image

from mrcrawl.base.child import Child
from mrcrawl.parse.draft import ParseError
from mrcrawl.parse.process.wire import OUT_OF_MEMORY

IDLE_SECONDS: Final = 60
"""The process holds half a gigabyte, so it ends after so long without a page."""
_ENVIRONMENT: Final = {
    # Without this, onnxruntime reports its use to its makers.
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "MALLOC_ARENA_MAX": "1",
}

_child: Child | None = None
_usable_until = 0.0


def recognise(page: Image, seconds: float, memory: int) -> str:
    """The lines on an RGB page. Raises TimeoutError, or ParseError if the process gives out."""
    global _child, _usable_until
    if time.monotonic() > _usable_until:
        stop()
    child = _child = _child or Child("mrcrawl.parse.ocr.worker:serve", _ENVIRONMENT)
    _usable_until, deadline = 0.0, time.monotonic() + seconds
    try:
        child.connection.send((memory, page.size, page.tobytes()))
        answered = child.connection.poll(max(deadline - time.monotonic(), 0))
        reply = child.connection.recv() if answered else TimeoutError()
    except (EOFError, OSError):
        with suppress(TimeoutExpired):
            child.process.wait(5)
        limit = f"memory limit of {memory / 2**20:,.0f} MiB (ocr_memory)"
        reply = ParseError(f"OCR crashed: it may need more than the {limit}")
        if child.process.returncode == OUT_OF_MEMORY:
            reply = ParseError(f"OCR stopped at the {limit}")
    if isinstance(reply, Exception):
        stop()
        raise reply
    _usable_until = time.monotonic() + IDLE_SECONDS / 2
    return str(reply)


@atexit.register
def stop() -> None:
    global _child
    if _child:
        _child.stop()
        _child = None
