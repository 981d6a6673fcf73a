"""robots.txt, by RFC 9309."""

import math
import re
from functools import lru_cache
from typing import Final

from protego import Protego
from w3lib.encoding import html_to_unicode

from mrcrawl.net.client import Response
from mrcrawl.net.outcomes import TRIES, is_transient, redirect_target
from mrcrawl.politeness.pauses import REST_SECONDS
from mrcrawl.records import Robots
from mrcrawl.urls.normalize import host_of, resolve
from mrcrawl.warc.writing import decode

TOKEN: Final = "mrcrawl"
DISALLOWED: Final = "disallowed by robots.txt"
MAX_BYTES: Final = 512 * 2**10
"""Rules past this are not read. RFC 9309 asks for at least 500 KiB."""
KEEP_SECONDS: Final = 24 * 3600.0
_MOST_REDIRECTS: Final = 5
_MOST_SITEMAPS: Final = 1000
_AGENT: Final = re.compile(r"(?i)(?<![^\r\n])([ \t]*user-agent[ \t]*:[ \t]*)(\*|[\w-]+)[^\r\n]*")
_ALLOWED_INDEX: Final = re.compile(
    r"(?i)(?<![^\r\n])[ \t]*allow[ \t]*:[ \t]*\S*/index\.html(?![^\s#])"
)


def current(robots: Robots, run: str, stale_before: float) -> Robots:
    """Forget a copy that is too old, and the failures of earlier runs."""
    if robots.text is not None and (robots.fetched_at or 0) < stale_before:
        robots = robots._replace(text=None)
    if robots.run != run:
        robots = robots._replace(run=run, silent=False, failures=0, error=None, retry_at=None)
    return robots


def stale_before(now: float, refreshed_at: float) -> float:
    return max(now - KEEP_SECONDS, refreshed_at)


def next_url(robots: Robots) -> str:
    return robots.location or f"{robots.origin}/robots.txt"


def asked_of(robots: Robots) -> str:
    """The host that the next request for this robots.txt goes to."""
    return host_of(robots.location) if robots.location else robots.host


def after_response(robots: Robots, response: Response, now: float) -> Robots:
    if is_transient(response.status):
        return after_failure(robots, f"robots.txt answered HTTP {response.status}", now)
    robots = robots._replace(private=response.private, silent=False)
    target = redirect_target(response)
    if target and robots.redirects < _MOST_REDIRECTS:
        return robots._replace(location=target, redirects=robots.redirects + 1)
    text = ""
    if response.status < 300:
        response.body.seek(0)
        try:
            data, cut = decode(response.body, response.headers.get("content-encoding"), MAX_BYTES)
        except ValueError as error:
            return after_failure(robots, f"robots.txt could not be read: {error}", now)
        if cut or response.truncated:
            data = data[: max(data.rfind(b"\n"), data.rfind(b"\r"), 0)]
        text = html_to_unicode("text/plain; charset=utf-8", data)[1]
    return found(robots, text, now)


def found(robots: Robots, text: str, now: float) -> Robots:
    return Robots(robots.origin, robots.host, text, now, robots.private, run=robots.run)


def after_failure(robots: Robots, reason: str, now: float, final: bool = False) -> Robots:
    failures = TRIES if final else robots.failures + 1
    wait = REST_SECONDS if failures >= TRIES else float(failures)
    return robots._replace(
        failures=failures, error=reason, retry_at=now + wait, location=None, redirects=0
    )


@lru_cache(maxsize=512)
def rules_of(text: str) -> Protego:
    # Protego would take an Allow for a folder's index.html to allow the folder too.
    return Protego.parse(_ALLOWED_INDEX.sub(r"\g<0>*", _AGENT.sub(_agent_line, text)))


def _agent_line(match: re.Match[str]) -> str:
    """A group is ours if it names our token exactly. Protego would also take `mr` for it."""
    token = match[2].lower()
    return f"{match[1]}{token if token in (TOKEN, '*') else 'other'}"


def allows(text: str, url: str) -> bool:
    return not text or bool(rules_of(text).can_fetch(url, TOKEN))


def crawl_delay(text: str) -> float:
    delay = float(rules_of(text).crawl_delay(TOKEN) or 0)
    return min(delay, KEEP_SECONDS) if math.isfinite(delay) and delay > 0 else 0.0


def sitemaps(robots: Robots) -> list[str]:
    named = rules_of(robots.text or "").sitemaps
    urls = (resolve(f"{robots.origin}/", url) for url in named)
    return [url for url in urls if url][:_MOST_SITEMAPS]
