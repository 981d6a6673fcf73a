"""Files of store format 1 get their causes on reading."""

import io

import pyarrow.parquet as pq
import pytest

from mrcrawl.base.arrow import to_table
from mrcrawl.records import Fetch, Robots, URLInfo
from mrcrawl.store.upgrade import read_upgraded, upgraded


@pytest.mark.parametrize(
    ("state", "reason", "cause"),
    [
        ("done", None, None),
        ("done", "a sitemap, which is read for its links only", None),
        ("done", "the last visit failed: HTTP 429 (3 tries)", "refused"),
        ("gone", "the last visit failed: timed out after 30 s (3 tries)", "error"),
        ("done", "the page says that the site is out of order", "says down"),
        ("gone", "HTTP 404", None),
        ("redirected", "redirects to http://h/private", None),
        ("redirected", "redirect loop through http://h/", "redirect loop"),
        ("blocked", "disallowed by robots.txt", "disallowed"),
        ("blocked", "10.0.0.1 is a private address", "private address"),
        ("failed", "HTTP 400", "error"),
    ],
)
def test_cause_of_a_url_is_read_from_its_reason(state, reason, cause):
    file = io.BytesIO()
    rows = to_table(URLInfo, [URLInfo("http://h/", "h", state, reason)])
    pq.write_table(rows.drop_columns("cause"), file)
    read = read_upgraded(URLInfo, pq.ParquetFile(file), [0], ["url", "cause"])
    assert read["cause"].to_pylist() == [cause]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (Fetch("http://h/", "h", 1, 0.0, "permanent", "HTTP 403"), "refused"),
        (Fetch("http://h/", "h", 1, 0.0, "not found", "HTTP 404"), None),
        (Robots("http://h", "h", error="robots.txt answered HTTP 503"), "error"),
        (Robots("http://h", "h"), None),
    ],
)
def test_other_tables_get_causes_unless_they_have_them(row, cause):
    rows = to_table(type(row), [row._replace(cause="challenge")])
    assert upgraded(type(row), rows.drop_columns("cause"))["cause"].to_pylist() == [cause]
    assert upgraded(type(row), rows)["cause"].to_pylist() == ["challenge"]
