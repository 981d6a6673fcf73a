"""Cookie jars that outlive a round, and cookies saved from a browser."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Final, NamedTuple

from requests.cookies import RequestsCookieJar, create_cookie

from mrcrawl.base.errors import UsageError
from mrcrawl.records import Cookies
from mrcrawl.urls.normalize import domain_of

_MOST_COOKIES: Final = 180
"""For each host, as in browsers."""


class Cookie(NamedTuple):
    name: str
    value: str | None
    domain: str
    path: str
    secure: bool
    expires: int | None


def _covers(domain: str, host: str) -> bool:
    """Whether a cookie's domain takes in a host. Only a leading dot takes in subdomains."""
    return domain.lstrip(".") == host or (domain.startswith(".") and host.endswith(domain))


def _mark(given: list[Cookie]) -> str:
    return hashlib.sha256(json.dumps(given).encode()).hexdigest()


def make_jar(host: str, given: list[Cookie], kept: Iterable[Cookies]) -> RequestsCookieJar:
    """A host's own cookies, and those that other hosts of its domain have set for it."""
    jar = RequestsCookieJar()
    cookies: list[Cookie] = []
    renewed = False
    for row in sorted(kept, key=lambda row: row.host == host):
        saved = json.loads(row.jar)
        stored = (Cookie(*fields) for fields in saved["cookies"])
        cookies += (c for c in stored if row.host == host or _covers(c.domain, host))
        renewed = row.host == host and saved["given"] == _mark(given)
    # What the server has put in place of the user's cookies holds until their file changes.
    for cookie in [*given, *cookies] if renewed else [*cookies, *given]:
        jar.set_cookie(create_cookie(**cookie._asdict()))
    return jar


def keep_jar(host: str, jar: RequestsCookieJar, given: list[Cookie]) -> Cookies:
    """The user's own cookies are left out: they are read afresh, and are for this host alone."""
    users = set(given)
    cookies = [Cookie(c.name, c.value, c.domain, c.path, c.secure, c.expires) for c in jar]
    kept = [cookie for cookie in cookies if cookie not in users][-_MOST_COOKIES:]
    return Cookies(host, domain_of(host), json.dumps({"given": _mark(given), "cookies": kept}))


def read_cookies_txt(text: str, host: str, path: Path) -> list[Cookie]:
    """Read the Netscape format as browser extensions and curl write it."""
    cookies = []
    for number, line in enumerate(text.splitlines(), 1):
        line = line.lstrip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        try:
            # Headers are sent as Latin-1 spellings of their UTF-8 bytes.
            parts = line.split("\t", 6) if "\t" in line else line.split(None, 6)
            fields = (part.strip().encode().decode("latin-1") for part in parts)
            domain, shared, folder, secure, expires, name, *rest = fields
            # Zero or nothing marks a cookie that lasts for the browser's session.
            expiry = max(int(float(expires or 0)), 0) or None
        except (ValueError, OverflowError):
            raise UsageError(
                f"{path}, line {number}: not a line of cookies.txt, which has seven fields "
                "between tabs. Export the cookies in the Netscape format."
            ) from None
        domain = domain.lower()
        if _covers(f".{domain.lstrip('.')}" if shared.upper() == "TRUE" else domain, host):
            # http.cookiejar knows a host without a dot by this name.
            domain = domain if "." in host else f"{host}.local"
            value = "".join(rest)
            cookies.append(Cookie(name, value, domain, folder, secure.upper() == "TRUE", expiry))
    if not cookies:
        raise UsageError(f"{path} holds no cookie for {host}.")
    return cookies
