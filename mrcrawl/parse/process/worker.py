"""The supervised child: reads batches of bodies and answers with documents."""

import gc
import importlib
import logging
import os
import pickle
import resource
import socket
import sys
import threading
import time
import warnings
from io import BufferedReader
from multiprocessing.connection import Connection
from typing import IO, Any, Final

from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.formats import parse
from mrcrawl.parse.installation import InstallationError
from mrcrawl.parse.process.wire import OUT_OF_MEMORY, ends_batch, pack

_SMALL_PAGE_BYTES: Final = 2**17
_memory_limit = sys.maxsize


def serve(connection: Connection) -> None:
    # Libraries remark on every oddity of a file; what matters goes into parse_error.
    logging.disable()
    warnings.simplefilter("ignore")
    importlib.import_module("mrcrawl.parse.html.page")  # While the first download is still running.
    gc.freeze()
    gc.set_threshold(20_000)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "darwin":
        threading.Thread(target=_watch_memory, daemon=True).start()
    channel = socket.socket(fileno=os.dup(connection.fileno()))
    requests = BufferedReader(socket.SocketIO(channel, "rb"), 2**16)
    try:
        channel.sendall(pickle.dumps(True))
        while True:
            _answer(requests, channel)
    except InstallationError as error:
        channel.sendall(pickle.dumps(error))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except pickle.UnpicklingError:
        return  # The parent died in the middle of a request.


def _answer(requests: IO[bytes], channel: socket.socket) -> None:
    packed: list[list[Any]] = []
    announced = False

    def flush() -> None:
        if packed:
            channel.sendall(pickle.dumps(packed))
            packed.clear()

    def announce(format: str) -> None:
        nonlocal announced
        if announced := format != "html" or len(body.data) > _SMALL_PAGE_BYTES:
            flush()
            channel.sendall(pickle.dumps(format))

    _limit_memory(sys.maxsize)  # The next request may allow more than the last.
    options: ParseOptions
    options, bodies = pickle.load(requests)
    _limit_memory(options.parse_memory)
    for fields in bodies:
        body = Body(*fields)
        document = parse(body, options, announce)
        packed.append(pack(document))
        if ends_batch(document):
            break
        if announced:
            flush()
    flush()


def _limit_memory(limit: int) -> None:
    global _memory_limit
    _memory_limit = limit
    if sys.platform != "darwin":
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        soft = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def _watch_memory() -> None:
    """macOS does not enforce a limit on address space, so watch the peak instead."""
    while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss <= _memory_limit:
        time.sleep(0.05)
    os._exit(OUT_OF_MEMORY)
