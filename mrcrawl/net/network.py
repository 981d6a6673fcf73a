"""Name look-ups, connections, and the guard on which addresses may be reached."""

import errno
import ipaddress
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache
from itertools import zip_longest
from typing import Final

from mrcrawl.net import machine

_DNS_SECONDS: Final = 300.0
_DNS_ENTRIES: Final = 100_000
_ATTEMPT_SECONDS: Final = 0.25
"""An address has so long to itself, before the next is tried beside it."""
_NAT64: Final = ipaddress.ip_network("64:ff9b::/96")

_answers: dict[str, tuple[float, Future[list[str]]]] = {}


class RefusedAddressError(Exception):
    """Not an OSError, so that it passes through the HTTP libraries as it is."""


def _parse(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """An IPv4 address stays what it is when it is wrapped in IPv6."""
    ip = ipaddress.ip_address(address.strip("[]").partition("%")[0])
    if isinstance(ip, ipaddress.IPv4Address):
        return ip
    if ip in _NAT64 or 1 < int(ip) < 2**32:
        return ipaddress.IPv4Address(int(ip) % 2**32)
    return ip.ipv4_mapped or ip.sixtofour or ip


@lru_cache(maxsize=4096)
def is_private(address: str) -> bool:
    ip = _parse(address)
    return not ip.is_global or (isinstance(ip, ipaddress.IPv6Address) and ip.is_site_local)


@lru_cache(maxsize=4096)
def refusal(address: str, private_allowed: bool) -> str | None:
    ip = _parse(address)
    if ip.is_link_local or ip.is_multicast:
        return f"{ip} is a link-local or multicast address, which is never fetched"
    if is_private(address) and not private_allowed:
        return f"{ip} is a private address, and a public one led to it"
    return None


def allowed(addresses: list[str], private_allowed: bool) -> list[str]:
    """The addresses that may be connected to, or an error if there are none."""
    usable = [address for address in addresses if not refusal(address, private_allowed)]
    if not usable:
        raise RefusedAddressError(refusal(addresses[0], private_allowed))
    return usable


def addresses_of(host: str, timeout: float) -> list[str]:
    """A host's addresses. Answers are kept for five minutes, and failures not at all."""
    try:
        return [str(ipaddress.ip_address(host.strip("[]")))]
    except ValueError:
        pass
    expires, answer = _answers.get(host, (0.0, None))
    if answer is None or expires < time.monotonic() or (answer.done() and answer.exception()):
        if len(_answers) >= _DNS_ENTRIES:
            _answers.clear()
        answer = Future()
        _answers[host] = (time.monotonic() + _DNS_SECONDS, answer)
        try:
            # The system's resolver takes no time limit, so it is left to finish on its own.
            threading.Thread(target=_look_up, args=(host, answer), daemon=True).start()
        except (RuntimeError, MemoryError):
            answer.set_exception(machine.error_of(errno.EAGAIN))
    return answer.result(timeout).copy()


def _look_up(host: str, answer: Future[list[str]]) -> None:
    try:
        answer.set_result(resolve(host))
    except Exception as error:
        answer.set_exception(error)


def resolve(host: str) -> list[str]:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "Not a valid name") from None
    except socket.gaierror as error:
        if error.errno == socket.EAI_MEMORY:
            raise MemoryError from None
        machine.require_spare_files()
        raise
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def prefer(host: str, address: str) -> None:
    """Have an address that has answered tried first, for as long as the look-up is kept."""
    _, answer = _answers.get(host, (0.0, None))
    if answer and answer.done() and not answer.exception():
        answer.result()[:] = sorted(answer.result(), key=address.__ne__)


def connect(address: str, port: int, timeout: float) -> socket.socket:
    """Start to connect. The socket turns writable when that has succeeded or failed."""
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        sock.setblocking(False)
        with suppress(BlockingIOError):
            sock.connect((address, port))
        sock.settimeout(timeout)
    except BaseException:
        sock.close()
        raise
    return sock


def connect_first(
    addresses: list[str], port: int, left: Callable[[], float]
) -> tuple[socket.socket, str]:
    """Race the addresses by RFC 8305, and return the first connection with its address.

    `left` returns the seconds that remain, and raises when there are none.
    """
    waiting, errors = deque(_alternating(addresses)), list[OSError]()
    attempts: dict[socket.socket, str] = {}
    try:
        while waiting or attempts:
            seconds = left()
            if waiting:
                address = waiting.popleft()
                try:
                    attempts[connect(address, port, seconds)] = address
                except OSError as error:
                    if error.errno in machine.SHORTAGES:
                        raise
                    errors.insert(0, error)
                    continue
            for sock in _writable(attempts, min(seconds, _ATTEMPT_SECONDS)):
                if not (number := sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
                    return sock, attempts.pop(sock)
                errors.append(machine.error_of(number))
                del attempts[sock]
                sock.close()
        # What the far end has said tells more than a family of addresses that we lack.
        raise errors[-1]
    finally:
        for sock in attempts:
            sock.close()


def _alternating(addresses: list[str]) -> list[str]:
    """Let IPv6 and IPv4 take turns, starting with the family of the first address."""
    families: dict[bool, list[str]] = {}
    for address in addresses:
        families.setdefault(":" in address, []).append(address)
    return [address for turn in zip_longest(*families.values()) for address in turn if address]


def _writable(sockets: Collection[socket.socket], timeout: float) -> list[socket.socket]:
    poll = select.poll()
    for sock in sockets:
        poll.register(sock, select.POLLOUT)
    ready = dict(poll.poll(timeout * 1000))
    return [sock for sock in sockets if sock.fileno() in ready]
