"""Telling what must not be written into a rule. A recipe says where such a value is found."""

import re
from typing import Final

_SECRET: Final = re.compile(
    r"token|[cx]srf|auth(?!or\b|orid|orname|ority)|secret|passw|sess|(?<![a-z])sign?(?:ature)?(?![a-z])"
    r"|nonce|key$|ticket|credential|viewstate|validation|cookie|jwt|^sid$|bearer"
)
_OF_AN_APPLICATION: Final = re.compile(
    r"(?:api|app|client|application|public|search)\W?_?(?:key|id)$"
)
_PAIR: Final = re.compile(
    r"""(?<![\w-])([\w-]{1,60})(?:\\?["'])?\s?[:=>]\s?(?:\\?["'])?([\w+/.~-]{8,}=*)""", re.ASCII
)
_WORD_START: Final = re.compile(r"(?<=[a-z])(?=Sig)")


def is_secret(name: str, value: str) -> bool:
    """Whether a parameter or header is named like a token, and has a value that could be one."""
    return len(value) >= 6 and bool(_SECRET.search(_WORD_START.sub("_", name).lower()))


def secrets_within(text: str) -> list[tuple[str, str]]:
    """The names and values of the tokens in a value that has parts of its own, such as JSON."""
    pairs = (pair for pair in _PAIR.findall(text) if re.search(r"\d", pair[1]))
    return [
        (name, value) for name, value in pairs if is_secret(name, value) and looks_random(value)
    ]


def without_parameters(url: str) -> str:
    """An address for a message. A token may follow a `?` or a `;`."""
    return re.split("[?;]", url)[0]


def names_application(name: str) -> bool:
    """Whether it is the kind of key that a site writes into its script for all visitors."""
    return bool(_OF_AN_APPLICATION.search(name.lower()))


def looks_random(value: str) -> bool:
    is_word = re.fullmatch(r"[\w+/=.:~|-]{8,}", value, re.ASCII)
    changes = len(re.findall(r"\d(?=[a-zA-Z])|[a-zA-Z](?=\d)|[a-z](?=[A-Z])", value))
    return bool(is_word) and (changes >= 3 or (len(value) >= 16 and bool(re.search(r"\d", value))))
