"""What a Word file's styles and list definitions say of its paragraphs and runs."""

import re
from collections.abc import Iterable
from typing import Any, Final

from mrcrawl.parse.blocks import BULLET, Paragraph
from mrcrawl.parse.office.elements import attribute, integer, local_name
from mrcrawl.parse.office.numbering import Counters, Level
from mrcrawl.parse.symbols import in_font

Properties = dict[str, str]

_NUMBER_STYLES: Final = {
    "none": "", "bullet": BULLET, "decimalZero": "01", "upperRoman": "I", "lowerRoman": "i",
    "upperLetter": "A", "lowerLetter": "a", "ordinal": "1st", "ideographTraditional": "甲",
    "ideographZodiac": "子", "decimalEnclosedCircle": "①", "decimalEnclosedCircleChinese": "①",
    "decimalEnclosedParen": "⑴", "decimalEnclosedFullstop": "⒈", "ideographEnclosedCircle": "㈠",
    "chineseLegalSimplified": "壹", "ideographLegalTraditional": "壹", "ideographDigital": "一",
    "chineseCounting": "一", "chineseCountingThousand": "一", "japaneseCounting": "一",
    "taiwaneseCounting": "一", "taiwaneseCountingThousand": "一", "aiueo": "ア", "iroha": "イ",
    "aiueoFullWidth": "ア", "irohaFullWidth": "イ", "ganada": "가", "russianLower": "а",
    "russianUpper": "А",
}  # fmt: skip
_OF_RUNS: Final = frozenset(("vertAlign", "strike", "dstrike", "vanish", "rStyle"))
_HEADING: Final = re.compile(r"(?i)heading ([1-9])|title")


def is_on(properties: Properties, name: str) -> bool:
    return properties.get(name, "0") not in ("0", "false", "off", "noStrike")


class WordStyles:
    """Made from the roots of the parts `styles` and `numbering`. It counts each list's items."""

    def __init__(self, roots: Iterable[Any] = ()) -> None:
        found: dict[str, dict[str, Any]] = {"style": {}, "abstractNum": {}, "num": {}}
        keys = {"style": "styleId", "abstractNum": "abstractNumId", "num": "numId"}
        for root in roots:
            for element in root:
                if (name := local_name(element.tag)) in found:
                    found[name][attribute(element, keys[name])] = element
        self._styles, self._definitions, self._lists = found.values()
        self._inherited: dict[str, Properties] = {}
        self._levels: dict[str, tuple[str, dict[int, Level], dict[str, int]]] = {}
        self._counters = Counters()

    def of_paragraph(self, element: Any) -> Properties:
        """The properties of a `pPr` element, over those of its style."""
        own = _paragraph_properties(element)
        return self._style(own["pStyle"]) | own if "pStyle" in own else own

    def of_run(self, element: Any, paragraph: Properties) -> Properties:
        """The properties of an `rPr` element, over those of its style and its paragraph's."""
        own = _run_properties(element)
        return paragraph | self._style(own.get("rStyle", "")) | own if own else paragraph

    def paragraph(self, text: str, properties: Properties) -> Paragraph:
        """Give a paragraph its rank as a heading, and the next number of its list."""
        outline = integer(properties.get("outlineLvl", ""), 9)
        label, depth = "", 0
        if (key := properties.get("numId", "")) in self._lists:
            definition, levels, by_style = self._list(key)
            depth = by_style.get(properties.get("pStyle", ""), 0)
            depth = integer(properties.get("ilvl", ""), depth)
            label = self._counters.label(definition, levels, depth)
        return Paragraph(text, outline + 1 if 0 <= outline < 9 else 0, label, depth)

    def _style(self, key: str) -> Properties:
        if key not in self._inherited:
            self._inherited[key] = {}  # Styles may be based on each other in a circle.
            if (style := self._styles.get(key)) is not None:
                own = _paragraph_properties(style.find("{*}pPr"))
                if heading := _HEADING.fullmatch(_value(style, "name")):
                    own.setdefault("outlineLvl", str(int(heading[1] or 1) - 1))
                own |= _run_properties(style.find("{*}rPr"))
                self._inherited[key] = self._style(_value(style, "basedOn")) | own
        return self._inherited[key]

    def _list(self, key: str) -> tuple[str, dict[int, Level], dict[str, int]]:
        """Lists of one definition count on from each other, unless one names its own start."""
        if key not in self._levels:
            name = _value(self._lists[key], "abstractNumId")
            if link := _value(self._definitions.get(name), "numStyleLink"):
                name = _value(self._lists.get(self._style(link).get("numId", "")), "abstractNumId")
            definition = self._definitions.get(name)
            elements = [] if definition is None else definition.findall("{*}lvl")
            elements += self._lists[key].findall("{*}lvlOverride/{*}lvl")
            levels = {integer(attribute(e, "ilvl"), 0): _level(e) for e in elements}
            by_style = {_value(e, "pStyle"): integer(attribute(e, "ilvl"), 0) for e in elements}
            by_style.pop("", None)
            for override in self._lists[key].iterfind("{*}lvlOverride"):
                depth = integer(attribute(override, "ilvl"), 0)
                if (start := _value(override, "startOverride")) and depth in levels:
                    levels[depth] = levels[depth]._replace(start=integer(start, 1))
                    self._counters.forget(name, depth)
            self._levels[key] = name, levels, by_style
        return self._levels[key]


def _level(element: Any) -> Level:
    style = element.find(".//{*}numFmt")
    font = _run_properties(element.find("{*}rPr")).get("font", "")
    name = "" if style is None else attribute(style, "val")
    template = _value(element, "lvlText")
    return Level(
        template=in_font(template, font) if name == "bullet" else template,
        style=_NUMBER_STYLES.get(name, "1"),
        start=integer(_value(element, "start"), 0),
        legal=element.find("{*}isLgl") is not None,
        restarts=_value(element, "lvlRestart") != "0",
    )


def _value(element: Any, name: str) -> str:
    child = None if element is None else element.find(f"{{*}}{name}")
    return "" if child is None else attribute(child, "val")


def _paragraph_properties(element: Any) -> Properties:
    found = {}
    for child in () if element is None else element:
        name = local_name(child.tag)
        if name in ("pStyle", "outlineLvl"):
            found[name] = attribute(child, "val")
        elif name == "numPr":
            found |= {local_name(part.tag): attribute(part, "val") for part in child}
    return found


def _run_properties(element: Any) -> Properties:
    found = {}
    for child in () if element is None else element:
        name = local_name(child.tag)
        if name in _OF_RUNS:
            found[name] = attribute(child, "val")
        elif name == "rFonts" and (font := attribute(child, "ascii")):
            found["font"] = font
        elif name in ("latin", "sym"):
            found[name] = child.get("typeface", "")
    return found
