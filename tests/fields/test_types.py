"""Typed fields of a user's own, without a preset."""

import json
import random
import re
from decimal import Decimal

import pytest
from documents import mutated, zipped
from fields import read_with, tenders
from test_tenders_preset import NOTICES

from mrcrawl import Settings, UsageError
from mrcrawl.base.json_paths import NoSuchPathError, at
from mrcrawl.reports.trial import Trial


def read(text, name="notice.txt", host="site.test", **rule):
    return read_with(Trial(Settings(fields={"x": rule})), text, name, host)


def value(text, type, label="Item", **more):
    return read(text, type=type, label=label, **more).fields.get("x")


@pytest.mark.parametrize(
    ("written", "amount", "currency"),
    [
        ("：120万元", 1_200_000, "CNY"),
        ("（万元）：120.5", 1_205_000, "CNY"),
        ("：1.2亿元", 120_000_000, "CNY"),
        ("：1亿2000万元", 120_000_000, "CNY"),
        ("：人民币壹佰贰拾万零伍佰元叁角", 1_200_500.3, "CNY"),
        ("：三万五千元", 35_000, "CNY"),
        ("：１２，０００元", 12_000, "CNY"),
        (": 1.234,56 EUR", 1234.56, "EUR"),
        (": 1 234 567,00 €", 1_234_567, "EUR"),
        (": EUR 250.000", 250_000, "EUR"),
        (": £1.5m", 1_500_000, "GBP"),
        (": $1,234.56", 1234.56, "USD"),
        (": USD 2 million", 2_000_000, "USD"),
        (": £10,000 - £20,000", 20_000, "GBP"),
        (": 16.1", None, None),
        ("：详见招标公告", None, None),
        (": 5%", None, None),
        (": £40 per hour", None, None),
        ("：0元", None, None),
        (": 12 March 2027", None, None),
    ],
)
def test_money(written, amount, currency):
    found = read(f"Item{written}", type="money", label="Item", currency="unit").fields
    assert (found.get("x"), found.get("unit")) == (amount, currency)


@pytest.mark.parametrize(
    ("type", "written", "wanted"),
    [
        ("number", "1,250 chairs", 1250),
        ("number", "-3.5", -3.5),
        ("number", "十二台", 12),
        ("number", "none", None),
        ("datetime", "2027年3月5日下午2点半", "2027-03-05T14:30:00"),
        ("datetime", "2027年3月5日24时", "2027-03-05T23:59:59"),
        ("datetime", "5 March 2027 at 12 noon", "2027-03-05T12:00:00"),
        ("datetime", "March 5, 2027 12:30 a.m.", "2027-03-05T00:30:00"),
        ("datetime", "05.03.2027, 9.30 Uhr", "2027-03-05T09:30:00"),
        ("datetime", "2027-03-05T09:30:00+08:00", "2027-03-05T09:30:00+08:00"),
        ("datetime", "1 March 2027 to 5 March 2027", "2027-03-05"),
        ("datetime", "05/03/2027", None),
        ("datetime", "2027-02-30", None),
        ("datetime", "16.1", None),
        ("code", "AB/27-004 (see below)", "AB/27-004"),
        ("code", "青财采〔2027〕4号 项目名称：书架", "青财采〔2027〕4号"),
        ("code", "2027-03-05", None),
        ("code", "TBC", None),
        ("name", "青岚县图书馆 地址：文教路8号", "青岚县图书馆"),
        ("name", "Erlby Council, 1 High Street", "Erlby Council"),
        ("name", "Mr Alan Tull", "Mr Alan Tull"),
        ("name", "张伟 电话：5550123", "张伟"),
        ("code", "B7", "B7"),
        ("code", "16.1", None),
        ("name", "见前附表", None),
    ],
)
def test_other_types(type, written, wanted):
    assert value(f"Item: {written}", type) == wanted


def test_any_amount_in_any_notation_is_read_back():
    chance = random.Random(1)
    trial = Trial(Settings(fields={"x": {"type": "money", "label": "Item"}}))
    for _ in range(200):
        amount = Decimal(chance.randrange(1, 10 ** chance.randrange(1, 13))) / 100
        plain = f"{amount:,.2f}"
        spellings = [
            f"${plain}",
            f"{plain.translate(str.maketrans(',.', '.,'))} EUR",
            f"{plain.translate(str.maketrans(',.', ' ,'))} €",
            f"{amount / 10_000:.6f}万元",
        ]
        written = chance.choice(spellings)
        assert read_with(trial, f"Item: {written}").fields == {"x": float(amount)}, written


def test_the_first_valid_occurrence_counts_and_is_cited():
    text = "Contents\nDeadline 16.1\nDeadline: see the notice\nDeadline: 5 March 2027, 10:00"
    document = read(text, type="datetime", label="deadline")
    assert document.fields == {"x": "2027-03-05T10:00:00"}
    assert document.evidence["x"]["passage"] == "Deadline: 5 March 2027, 10:00"


def test_a_label_counts_only_under_its_heading():
    text = "1.代理机构信息\n名 称：恒砚咨询有限公司\n2.采购人信息\n名 称：青岚县图书馆"
    assert value(text, "name", "名称", under="采购人信息") == "青岚县图书馆"
    assert value(text, "name", "名称", under="监督部门") is None


def test_a_name_may_have_to_be_an_organisation():
    text = "Item: Alan Tull\nalan@example.org\nItem：张伟\nItem: Network Rail"
    assert value(text, "name", people=False) == "Network Rail"


@pytest.mark.parametrize(("written", "wanted"), [("800", 800), ("1.500", 1500), ("ask us", None)])
def test_a_selected_amount_needs_no_currency(written, wanted):
    assert read(f"<b>{written}</b>", "a.html", type="money", css="b").fields.get("x") == wanted


def test_a_member_of_an_archive_is_cited():
    archive = zipped({"a.txt": b"Nothing here.", "b.txt": b"Price: 400 EUR"})
    assert read(archive, "all.zip", type="money", label="price").evidence["x"]["member"] == "b.txt"


@pytest.mark.parametrize(
    ("path", "wanted"),
    [
        ("data.lots.1.name", "second"),
        ("$.data.lots[-1]['name']", "second"),
        ("$.data.lots[*].name", "first"),
        ("$.data.lots[?(@.open == true)].name", "second"),
        ("$..owner", "Erlby"),
        ("$..name", None),
        ("data.none.name", None),
        ("data.lots.-3.name", None),
    ],
)
def test_json_paths(path, wanted):
    lots = [{"name": "first", "open": False}, {"name": "second", "open": True}]
    record = json.dumps({"data": {"lots": lots, "owner": "Erlby"}})
    assert read(record, "a.json", json=path).fields.get("x") == wanted


def test_a_site_rule_has_the_same_paths_and_is_told_of_a_missing_key():
    data = {"$values": [{"open": True, "rows": [1, 2]}, {"open": False, "rows": [3]}], "no": None}
    assert at(data, "$values.*.rows") == [1, 2, 3]
    assert at(data, "$['$values'][?(@.open == false)].rows") == [3]
    assert (at(data, "$values.5.rows"), at(data, "no.rows"), at(data, "")) == (None, None, data)
    with pytest.raises(NoSuchPathError, match="only open, rows"):
        at(data, "$values.0.list")


@pytest.mark.parametrize("path", ["//Total", "/n:Notice/n:Total", "//*[local-name() = 'Total']"])
def test_xpath_on_xml_needs_no_namespaces(path):
    record = '<?xml version="1.0"?><Notice xmlns="urn:n"><Total unit="SEK">1.500</Total></Notice>'
    found = read(record, "a.xml", type="money", xpath=path, currency="unit").fields
    assert found == {"x": 1.5, "unit": "SEK"}


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"type": "date-time", "label": "a"}, "datetime"),
        ({"type": "money"}, "needs a label"),
        ({"label": "a", "under": "b"}, "under needs a type"),
        ({"type": "name", "label": "a", "expires": True}, 'expires needs type = "datetime"'),
        ({"json": "a[1:2]"}, "no JSON path"),
        ({"type": "choice", "label": "a"}, "choices"),
    ],
)
def test_wrong_rule_is_named(rule, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        Settings(fields={"x": rule})


def test_no_damaged_notice_makes_the_reader_fail():
    chance = random.Random(1)
    for notice in NOTICES:
        name, body, _ = notice.values
        lines = body.split("\n")
        chance.shuffle(lines)
        data = chance.choice(["\t".join(lines).encode(), mutated(body.encode(), chance)])
        document = read_with(tenders(), data, name)
        json.dumps([document.fields, document.evidence], allow_nan=False)
        assert "site rule" not in (document.parse_error or "")
