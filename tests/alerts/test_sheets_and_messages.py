import boto3
import openpyxl
import pyarrow as pa
import pytest

from mrcrawl import Settings, UsageError
from mrcrawl.alerts.channels import Channel
from mrcrawl.alerts.ledger import Ledger, Mark, Progress, Record
from mrcrawl.alerts.messages import Item, Room, messages
from mrcrawl.alerts.sheet import read_alerts
from mrcrawl.store.storage import open_storage

CLEAN = [("Ann", "lift, hoist", ["ann@a.test", "json://a.test/x"]), ("李四", "电梯", ["$LI"])]


def read(path):
    problems = []
    found = [
        (one.name, one.query, [a.label if a.label[0] == "$" else a.source for a in one.addresses])
        for one in read_alerts(path, problems.append)
    ]
    return found, problems


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('name,query,to\nAnn,"lift, hoist",ann@a.test json://a.test/x\n李四,电梯,$LI', "utf-8"),
        (
            "Customers 2099\r\n\r\nNo;Customer;Address;Keywords;E-Mail;Webhook\r\n;;;;;\r\n"
            "1; Ann ;1 High St;lift, hoist;Ann Lee <ann@a.test>;json://a.test/x\r\n"
            "2;李四;;电梯;;env:LI\r\n#3;Gone;;tea;g@a.test;\r\n",
            "utf-8-sig",
        ),
        (
            "客戶\t關鍵詞（必填）\t地址\nAnn\tlift, hoist\tann＠a.test；json://a.test/x\n李四\t电梯\t${LI}",
            "utf-16",
        ),
    ],
)
def test_a_sheet_as_people_save_it_gives_the_same_alerts(tmp_path, text, encoding):
    (path := tmp_path / "alerts.csv").write_bytes(text.encode(encoding))
    assert read(path) == (CLEAN, [])


def test_a_workbook_gives_the_typed_address_and_not_a_stale_link(tmp_path):
    book = openpyxl.Workbook()
    for row in ["名称", "关键词", "邮箱"], ["Ann", "lift\nhoist", "ann@a.test"]:
        book.active.append(row)
    book.active["C2"].hyperlink = "mailto:former@a.test"
    book.create_sheet("Notes").append(["Nothing here"])
    book.save(path := tmp_path / "alerts.xlsx")
    assert read(path) == ([("Ann", "lift; hoist", ["ann@a.test"])], [])


def test_faulty_rows_are_named_without_their_cells(tmp_path):
    rows = ["name,query,to", "A,lift,hoist,s3cret@a.test", "s3cret@a.test,lift,s3cret@a.test"]
    rows += ["C,json://s3cret,lift", "D,lift,s3cret", "E,,s3cret@a.test", "F,tea,f@a.test"]
    (path := tmp_path / "alerts.csv").write_text("\n".join(rows))
    found, problems = read(path)

    assert found == [("F", "tea", ["f@a.test"])] and "s3cret" not in str(problems)
    assert all(f"row {number}:" in str(problems) for number in range(2, 7))
    path.write_text("A,lift,s3cret@a.test")
    with pytest.raises(UsageError, match="no row names the columns"):
        read(path)


@pytest.mark.parametrize(
    "to", ["json://s3cret", {"env": "json://s3cret"}, {"file": "json://s3cret"}]
)
def test_an_address_is_never_a_setting(to):
    with pytest.raises(UsageError) as refusal:
        Settings(alerts={"a": {"query": "lift", "to": [to]}})
    assert "s3cret" not in str(refusal.value)


def items(count, title="电梯采购公告"):
    lines = ("buyer: 市人民医院" * 5,)
    return [Item(str(n), "1", "new", title, f"http://a.test/{n}/", lines) for n in range(count)]


def test_a_small_channel_without_files_gets_every_notice_in_parts():
    room = Channel("wecombot://0123456789abcdef", {}).room
    parts = list(messages("lifts", "$A", items(40), pa.table({}), room))

    assert room == Room(2048, files=False, is_chat=True) and len(parts) > 1
    assert max(len(f"{part.subject}\r\n{part.text}".encode()) for part in parts) <= 2048
    text = "".join(part.text for part in parts)
    assert all(text.count(item.url) == 1 for item in items(40))


def test_a_channel_with_files_gets_one_message():
    (message,) = messages("lifts", "$A", items(40), pa.table({}), Room(2000))
    assert f"And {40 - message.listed} more, in the workbook" in message.text
    assert not Channel("slack://T000/B000/XXXX", {}).room.files


def test_crawled_text_cannot_steer_a_chat():
    title = (
        "/kick @all <!channel> <at user_id=all> [x](http://b.test) ```\nNew:\x1b[2J\u202e a@b.test"
    )
    item = items(1, title)[0]._replace(url="http://a.test/@all/[x](http://b.test)")
    (message,) = messages("lifts", "$A", [item], pa.table({}), Room(is_chat=True))

    for markup in ("\n/kick", "@all", "<", "](", "`", "\nNew:", "\x1b", "\u202e"):
        assert markup not in message.text
    assert "a@b.test" in message.text


def test_an_address_that_replaces_another_goes_on_where_that_left_off():
    record = Record(
        progress={"good": Progress(mark=Mark(9, 50)), "dead": Progress(mark=Mark(4, 7))}
    )
    record.follow(["good", "mended"], Mark(10))
    record.follow(["good", "mended", "added"], Mark(10))
    assert [one.mark.pass_number for one in record.progress.values()] == [9, 4, 9]


def test_the_record_is_kept_on_s3_too(aws):
    boto3.client("s3").create_bucket(Bucket="alerts")
    storage = open_storage("s3://alerts/watch")
    with (ledger := Ledger(storage)).held():
        for number in (1, 2):
            ledger.write("甲", Record(progress={"$A": Progress(mark=Mark(number))}))

    assert Ledger(storage).read("甲").progress["$A"].mark == Mark(2)
    assert len(list(storage.list("alerts/sent"))) == 1
