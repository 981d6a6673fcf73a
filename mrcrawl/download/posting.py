"""The form that turns a pager, with the state and tokens of the stored page before."""

import pyarrow as pa

from mrcrawl.base.arrow import to_rows
from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.formats import parse
from mrcrawl.records import URLInfo
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import URLS
from mrcrawl.warc.reading import read_responses


def form_for(reader: TableReader, limit: int, info: URLInfo) -> bytes | None:
    """What to post for a page, or None if the page before no longer has such a pager."""
    wanted = pa.table({"url": [info.parent], "host": [info.host]})
    before = [row for row in to_rows(URLInfo, reader.find(URLS, wanted)) if row.format == "html"]
    for stored in read_responses(reader.storage, [row for row in before if row.warc_file], limit):
        body = Body(before[0].url.partition("#")[0], stored.body, stored.header("content-type"))
        if (form := parse(body, ParseOptions()).form) is not None:
            return form.encode()
    return None
