"""Telling which edits the rules of a site call noise, be they learnt or the user's."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from turbohtml import Element

from mrcrawl.parse.dates import plain
from mrcrawl.rules.sites import SiteRules
from mrcrawl.settings.rules import Ignored
from mrcrawl.watch.edits import Edit, Kind

NOISE: Final = "noise"
"""In the table of changes, a version whose edits were all known to be noise. It is evidence."""
_SAMPLE: Final = 60
_MOST_MARKS: Final = 40
_STEP: Final = re.compile(r"([\w-]+)(?:([.#])(.*))?")


class Mark(NamedTuple):
    """What the table of changes keeps of an edit."""

    kind: str
    path: str
    shape: str
    on_list: bool = False
    sample: str = ""
    slots: Sequence[str] = ()


def marks_of(edits: Iterable[Edit], on_list: bool = False) -> list[Mark]:
    """One for each place. Past a limit, one that no rule of a place covers stands for the rest."""
    marks: dict[tuple[str, ...], Mark] = {}
    for edit in edits:
        if len(marks) == _MOST_MARKS:
            return [*marks.values(), Mark(Kind.ENTRY, "body", "")]
        path = edit.line.path
        if edit.kind == Kind.ENTRY:
            marks[path, ""] = Mark(edit.kind, path, "")
        else:
            sample = " → ".join(line.text[:_SAMPLE] for line in (edit.old, edit.new) if line)
            mark = Mark(edit.kind, path, edit.shape, on_list, sample, edit.slots)
            marks[path, edit.shape, *edit.slots] = mark
    return list(marks.values())


def dump_marks(marks: list[Mark]) -> str:
    return json.dumps(marks, ensure_ascii=False)


def load_marks(text: str | None) -> list[Mark]:
    return [Mark(*mark) for mark in json.loads(text or "[]")]


def without_noise(log: pa.Table, rules: SiteRules) -> pa.Table:
    """Today's rules decide, whatever was known when a row was written."""
    compared = pc.is_valid(log["edits"]).combine_chunks()
    rows = zip(
        *log.filter(compared).select(["host", "change", "edits"]).to_pydict().values(), strict=True
    )
    noisy = [
        _is_noise(marks, rules[host].ignored) if (marks := load_marks(edits)) else change == NOISE
        for host, change, edits in rows
    ]
    return log.filter(
        pc.invert(pc.replace_with_mask(compared, compared, pa.array(noisy, pa.bool_())))
    )


def _is_noise(marks: Sequence[Mark], rules: Sequence[Ignored]) -> bool:
    """Whether there are edits, and the rules cover them all."""
    return bool(marks) and all(_is_covered(m.path, m.shape, m.slots, rules) for m in marks)


def real_edits(edits: Iterable[Edit], rules: Sequence[Ignored], on_list: bool) -> list[Edit]:
    """What stands beside the entries of a list is its site's template, unless it is a term."""
    return [
        edit
        for edit in edits
        if not (
            is_ignored(edit.line.path, "", rules)
            if edit.kind == Kind.ENTRY
            else _is_covered(edit.line.path, edit.shape, edit.slots, rules)
        )
        and (edit.is_own or edit.kind in (Kind.TERM, Kind.ENTRY) or not on_list)
    ]


def _is_covered(path: str, shape: str, slots: Sequence[str], rules: Sequence[Ignored]) -> bool:
    if slots and all(is_ignored(path, slot, rules) for slot in slots):
        return True
    return is_ignored(path, shape, rules)


def is_ignored(path: str, shape: str, rules: Sequence[Ignored]) -> bool:
    spellings = _spellings(shape)
    return any(
        (rule.text is None or _spellings(rule.text)[0] in spellings)
        and (rule.css is None or _is_in(path, rule.css, rule.text is None))
        for rule in rules
    )


@lru_cache(maxsize=4096)
def _spellings(shape: str) -> tuple[str, ...]:
    """A shape whole, and its label alone."""
    whole = re.sub(r"[\s:]", "", plain(shape))
    return whole, *re.findall(r"^([^#@*]+)[#@*]", whole)


@lru_cache(maxsize=4096)
def _is_in(path: str, css: str, at_any_depth: bool) -> bool:
    element = None
    for step in filter(None, map(_STEP.fullmatch, path.split(" > "))):
        tag, sign, name = step.groups()
        inner = Element(tag, {"class" if sign == "." else "id": name} if sign else {})
        if element is not None:
            element.append(inner)
        element = inner
    if element is None:
        return False
    return element.closest(css) is not None if at_any_depth else element.matches(css)
