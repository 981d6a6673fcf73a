import time

import pytest
from commands import HOUR, Clock
from consoles import Client, two_days


@pytest.fixture(scope="session")
def watch(tmp_path_factory):
    """The waits between tries are skipped, and the clock is then put back."""
    clock, true_time = Clock(), time.time
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda: true_time() + (clock.hours - 1) * HOUR)
        patch.setattr("mrcrawl.driver.run.time", clock)
        return two_days(tmp_path_factory.mktemp("console"))


@pytest.fixture(scope="session")
def client(watch):
    return Client(watch.store)
