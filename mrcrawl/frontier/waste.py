"""What the fetched URLs of each shape have shown: whether they were worth their requests."""

from enum import StrEnum
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, hosts_of, matching, with_columns
from mrcrawl.records import Cause, State
from mrcrawl.urls.shapes import (
    PRINT_VIEW,
    combine_filters,
    frequencies,
    names_parent,
    parameter_shapes,
    shapes_of,
    subjects_of,
)

COLUMNS: Final = (
    "url host state cause reason depth parent anchor due_at seeded needed paged attachment "
    "nofollow redirect_to redirected_from format listing gap parse_error foreign_files "
    "text_digest duplicate_of noindex canonical checksum"
).split()
"""What is needed of the URL table."""
_FEW_A_PAGE: Final = 4
"""A page has so many controls of one shape. A list has more entries."""
_PRINTED_NOTES: Final = 100
"""Characters that a print view may add, such as its page's address."""


class Finding(StrEnum):
    """What a URL has shown, in the words of a rule's evidence."""

    REAL = "real"
    AWAITED = "awaited"
    """It is queued, or the pages that it leads to are."""
    NOTHING = "nothing"
    """It failed, so it shows neither."""
    NOINDEX = "marked noindex"
    CANONICAL = "canonical elsewhere"
    COPY = "copies"
    PRINT = "print views of the linking page"
    REORDERED = "the linking page in another order"
    EMPTY = "empty"
    FEED = "feeds with nothing new"
    LOGIN = "login forms"
    FILTERS = "combined filters with nothing new"
    REDIRECT = "redirects to nothing new"
    MISSING = "not found"


def with_findings(rows: pa.Table) -> pa.Table:
    """Add `shape`, `control` and `finding` to all the rows of some hosts.

    Seeds, pagers, attachments and the like have no shape. A control is a link that pages carry
    for their own views, such as "Edit" or "Sort by size".
    """
    rows = rows.sort_by([("depth", "ascending"), ("url", "ascending")]).combine_chunks()
    parent = matching(rows, "url", rows["parent"])
    rows = _with_kinds(rows, parent["listing"].fill_null(False))
    fault = _faults(rows, parent)
    fetched = among(rows["state"], [State.DONE, State.REDIRECTED])
    leads_on, may_lead_on = _leads(rows, pc.and_(fetched, pc.is_null(fault)))
    untried = among(rows["state"], [State.WAITING, State.SKIPPED])
    finding = _first(
        (pc.and_(untried, pc.is_valid(rows["due_at"])), Finding.AWAITED),
        (untried, pa.nulls(len(rows), pa.string())),
        (among(rows["cause"], [Cause.SAYS_DOWN, Cause.SAYS_REFUSED]), Finding.NOTHING),
        (pc.or_(leads_on, pc.and_(fetched, pc.is_null(fault))), Finding.REAL),
        (pc.and_(may_lead_on, pc.is_valid(fault)), Finding.AWAITED),
        (pa.repeat(True, len(rows)), fault.fill_null(Finding.NOTHING.value)),
    )
    return with_columns(rows, finding=finding)


def _with_kinds(rows: pa.Table, on_list: Any) -> pa.Table:
    """Give each row its shape, and say whether that is one of controls or of a list's entries.

    The links of a `repeated` shape have the same text on many pages, as controls do.
    """
    exempt = _any(
        *(rows[name] for name in ("seeded", "needed", "paged")),
        pc.greater(rows["attachment"], 0),
        pc.is_valid(rows["redirected_from"]),
        pc.match_substring(rows["url"], "#"),
        # What a site rule's search or a pager's form has listed.
        pc.match_substring_regex(rows["parent"], r"#\w+=").fill_null(False),
    )
    combined = pc.and_not(combine_filters(rows["url"], rows["parent"]), exempt)
    shape = pc.if_else(exempt, None, shapes_of(rows["url"], rows["parent"]))
    if pc.any(combined).as_py():
        shape = pc.if_else(combined, parameter_shapes(rows["url"]), shape)
    signs = {
        "nofollow": rows["nofollow"],
        "named": names_parent(rows["url"], rows["parent"]),
        "query": pc.match_substring(rows["url"], "?"),
        "on_list": on_list,
        "combined": combined,
    }
    subject = subjects_of(rows["url"])
    facts = with_columns(rows.select(["anchor", "parent"]), shape=shape, subject=subject, **signs)
    wanted: list[tuple[Any, str]] = [([], "count_all")]
    wanted += [(name, "count_distinct") for name in ("anchor", "parent", "subject")]
    groups = facts.group_by("shape", use_threads=False).aggregate(
        wanted + [(name, "mean") for name in signs]
    )
    nofollow, named, query, on_list, filters = (pc.field(f"{name}_mean") > 0.5 for name in signs)
    count, parents = pc.field("count_all"), pc.field("parent_count_distinct")
    alike, few = pc.field("anchor_count_distinct") * 2 <= count, count <= parents * _FEW_A_PAGE
    # Links to views of other pages stand in feeds and logs, under those pages' titles.
    plain = nofollow | filters | (count <= pc.field("subject_count_distinct") * 2)
    control = plain | (named & (alike | (count <= parents * 2))) | (query & alike & few)
    repeated = alike & few & (~on_list | (count <= parents))
    entries = on_list & ~plain & ~(control & few) & ~repeated
    return with_columns(
        rows,
        shape=shape,
        control=among(shape, groups.filter(control)["shape"].drop_null()),
        repeated=among(shape, groups.filter(repeated)["shape"].drop_null()),
        combined=combined,
        entry=among(shape, groups.filter(entries)["shape"].drop_null()),
    )


def _faults(rows: pa.Table, parent: pa.Table) -> Any:
    """Why each answered URL would be waste, if it led nowhere."""
    control, digest = rows["control"], rows["text_digest"]
    marked = pc.and_not(rows["noindex"], _site_marks_all(rows, rows["noindex"]))
    elsewhere = pc.is_valid(rows["canonical"])
    # Some sites name their home page, or the list, as the canonical page of every article.
    its_own = pc.and_(among(rows["canonical"], rows["url"]), _rare(rows["canonical"]))
    trusted = pc.and_not(control, pc.or_(rows["entry"], _site_marks_all(rows, elsewhere)))
    # Of two with one text, the page that names another as canonical is the copy.
    texts = rows.select(["url", "text_digest"]).take(pc.sort_indices(elsewhere))
    original = matching(texts, "text_digest", digest)["url"]
    is_copy = _any(
        pc.is_valid(rows["duplicate_of"]),
        pc.and_(pc.is_valid(digest), pc.not_equal(original, rows["url"])),
        pc.and_(pc.and_(control, pc.is_valid(digest)), pc.invert(_rare(digest))),
    )
    is_html = pc.and_(pc.equal(rows["format"], "html"), pc.is_null(rows["parse_error"]))
    stays, is_turned_away = (
        pc.equal(hosts_of(rows["redirect_to"]), rows["host"]),
        _turned_away(rows),
    )
    fault = _first(
        (pc.and_not(marked, rows["entry"]), Finding.NOINDEX),
        (pc.and_(elsewhere, pc.or_(trusted, its_own)), Finding.CANONICAL),
        (pc.is_valid(rows["gap"]), pa.nulls(len(rows), pa.string())),
        (is_copy, Finding.COPY),
        (pc.and_(pc.and_(control, is_html), _prints(rows, parent)), Finding.PRINT),
        (pc.and_(control, pc.equal(rows["checksum"], parent["checksum"])), Finding.REORDERED),
        (pc.and_(control, pc.and_(is_html, pc.is_null(digest))), Finding.EMPTY),
        (pc.and_(control, pc.equal(rows["format"], "feed")), Finding.FEED),
        (pc.and_(control, pc.equal(rows["cause"], Cause.LOGIN_FORM.value)), Finding.LOGIN),
        (
            pc.and_(pc.or_(control, pc.and_not(is_turned_away, rows["entry"])), stays),
            Finding.REDIRECT,
        ),
        (pc.and_(rows["combined"], pc.and_(rows["listing"], parent["listing"])), Finding.FILTERS),
        (pc.and_(control, pc.equal(rows["state"], State.GONE.value)), Finding.MISSING),
    )
    # New entries may appear on a list, whatever it says of itself today.
    is_list = pc.and_not(pc.and_(rows["listing"], pc.is_valid(rows["shape"])), control)
    return pc.if_else(is_list, None, fault)


def _prints(rows: pa.Table, parent: pa.Table) -> Any:
    """A mask of the print views that are hardly longer than the page that links to them.

    A counter of visits may be all that keeps them from being copies.
    """
    own, other = (pc.shift_right(table["checksum"], 16) for table in (rows, parent))
    is_short = pc.less_equal(own, pc.add(other, _PRINTED_NOTES))
    is_view = pc.and_not(pc.match_substring_regex(rows["url"], PRINT_VIEW), parent["listing"])
    return pc.and_(is_view, pc.and_(is_short, names_parent(rows["url"], rows["parent"])))


def _turned_away(rows: pa.Table) -> Any:
    """A mask of the redirects to where many others lead, or to a login form."""
    logins = rows["url"].filter(among(rows["cause"], [Cause.LOGIN_FORM]))
    target = rows["redirect_to"]
    return pc.or_(pc.and_not(pc.is_valid(target), _rare(target)), among(target, logins))


def _site_marks_all(rows: pa.Table, marked: Any) -> Any:
    """A mask of the rows on whose host a mark means nothing, since most of its pages have it.

    Each shape counts once, or a large one would outvote the rest of the site.
    """
    pages = pc.and_not(pc.is_valid(rows["checksum"]), rows["control"])
    kind = pc.coalesce(rows["shape"], rows["host"])
    facts = pa.table({"host": rows["host"], "kind": kind, "marked": marked}).filter(pages)
    kinds = facts.group_by(["host", "kind"], use_threads=False).aggregate([("marked", "any")])
    hosts = kinds.group_by("host", use_threads=False).aggregate([("marked_any", "mean")])
    return among(rows["host"], hosts.filter(pc.field("marked_any_mean") > 0.5)["host"])


def _leads(rows: pa.Table, is_real: Any) -> tuple[Any, Any]:
    """Masks of the URLs that are the shortest way to a real page, and of those that may be."""
    way = pc.coalesce(rows["redirected_from"], rows["parent"])
    way = pc.if_else(
        among(rows["redirected_from"], rows["url"].filter(_turned_away(rows))), None, way
    )
    queued = pc.and_(pc.equal(rows["state"], State.WAITING.value), pc.is_valid(rows["due_at"]))

    def ways_to(targets: Any) -> Any:
        direct = among(rows["url"], way.filter(pc.and_not(targets, rows["paged"])))
        by_pager = among(rows["url"], way.filter(pc.and_(direct, rows["paged"])))
        return pc.or_(direct, by_pager)

    leads_on = pc.or_(ways_to(is_real), pc.greater(rows["foreign_files"], 0))
    # A list's pager may yet turn out to be a shorter way than its filters.
    turning = among(rows["host"], rows["host"].filter(pc.and_(queued, rows["paged"])))
    unsettled = pc.and_(leads_on, pc.and_(turning, rows["listing"]))
    unknown = ways_to(pc.and_not(queued, rows["control"]))
    return pc.and_not(leads_on, unsettled), pc.or_(unsettled, unknown)


def _rare(values: Any) -> Any:
    return pc.less(frequencies(values.fill_null("").combine_chunks()), 3)


def _any(*masks: Any) -> Any:
    found = pa.scalar(False)
    for mask in masks:
        found = pc.or_(found, mask.fill_null(False))
    return found


def _first(*cases: tuple[Any, Any]) -> Any:
    """For each row, the value of the first case whose mask holds."""
    found = pa.scalar(None, pa.string())
    for mask, value in reversed(cases):
        value = value.value if isinstance(value, Finding) else value
        found = pc.if_else(mask.fill_null(False), value, found)
    return found
