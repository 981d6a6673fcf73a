"""From a store's location and Hadoop's site files to the name nodes' WebHDFS addresses.

The files are read directly: `hdfs getconf` starts a JVM for each of the many keys needed.
"""

import getpass
import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final, NamedTuple
from urllib.parse import quote, unquote, urlsplit
from xml.etree import ElementInclude, ElementTree

from mrcrawl.base.errors import UsageError

_WEB_PORTS: Final = {"http": 9870, "https": 9871}
_SCHEMES: Final = {"http": "webhdfs", "https": "swebhdfs"}
_KERBEROS: Final = "auth=kerberos"


class HdfsAddress(NamedTuple):
    scheme: str
    """http or https."""
    name_nodes: tuple[str, ...]
    """The `host:port` of each one's web server."""
    user: str | None
    """None where Kerberos says who the user is."""
    file_system: str
    """What Hadoop's own tools put before a path."""
    path: str

    @property
    def uri(self) -> str:
        """A location that is understood without any site file."""
        scheme = _SCHEMES[self.scheme]
        place = ",".join(self.name_nodes) + quote(self.path)
        if self.user is None:
            return f"{scheme}://{place}?{_KERBEROS}"
        return f"{scheme}://{quote(self.user, safe='')}@{place}"


def locate(location: str) -> HdfsAddress:
    scheme, _, rest = location.partition("://")
    kerberos = rest.endswith(f"?{_KERBEROS}")
    authority, _, path = rest.removesuffix(f"?{_KERBEROS}").partition("/")
    user, _, hosts = authority.rpartition("@")
    path = posixpath.normpath("/" + path.lstrip("/"))
    if path == "/":
        raise UsageError(f"{location}: name a folder on HDFS, as in hdfs:///crawl (three slashes).")
    if scheme.lower() == "hdfs":
        site = _read_site()
        kerberos |= site.get("hadoop.security.authentication", "").lower() == "kerberos"
        web = "https" if site.get("dfs.http.policy", "").upper() == "HTTPS_ONLY" else "http"
        hosts = hosts or _default_authority(site, location)
        name_nodes, file_system = _web_addresses(hosts, web, site), f"hdfs://{hosts}"
        if hosts in name_nodes:
            # The web port was named, on which Hadoop's own protocol is not spoken.
            file_system = f"{_SCHEMES[web]}://{hosts}"
    elif hosts:
        web, path = "https" if scheme.lower() == "swebhdfs" else "http", unquote(path)
        name_nodes = tuple(
            host if re.search(r":\d+$", host) else f"{host}:{_WEB_PORTS[web]}"
            for host in re.split("[,;]", hosts)
        )
        # Hadoop has no spelling for a list of name nodes: they must be its default file system.
        file_system = f"{_SCHEMES[web]}://{name_nodes[0]}" if len(name_nodes) == 1 else "hdfs://"
    else:
        raise UsageError(f"{location}: name the name node, as in webhdfs://namenode:9870/crawl.")
    if ":" in path:
        raise UsageError(f"{location}: HDFS allows no colon in a folder's name.")
    name = unquote(user) or os.environ.get("HADOOP_USER_NAME") or getpass.getuser()
    return HdfsAddress(web, name_nodes, None if kerberos else name, file_system, path)


def _default_authority(site: Mapping[str, str], location: str) -> str:
    default = urlsplit(site.get("fs.defaultFS") or site.get("fs.default.name", ""))
    if default.scheme != "hdfs" or not default.netloc:
        raise UsageError(
            f"{location}: no name node is known, since {_site_folder()}/core-site.xml does not "
            "set fs.defaultFS to hdfs://HOST. Set HADOOP_HOME or HADOOP_CONF_DIR, or name the "
            "store as webhdfs://HOST:9870/FOLDER."
        )
    return default.netloc


def _web_addresses(authority: str, web: str, site: Mapping[str, str]) -> tuple[str, ...]:
    service = _host(authority)
    standbys = site.get(f"dfs.ha.namenodes.{service}", "").replace(",", " ").split()
    addresses = []
    for suffix in [f".{service}.{name}" for name in standbys] or [f".{service}"]:
        host = _host(site.get(f"dfs.namenode.rpc-address{suffix}", authority))
        address = site.get(f"dfs.namenode.{web}-address{suffix}")
        if address is None:
            address = site.get(f"dfs.namenode.{web}-address", f"{host}:{_WEB_PORTS[web]}")
            # The site's one address may be that of another cluster than the one named.
            if host != _host(urlsplit(site.get("fs.defaultFS", "")).netloc):
                address = f"{host}:{address.rpartition(':')[2]}"
        addresses.append(re.sub(r"^0\.0\.0\.0(?=:)", host, address))
    return tuple(addresses)


def _host(authority: str) -> str:
    return re.sub(r":\d*$", "", authority)


def _site_folder() -> Path:
    if folder := os.environ.get("HADOOP_CONF_DIR"):
        return Path(folder)
    if (home := os.environ.get("HADOOP_HOME")) and Path(home, "etc/hadoop").is_dir():
        return Path(home, "etc/hadoop")
    return Path("/etc/hadoop/conf")


def _read_site() -> dict[str, str]:
    site = {}
    for file in filter(Path.is_file, (_site_folder() / f"{n}-site.xml" for n in ("core", "hdfs"))):
        try:
            root = ElementTree.parse(file).getroot()
            ElementInclude.include(root, base_url=str(file))
        except (SyntaxError, OSError) as error:
            raise UsageError(f"{file} cannot be read: {error}") from None
        for entry in root.iter("property"):
            site[entry.findtext("name", "").strip()] = entry.findtext("value", "").strip()
    known = {f"env.{name}": value for name, value in os.environ.items()} | site
    return {name: _expand(value, known) for name, value in site.items()}


def _expand(value: str, known: Mapping[str, str]) -> str:
    """Fill in each ${name}, a few levels deep."""
    for _ in range(5):
        value = re.sub(r"\$\{([^${}]+)\}", lambda match: known.get(match[1], match[0]), value)
    return value
