"""Two mornings on a tender site, its file host and a site that reposts it."""

import csv
import json
from contextlib import ExitStack
from datetime import date, datetime, timedelta

import openpyxl
import pyarrow as pa
import pytest
from documents import pdf, pdf_text
from sites import LoopbackSite, Reply, crawl, rows

from mrcrawl import Store
from mrcrawl.cli.main import main

TODAY = date.today()


def due(days):
    return datetime.combine(TODAY + timedelta(days), datetime.min.time()).replace(hour=9, minute=30)


def notice(title, *lines, age=3):
    facts = "".join(f"<p>{line}</p>" for line in lines)
    return f"<title>{title}</title><h1>{title}</h1><p>发布时间：{TODAY - timedelta(age)}</p>{facts}"


def facts(number, days=20):
    deadline = f"投标截止时间：{due(days):%Y年%m月%d日 %H点%M分}"
    return [f"项目编号：QL-27-{number:04}", "预算金额：86.5万元", deadline, "采购人：青岚县图书馆"]


def publish(site, pages):
    site.routes = {}
    entries = "".join(
        f'<li><a href="{p}">青岚县第{p[1:-5]}号信息的标题</a> {TODAY}</li>' for p in pages
    )
    site.serve("/", f"<title>招标公告</title><h1>招标公告</h1><ul>{entries}</ul>")
    for path, body in pages.items():
        site.serve(path, body)


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notices") / "store"
    with ExitStack() as stack:
        town, mirror, files = (stack.enter_context(LoopbackSite(f"127.0.0.{n}")) for n in (2, 3, 4))
        for number in (2, 6):
            lines = b"".join(pdf_text(72, 700 - 20 * n, x) for n, x in enumerate(facts(number)))
            files.serve(f"/{number}.pdf", Reply(pdf([lines])))
        link = '<a href="{}">附件：招标文件.pdf</a>'.format
        pages = {
            "/1.html": notice("电梯采购招标公告", *facts(1)),
            "/2.html": notice("空调采购招标公告", "预算金额：详见附件", link(files.url("/2.pdf"))),
            "/3.html": notice("路灯采购招标公告", *facts(3)),
            "/4.html": notice("书架采购招标公告", *facts(4)),
            "/5.html": notice("桌椅采购招标公告", *facts(5, days=-2), age=30),
            "/6.html": notice("门窗采购招标公告", link(files.url("/6.pdf"))),
            "/7.html": notice("县里召开政府采购工作会议", "会议总结了去年的采购工作。" * 9),
        }
        publish(town, pages)
        repost = notice("电梯采购招标公告", *facts(1), "本条转自青岚县交易网，以原文为准。")
        publish(mirror, {"/1.html": repost})
        first = crawl(folder, mirror.url(), town.url(), preset="tenders").table("notices")
        moved = f"原定投标截止时间：{due(20):%Y-%m-%d %H:%M}，现改为：{due(27):%Y-%m-%d %H:%M}"
        pages |= {
            "/8.html": notice("电梯采购更正公告", *facts(1)[::3], moved, age=0),
            "/9.html": notice(
                "路灯采购中标公告", *facts(3)[::3], "中标人：明砚电气有限公司", age=0
            ),
            "/10.html": notice("书架采购终止公告", *facts(4)[::3], age=0),
        }
        del pages["/6.html"], files.routes["/6.pdf"]
        publish(town, pages)
        yield first, crawl(folder, refresh=True), town, mirror, files


def by_path(table, site):
    own = (row for row in table.to_pylist() if row["host"] == site.host)
    return {row["url"].removeprefix(site.url("/")).removesuffix(".html"): row for row in own}


def test_a_row_a_notice_with_typed_facts(watched):
    first, _, town, _, _ = watched
    found = by_path(first, town)
    assert (sorted(found), len(first)) == ([*"123456"], 7)
    assert [found[n]["status"] for n in "12345"] == ["open"] * 4 + ["closed"]
    wanted = {
        "title": "电梯采购招标公告",
        "published": TODAY - timedelta(3),
        "kind": "tender",
        "number": "QL-27-0001",
        "buyer": "青岚县图书馆",
        "budget": 865_000,
        "currency": "CNY",
        "deadline": due(20),
    }
    assert {name: found["1"][name] for name in wanted} == wanted


def test_a_value_from_a_file_on_another_host_cites_it(watched):
    first, store, town, _, files = watched
    row = by_path(first, town)["2"]
    assert (row["budget"], row["files"]) == (865_000, [files.url("/2.pdf")])
    proof = json.loads(row["evidence"])["budget"]
    assert (proof["passage"], proof["url"]) == ("预算金额：86.5万元", files.url("/2.pdf"))
    assert rows(store, "pages")[town.url("/2.html")]["budget"] == 865_000


def test_later_notices_amend_close_and_withdraw(watched):
    _, store, town, mirror, _ = watched
    found = by_path(store.table("notices"), town)
    assert [found[n]["status"] for n in "1346"] == ["open", "closed", "withdrawn", "withdrawn"]
    assert (found["1"]["deadline"], found["3"]["winner"]) == (due(27), "明砚电气有限公司")
    assert [found[n]["refers_to"] for n in ("8", "9", "10")] == [found[n]["url"] for n in "134"]
    assert json.loads(found["1"]["evidence"])["deadline"]["url"] == found["8"]["url"]
    assert found["6"]["number"] == "QL-27-0006"
    repost = by_path(store.table("notices"), mirror)["1"]
    assert (repost["duplicate_of"], repost["deadline"]) == (found["1"]["url"], due(27))
    assert not any(row["duplicate_of"] for row in found.values())


def test_since_keeps_what_is_new_or_touched_and_changes_no_value(watched):
    _, store, town, _, _ = watched
    recent, every = (
        by_path(store.notices(2).read_all(), town),
        by_path(store.table("notices"), town),
    )
    assert recent == {n: every[n] for n in ("1", "3", "4", "6", "8", "9", "10")}


def test_a_page_is_current_until_its_deadline_has_passed_everywhere(watched):
    _, store, town, _, _ = watched
    end = datetime.fromisoformat(f"{due(20).isoformat()}-12:00").timestamp()
    assert store.info(town.url("/1.html")).current_until == end


def test_columns_are_typed_in_every_export(watched, tmp_path):
    _, store, town, _, _ = watched
    for table in (store.table("pages"), store.changes().read_all(), store.table("notices")):
        kinds = [table.schema.field(name).type for name in ("budget", "deadline")]
        assert kinds == [pa.float64(), pa.timestamp("s")]
    for ending in ("xlsx", "csv"):
        assert main(["export", store.storage.uri, "notices", "-o", f"{tmp_path}/n.{ending}"]) == 0
    sheet = openpyxl.load_workbook(tmp_path / "n.xlsx").active
    head, *lines = sheet.rows
    line = next(line for line in lines if line[0].value == town.url("/1.html"))
    cells = {name.value: cell for name, cell in zip(head, line, strict=True)}
    assert (cells["budget"].value, cells["deadline"].value) == (865_000, due(27))
    assert cells["url"].hyperlink.target == town.url("/1.html")
    with (tmp_path / "n.csv").open(encoding="utf-8-sig", newline="") as file:
        assert due(27).isoformat() in [row["deadline"] for row in csv.DictReader(file)]


def test_a_store_without_fields_is_told_how_to_get_notices(site, store, capsys):
    site.serve("/", notice("电梯采购招标公告", *facts(1)))
    crawl(store, site.url())
    assert main(["export", str(store), "notices"]) == 0
    said = capsys.readouterr()
    assert (said.out, "--preset tenders" in said.err) == ("", True)
    assert main(["reparse", str(store), "--preset", "tenders", "--runner", "inline"]) == 0
    assert Store(store).table("notices")["budget"].to_pylist() == [865_000]
