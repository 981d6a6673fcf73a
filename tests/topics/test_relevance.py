import pytest

from mrcrawl import Settings
from mrcrawl.parse.document import Document
from mrcrawl.topics.topic import Topic, topic_words
from mrcrawl.urls.links import Link

FILLER = "The committee met on Monday and agreed to look at the matter again in spring. "
CHINESE_FILLER = "会议于周一召开，与会人员一致同意明年春季再次讨论此事。"
TENDER = (
    "市人民医院医疗设备采购项目招标公告",
    "受市人民医院委托，现对彩色超声诊断仪等医疗设备进行公开招标，欢迎合格的供应商参加。"
    "预算金额为一百二十万元，递交文件的截止时间为三月五日上午九时。",
)
FURNITURE = (
    "市教育局办公设备采购公告",
    "现采购一批办公设备。设备清单见附件，设备须在三十日内交付。采购预算二十万元，采购人为市教育局。",
)
HOLIDAY = ("春节放假通知", "春节期间放假七天。" + 3 * CHINESE_FILLER + "招标大厅暂停开放。")


def judge(topic, title, text, links=(), format="html", anchor=None):
    document = Document(format, title, text, text, links)
    return Topic(topic_words(Settings(topic=topic))).judge("http://a.test/", document, anchor)


@pytest.mark.parametrize(
    ("topic", "title", "text"),
    [
        ("tea", "Tea", "Pick the tea in May, and dry it in the shade."),
        ("tender", "Notice 14", "Tenders are invited for a roof. The tender closes on 5 March."),
        ("replication standby", "Setting up", 60 * FILLER + 12 * "Start the standby. "),
        ("trigger", "Chapter 39", 300 * FILLER + 30 * "It is triggered. "),
        ("fern lily tea rose oak elm", "Lilies", "Plant lilies deep. A lily likes sun. " + FILLER),
        ("招标", *TENDER),
        ("招标 询价", "市人民政府", "\n".join(TENDER)),
        ("医疗设备", *TENDER),
        ("医院设备的采购", *TENDER),
        ("招标，中标，询价，磋商，比选", *TENDER),
        ("tender 招标", *TENDER),
        ("数据库复制", "手册", 100 * CHINESE_FILLER + 12 * "复制可以保护数据库。"),
    ],
)
def test_pages_about_the_topic_reach_the_threshold(topic, title, text):
    assert 0.6 <= judge(topic, title, text).relevance <= 1


@pytest.mark.parametrize(
    ("topic", "title", "text"),
    [
        ("tea", "Minutes", 4 * FILLER + "Tea was served."),
        ("tea", "The Tea Society", 4 * FILLER),
        ("tea", "Minutes - The Tea Society", 4 * FILLER + "Tea was served."),
        ("tea", "The Tea Society | Minutes", "Minutes\n" + 4 * FILLER + "Tea was served."),
        ("招标", "春节放假通知_市招标网", HOLIDAY[1]),
        ("trigger", "Manual", 300 * FILLER + 5 * "See the trigger. "),
        ("jaguar -car", "Jaguar cars", "The new Jaguar is a fast car, as all Jaguar cars are."),
        ("tea^10 ferns", "Ferns", "Ferns like shade. Water ferns often."),
        ("招标", *HOLIDAY),
        ("医疗设备", *FURNITURE),
        ("医疗设备采购", *FURNITURE),
        ('"医院设备"', *TENDER),
    ],
)
def test_other_pages_stay_below_it(topic, title, text):
    assert 0 <= judge(topic, title, text).relevance < 0.6


@pytest.mark.parametrize(
    ("topic", "text"),
    [
        ("trigger", "TRIGGERS"), ("triggers", "trigger"), ("policy", "policies"),
        ("libraries", "library"), ("indexes", "index"), ("cookies", "cookie"), ("virus", "viruses"),
        ("replication", "replicated"), ("planning", "plans"), ("vacuum", "autovacuum"),
        ("slot", "pg_replication_slots"), ("e-mail", "email"), ("Straße", "STRASSE"),
        ('"hot standby"', "Hot\nstandbys"), ("c++", "in C++17"), ("招标", "招标人"),
        ("5G基站", "建设５Ｇ网络的基站"), ("入札", "一般競争入札の公告"), ("입찰", "입찰을"),
        ("データベース", "このデータベースは"), ("тендер", "Тендеры"), ("gas", "gases"),
    ],
)  # fmt: skip
def test_a_word_is_found_in_its_other_forms(topic, text):
    assert judge(topic, "", text).keywords


@pytest.mark.parametrize(
    ("topic", "text"),
    [
        ("tea", "team instead"), ("art", "article"), ("locale", "local"), ("news", "new"),
        ("station", "state"), ("event", "prevent"), ('"hot standby"', "standby is hot"),
        ("c++", "vitamin C"), ("中标", "其中标准很多"), ("和服", "产品和服务"), ("tea", ""),
        ("car", "care caring"), ("plane", "plan"),
    ],
)  # fmt: skip
def test_a_word_is_not_found_in_strangers(topic, text):
    assert judge(topic, "", text)[:2] == (0, [])


def test_keywords_come_strongest_first():
    assert judge("ferns tea oak -pot", "", "A pot of tea, more tea, a fern").keywords == [
        "tea",
        "ferns",
    ]
    assert set(judge("医院设备的维修", *TENDER).keywords) == {"医院", "设备"}


def test_relevance_grows_with_mentions_and_falls_with_length():
    by_count = [judge("tea", "", 20 * FILLER + n * "tea ").relevance for n in (0, 1, 3, 9, 900)]
    by_length = [judge("tea", "", n * FILLER + 5 * "tea ").relevance for n in (900, 90, 9, 0)]
    for values in (by_count, by_length):
        assert values == sorted(set(values))


def test_a_scan_is_judged_by_the_link_to_it():
    assert judge("招标", "", "", format="pdf", anchor="招标文件.pdf").relevance >= 0.6
    assert judge("招标", "", "", format="pdf", anchor="地图.pdf").relevance == 0


def test_links_are_scored_by_anchor_address_and_parent():
    links = [
        Link("http://a.test/1", "招标公告"),
        Link("http://a.test/%E6%8B%9B%E6%A0%87/2", "更多"),
        Link("http://a.test/3", "网站地图"),
        Link("http://a.test/4", "联系我们"),
    ]
    off, on = (judge("招标", *page, links).link_scores for page in (("", "首页"), TENDER))
    assert 1 > off[0] > off[1] > off[2] > off[3] == 0
    assert all(better > worse for better, worse in zip(on, off, strict=True))
    assert off[0] > on[3] > off[2]
