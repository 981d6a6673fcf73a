"""What a response means for its URL."""

from typing import Final
from urllib.parse import quote_from_bytes

from mrcrawl.net.client import Response
from mrcrawl.records import Outcome, State, URLInfo
from mrcrawl.urls.normalize import resolve

TRIES: Final = 3
_REDIRECTS: Final = (300, 301, 302, 303, 307, 308)
_ASCII: Final = bytes(range(32, 127))


def is_transient(status: int) -> bool:
    return status in (408, 425, 429) or status >= 500


def redirect_target(response: Response, exact: bool = False) -> str | None:
    if response.status not in _REDIRECTS:
        return None
    for line in response.head[1:]:
        if line[:9].lower() == b"location:":
            # Browsers escape raw bytes as they are, in whatever encoding the server meant.
            location = quote_from_bytes(line[9:].strip(), _ASCII)
            return resolve(response.request.url, location, exact=exact) if location else None
    return None


def judge(info: URLInfo, response: Response) -> tuple[Outcome, str | None, str | None]:
    """The outcome, the reason for it, and where a redirect leads."""
    status = response.status
    if info.state == State.DONE and (
        status == 304 or (status < 300 and response.digest == info.digest)
    ):
        return Outcome.UNCHANGED, None, None
    if status < 300:
        return Outcome.OK, None, None
    if target := redirect_target(response):
        if target == info.url and info.attempts:
            # Cookies did not help, so it insists on a session id or on its own escapes.
            target = redirect_target(response, exact=True)
        if target == info.url:
            # It may only have wanted to set a cookie, so it gets the usual tries.
            return Outcome.TRANSIENT, "redirect loop: it redirects to itself", None
        return Outcome.REDIRECT, f"redirects to {target}", target
    if status in _REDIRECTS:
        return Outcome.PERMANENT, f"HTTP {status} without a usable Location", None
    if status in (404, 410):
        return Outcome.NOT_FOUND, f"HTTP {status}", None
    return Outcome.TRANSIENT if is_transient(status) else Outcome.PERMANENT, f"HTTP {status}", None
