"""Why pages went, and which of them only seemed to."""

from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, with_columns
from mrcrawl.records import Cause, Outcome, State
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import CHANGES, FETCHES
from mrcrawl.urls.normalize import target_of
from mrcrawl.watch.gates import is_gate
from mrcrawl.watch.soft_errors import FAULTS

_OUTAGE: Final = 3
"""So many pages gone, a list among them, and none that answers: that is a broken site."""
_PASS: Final = ["host", "pass_number"]


def departures(
    store: Snapshot, bucket: int, urls: Any, known: pa.Table
) -> dict[tuple[str, int], str]:
    """The reason why each of some URLs went, by URL and pass. `known` is the bucket's URLs.

    There is none if the site was down, sent visitors to a login, or took the page to a new address.
    """
    if not len(urls):
        return {}
    fetches, alive = [], []
    columns = [*_PASS, "url", "outcome", "reason", "location"]
    for piece in store.scan(FETCHES, bucket, columns):
        answered = piece.filter(among(piece["outcome"], [Outcome.OK, Outcome.UNCHANGED]))
        alive.append(answered.group_by(_PASS).aggregate([]))
        piece = piece.filter(among(piece["outcome"], [Outcome.NOT_FOUND, Outcome.REDIRECT]))
        fetches += piece.filter(among(piece["url"], urls)).to_pylist()
    suspects = _mass_departures(store, bucket, known.filter(known["listing"])["url"])
    down = suspects.join(pa.concat_tables(alive), _PASS, join_type="left anti")
    outages = {(row["host"], row["pass_number"]) for row in down.to_pylist()}
    faulty = (pc.field("state") == State.FAILED) | pc.field("cause").isin(
        [*FAULTS, Cause.LOGIN_FORM]
    )
    faults = set(known.filter(faulty)["url"].to_pylist())
    return {
        (fetch["url"], fetch["pass_number"]): fetch["reason"]
        for fetch in fetches
        if (fetch["host"], fetch["pass_number"]) not in outages
        and not ((to := fetch["location"]) and (to in faults or _is_detour(fetch["url"], to)))
    }


def _is_detour(url: str, location: str) -> bool:
    return target_of(url) == target_of(location) or is_gate(url, location)


def _mass_departures(store: Snapshot, bucket: int, lists: Any) -> pa.Table:
    pieces = store.scan(CHANGES, bucket, [*_PASS, "url", "change"])
    gone = pa.concat_tables(piece.filter(pc.field("change") == "gone") for piece in pieces)
    gone = with_columns(gone, is_list=among(gone["url"], lists))
    sums = gone.group_by(_PASS).aggregate([([], "count_all"), ("is_list", "any")])
    return sums.filter(pc.field("is_list_any") & (pc.field("count_all") >= _OUTAGE)).select(_PASS)
