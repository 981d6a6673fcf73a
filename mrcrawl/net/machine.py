"""What this machine can lack for a request: open files, memory, ports, a network."""

import errno
import ipaddress
import os
import resource
import socket
from pathlib import Path
from typing import Final

_MEMORY: Final = "this machine is out of memory or network buffers. Lower --threads or --tasks."
SHORTAGES: Final[dict[int | None, str]] = {
    errno.EMFILE: "too many open files. Raise `ulimit -n`, or lower --threads.",
    errno.ENFILE: "too many open files on this machine. Lower --threads or --tasks.",
    errno.ENOMEM: _MEMORY,
    errno.ENOBUFS: _MEMORY,
    errno.EAGAIN: "this machine allows no more threads or connections. Lower --threads or --tasks.",
}
"""The cause and remedy of each error that no site can bring about."""
_FEWEST_SPARE_FILES: Final = 8


def error_of(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def require_spare_files() -> None:
    """Raise EMFILE if this process is at its limit of open files, or was a moment ago.

    The resolver and OpenSSL take a file that they cannot open for one that holds nothing.
    """
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if 0 <= limit < len(list(Path("/dev/fd").iterdir())) + max(limit // 32, _FEWEST_SPARE_FILES):
        raise error_of(errno.EMFILE)


def has_network() -> bool:
    """Whether an interface is up with an address that reaches beyond it. Nothing is sent."""
    import psutil

    running = {name for name, interface in psutil.net_if_stats().items() if interface.isup}
    addresses = (
        ipaddress.ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in running and entry.family in (socket.AF_INET, socket.AF_INET6)
    )
    return any(not (ip.is_loopback or ip.is_link_local) for ip in addresses)
