# ruff: noqa: E501
import pytest
from documents import read

from mrcrawl.parse.titles import document_title

NOTICE = "某县道路养护工程招标公告"
SITE = "某县公共资源交易中心"
BODY = "<p>本项目已由县发展和改革局批准建设，现进行公开招标，欢迎符合条件的单位参加。</p>"
DATED = f"<div>发布时间：2026-03-05 来源：财政局</div>{BODY}"
PROSE = "<p>The council invites offers to resurface the towpath by the mill.</p>"


def page(markup):
    return read(f"<!doctype html>{markup}".encode(), "text/html; charset=utf-8")


@pytest.mark.parametrize(
    "markup",
    [
        f"<title>{NOTICE}_招标公告_{SITE}</title>{BODY}",
        f"<title>{NOTICE}-{SITE}</title>{BODY}",
        f"<title>{SITE}</title><h1>{NOTICE}</h1>{BODY}",
        f"<title>{SITE}</title><h1>{SITE}</h1><h2>{NOTICE}</h2>{BODY}",
        f'<title>{SITE}</title><meta name="ArticleTitle" content="{NOTICE}">{BODY}',
        f'<title>{SITE}</title><div class="news_title">{NOTICE}</div>{BODY}',
        f'<title>{SITE}</title><table><tr><td align="center">{NOTICE}<tr><td>{BODY}</table>',
        f"<title>{SITE}</title><table><tr><td>{NOTICE}<tr><td>{DATED}</table>",
        f"<title>{SITE}</title><center><b>{NOTICE[:4]}<br>{NOTICE[4:]}</b></center>{DATED}",
        f'<title>招标公告</title><h2>招标公告</h2><p><font size="5">{NOTICE}</font></p>{DATED}',
        f"<title>阳光采购</title><p><b>{NOTICE}</b></p>{BODY}<p>版权所有：阳光采购</p>",
        f"<title>详情页</title><p><font size=4>{NOTICE}</font></p>{BODY}",
        f"<title>招标公告</title><h1>招标公告</h1><h3>{NOTICE}</h3>{BODY}",
        f"<title>某县医院</title><h2>{NOTICE[:6]}<br>{NOTICE[6:]}</h2>{BODY}",
        f"<title>{NOTICE[:5]}..._某县网</title><h2>{NOTICE}</h2>{BODY}",
        f"<title>{SITE}</title><div>{NOTICE}</div><div>作者：王岚 发布于：2026.03.05</div>{BODY}",
        f"<p><strong>{NOTICE}</strong></p>{BODY}",
    ],
)
def test_headline_of_a_notice(markup):
    assert page(markup).title == NOTICE


@pytest.mark.parametrize(
    ("markup", "title"),
    [
        ("<title>Towpath tender | News | Fernhollow</title>", "Towpath tender"),
        (
            "<title>Fernhollow - Offers wanted for the towpath</title>",
            "Offers wanted for the towpath",
        ),
        ("<title>Lot 2 - Drains - Fernhollow</title><h1>Lot 2 - Drains</h1>", "Lot 2 - Drains"),
        ("<title>Drains, lot 29_Fernhollow</title>", "Drains, lot 29"),
        ("<title>Minutes - The Tea Society</title>", "Minutes"),
        ("<title>Fernhollow</title><h1>Prices</h1>", "Prices"),
        ('<title>Mill: Fernhollow</title><h1><a href="/">Fernhollow</a></h1><h1>Mill</h1>', "Mill"),
        ('<title>Fernhollow</title><h1 class="logo">Fernhollow</h1><h2>Mill</h2>', "Mill"),
        ("<title>Fern</title><header><h1>Fern</h1></header><article><h2>Mill</h2>", "Mill"),
        (
            '<meta property="og:site_name" content="Fernhollow"><title>Fernhollow | Jobs</title>',
            "Jobs",
        ),
        ("<title>How to bid for the towpath</title><h1>Menu</h1>", "How to bid for the towpath"),
        ('<title>Locks - Docs</title><h1>Locks<a href="#locks">¶</a></h1>', "Locks"),
        ("<title>Learn C#</title><h1>Learn C#</h1>", "Learn C#"),
        ("<title>Fernhollow</title><h1>Towpath<br>tender</h1>", "Towpath tender"),
        ("<title>pg_dump and re-use, 2025-2026</title>", "pg_dump and re-use, 2025-2026"),
        ("<title>Fernhollow</title><h2>Towpath to be resurfaced</h2>", "Towpath to be resurfaced"),
        (
            "<title>Fern</title><h1>Fern</h1><main><h1>Offers for the towpath</h1>",
            "Offers for the towpath",
        ),
        ("<title>Jobs</title><h1>Jobs</h1><h2>Why you should work with us</h2>", "Jobs"),
        (
            "<title>Fernhollow</title><div hidden><h1>Your cookie choices matter</h1></div><h1>Mill</h1>",
            "Mill",
        ),
        (
            "<title>Fern Council</title><h1>Fern Council</h1><h2>Towpath tender</h2>",
            "Towpath tender",
        ),
        ("<title>Contact</title><p><b>Our office</b></p>", "Contact"),
        (f"<title>{SITE}</title>", SITE),
    ],
)
def test_headline_is_without_the_sites_name(markup, title):
    assert page(markup + PROSE).title == title


def test_list_is_not_named_after_its_first_entry():
    entries = "".join(
        f'<div class="title"><a href="/{n}">{n}号{NOTICE}</a></div><p>发布时间：2026-03-0{n}</p>'
        for n in range(1, 5)
    )

    assert page(f"<title>招标公告_{SITE}</title>{entries}").title == "招标公告"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Bashkia fton për oferta për rishtrimin e rrugës midis mullirit dhe skelës së vjetër.", "sq"),
        ("Bærinn óskar eftir tilboðum í að leggja stíginn við mylluna þegar það verður hægt.", "is"),
        ("De gemeente in België vraagt om ideeën en offertes voor het pad bij de oude molen.", "nl"),
        ("O concello convoca un concurso para arranxar o camiño do muíño vello e a ponte da igrexa.", "gl"),
        ("Udalak lehiaketa deitu du errota zaharreko bidea eta elizako zubia konpontzeko asmoz.", "eu"),
        ("Halmashauri inakaribisha zabuni kwa ajili ya ujenzi wa barabara na daraja la mto mkubwa.", "sw"),
        ("Хотын захиргаа хуучин тээрэм рүү явдаг замыг засварлах тендерийг нээлттэй зарлаж байна.", "mn"),
    ],
)  # fmt: skip
def test_language_that_the_quick_detector_lacks(text, language):
    assert page(f"<p>{text}</p>").language == language


def test_title_element_is_kept():
    assert page(f"<title>{SITE}</title><h1>{NOTICE}</h1>{BODY}").raw_title == SITE


@pytest.mark.parametrize(
    ("markup", "author", "description"),
    [
        ('<meta name="Author" content="Ada Byrne"><meta name=description content="On\n locks">', "Ada Byrne", "On locks"),
        ('<meta property="article:author" content="https://a.test/ada"><meta property="og:description" content="Locks">', None, "Locks"),
        ('<script type="application/ld+json">{"@graph": [{"headline": "Mill", "author": [{"@id": "#a"}, {"name": "Bo \\ud800Li"}]}, {"@id": "#a", "name": "Ada"}]}</script>', "Ada, Bo Li", None),
        ('<script type="application/ld+json">[1, {"headline": [], "author": 7, "@graph": 3}]</script>', None, None),
        ("<h1>Towpath tender</h1><p>By Ada Byrne | 5 March 2026", "Ada Byrne", None),
        ('<meta name="author" content="By Ada Byrne">', "Ada Byrne", None),
        ('<script type="application/ld+json">{"@type": "Article", "author": ["Ada", "Bo"]}</script>', "Ada, Bo", None),
        ("<h1>Towpath tender</h1><p>Posted by Ada Byrne on 5 March 2026", "Ada Byrne", None),
        ("<h1>Towpath tender</h1><p><a rel=author href=/ada>ada</a> 5 March 2026", "ada", None),
        ("<h1>Towpath tender</h1><p itemprop=author><b itemprop=name>Ada</b>, editor", "Ada", None),
        (f"<h1>Towpath tender</h1>{PROSE * 9}<p class=author>A Reader</p>", None, None),
        (f"<h1>{NOTICE}</h1><p>作者：王岚 来源：财政局", "王岚", None),
        (f"<h1>{NOTICE}</h1><p>作者： 来源：财政局", None, None),
    ],
)  # fmt: skip
def test_author_and_description(markup, author, description):
    found = page(markup + PROSE)

    assert (found.author, found.description, found.parse_error) == (author, description, None)


@pytest.mark.parametrize(
    ("stated", "text", "title"),
    [
        ("", "Towpath tender\nOffers are invited.", "Towpath tender"),
        ("Microsoft Word - draft3.doc", "1\nTowpath tender\nOffers are invited.", "Towpath tender"),
        ("Bridge repairs 2019", "Tender for the repair of\nthe towpath\nOffers.", "Tender for the repair of the towpath"),
        ("Towpath tender, lot 2", "Fernhollow\nTOWPATH TENDER\nOffers are invited.", "Towpath tender, lot 2"),
        ("Towpath tender", "Offers are invited.\nThey must be in writing.", "Towpath tender"),
        ("", "Offers are invited.\nThey must be in writing.", ""),
        ("", "Item\tPrice\nSand\t12", ""),
        ("某市财政局", "项目编号：A-1\n某县道路\n养护项目\n招\n标\n文\n件\n采购人：某市财政局", "某县道路养护项目招标文件"),
        ("封 面", "采 购 文 件\n项目名称：某县道路\n养护项目\n采购人：某局", "某县道路养护项目 采购文件"),
        ("", "某县人民政府文件\n某政发〔2026〕3号\n关于道路养护\n工作的通知\n各乡镇：", "关于道路养护工作的通知"),
        ("", f"附件1：\n{NOTICE}\n项目概况\n项目名称：某县道路养护工程", NOTICE),
    ],
)  # fmt: skip
def test_title_of_a_document(stated, text, title):
    assert document_title(stated, text, "pdf") == title
