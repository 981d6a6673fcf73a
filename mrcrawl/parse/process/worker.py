"""The supervised child: reads batches of bodies and answers with documents."""

import gc
import importlib
import logging
import os
import pickle
import socket
import sys
import warnings
from io import BufferedReader
from multiprocessing.connection import Connection
from typing import IO, Any, Final

from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.formats import parse
from mrcrawl.parse.installation import InstallationError
from mrcrawl.parse.process import memory
from mrcrawl.parse.process.wire import OUT_OF_MEMORY, ends_batch, pack

_SMALL_PAGE_BYTES: Final = 2**17


def serve(connection: Connection) -> None:
    # Libraries remark on every oddity of a file; what matters goes into parse_error.
    logging.disable()
    warnings.simplefilter("ignore")
    importlib.import_module("mrcrawl.parse.html.page")  # While the first download is still running.
    gc.freeze()
    gc.set_threshold(20_000)
    memory.prepare()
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

    memory.limit_to(sys.maxsize)  # The next request may allow more than the last.
    options: ParseOptions
    options, bodies = pickle.load(requests)
    memory.limit_to(options.parse_memory)
    for fields in bodies:
        body = Body(*fields)
        document = parse(body, options, announce, lambda time: channel.sendall(pickle.dumps(time)))
        packed.append(pack(document))
        if ends_batch(document):
            break
        if announced:
            flush()
    flush()
