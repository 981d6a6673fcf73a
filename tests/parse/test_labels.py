import pytest

from mrcrawl.parse.fields.labels import value_by_label

BUDGET = [
    ("预算金额：120万元", "120万元"),
    ("预算金额:120万元。", "120万元"),
    ("3. 预算金额 ： 1,200,000.00 元；", "1,200,000.00 元"),
    ("（二）预 算 金 额：120万元", "120万元"),
    ("【预算金额】120万元\n预算金额：121万元", "121万元"),
    ("预算金额（万元）：120", "120 万元"),
    ("预算金额：120万元（人民币）", "120万元（人民币）"),
    ("编号：ZB-1 预算金额：120万元 最高限价：110万元", "120万元"),
    ("预算金额：120万元，最高限价：110万元", "120万元"),
    ("项目预算金额：120万元", "120万元"),
    ("一包预算金额：50万元\n预算金额：120万元", "120万元"),
    ("本项目预算金额为120万元，资金已落实。", "120万元"),
    ("预算金额\n120万元\n采购人", "120万元"),
    ("预算金额：\n\n120万元", "120万元"),
    ("预算金额\t120万元", "120万元"),
    ("预算金额：\t\t120万元", "120万元"),
    ("采购人\t市医院\t预算金额\t120万元", "120万元"),
    ("2\t预算金额\t120万元\n3\t地点\t市区", "120万元"),
    ("序号\t项目名称\t预算金额（万元）\t截止时间\n1\t电梯\t120\t3月5日", "120 万元"),
    ("项目\t预算金额\n电梯\t120万元", "120万元"),
    ("预算金额\t截止时间\n120万元\t3月5日", "120万元"),
    ("预算金额\t面议\t联系人\t张三\n地点\t市区\t电话\t123", "面议"),
    ("预算金额：\n最高限价：110万元", None),
    ("预算金额\t\t联系人\t张三", None),
    ("报价不得超过本项目的预算金额\n第二章", None),
    ("没有写明", None),
]


@pytest.mark.parametrize(("text", "value"), BUDGET)
def test_chinese_label(text, value):
    assert value_by_label(text, ["预算金额"]) == value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("DEADLINE: 5 March 2026, 09:30", "5 March 2026, 09:30"),
        ("Submission deadline: 2026-03-05 09:30 Contact: Desk", "2026-03-05 09:30"),
        ("Deadline\n5 March 2026", "5 March 2026"),
        ("The deadline is 5 March 2026. Late bids are refused.", "5 March 2026"),
        ("Title\tDeadline\tBudget\nLifts\t5 March\t£12", "5 March"),
        ("Deadline: see https://example.org/a", "see https://example.org/a"),
        ('{"deadline": "5 March", "budget": 3}', "5 March"),
        ("投标截止时间：2026年3月5日 09:30（北京时间）", "2026年3月5日 09:30（北京时间）"),
        ("Deadlines: many", None),
    ],
)
def test_one_of_several_labels(text, value):
    assert value_by_label(text, ["Deadline:", "截止时间"]) == value


def test_label_with_brackets_of_either_width():
    assert value_by_label("金额（元）：5", ["金额(元)"]) == "5"
    assert value_by_label("金额(元)：5", ["金额（元）"]) == "5"
