"""A store in figures, and what has gone wrong in it."""

from datetime import UTC, datetime
from typing import Any, Final

import pyarrow as pa

from mrcrawl.base.arrow import to_rows, to_table
from mrcrawl.records import Problem, State
from mrcrawl.reports.reader import Store
from mrcrawl.store import inbox
from mrcrawl.store.tables import PROBLEMS, URLS
from mrcrawl.watch.health import sources_of
from mrcrawl.watch.problems import commonest, problems_in

_MOST_PROBLEMS: Final = 12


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
    commit, found = store.commit, [to_table(Problem, [])]
    if commit.passes and commit.passes[-1].surveyed == sources_of(commit):
        found += (store.read(PROBLEMS, bucket) for bucket in commit.filled(PROBLEMS))
    else:
        passes = len(commit.passes)
        found += (problems_in(store, n, store.settings, passes) for n in commit.filled(URLS))
    return [
        {"state": row.state, "reason": row.reason, "count": row.urls, "example": row.url}
        for row in to_rows(Problem, commonest(pa.concat_tables(found))[:_MOST_PROBLEMS])
    ]
