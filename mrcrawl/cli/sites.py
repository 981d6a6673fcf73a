"""The sites that need a look, as the summary, `changes` and `explain` print them."""

from collections.abc import Iterator
from itertools import groupby
from typing import Final

from mrcrawl.reports.health import Finding, SiteHealth, Sites

_OF_A_KIND: Final = 5


def sites_to_look_at(sites: Sites) -> Iterator[str]:
    """A few of each health, and then the pages that were not checked."""
    if unwell := sites.unwell():
        yield "Sites that need a look:"
    for health, group in groupby(unwell, lambda site: site.health):
        same = list(group)
        for site in same[:_OF_A_KIND]:
            yield from site_lines(site, f"  {health:<7} ", site.host)
        if len(same) > _OF_A_KIND:
            yield f"  {health:<7} and {len(same) - _OF_A_KIND:,} more"
    if sites.unchecked:
        behind = sorted((s for s in sites.all() if s.unchecked), key=lambda s: -s.unchecked)
        named = [f"{site.unchecked:,} on {site.host}" for site in behind[:_OF_A_KIND]]
        if len(behind) > _OF_A_KIND:
            named.append(f"the rest on {len(behind) - _OF_A_KIND:,} more")
        yield f"Pages not checked in this pass: {sites.unchecked:,} ({', '.join(named)})"


def site_lines(site: SiteHealth, label: str, subject: str) -> Iterator[str]:
    indent, findings = " " * len(label), list[SiteHealth | Finding]([site, *site.others])
    for finding in findings:
        yield (
            f"{label}{subject}: {site.reason}"
            if finding is site
            else f"{indent}also {finding.reason}"
        )
        if finding.count and str(finding.example) not in str(finding.reason):
            yield f"{indent}  such as {finding.example}"
        yield f"{indent}  remedy: {finding.remedy}"
