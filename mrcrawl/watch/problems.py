"""The reasons for which a bucket's URLs have no page, or no fresh one, counted."""

from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, conform, strings, to_table
from mrcrawl.politeness.holds import holds
from mrcrawl.records import FAILURES, Cause, Problem, State
from mrcrawl.settings import Settings
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import URLS
from mrcrawl.watch.soft_errors import REASONS

_TROUBLE: Final = [State.FAILED, State.GONE, State.BLOCKED, State.SKIPPED]
_CAUSES: Final = [*FAILURES, *REASONS, Cause.LOOP]
_COLUMNS: Final = ["url", "host", "state", "reason", "cause", "parse_error", "due_at"]
_MOST_KEPT: Final = 200


def problems_in(reader: TableReader, bucket: int, settings: Settings, pass_number: int) -> pa.Table:
    held, found = holds(reader, bucket, settings, pass_number), [to_table(Problem, [])]
    hosts, reasons = strings(held), strings(hold.reason for hold in held.values())
    for piece in reader.scan(URLS, bucket, _COLUMNS):
        failed = pc.or_(among(piece["state"], _TROUBLE), among(piece["cause"], _CAUSES))
        why_held = reasons.take(pc.index_in(piece["host"], hosts))
        for state, reason in (
            (piece["state"], pc.if_else(failed, piece["reason"].fill_null(""), None)),
            (pa.repeat("unreadable", len(piece)), piece["parse_error"]),
            (piece["state"], pc.if_else(pc.is_valid(piece["due_at"]), why_held, None)),
        ):
            rows = pa.table({"state": state, "reason": reason, "url": piece["url"]}).drop_null()
            plain = pc.replace_substring_regex(rows["reason"], r"https?://\S+", "another URL")
            found.append(commonest(conform(Problem, rows.set_column(1, "reason", plain))))
    return commonest(pa.concat_tables(found))


def commonest(problems: pa.Table) -> pa.Table:
    """Add up the rows of each reason. Skipped URLs come last, since they were not wanted."""
    sums = problems.group_by(["state", "reason"], use_threads=False).aggregate(
        [("url", "min"), ("urls", "sum")]
    )
    sums = sums.rename_columns({"url_min": "url", "urls_sum": "urls"})
    sums = sums.append_column("last", pc.equal(sums["state"], State.SKIPPED))
    order = [("last", "ascending"), ("urls", "descending"), ("state", "ascending")]
    return conform(Problem, sums.sort_by([*order, ("reason", "ascending")])[:_MOST_KEPT])
