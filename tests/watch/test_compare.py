"""What counts as a change, and how it is told. The cases are model-labelled."""

import random
import re

import pytest
from board import NOW, version

from mrcrawl.records import Cause
from mrcrawl.watch.compare import Comparison, is_opaque
from mrcrawl.watch.difference import MOST_CHARACTERS, describe
from mrcrawl.watch.soft_errors import soft_error
from mrcrawl.watch.view import View

DAY = 86400 + 600
BODY = "<h1>道路工程招标公告</h1><p>本项目已具备招标条件，现进行公开招标。</p><p>联系人：采购科</p>"

# In {old|new}, the two versions' texts stand side by side. The new one is fetched a day later.
NOISE = """
浏览次数：{12|345}
发布时间：2025-03-03 来源：本站 浏览：{9|10}次 【字体：大 中 小】
发布时间：2025-03-03 11:06:40 点击数：{9|1,024}
【点击：{7|8}】
阅读({7|81})
阅读 {7|81}
已有{7|81}人阅读
本文已被浏览 {7|81} 次
访问量：{１２|１３}
阅读量：{1.2|1.3}万
今日访问：{5|6} 总访问量：{1005|1006} 当前在线：{3|9}人
您是第{1001|1002}位访问者
您是本站第 <b>{1001|1002}</b> 位访客
附件：招标文件.pdf（下载次数：{3|4}）
预算金额：100万元 浏览次数：{3|4}
<dl><dt>浏览次数</dt><dd>{3|4}</dd></dl>
<table><tr><td>浏览次数</td><td>{3|4}</td><td>预算</td><td>100</td></tr></table>
<table><tr><th>文件</th><th>点击</th></tr><tr><td>图纸</td><td>{3|4}</td></tr></table>
<span id=hits>{61|62}</span>
<span>2025-01-01</span><span class="post views"><i class="icon"></i>{41|42}</span>
👁 {9|10}
{9|10} people viewed this
关注度：{9|10}
距截止：{3|2}天
Views: {99|100}
Hits: {99|100}
Page views {99|100}
{1 view|2 views}
{999|1.2k} views · {3|4} comments
Published 3 March 2025 | {99|100} views
This page has been viewed {99|100} times.
You are visitor number {99|100}
Visitors: {000099|000100}
今天是{2020年1月1日 星期三|2020年1月2日 星期四}
今天是：{2025年3月3日 星期一 农历二月初四 晴 3~12℃|2025年3月4日 星期二 农历二月初五 多云 5~9℃}
{2025年3月3日 星期一|2025年3月4日 星期二}
欢迎访问本站！{2025年03月03日 19:06:40|2025年03月04日 19:16:41}
当前时间：{2020-01-01 08:00:00|2020-01-02 09:00:00}
服务器时间 {08:00:00|09:10:11}
{2025-03-03T11:06:40Z|2025-03-04T11:16:40Z}
Today is {Monday, 3 March 2025|Tuesday, 4 March 2025}
Current time: {Mon Mar  3 08:00:00 2025|Tue Mar  4 09:00:01 2025}
Time: {11:06:40|11:16:40}
Page generated at {2020-01-01 08:00:00.123456|2020-01-01 08:00:02.654321}
Last updated: {03/03/2025|03/04/2025}
Processed in {0.0123|0.2} second(s), {12|13} queries
页面执行时间：{15.6|31.2} 毫秒
Rendered in {12|9}ms
Posted {5 minutes|a day} ago
发布于{3小时|1天}前
距离报名截止还有{3天4小时|2天3小时}
Closing date: 9 May 2025 ({67|66} days left)
token: {a8Fk2|Zz91x}
Session ID: {123456|654321}
{9e107d9d372bb6826bd81d3542a419d6|e4d909c290d0fb1ca068ffaddf22cbd0}
<input type="hidden" name="csrf" value="{a|b}"><script>var t = {1|2}</script>
下一篇：{没有了|<a href="/n/2.html">桥梁工程预算500万元招标公告</a>}
上一篇：<a href="/0">旧公告</a> 下一篇：{无|<a href="/2">新公告</a>}
Next article: {none|<a href="/2">Bridge repairs</a>}
<div class="sidebar"><a href="/{1|2}">{甲|乙}项目预算{5|6}00万元招标公告</a> 2025-01-0{1|2}</div>
<p>下载次数：{3|4}</p><p>图纸</p><p>下载次数：{4|5}</p>
投标人{|<br>}须{ |}知
Aufrufe: {17|34}
Noch {21|20} Tage bis zum Ablauf der Frist
Noch {0|-8} Tage bis zum Ablauf der Frist
조회수 {7|8}
<form><p style="display: none">{Phone|Company}</p></form>
<p hidden>{Phone|Company}</p>
<p><a href="/plan.pdf?_={1741000000|1741086400}">Plan</a></p>
<p><img src="/{new|hot}.gif"></p>
<p>Lot 1 {<img src="/a.gif" alt="Uusi">|}</p>
<p><input name="q" value="{roads|rails}"></p>
<p><img src="/plan.jpg?v={1741000000123|1741087000456}"></p>
""".strip().splitlines()

AMENDMENTS = """
预算金额：{100|120}万元
预算金额：{100|120}万元 浏览次数：{3|4}
浏览次数：{3|4} 预算：{100|120}
人民币{壹佰|贰佰}万元整
{1.50|15.0}
Budget: {£|€}5,000
投标截止时间：2025年3月3日 {09:30|14:30}
投标截止时间：{2025-03-03 11:06:40|2025-03-04 11:16:40}
开标时间：{2025年3月3日（星期一）|2025年3月4日（星期二）}
截止时间（北京时间）：2025-04-01 {09:30|10:00}
递交截止：北京时间2025-04-01 {09:30|10:00}
请于北京时间2025年4月{1|8}日9:30前送达
时间：2025-04-01 {09:30:00|10:00:00}
<p>开标时间</p><p>{2025年3月3日 星期一|2025年3月4日 星期二}</p>
<p>开标时间：</p><p>{09:30:00|10:00:00}</p>
{2025年1月5日|2025年1月6日}
发布时间：2025-01-0{5|6} 浏览：3
下载时间：2025-04-0{1|2}
文件下载：{2025|2026}-04-01起
下载：{300|500}元
查看：{3|4}月1日
剩余{30|40}%于验收后支付
应在开标{3|5}天前提出
工期：{30|45}天
项目编号：{E3301000001000123001|E3301000001000123002}
Deadline: {3 March 2025 11:06|4 March 2025 11:16}
Deadline: 9 May 2025, {12:00|17:00}
Bids close at server time {10:00|12:00}
Site visits: {12|14} March 2025
Site visits: {10|11}:00
The contract covers {12|24} visits a year.
Last updated: {5|6} January 2025
Next: bids open at {10|11}:00
Status: {open|cancelled}
<table><tr><td>1</td><td>23</td></tr><tr><td>{12</td><td>3|1</td><td>23}</td></tr></table>
<p>Lot 1</p><p>{500|600}</p><p>Lot 2</p><p>{600|500}</p>
<aside><p>Closing date: {5|9} May 2025</p></aside>
<div class="sidebar"><dl><dt>预算金额</dt><dd>{100|120}万元</dd></dl></div>
<h3>相关公告</h3><p>甲项目</p><p>预算金额：{100|120}万元</p>
<h3>相关要求</h3><p>{一|二}级资质</p>
<h3>相关信息</h3><p>本期投入{500|600}万元</p>
<h3>其他信息</h3><p>答疑会改为3月{5|6}日举行</p>
<div class="side"><p>合同估算价：{5|6}万元</p></div>
<aside><dl><dt>Bid date</dt><dd>{5|6} May 2025</dd></dl></aside>
<p>Session: {2025-06-05|2025-06-09}</p>
<div class="views-field views-field-total">{50|60}</div>
<p>预算</p><div class="counter">{50|60}</div>
{|<p>本项目暂停。</p>}
Required maintenance visits: {4|12}
Visits: {4|12}
Number of camera views: {4|12}
Drawings required: {4|6} views
现场维护访问次数：{4|12}
Die Lieferung dauert noch {5|4} Tage
<aside><dl><dt>Status</dt><dd>{Open|Cancelled}</dd></dl></aside>
<aside><p>Tila: {avoin|peruttu}</p></aside>
<div class="footer"><p>Status: {open|cancelled}</p></div>
<p><a href="http://b.test/{plan|plan-2}.pdf">Documents</a></p>
<p>Send your offer through <a href="http://{a|b}.test/">the portal</a> in good time.</p>
<aside><a href="/get?id={1|2}">附件.pdf</a></aside>
<aside><dl><dt>Tila</dt><dd><a href="/{avoin|peruttu}">{avoin|peruttu}</a></dd></dl></aside>
<aside><p>Tila: <a href="/{avoin|peruttu}">{avoin|peruttu}</a></p></aside>
<p>{Lot 2: benches|<del>Lot 2: benches</del>}</p>
<div class="tab" hidden><p>Lots: {2|3}</p></div>
{|<a href="/a.pdf">附件：更正.pdf</a>}
<p>Tila: <input readonly value="{avoin|peruttu}"></p>
<p>Tila: <img src="/{a|b}.svg" alt="{avoin|peruttu}"></p>
<select disabled><option>Yksi<option {|selected}>Kaksi</select>
<aside><p><a href="/help">Menettely on {parhaillaan käynnissä|keskeytetty kokonaan}</a></p></aside>
<aside><ul><li><a href="/a.pdf">Ehdot.pdf</a>{|<li><a href="/get/7">Vastaukset</a>}</ul></aside>
""".strip().splitlines()


def sides(template):
    return [re.sub(r"\{([^{}|]*)\|([^{}|]*)\}", side, template) for side in (r"\1", r"\2")]


def versions(template, title="公告"):
    old, new = sides(f"<title>{title}</title>{template}")
    return View(version(old), old.encode()), View(version(new, NOW + DAY), new.encode())


def has_changed(old, new):
    differs = old.page.digest != new.page.digest
    return bool(Comparison(old, new).edits) or (differs and is_opaque(old.page, new.page))


def difference(old, new):
    return describe(old.page, new.page, Comparison(old, new).edits)


def placed(case):
    yield f"<div>{case}</div>{BODY}"
    yield f"{BODY}<div>{case}</div>"
    yield f"{BODY}<div>{case}</div>{BODY}"


@pytest.mark.parametrize("case", NOISE)
def test_noise_is_no_change(case):
    for template in placed(case):
        assert not has_changed(*versions(template)), template


@pytest.mark.parametrize("case", AMENDMENTS)
def test_an_amendment_is_a_change(case):
    for template in placed(case):
        old, new = versions(template)
        assert has_changed(old, new), template
        assert difference(old, new)


@pytest.mark.parametrize(
    "shell",
    [
        '<div id="app"></div>',
        '<div id="box"></div><script>load()</script>',
        '<div class="main-content">Loading…</div>',
        "<body><script>document.write(notice)</script>",
        "<h1>公告</h1>",
    ],
)
def test_a_page_with_nothing_of_its_own_does_not_change_with_its_sidebar(shell):
    links = "".join(f'<li><a href="/{n}">第{{{n}|1{n}}}中学设备采购公告</a>' for n in range(5))
    for side in (f"<aside>{links}</aside>", '<div class="footer">{简报发布|大会召开}</div>'):
        assert not has_changed(*versions(side + shell))
        assert not has_changed(*versions(shell + side))
        assert has_changed(*versions(f"{shell}{side}{{|<p>已取消</p>}}"))


@pytest.mark.parametrize(
    "notice",
    [
        "<h1>道路工程招标公告</h1><p>{不|}接受联合体</p>",
        "<p>本项目{不|}接受联合体投标，特此公告，请各单位知悉，并按招标文件的要求及时办理有关手续。</p>",
    ],
)
def test_a_notice_in_a_menu_that_was_left_open_still_counts(notice):
    menu = '<div id="clock"></div><div class="nav"><a href="/">首页</a>'
    rest = f"<p>{'请各有关单位相互转告' * 4}</p>"
    assert has_changed(*versions(f"{menu}{notice}{rest}</div><p>{'技术支持 某某公司 ' * 3}</p>"))


def test_no_mixture_of_noise_hides_an_amendment_or_makes_one():
    chance = random.Random(7)
    for _ in range(150):
        parts = [
            f"<div>{case}</div><p>第{n}条。</p>" for n, case in enumerate(chance.sample(NOISE, 5))
        ]
        assert not has_changed(*versions(BODY + "".join(parts))), parts
        parts.insert(chance.randrange(6), f"<div>{chance.choice(AMENDMENTS)}</div>")
        assert has_changed(*versions(BODY + "".join(parts))), parts


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("<p>点击：{1|2}</p><p>预算：{100|120}万元</p>", "预算：100万元 → 预算：120万元"),
        ("<dt>Deadline</dt><dd>{5|9} May</dd>", "Deadline 5 May → Deadline 9 May"),
        ("<p>Roads.</p>{|<p>Cancelled.</p>}", "added: Cancelled."),
        ("{<p>Roads.</p>|}<p>a</p><p>Lot {1|2}</p>", "Lot 1 → Lot 2 | removed: Roads."),
        (
            f"<p>{'word ' * 900}costs {{1,500.50|1,600.50}} in all{' word' * 900}</p>",
            "…word word word word costs 1,500.50 in all word word word… → "
            "…word word word word costs 1,600.50 in all word word word…",
        ),
    ],
    ids=range(5),
)
def test_the_difference_is_short_and_shows_both_values(template, expected):
    assert difference(*versions(template)) == expected


def test_an_amount_is_told_before_many_other_edits():
    edits = "".join(f"<p>Clause {chr(0x4E00 + n)} is {{short|long}}.</p>" for n in range(90))
    told = difference(*versions(edits + "<p>Budget: {500|600}</p>"))
    assert told.startswith("Budget: 500 → Budget: 600")
    assert len(told) <= MOST_CHARACTERS


def test_a_picture_counts_in_the_content_only():
    scan, advert = '<p><img src="/scan-{1|2}.jpg"></p>', '<aside><img src="/{a|b}.jpg"></aside>'
    told = difference(*versions(f"<main>{BODY}{scan}</main>{advert}"))
    assert told == "[picture] http://a.test/scan-1.jpg → [picture] http://a.test/scan-2.jpg"
    assert not has_changed(*versions(f"<main>{BODY}</main>{advert}"))


def test_nothing_rests_on_what_the_main_text_keeps():
    def tight(template):
        return [View(v.page._replace(main_text="Roads"), v._body) for v in versions(template)]

    for amendment in AMENDMENTS:
        assert has_changed(*tight(f"<main><h1>Roads</h1><div>{amendment}</div></main>")), amendment
    assert has_changed(*tight('<main><h1>Roads</h1><a href="http://{a|b}.test/">Portal</a></main>'))
    assert not has_changed(*tight("<nav><p>{Spring|Summer}</p></nav><h1>Roads</h1>"))


@pytest.mark.parametrize(
    ("around", "entry"),
    [
        ("<table><tr><th>Nro<th>Nimi<th>Luettu<th>{}</table>",
         "<tr><td>{place}<td>Tietyö {n}<td>{seen}<td><a href=/n/{n}>Avaa</a>"),
        ("{}", "<div><img src=/{n}.jpg><h3><a href=/n/{n}>Tietyö {n}</a></h3><p>Tie {n} korjataan."
         "<p>{seen} päivää sitten<p><a href=/n/{n}>Lue lisää</a></div>"),
        ("<dl>{}</dl>", "<dt><a href=/n/{n}>Tietyö {n}</a><dd>Määräaika 2026-01-0{n}"),
        ("<ul>{}</ul>", "<li><a href=/n/{n}><p>Tietyö {n}</p><div>2026-01-0{n}</div></a>"),
        ("{}", "<a href=/n/{n}>Tietyö {n}</a> 2026-01-0{n}<br>"),
        ("<ul>{}</ul>", "<li><a href=/n/{n}>Tietyö {n}</a> {badge}"),
        ("{}", "<h3>{n} January 2026</h3><ul><li><a href=/n/{n}>Tietyö {n}</a></ul>"),
    ],
    ids=range(7),
)  # fmt: skip
def test_a_list_that_shifts_differs_only_in_the_entries_that_came_and_went(around, entry):
    def on(day):
        rows = (
            entry.format(n=n, place=place, seen=9 - n + day, badge="uusi" * (place == 1))
            for place, n in enumerate(range(5 + day, 1 + day, -1), 1)
        )
        total = f"<p>Yhteensä {5 + day} ilmoitusta {'<a href=/p2>2</a>' * day}</p>"
        html = f"<main><h1>Ilmoitukset</h1>{around.format(''.join(rows))}{total}</main>"
        return View(version(html), html.encode())

    edits = Comparison(on(0), on(1), listing=True).edits
    assert [edit.target for edit in edits] == ["http://a.test/n/6", "http://a.test/n/2"]


@pytest.mark.parametrize(
    ("line", "slots"),
    [
        ("Zbývá {5 dní|4 dny}", ("*#*",)),
        ("2025-01-01 {hôm qua|2 ngày trước} · Xem: {7|9}", ("|*#*", "xem: *#*")),
        ("{Zbývá 1 den|Zrušeno}", ()),
        ("Cena: {5 €|6 EUR}", ()),
        ("Zbývá {5 dní</p><p>Ano|4 dny</p><p>Ano}", ()),
    ],
)
def test_a_count_that_has_a_place_to_itself_may_change_its_words(line, slots):
    [edit] = Comparison(*versions(f"{BODY}<div><p>{line}</p></div>")).edits
    assert edit.slots == slots


def test_a_countdown_keeps_its_shape_below_zero():
    days = ("{2|1}", "{0|-1}", "{-7|-8}")
    edits = (Comparison(*versions(f"{BODY}<p>Vielä {n} päivää</p>")).edits for n in days)
    assert {edit.shape for some in edits for edit in some} == {"vielä # päivää"}


def test_json_is_compared_by_its_members():
    def data(text):
        return View(version("", text=text, format="json", digest=text))

    old = data('{"lot": {"sum": 5, "views": 1, "html": "<p>Open</p>"}, "id": 1}')
    assert not has_changed(old, data('{"id":1,"lot":{"views":2,"html":"<p>Open</p>","sum":5}}'))
    new = data('{"id": 1, "lot": {"sum": 6, "views": 2, "html": "<p>Closed</p>"}}')
    assert difference(old, new) == "sum: 5 → sum: 6 | Open → Closed"


def test_a_title_counts():
    assert difference(*versions(BODY, "{招标|废标}公告")) == "招标公告 → 废标公告"


def test_a_file_is_judged_by_its_text_if_it_has_any():
    def file(text, digest, **columns):
        values = {"text": text, "main_text": text, "format": "pdf", "title": digest, **columns}
        return View(version("", digest=digest, size=1000 + len(digest), **values))

    assert not has_changed(file("Lot 1: 500", "a"), file("Lot 1:\n500", "bb"))
    assert not has_changed(
        file("打印时间：2020-01-01\n甲", "a"), file("打印时间：2020-01-02\n甲", "b")
    )
    assert has_changed(file("Views: 500", "a"), file("Views: 600", "b"))
    assert has_changed(file("Cover", "a", scanned=True), file("Cover", "b", scanned=True))
    assert not has_changed(file("", "a"), file("", "a"))
    assert difference(file("", "a"), file("", "bb")).endswith("1,001 → 1,002 bytes")


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>对不起，您访问的页面不存在！</p>", Cause.SAYS_MISSING),
        ("<p>该信息已被删除</p>", Cause.SAYS_MISSING),
        ("<title>404 Not Found</title>", Cause.SAYS_MISSING),
        ("<p>Sorry, the page you requested could not be found.</p>", Cause.SAYS_MISSING),
        ("<p>系统维护中，请稍后再试</p>", Cause.SAYS_DOWN),
        ("<h1>We are down for maintenance until noon</h1>", Cause.SAYS_DOWN),
        ("<p>您的访问过于频繁</p>", Cause.SAYS_REFUSED),
        ("<title>Just a moment...</title>", Cause.SAYS_REFUSED),
        ("<title>Page</title><p>404</p>", None),
        ("<h1>系统维护服务采购公告</h1>", None),
        ("<p>This tender has been withdrawn.</p>", None),
        ("<p>Lifts under maintenance. Budget: 500</p>", None),
        (f"<p>How to mend a page not found. {'Read on. ' * 60}</p>", None),
    ],
    ids=range(13),
)
def test_soft_errors(html, expected):
    assert soft_error(version(html)) == expected
