"""From the requests that a browser made, the request of a recipe: what stays and what changes."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Final, NamedTuple
from urllib.parse import unquote

from mrcrawl.recipes.answers import Received
from mrcrawl.scout.addresses import places_of
from mrcrawl.scout.secrets import is_secret, looks_random, names_application, secrets_within
from mrcrawl.scout.slots import Slot, keys_of, slots_of
from mrcrawl.scout.tracing import Keys, trace, trace_address
from mrcrawl.scout.view import Exchange
from mrcrawl.urls.normalize import domain_of, host_of, origin_of, resolve

_NUMBER: Final = re.compile(r"(\d+)")
_PAGE: Final = re.compile(
    r"(?i)(?!.*(?:size|count|total|per|rows|max|limit|id$)).*(?:pag|current).*|p|pn"
)
_OFFSET: Final = re.compile(r"(?i).*(?:offset|skip|start|begin|from)(?:index|row|record|num)?")
_LIMIT: Final = re.compile(r"(?i).*(?:limit|size|length|rows|count|take|per_?page)|first|rn")
_CURSOR: Final = re.compile(r"(?i).*(?:cursor|after|before|since|last|id$).*")
_EPOCH: Final = re.compile(r"(?<!\d)1\d{9}(\d{3})?(?!\d)")
_DAY: Final = re.compile(r"(?<!\d)(20\d\d)([-/]?)([01]\d)\2([0-3]\d)(?!\d)")
_DELIMITERS: Final = "\"'/:,{}()[] &?"
_ONE_DAY: Final = 86400


class Paging(NamedTuple):
    """What is known of the list that some requests are for."""

    size: int
    """Entries on a page."""
    after: Received | None = None
    """The answer with the page before the first of them, if there is one."""
    by_address: bool = False
    """Take each answer to name the next one's whole address."""


class Asking:
    """Collects the values and the first requests that a recipe's requests need."""

    def __init__(
        self,
        url: str,
        log: Sequence[Exchange],
        cookies: Mapping[str, str],
        known: Mapping[str, str],
    ) -> None:
        """`known` has the values that the page's address holds, and `cookies` the servers'."""
        self._url, self._log, self._cookies, self._known = url, log, cookies, known
        self.values: dict[str, Keys] = {}
        self.used: dict[str, str] = {}
        """Of the known values."""
        self._before: dict[int, dict[str, Any]] = {}
        self._asked: set[int] = set()

    def keys(self) -> dict[str, Any]:
        before = [ask for place, ask in sorted(self._before.items()) if place not in self._asked]
        return {"before": before, "values": self.values}

    def ask(self, chain: Sequence[Exchange], paging: Paging | None = None) -> dict[str, Any] | None:
        """The keys of one request that stands for all of these, which are for pages in a row."""
        self._asked.update(map(self._log.index, chain))
        if len(chain) == 1 and self._is_page(chain[0]):
            return {}
        self._get_cookies(chain[0])
        keys = self._keys(chain, paging)
        if paging and paging.by_address:
            sent = zip([paging.after, *(e.answer for e in chain)], chain, strict=False)
            pairs = [(answer, exchange.request.url) for answer, exchange in sent if answer]
            if not (value := pairs and trace_address(pairs, self._url)):
                return None
            first = self._keys(chain[:1], None)["url"]
            if not paging.after and ("{" in first or resolve(self._url, first) is None):
                return None
            keys["url"] = self._hole("next", value | ({} if paging.after else {"default": first}))
        return keys

    def _is_page(self, exchange: Exchange) -> bool:
        request = exchange.request
        is_own = exchange.kind == "document" and request.url == self._url.partition("#")[0]
        return is_own and request.method == "GET"

    def _keys(self, chain: Sequence[Exchange], paging: Paging | None) -> dict[str, Any]:
        slots = [slots_of(exchange.request) for exchange in chain]
        latest_day = max(
            (_day(m) for v in slots[-1].values() for m in _DAY.finditer(v)), default=None
        )
        templates = {}
        for slot, value in slots[-1].items():
            values = [some.get(slot) for some in slots]
            if paging and paging.by_address and slot.part in ("path", "query"):
                template: str | None = ""
            elif len(set(values)) > 1 and paging:
                template = self._changing(slot, values, chain, paging)
            else:
                template = paging and self._guessed(slot, slots[0], chain, paging)
                template = template or self._constant(slot, value, chain[0], latest_day)
            if template is not None:
                templates[slot] = self._without_secrets(slot, template, chain[0])
        return keys_of(chain[-1].request, templates, self._url)

    def _without_secrets(self, slot: Slot, template: str, exchange: Exchange) -> str:
        """A session's id in a path only stands in for its cookie."""
        for name, value in secrets_within(template):
            template = template.replace(f";{name}={value}", "") if slot.part == "path" else template
            if value in template:
                inner = self._constant(Slot(slot.part, (name,)), value, exchange, None)
                template = template.replace(value, inner or "")
        return template

    def _changing(
        self, slot: Slot, values: list[str | None], chain: Sequence[Exchange], paging: Paging
    ) -> str | None:
        """None for what nothing explains, such as a signature. The site may do without it."""
        last = str(values[-1])
        if _is_callback(last, chain[-1]):
            return "callback"
        if cookie := self._cookie(last, chain[-1]):
            return cookie
        if _EPOCH.fullmatch(last) and abs(int(last[:10]) - time.time()) < 600:
            return self._with_times(last, None)
        counted = None if _CURSOR.fullmatch(slot.name) else self._counted(slot, values, paging)
        answers = [paging.after, *(exchange.answer for exchange in chain)]
        template = (
            counted or self._traced(slot, values, answers) or self._counted(slot, values, paging)
        )
        return template or (
            self._hole("now", {"time": "ms"}) if re.fullmatch(r"0\.\d+", last) else None
        )

    def _counted(self, slot: Slot, values: list[str | None], paging: Paging) -> str | None:
        """A text whose numbers grow evenly. The first page's request often does without it."""
        split = {page: _NUMBER.split(value) for page, value in enumerate(values) if value}
        last = split.get(len(values) - 1, [])
        split = {page: parts for page, parts in split.items() if parts[::2] == last[::2]}
        if len(last) < 2 or len(split) < len(values) - 1 or (len(values) > 2 > len(split)):
            return None
        pieces = list(last)
        for place in range(1, len(last), 2):
            numbers = {page: int(parts[place]) for page, parts in split.items()}
            if len(set(numbers.values())) == 1 and (len(numbers) > 1 or place < len(last) - 2):
                continue
            if _EPOCH.fullmatch(last[place]):
                pieces[place] = self._with_times(last[place], None)
            elif counter := _counter(numbers, paging):
                pieces[place] = self._hole(slot.name if len(last) == 3 else "", counter, "page")
            else:
                return None
        return "".join(pieces)

    def _traced(
        self, slot: Slot, values: list[str | None], answers: list[Received | None]
    ) -> str | None:
        """A text that, whole or in its middle, comes from the answer before."""
        sent = [(a, v) for a, v in zip(answers, values, strict=False) if a and v]
        if not sent:
            return None
        first = None if answers[0] else values[0]
        for start, end in dict.fromkeys([(0, 0), _shared_ends([value for _, value in sent])]):
            middles = [(answer, value[start : len(value) - end]) for answer, value in sent]
            if keys := all(middle for _, middle in middles) and trace(middles):
                head, tail = sent[0][1][:start], sent[0][1][len(sent[0][1]) - end :]
                if first is not None and not (start or end or looks_random(first)):
                    keys |= {} if is_secret(slot.name, first) else {"default": first}
                return head + self._hole(slot.name, keys, "cursor") + tail
        return None

    def _guessed(
        self, slot: Slot, slots: Mapping[Slot, str], chain: Sequence[Exchange], paging: Paging
    ) -> str | None:
        """The list has shown no further page to compare with, but may have one some day."""
        value = slots.get(slot, "")
        if len(chain) > 1 or slot.part == "header" or not (numbers := _NUMBER.findall(value)):
            return None
        number, later = int(numbers[-1]), int(paging.after is not None)
        is_last_segment = slot.part == "path" and Slot("path", (slot.place[0] + 1,)) not in slots
        if (_PAGE.fullmatch(slot.name) and value.isdecimal()) or (later and is_last_segment):
            step = 1 if number <= 1 + later else 0
        elif _OFFSET.fullmatch(slot.name) and value.isdecimal():
            limits = (
                int(v) for s, v in slots.items() if _LIMIT.fullmatch(s.name) and v.isdecimal()
            )
            step = next((limit for limit in limits if limit >= paging.size), paging.size)
            step = step if number <= 1 + later * step else 0
        elif (
            paging.after
            and (keys := trace([(paging.after, value)]))
            and _CURSOR.fullmatch(slot.name)
        ):
            return self._hole(slot.name, keys, "cursor")
        else:
            return None
        head, _, tail = value.rpartition(numbers[-1])
        return (
            head + self._hole(slot.name, {"first": number, "step": step}, "page") + tail
            if step
            else None
        )

    def _constant(self, slot: Slot, value: str, exchange: Exchange, day: date | None) -> str | None:
        """None for a secret whose source is unknown."""
        if _is_callback(value, exchange):
            return "callback"
        if (template := self._with_known(slot, value)) != value:
            return template
        if re.fullmatch(r"0\.\d{8,}", value):
            return self._hole("now", {"time": "ms"})
        scheme, _, token = value.rpartition(" ") if value.count(" ") == 1 else ("", "", value)
        secret = is_secret(slot.name, token) or (slot.part == "header" and looks_random(token))
        # A notice's requests may have an id that only its page or an earlier answer tells.
        may_be_id = bool(self._known) and token.isdecimal() and len(token) > 3
        is_given = (secret or may_be_id or looks_random(token)) and token not in unquote(self._url)
        if is_given and (
            hole := self._cookie(token, exchange) or self._token(slot, token, exchange, secret)
        ):
            return f"{scheme} {hole}".lstrip()
        if secret and not (names_application(slot.name) and self._is_in_script(token)):
            return None
        return self._with_times(value, day)

    def _with_known(self, slot: Slot, value: str) -> str:
        for name, known in sorted(self._known.items(), key=lambda item: -len(item[1])):
            places = places_of(known, value) if len(known) > 2 else []
            if known == value and not (len(known) < 3 and name in self.used):
                places = [(0, len(value))] if slot.part != "header" else places
            if places and "{" + name not in value:
                self.used[name] = known
                for begin, end in reversed(places):
                    value = f"{value[:begin]}{{{name}}}{value[end:]}"
        return value

    def _with_times(self, value: str, latest: date | None) -> str:
        """A range of dates must end today on each later day too. Its start may stay."""

        def moment(match: re.Match[str]) -> str:
            ahead = int(match[0][:10]) - int(time.time())
            keys: Keys = {"time": "ms" if match[1] else "s"}
            keys |= {"ahead": ahead + _ONE_DAY} if ahead > 600 else {}
            return self._hole("now", keys) if -3600 < ahead < 400 * _ONE_DAY else match[0]

        def day(match: re.Match[str]) -> str:
            ahead = _day(match) - date.today()
            if _day(match) != latest or not timedelta(-1) <= ahead < timedelta(400):
                return match[0]
            has_time = re.match(r"[ T](?!23:59|00:00)\d\d:", value[match.end() :])
            seconds = (ahead.days + bool(has_time)) * _ONE_DAY
            return self._hole(
                "today", {"time": match[2].join(["%Y", "%m", "%d"]), "ahead": seconds}
            )

        return _DAY.sub(day, _EPOCH.sub(moment, value))

    def _cookie(self, value: str, exchange: Exchange) -> str | None:
        pairs = (
            pair.strip().partition("=")
            for pair in exchange.request.secret.get("cookie", "").split(";")
        )
        for name, text in [
            *((n, t) for n, _, t in pairs if n in self._cookies),
            *self._cookies.items(),
        ]:
            if len(value) > 5 and value in (text, unquote(text)):
                return self._hole(
                    "token", {"cookie": name, "escaped": "%" in text and text != value}
                )
        return None

    def _token(self, slot: Slot, value: str, exchange: Exchange, is_secret: bool) -> str | None:
        """Look in the page first, then in data, and for a secret also in scripts."""
        earlier = self._log[: self._log.index(exchange)][::-1]
        scripts = is_secret and not names_application(slot.name)
        earlier = [e for e in earlier if e.kind != "script" or e.answer.data is not None or scripts]
        for source in sorted(earlier, key=lambda e: (not self._is_page(e), e.kind == "script")):
            if keys := trace([(source.answer, value)]):
                # One of a list of categories may not always stand in the same place.
                if not is_secret and re.search(r"\b\d+\b", keys.get("path", "")):
                    return None
                self._ask_before(source)
                return self._hole(slot.name, keys, "token")
        return None

    def _is_in_script(self, value: str) -> bool:
        return any(e.kind == "script" and value in e.answer.text for e in self._log)

    def _get_cookies(self, exchange: Exchange) -> None:
        """Repeat the requests that have brought the site's cookies."""
        names: set[str] = set()
        for earlier in self._log[: self._log.index(exchange)]:
            lines = earlier.answer.headers.get("set-cookie", "").splitlines()
            given = {line.partition("=")[0].strip() for line in lines}
            is_own = domain_of(host_of(earlier.request.url)) == domain_of(
                host_of(exchange.request.url)
            )
            if given - names and is_own and earlier.kind != "script":
                self._ask_before(earlier)
                names |= given

    def _ask_before(self, exchange: Exchange) -> None:
        place = self._log.index(exchange)
        if not self._is_page(exchange) and place not in self._before and place not in self._asked:
            self._before[place] = self._keys([exchange], None)

    def _hole(self, name: str, keys: Keys, usual: str = "") -> str:
        """Add a value, under the name of its parameter if that will do."""
        name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or usual
        names = (name + (str(number) if number > 1 else "") for number in range(1, 1000))
        name = next(n for n in names if self.values.get(n, keys) == keys and n not in self._known)
        self.values[name] = keys
        return f"{{{name}}}"


def same_endpoint(first: Exchange, second: Exchange) -> bool:
    """Whether two requests may be one with other values."""
    one, other = first.request, second.request
    paths = {len([s for s in slots_of(request) if s.part == "path"]) for request in (one, other)}
    return (one.method, origin_of(one.url)) == (other.method, origin_of(other.url)) and len(
        paths
    ) == 1


def _counter(numbers: Mapping[int, int], paging: Paging) -> Keys | None:
    """`numbers` has what was sent for some pages, by their place among the requests."""
    (page, number), (last_page, last) = min(numbers.items()), max(numbers.items())
    later = int(paging.after is not None)
    if last_page > page:
        step = (last - number) // (last_page - page)
    else:
        step = 1 if number <= page + later + 1 else paging.size
    first = number - page * step
    is_even = all(sent == first + place * step for place, sent in numbers.items())
    return (
        {"first": first, "step": step}
        if is_even and step > 0 <= first <= (2 + later) * step
        else None
    )


def _shared_ends(values: Sequence[str]) -> tuple[int, int]:
    """How much of the start and of the end some texts share, in whole words."""
    head = os.path.commonprefix(values) if len(set(values)) > 1 else ""  # noqa: RUF071
    tail = os.path.commonprefix([value[::-1] for value in values]) if head else ""  # noqa: RUF071
    start, end = (max(map(text.rfind, _DELIMITERS)) + 1 for text in (head, tail))
    return start, end


def _is_callback(value: str, exchange: Exchange) -> bool:
    """Whether it names the function of JSONP."""
    start = exchange.answer.text[:300]
    return (
        exchange.kind == "script"
        and len(value) > 1
        and bool(re.search(rf"(?<![\w.]){re.escape(value)}\s*\(", start))
    )


def _day(match: re.Match[str]) -> date:
    try:
        return date(int(match[1]), int(match[3]), int(match[4]))
    except ValueError:
        return date.min
