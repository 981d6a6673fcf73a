"""The XML of a sheet's cells (ECMA-376, part 1), in which text stays text."""

import re
from datetime import date, datetime, time, timedelta
from typing import Any, Final

from mrcrawl.export.values import as_cell

CELL_UNITS: Final = 32_767
CUT_MARK: Final = "…[cut]"
PLAIN, HEADER, LINK, _DAY, _TIME = range(5)
"""The places of the cell formats in STYLES."""
STYLES: Final = (
    '<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/>'
    '<numFmt numFmtId="165" formatCode="yyyy-mm-dd h:mm:ss"/></numFmts>'
    '<fonts count="3"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font>'
    '<font><u/><sz val="11"/><color rgb="FF0563C1"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="5">'
    + "".join(
        f'<xf numFmtId="{number}" fontId="{font}" fillId="0" borderId="0" xfId="0" '
        'applyFont="1" applyNumberFormat="1"/>'
        for number, font in ((0, 0), (0, 1), (0, 2), (164, 0), (165, 0))
    )
    + "</cellXfs>"
    + '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
)

_NOT_XML: Final = re.compile("[\0-\x08\x0e-\x1f\ufffe\uffff]")
_LINE_BREAK: Final = re.compile("\r\n?|[\x0b\x0c]")
_UNFIT: Final = [*map(chr, [*range(9), *range(11, 32)]), "\ufffe", "\uffff"]
"""What those two patterns find. Looking for each sign is many times quicker."""
# Excel reads _x0041_ as "A", unless its first underscore is itself written that way.
_LIKE_AN_ESCAPE: Final = re.compile(r"_(?=x[0-9a-fA-F]{4}_)")
_DAY_ZERO: Final = datetime(1899, 12, 30)
_FIRST_DAY: Final = datetime(1900, 3, 1)
"""Excel counts the days before this wrongly, or not at all."""


def cell(place: str, value: Any, style: int = PLAIN) -> str:
    if type(value) is bool:
        return f'<c r="{place}" t="b"><v>{value:d}</v></c>'
    # Excel keeps 15 digits of a number.
    if type(value) is float or (type(value) is int and abs(value) < 10**15):
        return f'<c r="{place}"><v>{value!r}</v></c>'
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        if moment >= _FIRST_DAY:
            days, style = (moment - _DAY_ZERO) / timedelta(1), _TIME if moment is value else _DAY
            return f'<c r="{place}" s="{style}"><v>{days!r}</v></c>'
    text = escaped(_fitted(value if type(value) is str else str(as_cell(value))))
    space = ' xml:space="preserve"' * (text[:1].isspace() or text[-1:].isspace() or "\n" in text)
    return f'<c r="{place}" s="{style}" t="inlineStr"><is><t{space}>{text}</t></is></c>'


def escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _fitted(text: str) -> str:
    text = text[: 2 * CELL_UNITS + 2]
    if not text.isprintable() and any(map(text.__contains__, _UNFIT)):
        text = _LINE_BREAK.sub("\n", _NOT_XML.sub("\ufffd", text))
    if 2 * len(text) > CELL_UNITS and len(units := text.encode("utf-16-le")) > 2 * CELL_UNITS:
        text = units[: 2 * (CELL_UNITS - len(CUT_MARK))].decode("utf-16-le", "ignore") + CUT_MARK
    return _LIKE_AN_ESCAPE.sub("_x005F_", text) if "_x" in text else text
