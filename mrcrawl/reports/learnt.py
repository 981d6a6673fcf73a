"""The site rules that a crawl has learnt, as text for a settings file."""

import re
from collections.abc import Iterator
from textwrap import wrap

import tomli_w

from mrcrawl.reports.reader import Store
from mrcrawl.reports.status import iso
from mrcrawl.rules.learnt import LearntRule, read_rule
from mrcrawl.rules.sites import names_of
from mrcrawl.store.tables import LEARNT


def learnt_rules(store: Store, host: str | None = None) -> list[LearntRule]:
    """The rules of all hosts, or those of one and its subdomains."""
    rows = (row for bucket in store.commit.filled(LEARNT) for row in store.rows(LEARNT, bucket))
    wanted = (row for row in rows if host is None or host in names_of(row.host))
    return [rule for row in sorted(wanted) if (rule := read_rule(row))]


def as_toml(store: Store, rules: list[LearntRule]) -> str:
    return "\n".join("".join(_lines(r, r.name in store.settings.sites)) for r in rules)


def _lines(learnt: LearntRule, replaced: bool) -> Iterator[str]:
    about = f"Learnt {iso(learnt.learnt_at)}: {learnt.evidence}"
    about += " Your rule of this name is used in its place." if replaced else ""
    # The evidence quotes crawled text, which must not be able to end its comment.
    about = "".join(sign if sign.isprintable() else " " for sign in about)
    yield from (f"# {line}\n" for line in wrap(about, 98, break_long_words=False))
    keys = learnt.rule.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    keys = {key: _unlisted(value) for key, value in keys.items()}
    text = tomli_w.dumps({"sites": {learnt.name: keys}})
    yield re.sub("[\x80-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", text)


def _unlisted(value: object) -> object:
    return value[0] if isinstance(value, list) and len(value) == 1 else value
