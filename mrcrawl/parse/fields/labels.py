"""Finding the value that stands by a label, in text whose table cells are between tabs."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Final

_REACH: Final = 2000
"""No value is longer, nor further from its label."""
_UNIT: Final = r" ?(?:[（(](?P<unit>[^()（）\t\n]{1,20})[)）])?[】\]*\"]? ?"
_NUMBERING: Final = re.compile(r"[\W\d_一二三四五六七八九十]*")
_NEXT_LABEL: Final = re.compile(
    r'[\s，；;。|]+[^\W\d][^\s\d:：，；;。]{1,15} ?(?:：|:(?!//))|, ?"\w+":|"?}'
)
_CLAUSE: Final = re.compile(r"(?:(?![,.] |[，。；;]).)*")
_NUMBER: Final = re.compile(r"[\d.,]+")
_LABEL_LIKE: Final = re.compile(
    r"(?i)\D{0,20}(?:名称|编号|[序包]号|金额|[限单总]价|预算|时间|日期|方式|数量|地[点址]|备注|联系人|电话"
    r"|期限|类[型别]|需求|概况|内容|\b(?:name|title|date|deadline|budget|amount|number|reference|value"
    r"|status|type|location|description|contact|buyer|notes?))(?: ?[（(][^()（）]*[)）])?"
)


def value_by_label(text: str, labels: Sequence[str]) -> str | None:
    """A label that stands alone counts before one that ends a longer label, or is in a sentence."""
    found = [pair for label in labels if label.strip() for pair in _values(text, label)]
    return min(found, key=lambda pair: pair[0])[1] if found else None


@lru_cache(maxsize=1024)
def _pattern(label: str) -> re.Pattern[str]:
    """Forms space a label's letters out, as in `预 算 金 额`."""
    letters = [re.escape(letter) for letter in label.strip().rstrip(":：") if not letter.isspace()]
    word = " {0,3}".join(letters).replace("\\(", "[(（]").replace("\\)", "[)）]")
    word = re.sub("(?<![(])（", "[(（]", re.sub("(?<![)])）", "[)）]", word))
    sign = r"(?P<sign>[:：] ?|(?=[\t\n]|\Z)|(?:约?为|是|(?<= )is )[:：]?)"
    return re.compile(rf"(?<![a-z]){word}{_UNIT}{sign}", re.IGNORECASE)


def _values(text: str, label: str) -> Iterator[tuple[int, str]]:
    for match in _pattern(label).finditer(text):
        before = text[max(match.start() - _REACH, 0) : match.start()].rpartition("\n")[2]
        rest, *below = text[match.end() : match.end() + _REACH].split("\n")
        below = [line for line in below if line.strip()]
        *left, prefix = before.split("\t")
        own, *right = rest.split("\t")
        alone = _NUMBERING.fullmatch(prefix) or (match["sign"] and prefix[-1] in " ，；;。")
        in_sentence = match["sign"].strip() not in ("", ":", "：")
        if own.strip():
            clause = _CLAUSE.match(own) if in_sentence else None
            value = clause[0] if clause else _NEXT_LABEL.split(own, 1)[0]
        elif not alone and not match["sign"] and len(prefix) > 6:
            continue
        elif left or right:
            value = _in_table(left, right, below[0].split("\t") if below else [])
        else:
            value = below[0] if below else ""
            value = "" if _NEXT_LABEL.match(f" {value}") and match["sign"] else _after_colon(value)
        if value := value.strip().strip('"').rstrip('。；;，,"').strip():
            if match["unit"] and _NUMBER.fullmatch(value):
                value = f"{value} {match['unit']}"
            yield (2 if in_sentence else 0 if alone else 1), value
            if alone and not in_sentence:
                return


def _after_colon(line: str) -> str:
    return _NEXT_LABEL.split(line.partition("\t")[0], 1)[0]


def _in_table(left: list[str], right: list[str], below: list[str]) -> str:
    """The cell to the right, unless the label's row is a row of headings."""
    beside = next((cell for cell in right if cell.strip(" :：")), "")
    figures = any(sign.isdigit() for cell in [*left, *right] for sign in cell)
    is_heading = not beside or _LABEL_LIKE.fullmatch(beside) or (len(left) % 2 and not figures)
    if not is_heading:
        return beside
    if figures or len(below) <= len(left) or _LABEL_LIKE.fullmatch(below[len(left)]):
        return "" if _LABEL_LIKE.fullmatch(beside) else beside
    return below[len(left)]
