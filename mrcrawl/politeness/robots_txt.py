"""The rules of a robots.txt, by RFC 9309. Paths are compared as octets, in no encoding."""

import re
from functools import cached_property, lru_cache
from typing import Final, NamedTuple

from mrcrawl.parse.directives import TOKEN, preferences, refusals

_LONGEST_DELAY: Final = 24 * 3600.0
# A missing colon and the usual misspellings still say what the site wants.
_LINE: Final = re.compile(
    r"(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>diss?all?[oa]w|diasllow)"
    r"|(?P<delay>crawl[- ]delay)|(?P<sitemap>site-?maps?)|(?P<signal>content-(?:signals?|usage)))"
    r"(?:\s*:|\s|$)",
    re.I,
)
_PRODUCT: Final = re.compile(r"\*(?![\w-])|[\w-]+")
_SECONDS: Final = re.compile(r"[0-9]*\.?[0-9]+")
_ESCAPE: Final = re.compile(rb"%([0-9a-fA-F]{2})")
_DELIMITERS: Final = b"/?%"
"""These mean something else when they are escaped."""


class _Rule(NamedTuple):
    length: int
    allows: bool
    parts: list[bytes]
    """What stands between its wildcards."""
    anchored: bool

    def matches(self, target: bytes) -> bool:
        first, *rest = self.parts
        if not target.startswith(first):
            return False
        at = len(first)
        for part in rest:
            if (at := target.find(part, at)) < 0:
                return False
            at += len(part)
        return not self.anchored or (target.endswith(rest[-1]) if rest else at == len(target))


class RobotsTxt:
    """What a robots.txt says to us: in the groups that name our token, or else in those for `*`."""

    def __init__(self, text: str) -> None:
        self.sitemaps: list[str] = []
        rules: dict[str, list[_Rule]] = {}
        signals: dict[str, list[str]] = {TOKEN: [], "*": []}
        delays = {TOKEN: 0.0, "*": 0.0}
        # Only a rule ends a group's list of agents, but a delay is for those right above it.
        group: set[str] = set()
        above: set[str] = set()
        previous = None
        for line in re.split(r"[\r\n]+", text):
            if not (match := _LINE.match(line := line.partition("#")[0].strip())):
                continue
            field, value = match.lastgroup, line[match.end() :].strip()
            if field == "sitemap":
                self.sitemaps += [value] if value else []
                continue
            if field == "signal":
                # Above the first group, it is for everyone.
                for agent in above if previous else signals:
                    signals[agent].append(value)
                previous = "delay" if previous == "agent" else previous
                continue
            if field == "agent":
                if previous != "agent":
                    group, above = group if previous == "delay" else set(), set()
                if (product := _PRODUCT.match(value)) and (agent := product[0].lower()) in delays:
                    rules.setdefault(agent, [])
                    group.add(agent)
                    above.add(agent)
            elif field == "delay":
                seconds = _SECONDS.match(value)
                for agent in above if seconds else ():
                    delays[agent] = max(delays[agent], float(seconds[0] if seconds else 0))
                if previous != "agent":
                    continue
            elif value:
                for agent in group:
                    rules[agent].append(_rule(value, allows=field == "allow"))
            previous = field
        ours = TOKEN if TOKEN in rules else "*"
        self.crawl_delay = min(delays[ours], _LONGEST_DELAY)
        self._signals = signals[TOKEN] or signals["*"]
        self._rules = sorted(rules.get(ours, []), reverse=True)
        self._prefixes = tuple({rule.parts[0] for rule in self._rules})

    def allows(self, url: str) -> bool:
        """The longest rule that matches a normal URL decides, and Allow wins a tie."""
        if not self._rules:
            return True
        target = _target(url)
        if not target.startswith(self._prefixes) or target == b"/robots.txt":
            return True
        return next((rule.allows for rule in self._rules if rule.matches(target)), True)

    @property
    def signals(self) -> str | None:
        """A robots.txt that has only the lines on uses that are meant for us."""
        return "".join(f"Content-Signal: {value}\n" for value in self._signals) or None

    def refusals(self, url: str) -> set[str]:
        """The uses that are refused. For each, the longest path decides, and No wins a tie."""
        target = _target(url)
        answers = (answer for rule, answer in self._preferences if rule.matches(target))
        return refusals(dict(answers).items())

    @cached_property
    def _preferences(self) -> list[tuple[_Rule, tuple[str, str]]]:
        """Those that count most are last."""
        found = []
        for value in self._signals:
            path = value.split()[0] if value.startswith(("/", "*")) else ""
            for use, answer in preferences(value.removeprefix(path)):
                found.append((_rule(path, allows=answer[0] == "y"), (use, answer)))
        return sorted(found, key=lambda pair: (pair[0].length, not pair[0].allows))


parse: Final = lru_cache(maxsize=512)(RobotsTxt)
"""Many sites have the same file, and a worker meets the same sites round after round."""


def _target(url: str) -> bytes:
    return _octets(url[url.index("/", 8) :].partition("#")[0])


def _rule(pattern: str, allows: bool) -> _Rule:
    parts = [_octets(part) for part in pattern.removesuffix("$").split("*")]
    anchored = pattern.endswith("$")
    return _Rule(len(b"*".join(parts)) + anchored, allows, parts, anchored)


def _octets(text: str) -> bytes:
    return _ESCAPE.sub(_unescape, text.encode()) if "%" in text else text.encode()


def _unescape(match: re.Match[bytes]) -> bytes:
    octet = bytes([int(match[1], 16)])
    return match[0].upper() if octet in _DELIMITERS else octet
