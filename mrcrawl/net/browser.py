"""Chromium without a network: whoever asks it for a page must also answer its requests."""

import asyncio
import importlib.util
import os
import queue
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Final, NamedTuple

from mrcrawl.base.errors import UsageError
from mrcrawl.net.client import FetchError, Request
from mrcrawl.net.transport import AbortedError
from mrcrawl.settings import Settings

if TYPE_CHECKING:
    from playwright.async_api import Browser as Chromium
    from playwright.async_api import Route

MOST_PAGES: Final = 4
"""At once, in one task."""
_PROGRAMS: Final = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
)
_NO_NETWORK: Final = [
    # Whatever is not routed to us, such as a WebSocket, goes to a proxy that has no address.
    "--proxy-server=http://proxy.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
]
_NEEDED: Final = ("document", "script", "xhr", "fetch")
"""Nothing else adds to a page's text."""


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


class Rendered(NamedTuple):
    html: str
    moved_to: str | None
    """Where a script has tried to take the window."""


class Wanted(NamedTuple):
    request: Request
    kind: str
    reply: "asyncio.Future[Reply | None]"


def find_program(settings: Settings) -> str:
    if not importlib.util.find_spec("playwright"):
        raise UsageError("A site rule has `render`, which needs: pip install playwright")
    names = [os.path.expanduser(settings.browser)] if settings.browser else _PROGRAMS  # noqa: PTH111
    if program := next(filter(None, map(shutil.which, names)), None):
        return program
    raise UsageError(
        f"A site rule has `render`, but there is no program {settings.browser or 'chromium'}. "
        "Install Chromium or Chrome, or name it in the setting browser."
    )


class Browser:
    """Starts on first use, and runs in a thread of its own."""

    def __init__(self, settings: Settings, user_agent: str, abort: threading.Event) -> None:
        self._settings, self._user_agent, self._abort = settings, user_agent, abort
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._starting, self._stack = asyncio.Lock(), AsyncExitStack()
        self._chromium: Chromium | None = None

    def render(
        self, url: str, first: Reply, until: str, answer: Callable[[Request, str], Reply | None]
    ) -> Rendered:
        """`answer` is called in this thread, for one request at a time."""
        wanted: queue.SimpleQueue[Wanted] = queue.SimpleQueue()
        page = asyncio.run_coroutine_threadsafe(self._load(url, first, until, wanted), self._loop)
        deadline = time.monotonic() + self._settings.render_timeout
        try:
            while not page.done():
                if self._abort.is_set():
                    raise AbortedError
                if time.monotonic() > deadline:
                    awaited = "" if until == "html" else f", waiting for {until}"
                    limit = f"{self._settings.render_timeout:g} s (render_timeout)"
                    raise FetchError(f"rendering took over {limit}{awaited}", answered=True)
                with suppress(queue.Empty):
                    request, kind, reply = wanted.get(timeout=0.05)
                    self._loop.call_soon_threadsafe(_settle, reply, answer(request, kind))
            return page.result()
        finally:
            page.cancel()

    def close(self) -> None:
        async def end() -> None:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            await self._stack.aclose()
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(end(), self._loop).result(30)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _started(self) -> "Chromium":
        from playwright.async_api import Error, async_playwright

        async with self._starting:
            if self._chromium is None or not self._chromium.is_connected():
                await self._stack.aclose()
                playwright = await self._stack.enter_async_context(async_playwright())
                try:
                    self._chromium = await playwright.chromium.launch(
                        executable_path=find_program(self._settings),
                        args=_NO_NETWORK,
                        chromium_sandbox=self._settings.browser_sandbox and os.geteuid() != 0,
                    )
                except Error as error:
                    raise UsageError(
                        f"The browser did not start (see browser and browser_sandbox): {error}"
                    ) from None
                self._stack.push_async_callback(self._chromium.close)
            return self._chromium

    async def _load(
        self, url: str, first: Reply, until: str, wanted: "queue.SimpleQueue[Wanted]"
    ) -> Rendered:
        from playwright.async_api import Error

        unused, moves = [first], list[str]()

        async def serve(route: "Route") -> None:
            asked, reply = route.request, None
            with suppress(Error):  # The page may be gone by the time there is a reply.
                whole = asked.is_navigation_request() and asked.frame == page.main_frame
                if whole and unused:
                    reply = unused.pop()
                elif whole and asked.url.partition("#")[0] != url:
                    moves.append(asked.url)
                    reply = Reply(204, {}, b"")
                elif asked.resource_type in _NEEDED and (
                    whole or not asked.is_navigation_request()
                ):
                    headers, later = await asked.all_headers(), self._loop.create_future()
                    request = Request(asked.url, {}, asked.method, asked.post_data_buffer, headers)
                    wanted.put(Wanted(request, asked.resource_type, later))
                    reply = await later
                await (route.fulfill(**reply._asdict()) if reply else route.abort())

        chromium = await asyncio.shield(self._started())
        try:
            async with await chromium.new_context(
                user_agent=self._user_agent, service_workers="block", accept_downloads=False
            ) as context:
                context.set_default_timeout(0)
                page = await context.new_page()
                await context.route("**/*", serve)
                await page.goto(url, wait_until="commit")
                settled = asyncio.ensure_future(page.wait_for_load_state("networkidle"))
                try:
                    # A page that sets off elsewhere while it loads never settles.
                    while not settled.done() and not moves:
                        await asyncio.wait([settled], timeout=0.1)
                finally:
                    settled.cancel()
                if not moves:
                    await page.wait_for_selector(f"css={until}", state="attached")
                return Rendered(await page.content(), moves[0] if moves else None)
        except Error as error:
            cause = error.message.splitlines()[0][:200]
            raise FetchError(f"rendering failed: {cause}", answered=True) from None


def _settle(future: "asyncio.Future[Reply | None]", reply: Reply | None) -> None:
    if not future.done():
        future.set_result(reply)
