"""The preset on made-up notices in the layouts of real portals.

In notices/, each starts with `=== file name` and ends with `--- field=value | ...`. An empty value
means that the notice states none. A field that is not named is not checked.
"""

import re
from pathlib import Path

import pytest
from fields import read_with, tenders

NOTICES = [
    pytest.param(*notice, id=f"{file.stem}/{notice[0]}")
    for file in sorted(Path(__file__).with_name("notices").glob("*.txt"))
    for notice in re.findall(r"(?ms)^=== (\S+)\n(.*?)\n--- ([^\n]*)", file.read_text("utf-8"))
]


@pytest.mark.parametrize(("name", "body", "facts"), NOTICES)
def test_notice_is_read(name, body, facts):
    wanted = dict(fact.split("=", 1) for fact in facts.split(" | "))
    document = read_with(tenders(), body, name)
    found = document.fields | {"title": document.title, "published": document.published}
    assert {name: str(found.get(name, "")) for name in wanted} == wanted
    assert document.parse_error is None


@pytest.mark.parametrize(("host", "currency"), [("a.test.tw", "TWD"), ("a.test.cn", "CNY")])
def test_yuan_is_the_money_of_the_sites_country(host, currency):
    notice = "校舍整修工程公開招標公告\n預算金額：3,500,000元"
    assert read_with(tenders(), notice, host=host).fields["currency"] == currency
