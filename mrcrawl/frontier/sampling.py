"""Trying a few URLs of a shape first, and skipping the rest while all of those are waste.

A host's verdicts follow from its rows alone, so a rule ends as soon as they stop bearing it out.
A URL waits only while another of its host is queued, whose answer brings the next verdict.
"""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, matching, runs, to_table, with_columns
from mrcrawl.frontier.waste import Finding, with_findings
from mrcrawl.records import Cause, Learnt, State
from mrcrawl.rules.learnt import forget, learn, rule_name
from mrcrawl.rules.sites import SiteRules
from mrcrawl.settings import Settings
from mrcrawl.urls.normalize import origin_of, target_of
from mrcrawl.urls.shapes import frequencies, names_parent, pattern_of

HELD: Final = (Cause.ON_TRIAL, Cause.WASTE)
_SUBJECT: Final = "skip "
_SAMPLES: Final = 3
"""Of a shape of controls."""
_REPEATED_SAMPLES: Final = 5
_OTHER_SAMPLES: Final = 8
_ONE_IN: Final = 100
"""So many more URLs of a shape call for one more sample."""
_TELLING_SHAPES: Final = 3
"""A site that has marked so many shapes as waste is believed at the first mark of another."""
_MARKS: Final = (Finding.NOINDEX, Finding.CANONICAL, Finding.LOGIN)
_NO_WASTE: Final = (Finding.REAL, Finding.AWAITED, Finding.NOTHING)


class Hold(NamedTuple):
    """Why a URL is not to be fetched. With no cause, it is to be queued again."""

    url: str
    cause: str | None = None
    reason: str | None = None


def hosts_to_judge(rows: pa.Table, rules: SiteRules) -> set[str]:
    """The hosts whose verdicts some changed rows may bear on. Of an ordinary site, none do."""
    marks = [rows["noindex"], among(rows["cause"], HELD)]
    marks += [pc.is_valid(rows[name]) for name in ("canonical", "duplicate_of")]
    hosts = {host for mark in marks for host in pc.unique(rows["host"].filter(mark)).to_pylist()}
    new = rows.select(["url", "host", "parent", "anchor", "nofollow"]).filter(_is_queued(rows))
    if new.num_rows:
        is_view = pc.or_(pc.match_substring(new["url"], "?"), new["nofollow"])
        views = new.filter(pc.or_(is_view, names_parent(new["url"], new["parent"])))
        many = pc.greater(frequencies(views["host"].combine_chunks()), _SAMPLES)
        hosts.update(pc.unique(views["host"].filter(many)).to_pylist())
        texts = new.group_by(["host", "anchor"]).aggregate([("parent", "count_distinct")])
        repeated = texts.filter(pc.field("parent_count_distinct") > _REPEATED_SAMPLES)
        hosts.update(pc.unique(repeated["host"]).to_pylist())
    return hosts | {host for host in pc.unique(rows["host"]).to_pylist() if _learnt(rules, host)}


def held(rows: pa.Table, holds: pa.Table) -> pa.Table:
    """Apply the holds to those of their URLs that are among the rows."""
    if not holds.num_rows:
        return rows
    hold = matching(holds, "url", rows["url"])
    applies = pc.and_(pc.is_valid(hold["url"]), _is_open(rows))
    skipped = pc.equal(hold["cause"], Cause.WASTE.value).fill_null(False)
    state = pc.if_else(skipped, State.SKIPPED.value, State.WAITING.value)
    return with_columns(
        rows,
        state=pc.if_else(applies, state, rows["state"]),
        cause=pc.if_else(applies, hold["cause"], rows["cause"]),
        reason=pc.if_else(applies, hold["reason"], rows["reason"]),
        due_at=pc.if_else(applies, None, rows["due_at"]),
    )


@dataclass(frozen=True, slots=True)
class Sampling:
    settings: Settings
    rules: SiteRules

    def __call__(self, rows: pa.Table, fresh: Any) -> tuple[pa.Table, list[Learnt]]:
        """Return the holds that change, and the rules that do, from all the rows of some hosts.

        The `fresh` URLs are in no fetch list yet.
        """
        holds, learnt = list[Hold](), dict[str, Learnt]()
        if self.settings.skip_waste:
            judged = with_findings(rows)
            judged = with_columns(judged, fresh=among(judged["url"], fresh))
            for some, rule in self._verdicts(judged):
                holds += some
                learnt |= {rule.name: rule} if rule else {}
        new = to_table(Hold, holds)
        same = pc.equal(new["reason"], matching(rows, "url", new["url"])["reason"])
        freed = rows["url"].filter(
            pc.and_not(among(rows["cause"], HELD), among(rows["url"], new["url"]))
        )
        changed = [new.filter(pc.invert(same.fill_null(False)))]
        changed.append(to_table(Hold, map(Hold, freed.to_pylist())))
        return pa.concat_tables(changed), list(self._changes(rows, learnt))

    def _changes(self, rows: pa.Table, learnt: dict[str, Learnt]) -> Iterator[Learnt]:
        for host in pc.unique(rows["host"]).to_pylist():
            for name, evidence in _learnt(self.rules, host).items():
                if name not in learnt:
                    yield forget(host, name.removeprefix(f"{host} "))
                elif learnt[name].evidence == evidence:
                    del learnt[name]
        yield from learnt.values()

    def _verdicts(self, rows: pa.Table) -> Iterator[tuple[list[Hold], Learnt | None]]:
        real = rows.filter(pc.field("shape").is_valid() & (pc.field("finding") == Finding.REAL))
        rows = rows.filter(
            pc.and_not(pc.is_valid(rows["shape"]), among(rows["shape"], real["shape"]))
        )
        marked = rows.filter(pc.and_(rows["control"], among(rows["finding"], _MARKS)))
        marked_shapes = marked.group_by(["host", "shape"], use_threads=False).aggregate([])
        telling = Counter(marked_shapes["host"].to_pylist())
        wasted = pc.and_not(pc.is_valid(rows["finding"]), among(rows["finding"], _NO_WASTE))
        suspect = pc.or_(wasted, pc.or_(rows["control"], rows["repeated"]))
        doubted = among(rows["shape"], rows["shape"].filter(suspect))
        unsettled = among(rows["shape"], rows["shape"].filter(_is_open(rows)))
        rows = rows.filter(pc.and_(doubted, unsettled)).sort_by("shape")
        for shape, start, size in runs(rows["shape"]):
            members = rows.slice(start, size)
            host, pattern = members["host"][0].as_py(), pattern_of(shape)
            # A rule must be true of all that its pattern matches, of whatever shape.
            others = real["url"].filter(pc.equal(real["host"], host))
            if not pc.any(pc.match_substring_regex(others, pattern)).as_py():
                yield self._verdict(shape, members, telling[host] >= _TELLING_SHAPES)

    def _verdict(
        self, shape: str, rows: pa.Table, believed: bool
    ) -> tuple[list[Hold], Learnt | None]:
        host, control = rows["host"][0].as_py(), rows["control"][0].as_py()
        site, shown, is_open = (
            self.rules[host],
            shape.removeprefix(origin_of(shape)),
            _is_open(rows),
        )
        subject = _SUBJECT + shape
        findings = Counter(rows["finding"].filter(pc.invert(is_open)).drop_null().to_pylist())
        awaited, failed = findings.pop(Finding.AWAITED, 0), findings.pop(Finding.NOTHING, 0)
        repeated = rows["repeated"][0].as_py()
        needed = _SAMPLES if control else _REPEATED_SAMPLES if repeated else _OTHER_SAMPLES
        needed += len(rows) // _ONE_IN
        if rule_name(host, subject) in self.settings.sites or failed > needed + findings.total():
            return [], None
        if (
            control
            and believed
            and (findings.keys() <= {Finding.MISSING} or findings.keys() & _MARKS)
        ):
            needed -= _SAMPLES - 1
        untried = rows.filter(is_open)
        urls = [url for url in untried["url"].to_pylist() if not site.keeps(url)]
        if control or repeated:
            # A link may well be dead on a few pages and lead somewhere on the others.
            weight = findings.total() - (findings[Finding.MISSING] + 1) // 2
            missing = max(needed - weight - awaited, 0)
            queued = untried.filter(pc.and_not(_is_queued(untried), untried["fresh"]))["url"]
            first = set(queued.to_pylist())
            order = sorted(urls, key=lambda url: (url not in first, _lot(url))) if missing else []
            samples = set(order[:missing])
            samples |= _of_other_texts(rows, urls, samples)
        else:
            # What was fetched in the site's own order may all come from one odd corner of it.
            samples = set(sorted(rows["url"].to_pylist(), key=_lot)[:needed]).intersection(urls)
            weight = findings.total()
        urls = [url for url in urls if url not in samples]
        if weight < needed and (samples or awaited):
            reason = f"waits until a few URLs of the shape {shown} have been tried"
            return [Hold(url, Cause.ON_TRIAL, reason) for url in urls], None
        if weight < needed or not urls:
            return [], None
        kinds = " or ".join(sorted(findings))
        reason = f"the URLs of the shape {shown} that were tried are {kinds} (see skip_waste)"
        rule = learn(host, subject, {"skip": pattern_of(shape)}, _evidence(rows, findings))
        return [Hold(url, Cause.WASTE, reason) for url in urls], rule


def _of_other_texts(rows: pa.Table, urls: list[str], samples: set[str]) -> set[str]:
    """A URL for each text of a shape's links that is untried, if a few texts recur.

    They may be tabs, or the numbers of a pager, of which only one is waste.
    """
    if pc.count_distinct(rows["anchor"]).as_py() > min(_OTHER_SAMPLES, len(rows) // 2):
        return set()
    if rows["combined"][0].as_py() or pc.all(rows["nofollow"]).as_py():
        return set()
    anchors = dict(zip(rows["url"].to_pylist(), rows["anchor"].to_pylist(), strict=True))
    tried = set(
        rows["anchor"].filter(pc.and_not(pc.is_valid(rows["finding"]), _is_open(rows))).to_pylist()
    )
    tried.update(map(anchors.get, samples))
    untried = sorted((url for url in urls if anchors[url] not in tried), key=_lot, reverse=True)
    return set({anchors[url]: url for url in untried}.values())


def _evidence(rows: pa.Table, findings: Counter[str]) -> str:
    example = pc.min(rows["url"].filter(among(rows["finding"], findings))).as_py()
    counts = ", ".join(f"{kind}: {count}" for kind, count in sorted(findings.items()))
    nofollow = " Links to them say nofollow." if pc.all(rows["nofollow"]).as_py() else ""
    return f"All that were tried are waste ({counts}), such as {example}.{nofollow}"


def _learnt(rules: SiteRules, host: str) -> dict[str, str]:
    """The evidence of a host's learnt rules that skip, by their names."""
    return {name: r.evidence for name, r in rules[host].learnt.items() if r.rule.skip}


def _is_queued(rows: pa.Table) -> Any:
    return pc.and_(pc.equal(rows["state"], State.WAITING.value), pc.is_valid(rows["due_at"]))


def _is_open(rows: pa.Table) -> Any:
    """A mask of the URLs that are untried, and that nothing but their shape may hold back."""
    return pc.or_(pc.and_(_is_queued(rows), pc.is_null(rows["cause"])), among(rows["cause"], HELD))


def _lot(url: str) -> int:
    """Draws samples evenly, and the same ones on every runner."""
    return zlib.crc32(target_of(url).encode()) * 2654435761 % 2**32
