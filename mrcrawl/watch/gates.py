"""Addresses that are known by their words to stand before a site's pages."""

import re
from typing import Final

_LOGIN: Final = re.compile(
    r"/(?:wp-)?(?:log[_-]?[io]n|sign[_-]?[io]n|sso|denglu|anmelden|connexion|iniciar[_-]sesion"
    r"|inloggen|accedi|entrar)(?:[/.?;]|$)",
    re.I,
)
_OTHER: Final = re.compile(r"/(?:maintenance|captcha|challenge|waf)(?:[/.?;]|$)", re.I)


def is_login(url: str) -> bool:
    return bool(_LOGIN.search(url))


def is_gate(url: str, location: str) -> bool:
    """Whether a redirect leads to a login or the like, and not to the page."""
    return any(words.search(location) and not words.search(url) for words in (_LOGIN, _OTHER))
