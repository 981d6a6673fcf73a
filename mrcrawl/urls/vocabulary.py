"""The words of links that act or offer files, from the files in words/, one for each language."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Final, NamedTuple

DELETE: Final = "delete"
CART: Final = "change a cart"
_NO_LETTER: Final = re.compile(r"[\W_]+")
_NO_ASCII_LETTER: Final = bytes(code for code in range(128) if not chr(code).isalnum())
_WORD: Final = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")


class Verb(NamedTuple):
    action: str
    is_ambiguous: bool
    """It also names commands in manuals, or things that are no action."""


def fold(text: str) -> str:
    """One spelling for `Log out`, `log-out` and `LogOut`, and for letters with accents."""
    return letters_and_digits(unicodedata.normalize("NFKD", text).casefold())


def letters_and_digits(text: str) -> str:
    if text.isascii():  # Several times quicker.
        return text.encode().translate(None, _NO_ASCII_LETTER).decode()
    return _NO_LETTER.sub("", text)


def words_of(name: str) -> list[str]:
    """The folded words of a name such as `deleteNotice` or `del_msg`."""
    return [fold(word) for word in _WORD.findall(name)]


class Vocabulary:
    """All its sets hold folded words, but for `anchors`. Its lists are not folded."""

    def __init__(self) -> None:
        lists, actions = defaultdict[str, list[str]](list), dict[str, str]()
        for path in sorted(Path(__file__).with_name("words").glob("*.toml")):
            language = tomllib.loads(path.read_text("utf-8"))
            for action, phrases in language.pop("verbs").items():
                actions |= dict.fromkeys(phrases, action)
            for name, phrases in language.items():
                lists[name] += phrases

        def folded(name: str) -> set[str]:
            return set(map(fold, lists[name]))

        self.manuals, self.accounts = folded("manuals"), folded("accounts")
        self.reading, self.nonces = folded("reading"), folded("nonces")
        self.parameters = folded("parameters")
        self.attachments, self.downloads = lists["attachments"], lists["downloads"]
        self.file_headings = tuple(lists["file_headings"])
        self.verbs = {
            fold(phrase): Verb(action, action == DELETE or phrase in lists["ambiguous"])
            for phrase, action in actions.items()
        }
        self.anchors = {
            phrase.casefold().replace(" ", space): self.verbs[fold(phrase)]
            for phrase in actions
            for space in (" ", "-", "")
        }
        """Each verb as the text of a link spells it, in lower case."""
        self.cues = {max(words_of(phrase), key=len) for phrase in [*actions, *lists["nonces"]]}
        """A word of each phrase. A URL with none of them, and no verb, needs no closer look."""
        fillers = "|".join(sorted(folded("fillers") | self.accounts, key=len, reverse=True))
        self._before = re.compile(f"^(?:{fillers}){{1,2}}")
        self._after = re.compile(f"(?:{fillers}){{1,2}}$")

    def verb(self, name: str) -> Verb | None:
        """The verb that a name is, apart from fillers such as `do` and `user`."""
        whole = fold(name)
        rest = self._before.sub("", whole)
        keys = (whole, rest, self._after.sub("", whole), self._after.sub("", rest))
        return next(filter(None, map(self.verbs.get, keys)), None)

    def verb_in(self, name: str) -> Verb | None:
        """As `verb`, but a name of up to three words may also start or end with the verb."""
        words = words_of(name)
        ends = [words[:1], words[:2], words[-1:], words[-2:]] if len(words) <= 3 else []
        found = (self.verbs.get("".join(end)) for end in ends)
        return self.verb(name) or next(filter(None, found), None)


vocabulary: Final = cache(Vocabulary)
