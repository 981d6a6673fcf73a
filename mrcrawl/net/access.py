"""What it takes to reach a host: proxy, certificates and credentials.

The driver reads them once and leaves them under `private/`, where tasks on any node find them.
"""

import base64
import os
import ssl
import threading
import urllib.request
from pathlib import Path
from typing import Final
from urllib.parse import quote

import requests
from pydantic import BaseModel
from urllib3.util import parse_url

from mrcrawl.base.errors import UsageError
from mrcrawl.base.text import decode_text
from mrcrawl.base.version import VERSION
from mrcrawl.net.cookies import Cookie, read_cookies_txt
from mrcrawl.net.tls import make_context
from mrcrawl.settings import Secret, Settings
from mrcrawl.store.paths import SECRETS_FILE
from mrcrawl.store.storage import Storage


class Secrets(BaseModel):
    proxy: str | None = None
    authorities: str | None = None
    headers: dict[str, dict[str, str]] = {}
    cookies: dict[str, list[Cookie]] = {}


def gather_secrets(settings: Settings) -> Secrets:
    """Read all that the settings name, so that a missing one stops the run before it starts."""
    secrets = Secrets(proxy=reveal("proxy", settings.proxy) if settings.proxy else None)
    for proxy in [secrets.proxy] if secrets.proxy else _proxy_variables().values():
        _check_proxy(proxy)
    bundle = settings.ca_bundle or os.environ.get("REQUESTS_CA_BUNDLE")
    if bundle:
        # Comments between the certificates may be in any script, which OpenSSL refuses.
        secrets.authorities = _read("ca_bundle", Path(bundle)).encode("ascii", "ignore").decode()
        try:
            ssl.create_default_context(cadata=secrets.authorities or " ")
        except ssl.SSLError:
            raise UsageError(f"ca_bundle: {bundle} holds no PEM certificate.") from None
    for host, named in settings.hosts.items():
        place = f"hosts.{host}"
        headers = {name: reveal(f"{place}.{name}", value) for name, value in named.headers.items()}
        if named.username is not None:
            password = reveal(f"{place}.password", named.password or "")
            pair = base64.b64encode(f"{named.username}:{password}".encode()).decode()
            headers["Authorization"] = f"Basic {pair}"
        secrets.headers[host] = headers
        if named.cookies:
            text = _read(f"{place}.cookies", named.cookies)
            secrets.cookies[host] = read_cookies_txt(text, host, named.cookies)
    return secrets


def _check_proxy(proxy: str) -> None:
    """The HTTP library's own complaint would put the password in each URL's reason."""
    try:
        parts = parse_url(proxy if "://" in proxy else f"http://{proxy}")
    except ValueError:
        parts = None
    if not parts or not parts.host or "@" in f"{parts.path}{parts.query}{parts.fragment}":
        raise UsageError(
            "The proxy is no address like http://user:password@host:3128. "
            "In a password, write %2F for /, %3F for ? and %23 for #."
        )
    if parts.scheme not in ("http", "https"):
        raise UsageError(
            f"The proxy is {parts.scheme}://; only HTTP and HTTPS proxies are supported."
        )


def _proxy_variables() -> dict[str, str]:
    return {k: v for k, v in urllib.request.getproxies().items() if k in ("http", "https", "all")}


def reveal(place: str, value: str | Secret) -> str:
    if isinstance(value, str):
        return value
    if value.file:
        text = _read(place, value.file).strip()
    elif not (text := os.environ.get(str(value.env), "").strip("\r\n")):
        raise UsageError(f"{place}: the environment variable {value.env} is not set.")
    if "\n" in text or "\r" in text:
        raise UsageError(f"{place}: the secret must be one line.")
    return text


def _read(place: str, path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{place}: cannot read {path}: {error.strerror}.") from None


def share_secrets(storage: Storage, secrets: Secrets) -> None:
    storage.write(SECRETS_FILE, secrets.model_dump_json().encode())


def read_secrets(storage: Storage) -> Secrets:
    return Secrets.model_validate_json(storage.read(SECRETS_FILE))


class Access:
    def __init__(self, settings: Settings, secrets: Secrets) -> None:
        self._settings, self._secrets = settings, secrets
        self._proxies = _proxy_variables()
        self._contexts: dict[bool, ssl.SSLContext] = {}
        self._lock = threading.Lock()
        contact = f" (+{quote(settings.contact, safe=_PRINTABLE)})" if settings.contact else ""
        self.user_agent = f"mrcrawl/{VERSION}{contact}"
        self.min_rate = int(settings.min_rate)

    def anonymous(self) -> "Access":
        return Access(
            self._settings, self._secrets.model_copy(update={"headers": {}, "cookies": {}})
        )

    def proxy(self, origin: str) -> str | None:
        proxy = self._secrets.proxy
        if not proxy and self._proxies and not requests.utils.should_bypass_proxies(origin, None):
            proxy = self._proxies.get(origin.partition(":")[0]) or self._proxies.get("all")
        return f"http://{proxy}" if proxy and "://" not in proxy else proxy

    def headers(self, host: str, exposed: bool = False) -> dict[str, str]:
        """The headers for a named host, as Latin-1 spellings of their UTF-8 bytes."""
        named = self._secrets.headers.get(host, {})
        if exposed:
            written = self._settings.for_host(host).headers
            named = {k: v for k, v in named.items() if isinstance(written.get(k), str)}
        return {name: value.encode().decode("latin-1") for name, value in named.items()}

    def cookies(self, host: str) -> list[Cookie]:
        return self._secrets.cookies.get(host, [])

    def tls(self, host: str) -> ssl.SSLContext:
        named = self._settings.for_host(host).old_tls
        old = self._settings.old_tls if named is None else named
        with self._lock:
            if old not in self._contexts:
                self._contexts[old] = make_context(self._secrets.authorities, old)
            return self._contexts[old]


_PRINTABLE: Final = "".join(map(chr, range(32, 127)))
