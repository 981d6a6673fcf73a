"""The daily crawl, at the time that the store's setting `daily_at` names."""

import threading
import time
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Final

from mrcrawl.base.errors import CrawlError
from mrcrawl.console.frame import Frame, has_alerts, runs_here

_TICK_SECONDS: Final = 10


def next_run(daily_at: str, after: float) -> float:
    """By the local clock, so it stays at its hour when summer time begins or ends."""
    hour, minute = map(int, daily_at.split(":"))
    today = datetime.fromtimestamp(after).replace(hour=hour, minute=minute, second=0, microsecond=0)
    runs = ((today.replace(fold=0) + timedelta(days)).timestamp() for days in range(3))
    return next(run for run in runs if run > after)


class Daily:
    def __init__(self, frame: Frame) -> None:
        self._frame, self._checked_at = frame, time.time()

    def start(self) -> None:
        threading.Thread(target=self._keep_time, daemon=True).start()

    def _keep_time(self) -> None:
        while not self._frame.commands.closed:
            # A store that cannot be read now is tried again, and the run is made up then.
            with suppress(CrawlError, OSError):
                self.tick(time.time())
            time.sleep(_TICK_SECONDS)

    def tick(self, now: float) -> None:
        """Start the run if its time has passed. It waits while the store is in use."""
        commands = self._frame.commands
        with self._frame.acting:
            store, state = self._frame.look()
            at = store.settings.daily_at if store and runs_here(store) else None
            if store and at and next_run(at, self._checked_at) <= now:
                if not state.idle:
                    return
                commands.start("crawl", then=self._notify if has_alerts(store) else lambda: None)
            self._checked_at = now

    def _notify(self) -> None:
        """Even after a crawl that failed, since an alert may be about just that."""
        commands = self._frame.commands
        if not commands.closed and "notify" not in commands.running():
            commands.start("notify")
