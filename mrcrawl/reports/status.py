"""A store in figures, and what has gone wrong in it."""

import re
from collections import Counter
from datetime import UTC, datetime
from typing import Any, Final

import pyarrow.compute as pc

from mrcrawl.base.arrow import among
from mrcrawl.records import FAILURES, State
from mrcrawl.reports.reader import Store
from mrcrawl.reports.urls import held_hosts
from mrcrawl.store import inbox
from mrcrawl.store.tables import URLS

_MOST_PROBLEMS: Final = 12
_TROUBLE: Final = [State.FAILED, State.GONE, State.BLOCKED, State.SKIPPED]


def iso(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def figures(store: Store) -> dict[str, Any]:
    """All that the commit itself tells, so it is quick on a store of any size."""
    commit = store.commit
    latest = commit.passes[-1] if commit.passes else None
    states = {state.value: commit.counts[f"state/{state}"] for state in State}
    formats = {
        name.removeprefix("format/"): count
        for name, count in commit.counts.most_common()
        if name.startswith("format/")
    }
    return {
        "store": store.storage.uri,
        "format": commit.format,
        "running": store.storage.is_leased(),
        "finished": bool(latest and latest.complete),
        "dropped_sites": latest.dropped if latest else 0,
        "dropped_examples": latest.dropped_examples if latest else [],
        "pass": len(commit.passes),
        "rounds": commit.rounds,
        "updated_at": iso(commit.time),
        "urls": sum(states.values()),
        "pages": commit.pages,
        "states": states,
        "formats": formats,
        "queued": commit.queued.total(),
        "too_deep": commit.counts["too deep"],
        "duplicates": commit.counts["duplicates"],
        "parse_errors": commit.counts["parse errors"],
        "warc_bytes": sum(file.size for file in commit.warcs),
        "seeds_in_inbox": bool(inbox.waiting_files(store.storage)),
        "settings": store.settings.model_dump(mode="json"),
    }


def problems(store: Store) -> list[dict[str, Any]]:
    """The commonest reasons for a URL to have no page, or no fresh one, with an example of each."""
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], str] = {}
    for bucket in store.commit.filled(URLS):
        held = held_hosts(store, bucket) if store.commit.queued[bucket] else {}
        columns = ["url", "host", "state", "reason", "cause", "parse_error", "due_at"]
        for piece in store.scan(URLS, bucket, columns):
            stale = among(piece["cause"], FAILURES)
            kinds = [
                (piece.filter(pc.or_(among(piece["state"], _TROUBLE), stale)), "reason"),
                (piece.filter(pc.is_valid(piece["parse_error"])), "parse_error"),
                (
                    piece.filter(pc.and_(among(piece["host"], held), pc.is_valid(piece["due_at"]))),
                    "host",
                ),
            ]
            for rows, column in kinds:
                groups = rows.group_by(["state", column]).aggregate(
                    [("url", "count"), ("url", "min")]
                )
                for row in groups.to_pylist():
                    reason = held[row["host"]] if column == "host" else row[column] or ""
                    state = "unreadable" if column == "parse_error" else row["state"]
                    key = (state, re.sub(r"https?://\S+", "another URL", reason))
                    counts[key] += row["url_count"]
                    examples.setdefault(key, row["url_min"])
    ranked = sorted(counts, key=lambda key: (key[0] == State.SKIPPED, -counts[key], key))
    return [
        {"state": key[0], "reason": key[1], "count": counts[key], "example": examples[key]}
        for key in ranked[:_MOST_PROBLEMS]
    ]
