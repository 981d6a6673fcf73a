"""mrcrawl serve"""

import argparse
import errno
import logging
import os
import secrets
import signal
import socket
import sys
from typing import Final
from urllib.parse import quote

from waitress.server import create_server

from mrcrawl.base.errors import UsageError
from mrcrawl.cli.flags import add_store
from mrcrawl.console.app import MAX_FORM_BYTES, Console

_PORT: Final = 8780
_TOKEN: Final = "MRCRAWL_CONSOLE_TOKEN"
_SHORTEST_TOKEN: Final = 16


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument(
        "--port", type=int, metavar="N", help=f"by default {_PORT}, or any free one if it is taken"
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help=f"where to listen; 127.0.0.1. The address has a token, which is ${_TOKEN} or made up",
    )


def run(arguments: argparse.Namespace) -> int:
    token = os.environ.pop(_TOKEN, None) or secrets.token_urlsafe(24)
    if len(token) < _SHORTEST_TOKEN:
        raise UsageError(f"{_TOKEN} must have at least {_SHORTEST_TOKEN} characters.")
    with _listen(arguments.host.strip("[]"), arguments.port) as listener:
        host, port = listener.getsockname()[:2]
        console = Console(arguments.store, token)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        server = create_server(
            console.app, sockets=[listener], threads=8, max_request_body_size=4 * MAX_FORM_BYTES
        )
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        address = f"http://{f'[{name}]' if ':' in name else name}:{port}/"
        print(f"{address}?token={quote(token)}", flush=True)
        print("Open this address in a browser. Ctrl-C ends the console.", file=sys.stderr)
        if console.is_empty:
            print(f"There is no store at {arguments.store} yet. Start one there.", file=sys.stderr)
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, signal.default_int_handler)
        sys.setswitchinterval(0.0005)  # A reading in the background must not hold up a page.
        try:
            console.daily.start()
            server.run()
        finally:
            console.close()
    return 0


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, _PORT if port is None else port), family=family)
    except OverflowError:
        raise UsageError("--port must be from 0 to 65535.") from None
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(host, 0)
        raise UsageError(f"cannot listen on {host}: {error.strerror}.") from None
