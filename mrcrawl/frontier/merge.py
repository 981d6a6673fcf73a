"""Folding a round's results into rows of the URL table."""

from collections import Counter
from dataclasses import dataclass
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, conform, moment, to_rows, to_table, values_of, with_columns
from mrcrawl.frontier.order import ADDITIVE
from mrcrawl.frontier.sampling import HELD
from mrcrawl.frontier.scope import Scope
from mrcrawl.frontier.states import after_copy, after_fetch, after_link, after_parse
from mrcrawl.records import Cause, Copy, Fetch, Outlink, Parsed, Replay, State, URLInfo
from mrcrawl.rules.hooks import FoundLink, Hooks
from mrcrawl.settings import Settings
from mrcrawl.urls.links import MOST_PAGES
from mrcrawl.watch import revisit

_TOO_DEEP: Final = "deeper than the depth limit"


class Results(NamedTuple):
    """What has been learnt of one bucket's URLs."""

    fetches: pa.Table
    parsed: pa.Table
    copies: pa.Table
    outlinks: pa.Table
    """One for each URL."""

    def urls(self) -> pa.Array:
        chunks = [chunk for table in self for chunk in table["url"].chunks]
        return pc.unique(pa.chunked_array(chunks, pa.string()))


def merge(
    before: pa.Table,
    results: Results,
    settings: Settings,
    counts: Counter[str],
    opened_at: float,
    now: float,
) -> tuple[pa.Table, list[Replay]]:
    """Return the results' URLs as they are now, and the pages whose links must be followed again.

    `before` has the rows of those that were known.
    """
    rows = {info.url: info for info in to_rows(URLInfo, before)}
    parsed = {row.url: row for row in to_rows(Parsed, results.parsed)}
    for fetch in to_rows(Fetch, results.fetches):
        info = rows[fetch.url]
        rows[fetch.url] = after_fetch(info, fetch, parsed.pop(fetch.url, None), settings, counts)
    for url, row in parsed.items():
        rows[url] = after_parse(rows[url], row)
    for copy in to_rows(Copy, results.copies):
        rows[copy.url] = after_copy(rows[copy.url], copy)
    known, replays = among(results.outlinks["url"], before["url"]), []
    additive = settings.fetch_order in ADDITIVE
    for link in to_rows(Outlink, results.outlinks.filter(known)):
        old = rows[link.url]
        new = rows[link.url] = after_link(old, link, opened_at, additive)
        if new.state in (State.DONE, State.REDIRECTED) and _reach(new) != _reach(old):
            replays.append(Replay(link.url))
    added = conform(URLInfo, results.outlinks.filter(pc.invert(known)))
    added = with_columns(added, found_at=pa.repeat(moment(now), added.num_rows))
    return pa.concat_tables([to_table(URLInfo, rows.values()), added]), replays


def _reach(info: URLInfo) -> tuple[object, ...]:
    """What a page hands down to the pages that it links to."""
    return info.depth, info.seeded, info.needed, info.trusted, info.detour, info.attachment


@dataclass(frozen=True, slots=True)
class Admission:
    """Queues the waiting URLs that the scope, the depth and the hooks allow, and no others."""

    settings: Settings
    scope: Scope
    hooks: Hooks

    def __call__(self, rows: pa.Table) -> pa.Table:
        untried = among(rows["state"], [State.WAITING, State.SKIPPED])
        # A verdict changes nothing for a URL that has been fetched and is not queued again.
        open_ = pc.or_(untried, pc.is_valid(rows["due_at"])).combine_chunks()
        verdicts = self._rejections(rows.filter(open_))
        rejection = pc.replace_with_mask(pa.nulls(len(rows), pa.string()), open_, verdicts)
        attached = pc.greater(rows["attachment"], 0)
        limit = pc.if_else(attached, self.settings.attachment_depth, self.settings.depth)
        rejected, deep = pc.is_valid(rejection), pc.greater(rows["depth"], limit)
        held = pc.coalesce(rejection, pc.if_else(deep, _TOO_DEEP, None))
        # What its shape holds back, only the next verdict on that lets go.
        by_shape = pc.and_(among(rows["cause"], HELD), pc.is_null(held))
        by_shape = pc.or_(by_shape, among(rows["cause"], [Cause.OTHER_FORMAT]))
        untried = pc.and_not(untried, by_shape)
        # A queued URL keeps the reason of its last failed try.
        stays = pc.and_(pc.is_valid(rows["due_at"]), pc.is_null(held))
        reason = pc.if_else(stays, rows["reason"], held)
        too_deep = pc.if_else(pc.and_not(deep, rejected), Cause.TOO_DEEP.value, None)
        cause = pc.if_else(stays, rows["cause"], too_deep)
        due_at = pc.if_else(untried, pc.coalesce(rows["due_at"], moment(0)), rows["due_at"])
        state = pc.if_else(rejected, State.SKIPPED.value, State.WAITING.value)
        return with_columns(
            rows,
            state=pc.if_else(untried, state, rows["state"]),
            reason=pc.if_else(untried, reason, rows["reason"]),
            cause=pc.if_else(untried, cause, rows["cause"]),
            due_at=pc.if_else(pc.is_valid(held), None, due_at),
        )

    def _rejections(self, rows: pa.Table) -> pa.Array:
        names = ("url", "host", "seeded", "needed", "hops", "detour", "anchor")
        led = pc.or_(rows["paged"], pc.is_valid(rows["redirected_from"]))
        columns = [*rows.select(names), led, rows["acts"], rows["attachment"]]
        reasons = list(map(self.scope.rejection, *map(values_of, columns)))
        turned_out = pc.greater_equal(rows["turns"], MOST_PAGES).combine_chunks()
        for row in pc.indices_nonzero(turned_out).to_pylist():
            reasons[row] = f"past the limit of {MOST_PAGES} pages of one list"
        if "accept_link" in self.hooks:
            infos = to_rows(URLInfo, rows)
            reasons = [why or self._refusal(i) for why, i in zip(reasons, infos, strict=True)]
        return pa.array(reasons, pa.string())

    def _refusal(self, info: URLInfo) -> str | None:
        link = FoundLink(info.url, info.anchor or "", info.parent, info.depth)
        return None if info.seeded else self.hooks.refusal(link)


def tally(rows: pa.Table) -> Counter[str]:
    """The rows' part in a commit's counts."""
    counts = Counter(
        {"duplicates": filled(rows["duplicate_of"]), "parse errors": filled(rows["parse_error"])}
    )
    counts["canonical links"] = filled(rows["canonical"]) + filled(rows["canonical_copy_of"])
    for cause in (Cause.TOO_DEEP, *HELD):
        counts[cause.value] = pc.sum(pc.equal(rows["cause"], cause.value), min_count=0).as_py()
    for column in ("state", "format"):
        for entry in pc.value_counts(rows[column].drop_null()).to_pylist():
            counts[f"{column}/{entry['values']}"] = entry["counts"]
    return counts + revisit.tally(rows)


def filled(column: pa.ChunkedArray) -> int:
    return int(len(column) - column.null_count)
