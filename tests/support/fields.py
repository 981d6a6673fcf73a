"""Reading fields in this process, as `mrcrawl parse` does."""

import mimetypes
from dataclasses import replace
from functools import cache

from mrcrawl import Settings
from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.formats import parse
from mrcrawl.reports.trial import Trial
from mrcrawl.settings.files import Remembered


@cache
def tenders():
    return Trial(Remembered().updated(Settings(preset="tenders"), None).settings())


def read_with(trial, data, name="notice.txt", host="site.test"):
    data = data.encode() if isinstance(data, str) else data
    body = Body(f"http://{host}/{name}", data, mimetypes.guess_type(name)[0], attached=True)
    body = replace(body, plan=trial.plan(body, has_address=True))
    return trial.finish(body, parse(body, ParseOptions()))
