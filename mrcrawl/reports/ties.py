"""Which notices are of one matter, and what the later ones do to the first."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC
from enum import StrEnum
from itertools import pairwise
from typing import Any, Final, NamedTuple

from mrcrawl.base.words import fold
from mrcrawl.parse.fields.stored import end_of
from mrcrawl.records import Time
from mrcrawl.settings.fields import Condition, NoticeRule

_NO_SIGN: Final = re.compile(r"[\W_]+")
_MOST_OF_A_MATTER: Final = 500
"""A number that more notices share is one that their site shows on every page."""
_SURE_KEY: Final = re.compile(r"(?=.*\d)(?=.*\D).{8,}|\d{12,}")
"""Too particular for two bodies to have chosen it."""


class Role(StrEnum):
    OPENS = "opens"
    AMENDS = "amends"
    CLOSES = "closes"
    WITHDRAWS = "withdraws"
    NONE = "none"


class Key(NamedTuple):
    """The little that is kept of a notice while other buckets are read."""

    url: str
    host: str
    title: str
    matter: str
    """Its value in the first field of `same`, in plain form."""
    others: str
    """Those in the other fields, between tabs."""
    role: str
    day: str
    first_seen: Time
    changed_at: Time
    pass_number: int
    gone: bool
    credits: bool
    """It names another site as its source."""
    carried: str
    """Its values in the fields that are carried, as a JSON object."""
    replaced: str
    """The fields whose values it gives in place of others, between tabs."""
    duplicate_of: str | None


class Tie(NamedTuple):
    """What other notices do to one."""

    url: str
    duplicate_of: str | None = None
    refers_to: str | None = None
    ending: str | None = None
    """The role of the notice that has ended it."""
    carried: str | None = None
    """By field, the value and the URL of the notice that gave it, as a JSON object."""
    changed_at: Time | None = None
    pass_number: int | None = None


def plain(value: Any) -> str:
    """A value without the case, spaces and punctuation in which sites differ."""
    return "" if value is None else _NO_SIGN.sub("", fold(str(value)))


def role_of(rule: NoticeRule, fields: Mapping[str, Any]) -> Role:
    def meets(condition: Condition) -> bool:
        return bool(condition) and all(fields.get(k) in ones for k, ones in condition.items())

    for role in (Role.WITHDRAWS, Role.AMENDS, Role.CLOSES):
        if meets(getattr(rule, role)):
            return role
    return Role.OPENS if not rule.opens or meets(rule.opens) else Role.NONE


def ties_among(keys: Sequence[Key]) -> Iterator[Tie]:
    """Tie together notices that agree in the first field of `same`."""
    if len(keys) > _MOST_OF_A_MATTER:
        return
    matters: list[list[Key]] = []
    # Those that name least come last, when there is a matter for them to join.
    for key in sorted(keys, key=lambda key: key.others.split("\t").count("")):
        fitting = [matter for matter in matters if _agree(matter[0], key)]
        if len(fitting) == 1:
            fitting[0].append(key)
        else:
            matters.append([key])
    for matter in (matter for matter in matters if len(matter) > 1):
        yield from _ties(sorted(matter, key=_order))


def _agree(one: Key, other: Key) -> bool:
    pairs = list(zip(one.others.split("\t"), other.others.split("\t"), strict=True))
    if any(a and b and a not in b and b not in a for a, b in pairs):
        return False
    is_sure = one.host == other.host or bool(_SURE_KEY.fullmatch(one.matter))
    return is_sure or all(a and b for a, b in pairs)


def _order(key: Key) -> tuple[Any, ...]:
    return key.day, key.role != Role.OPENS, bool(key.duplicate_of), key.first_seen, key.url


def _ties(matter: list[Key]) -> Iterator[Tie]:
    originals = _originals(matter)
    distinct = [key for key in matter if key.url not in originals]
    openings = [key for key in distinct if key.role == Role.OPENS]
    later: dict[str, list[Key]] = {key.url: [] for key in openings}
    ties: dict[str, Tie] = {}
    for key in (key for key in distinct if key.role != Role.OPENS and openings):
        subjects = _subjects(key, openings)
        for subject in subjects:
            later[subject.url].append(key)
        ties[key.url] = Tie(key.url, refers_to=subjects[0].url)
    ties |= {key.url: _amended(key, later[key.url]) for key in openings if later[key.url]}
    yield from ties.values()
    for url, original in originals.items():
        yield ties.get(original, Tie(url))._replace(url=url, duplicate_of=original)


def _subjects(key: Key, openings: list[Key]) -> list[Key]:
    """The earlier notices whose titles are most like its own. Of several tries, it is the last."""
    earlier = [one for one in openings if _order(one) < _order(key)] or openings[:1]
    if len(earlier) == 1:
        return earlier
    likeness = [len(_pairs(one.title) & _pairs(key.title)) for one in earlier]
    best = [one for one, shared in zip(earlier, likeness, strict=True) if shared == max(likeness)]
    return [one for one in best if one.day == best[-1].day]


def _pairs(title: str) -> set[tuple[str, str]]:
    return set(pairwise(title))


def _originals(matter: list[Key]) -> dict[str, str]:
    """The original of each repost.

    What one site publishes under one number are lots, or a second try, unless all else agrees.
    """
    originals: dict[str, str] = {}
    firsts: list[Key] = []
    for key in sorted(matter, key=lambda key: (key.gone, key.credits, _order(key))):
        like = [first for first in firsts if _repeats(key, first, matter)]
        if like:
            fits = [(one.title == key.title, one.carried == key.carried) for one in like]
            original = like[fits.index(max(fits))] if any(max(fits)) else like[-1]
            originals[key.url] = original.url
        else:
            firsts.append(key)
    return originals


def _repeats(key: Key, first: Key, matter: list[Key]) -> bool:
    if key.duplicate_of == first.url or key.url == first.duplicate_of:
        return True
    if key.role != first.role:
        return False
    if key.host == first.host:
        return (key.title, key.day, key.carried) == (first.title, first.day, first.carried)
    if key.role == Role.OPENS:
        ends = (Role.CLOSES, Role.WITHDRAWS)
        is_new_try = any(k.role in ends and first.day < k.day <= key.day for k in matter)
        return key.carried == first.carried or not is_new_try
    return key.carried == first.carried


def _is_overtaken(value: Any, key: Key, own: Any, opening: Key) -> bool:
    """Whether the first notice has itself been changed since, and now gives a later time."""
    is_edited = opening.changed_at > max(opening.first_seen, key.changed_at)
    return is_edited and (end_of(own, UTC) or 0) > (end_of(value, UTC) or math.inf)


def _amended(opening: Key, later: list[Key]) -> Tie:
    own, carried, ending = json.loads(opening.carried), {}, None
    for key in (key for key in later if key.role != Role.NONE):
        if key.role != Role.AMENDS:
            ending = key.role
        for name, value in json.loads(key.carried).items():
            # A later notice often repeats the first, or has its files attached.
            if value != own.get(name) and not _is_overtaken(value, key, own.get(name), opening):
                carried[name] = value, key.url
            elif name in key.replaced.split("\t"):
                carried.pop(name, None)
    return Tie(
        opening.url,
        ending=ending,
        carried=json.dumps(carried, ensure_ascii=False),
        changed_at=max(key.changed_at for key in later),
        pass_number=max(key.pass_number for key in later),
    )
