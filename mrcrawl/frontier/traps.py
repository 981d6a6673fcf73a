"""URLs that a site makes up without end."""

import re
from collections import Counter
from typing import Final

from mrcrawl.settings import Settings

MAX_URL_LENGTH: Final = 4096
MAX_HOPS: Final = 20
_NESTED_ESCAPES: Final = re.compile(r"%(?:25){4}|(?:amp(?:;|%3[Bb])){4}")


def trap_reason(url: str, hops: int, settings: Settings) -> str | None:
    if hops > MAX_HOPS:
        return f"trap: more than {MAX_HOPS} redirects in a row"
    if len(url) > MAX_URL_LENGTH:
        return f"trap: the URL is longer than {MAX_URL_LENGTH} characters"
    path, _, query = url.partition("?")
    most = settings.max_path_repeats
    if path.count("/") > most + 2:
        for segment, count in Counter(path.split("/")[3:]).items():
            # Numbers repeat honestly, in dates and in folders named after digits.
            if count > (3 * most if segment.isdigit() else most):
                return "trap: repeating path segments (see max_path_repeats)"
    if query.count("&") >= min(most, settings.max_parameters) and query:
        parameters = [parameter for parameter in query.split("&") if parameter]
        if len(parameters) > settings.max_parameters:
            return "trap: too many parameters (see max_parameters)"
        names = Counter(p.partition("=")[0] for p in parameters)
        if any(n > most for n in Counter(parameters).values()) or any(
            n > 3 * most and not name.endswith(("]", "%5D")) for name, n in names.items()
        ):
            return "trap: a repeating parameter (see max_path_repeats)"
    if query and _NESTED_ESCAPES.search(query):
        return "trap: a parameter escaped over and over"
    return None
