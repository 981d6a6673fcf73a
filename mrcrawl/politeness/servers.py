"""Which hosts share one pause. The `politeness` setting says what counts as one server."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Final

import pyarrow as pa

from mrcrawl.base.arrow import strings, to_rows
from mrcrawl.net import network
from mrcrawl.politeness import pauses
from mrcrawl.records import Host, Server
from mrcrawl.settings import Settings
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import HOSTS, SERVERS
from mrcrawl.urls.normalize import domain_of, site_of, twin_of

_LOOK_UPS_AT_ONCE: Final = 64
_LOOK_UP_SECONDS: Final = 10.0


def with_servers(hosts: list[Host], reader: TableReader, settings: Settings) -> list[Host]:
    """Name each host's server, and hold the host until that server is ready."""
    if not hosts:
        return []
    if settings.politeness == "host":
        twins = reader.find(HOSTS, pa.table({"host": strings(twin_of(h.host) for h in hosts)}))
        named = [host._replace(server=site_of(host.host)) for host in hosts]
        return held_for_twins(named, to_rows(Host, twins), settings)
    unnamed = [host.host for host in hosts if not host.server]
    names = (
        _addresses(unnamed) if settings.politeness == "ip" else {n: domain_of(n) for n in unnamed}
    )
    hosts = [host._replace(server=host.server or names.get(host.host)) for host in hosts]
    wanted = pa.table({"name": strings(set(map(server_of, hosts)))})
    return held_for(hosts, to_rows(Server, reader.find(SERVERS, wanted)))


def held_for(hosts: list[Host], servers: Iterable[Server]) -> list[Host]:
    if not (ready := {server.name: server.ready_at for server in servers}):
        return hosts
    return [
        host._replace(hold_until=max(host.hold_until or 0.0, ready.get(server_of(host), 0.0)))
        for host in hosts
    ]


def held_for_twins(hosts: list[Host], latest: Iterable[Host], settings: Settings) -> list[Host]:
    """Hold each host for its twin's pause. Most have no twin, so no row of SERVERS tells that."""
    ready = {twin_of(other.host): _pause_ends(other, settings) for other in latest}
    return [
        host._replace(hold_until=max(host.hold_until or 0.0, ready[host.host]))
        if host.host in ready
        else host
        for host in hosts
    ]


def _pause_ends(host: Host, settings: Settings) -> float:
    return pauses.ready_at(host._replace(rest_until=None), settings)


def server_of(host: Host) -> str:
    """Hosts whose address is unknown may well share one, so they take turns by domain."""
    return host.server or domain_of(host.host)


def server_rows(hosts: Iterable[Host], settings: Settings) -> list[Server]:
    """The pauses that these hosts' latest answers put on the other hosts of their servers."""
    servers: dict[str, Server] = {}
    for host in hosts if settings.politeness != "host" else ():
        ready_at = _pause_ends(host, settings)
        if (name := server_of(host)) not in servers or servers[name].ready_at < ready_at:
            servers[name] = Server(name, host.answered_at or 0.0, ready_at)
    return list(servers.values())


def _addresses(names: list[str]) -> dict[str, str]:
    """The lowest address of each name that has one, since a resolver may rotate them."""
    found = {}

    def look_up(some: list[str]) -> None:
        for name in some:
            with suppress(OSError):
                found[name] = min(network.addresses_of(name, _LOOK_UP_SECONDS))

    count = min(len(names), _LOOK_UPS_AT_ONCE)
    threads = [threading.Thread(target=look_up, args=[names[n::count]]) for n in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return found
