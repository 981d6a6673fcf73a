import gc
import os
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from boards import new_board
from commands import clock, command
from kept_stores import two_days
from nodes import nodes
from services import aws, faulty_aws, hadoop
from sites import LoopbackSite

from mrcrawl import Settings, UsageError
from mrcrawl.net import machine, network
from mrcrawl.net.chromium import VARIABLE, find_program
from mrcrawl.parse.options import has_ocr
from mrcrawl.parse.process import supervisor

__all__ = ["aws", "clock", "command", "faulty_aws", "hadoop", "new_board", "nodes", "two_days"]


@pytest.fixture(autouse=True, scope="session")
def _without_proxies():
    """Tests use only their own servers and certificates, whatever the environment says."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ.pop("REQUESTS_CA_BUNDLE", None)


@pytest.fixture(autouse=True, scope="session")
def _without_aws_metadata():
    """boto3 asks no metadata address for credentials, in a test or a process that it starts."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(autouse=True, scope="session")
def _one_parser():
    """Crawls in this process share a parser child, whose start costs as much as a small crawl.

    A test that needs a new one calls `supervisor.stop()`.
    """
    with pytest.MonkeyPatch.context() as patch:
        lasting = SimpleNamespace(warm_up=supervisor.warm_up, stop=lambda: None)
        patch.setattr("mrcrawl.runners.local.supervisor", lasting)
        yield


def pytest_collection_finish():
    """As the command does, spare the garbage collector the modules and most of its runs."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Other tests and their fixtures see no OCR in their own process, even if it is installed."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("ocr"):
            patch.setitem(sys.modules, "rapidocr", None)
        elif not (has_ocr() or os.environ.get("CI")):
            item.add_marker(pytest.mark.skip("needs the extra: scripts/setup.sh ocr"))
        return (yield)


@pytest.fixture(autouse=True, scope="session")
def _without_browser():
    """No crawl finds a browser, unless its test asks for `chromium`."""
    os.environ[VARIABLE] = "no-browser"


@pytest.fixture
def new_site():
    """Start a site on a loopback address of its own, or with the options given."""
    with ExitStack() as stack:
        addresses = (f"127.0.0.{number}" for number in range(1, 250))

        def start(address=None, **options):
            return stack.enter_context(LoopbackSite(address or next(addresses), **options))

        yield start


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def store(tmp_path):
    """Where a store can be made."""
    return tmp_path / "store"


@pytest.fixture
def names(monkeypatch):
    """A fake resolver for the inline runner: it knows only the names that a test puts here."""
    known = {}

    def resolve(host):
        if host not in known:
            raise network.socket.gaierror(-2, "Name or service not known")
        return known[host]

    monkeypatch.setattr(network, "resolve", resolve)
    monkeypatch.setattr(network, "_answers", {})
    monkeypatch.setattr(machine, "has_network", lambda: True)
    return known


@pytest.fixture(scope="session")
def chromium_path():
    del os.environ[VARIABLE]
    try:
        return find_program(Settings())
    except UsageError:
        if os.environ.get("CI"):
            raise
        pytest.skip("needs Chromium or Chrome on PATH, and Playwright")
    finally:
        os.environ[VARIABLE] = "no-browser"


@pytest.fixture
def chromium(chromium_path, monkeypatch):
    """The browser's path, which this test's crawls find."""
    monkeypatch.delenv(VARIABLE)
    return chromium_path
