"""Learning which parameters of a site only stamp its links, from pages that came twice."""

from collections import Counter
from collections.abc import Iterator
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, with_columns
from mrcrawl.records import Learnt
from mrcrawl.rules.learnt import forget, learn
from mrcrawl.rules.sites import SiteRules
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import URLS
from mrcrawl.urls.identity import Parameters, without_stamps

_COLUMNS: Final = "url host parent anchor found_at format cause gap text_digest digest".split()
_SUBJECT: Final = "parameters "
_FEWEST: Final = 2
"""Needless requests that make a rule."""
_ONE_IN: Final = 4
"""One URL that a rule would take for another page outweighs so many of those."""
_Subject = tuple[str, tuple[str, ...]]
"""A host, and the names of some parameters."""


def learnt_stamps(
    after: pa.Table, reader: TableReader, rules: SiteRules, bucket: int
) -> Iterator[Learnt]:
    """The rules that a bucket's changed rows make or end."""
    changed = _stamped(after.select(_COLUMNS))
    if not (hosts := pc.unique(changed["host"].filter(pc.is_valid(changed["format"])))):
        return
    pieces = [changed]
    for rows in reader.scan(URLS, bucket, _COLUMNS):
        is_other = pc.and_not(among(rows["host"], hosts), among(rows["url"], after["url"]))
        pieces.append(_stamped(rows.filter(is_other)))
    rows = pa.concat_tables(pieces)
    is_read = (
        pc.field("format").is_valid() & pc.field("cause").is_null() & pc.field("gap").is_null()
    )
    content = pc.coalesce(rows["text_digest"], rows["digest"])
    rows = with_columns(rows, content=content, frame=without_stamps(rows["url"]))
    groups = rows.filter(is_read).group_by(["host", "frame", "content"], use_threads=False)
    groups = groups.aggregate([("url", "list"), ([], "count_all")]).filter(
        pc.field("count_all") > 1
    )
    repeats, examples = Counter[_Subject](), dict[_Subject, list[str]]()
    for host, urls in sorted(
        zip(*(groups[n].to_pylist() for n in ("host", "url_list")), strict=True)
    ):
        subject = host, _differing(urls)
        repeats[subject] += len(urls) - 1
        examples.setdefault(subject, sorted(urls)[:2])
    for (host, names), count in repeats.items():
        site, about = rules[host], _SUBJECT + " ".join(names)
        own = rows.filter(pc.equal(rows["host"], host))
        holds = count >= max(_FEWEST, _ONE_IN * _confused(own, names))
        if f"{host} {about}" in site.learnt:
            yield from [] if holds else [forget(host, about)]
        elif holds and _is_news(site.parameters, examples[host, names], names):
            evidence = (
                f"{count} URLs that differ from another only in {' and '.join(names)} led to the "
                f"same content, such as {' and '.join(examples[host, names])}."
            )
            yield learn(host, about, {"ignore_parameters": names}, evidence)


def _stamped(rows: pa.Table) -> pa.Table:
    rows = rows.filter(pc.and_not(*(pc.match_substring(rows["url"], sign) for sign in "?#")))
    return rows.filter(pc.not_equal(without_stamps(rows["url"]), rows["url"]))


def _differing(urls: list[str]) -> tuple[str, ...]:
    parts = [set(url.partition("?")[2].split("&")) for url in urls]
    return tuple(
        sorted({p.partition("=")[0] for p in set.union(*parts) - set.intersection(*parts)})
    )


def _is_news(parameters: Parameters, pair: list[str], names: tuple[str, ...]) -> bool:
    """Whether a rule would join two URLs that are apart now, and that the user leaves to it."""
    apart = pc.count_distinct(parameters.identities(pa.array(pair))).as_py() > 1
    return apart and set(names).isdisjoint(parameters.kept)


def _confused(rows: pa.Table, names: tuple[str, ...]) -> int:
    """How many of a host's URLs need some parameters to be told from another page."""
    rows = with_columns(rows, identity=Parameters(names).identities(rows["url"]))
    counted = [(name, "count_distinct") for name in ("anchor", "parent", "content")]
    anchors, parents, contents = (pc.field(f"{name}_count_distinct") > 1 for name, _ in counted)
    counted_all = [*counted, ([], "count_all")]
    apart = rows.group_by("identity").aggregate(counted_all).filter(contents & (anchors | parents))
    listed = rows.group_by(["identity", "parent", "found_at"]).aggregate(counted_all)
    listed = listed.filter(anchors | (pc.field("count_all") > 2))
    return max(int(pc.sum(some["count_all"], min_count=0).as_py()) for some in (apart, listed))
