"""Which hosts keep their URLs waiting beyond a run."""

import time

from mrcrawl.politeness.pauses import Hold, why_held
from mrcrawl.settings import Settings
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import HOSTS, ROBOTS


def holds(
    reader: TableReader, bucket: int, settings: Settings, pass_number: int
) -> dict[str, Hold]:
    now = time.time()
    errors = reader.read(ROBOTS, bucket, ["host", "cause", "error"]).drop_null().to_pylist()
    held = {row["host"]: Hold(row["cause"], row["error"]) for row in errors}
    for host in reader.rows(HOSTS, bucket):
        if host.pass_number != pass_number:
            host = host._replace(pass_pages=0, pass_bytes=0)
        if why := why_held(host, settings, now):
            held[host.host] = why
    return held
