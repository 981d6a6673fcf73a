import pytest

from mrcrawl import Settings
from mrcrawl.download.shaping import request_for
from mrcrawl.records import URLInfo
from mrcrawl.rules.sites import SiteRules
from mrcrawl.urls.normalize import host_of


@pytest.mark.parametrize(
    ("url", "from_private", "to_private", "referer"),
    [
        ("https://a.test/f.pdf", False, False, "https://a.test/n?id=1"),
        ("https://b.test/f.pdf", False, False, "https://a.test/"),
        ("http://b.test/f.pdf", False, False, None),
        ("https://b.test/f.pdf", True, False, None),
        ("https://b.test/f.pdf", True, True, "https://a.test/"),
    ],
)
def test_referer(url, from_private, to_private, referer):
    info = URLInfo(url, host_of(url), parent="https://a.test/n?id=1", trusted=from_private)
    request = request_for(info, SiteRules(Settings()), (), to_private)
    assert request.headers.get("Referer") == referer
