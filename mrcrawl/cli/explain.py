"""mrcrawl explain"""

import argparse
from collections.abc import Iterator

from mrcrawl.cli.display import cited, printable
from mrcrawl.cli.flags import add_store
from mrcrawl.cli.sites import site_lines
from mrcrawl.reports.explain import Explanation, explain
from mrcrawl.reports.reader import Store
from mrcrawl.reports.status import iso


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument("url", metavar="URL")


def run(arguments: argparse.Namespace) -> int:
    print(printable("\n".join(_lines(explain(Store(arguments.store), arguments.url)))))
    return 0


def _lines(about: Explanation) -> Iterator[str]:
    yield about.url
    yield f"State     {about.state if about.info else 'not in the crawl'}"
    yield f"Why       {about.reason}"
    if about.info:
        yield f"Depth     {about.info.depth}"
        if about.info.next_fetch_at:
            yield f"Revisit   in a pass that starts after {iso(about.info.next_fetch_at)}"
    for number, url in enumerate(about.path):
        yield f"       -> {url}" if number else f"Path      {url}"
    if about.site:
        yield from site_lines(about.site, "Site      ", f"{about.site.host} is {about.site.health}")
    for known in about.learnt:
        yield f'Rule      "{known.name}", learnt {iso(known.learnt_at)}: {known.evidence}'
    for name, value in about.values.fields.items():
        proof = about.values.evidence.get(name)
        yield f"Field     {name}: {value}" + (f", {cited(proof)}" if proof else "")
    if about.info and not about.attempts:
        yield "Attempts  none"
    for number, fetch in enumerate(about.attempts):
        status = f"HTTP {fetch.http_status}" if fetch.http_status else None
        facts = ", ".join(dict.fromkeys(filter(None, [fetch.outcome, status, fetch.reason])))
        label = "" if number else "Attempts"
        yield f"{label:<9} {iso(fetch.fetched_at)} pass {fetch.pass_number}: {facts}"
