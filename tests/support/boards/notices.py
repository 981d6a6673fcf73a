"""Invented notices, each with a word that occurs nowhere else."""

import datetime as dt
import hashlib
from dataclasses import dataclass

GOODS = {
    "en": ["lifts", "street lights", "school desks", "ambulances", "servers", "road salt", "pumps"],
    "de": ["Aufzüge", "Laternen", "Schulmöbel", "Rettungswagen", "Server", "Streusalz", "Pumpen"],
    "zh": ["电梯", "路灯", "课桌椅", "救护车", "服务器", "融雪剂", "水泵"],
}
TITLES = {
    "en": "Tender for the supply of {goods}, lot {number}",
    "de": "Ausschreibung: Lieferung von {goods}, Los {number}",
    "zh": "青岚市{goods}采购项目（第{number}标段）招标公告",
}
PARAGRAPHS = {
    "en": [
        "The borough invites offers for {goods} under lot {number}. Quote {marker} in all letters.",
        "Offers must arrive within thirty days. They are opened in public at the town hall.",
    ],
    "de": [
        "Die Stadt bittet um Angebote für {goods} in Los {number}. Das Kennwort ist {marker}.",
        "Angebote müssen binnen dreißig Tagen eingehen. Sie werden im Rathaus geöffnet.",
    ],
    "zh": [
        "现就{goods}采购项目第{number}标段公开招标，欢迎合格的供应商参加。项目代号 {marker} 。",
        "投标文件须在三十日内送达，逾期不予受理。开标地点为市政务中心三楼。",
    ],
}


@dataclass(frozen=True)
class Notice:
    id: int
    title: str
    date: str
    body: str
    """HTML, with `marker` in it. No list shows the marker."""
    marker: str
    file: str | None
    """The path of the attached file."""
    file_marker: str | None


def notice(kind, language, number, has_file):
    """Return a board's notice by its number. Ids have gaps, so that they cannot be counted up."""
    digest = hashlib.sha256(f"{kind} {number}".encode()).digest()
    word = "".join(chr(ord("a") + byte % 26) for byte in digest[:10])
    id = 52000 + 17 * number + digest[-1] % 17
    words = {"goods": GOODS[language][number % 7], "number": number, "marker": f"note{word}"}
    return Notice(
        id=id,
        title=TITLES[language].format(**words),
        date=(dt.date(2025, 1, 6) + dt.timedelta(days=number // 2)).isoformat(),
        body="".join(f"<p>{text.format(**words)}</p>" for text in PARAGRAPHS[language]),
        marker=words["marker"],
        file=f"/files/{id}.pdf" if has_file else None,
        file_marker=f"file{word}" if has_file else None,
    )
