"""What differs from one look at a page to the next, although nobody has edited it.

Each function takes a line in NFKC, and returns it without one kind of noise.
A number goes only where its label or its value shows it to be noise.
The long patterns stay strings, so that only a process that compares pages compiles them.
"""

import re
from datetime import UTC, datetime
from typing import Final

from mrcrawl.parse.dates import parse_date

_MONTH: Final = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\b\.?"
_DATE: Final = (
    r"(?<!\d)(?:(?:19|20)\d\d ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?(?: ?日)?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|\d\d?(?:st|nd|rd|th)?[ -]{_MONTH},?[ -]\d{{4}}|\b{_MONTH} +\d\d?(?:st|nd|rd|th)?,? \d{{4}})"
)
_TIME: Final = (
    r"(?<!\d)\d\d?[:时点](?P<minute>\d\d?)(?:[:分](?P<second>\d\d?)(?:\.\d+)?秒?|分)?"
    r"(?: ?[ap]m\b)?(?: ?(?:Z|UTC|GMT|[A-Z]{1,2}[SDE]T)\b)?(?: ?[+-]\d\d:?\d\d)?"
)
_WEEKDAY: Final = (
    r"(?:星期|周|礼拜)[一二三四五六日天]"
    r"|\b(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b"
)
_ALMANAC: Final = (
    r"农历[^\s|]{2,12}|(?:天气:? ?)?[晴阴多云雷阵小中大暴雨雪雾转]{1,7}(?!\w)"
    r"|-?\d\d?(?: ?(?:°C)? ?[~/-] ?-?\d\d?)? ?°[CF]"
)
_MOMENT: Final = (
    rf"(?:[\s,T]*(?:at )?(?:{_DATE}|{_TIME}|{_WEEKDAY}|{_ALMANAC}|[上下]午|\d\d?月\d\d?日"
    rf"|{_MONTH} +\d\d?\b|\d\d? {_MONTH}|20\d\d\b|1\d{{9,18}}(?:\.\d+)?))+"
)
DATE: Final = re.compile(_DATE, re.I)
_TIMES: Final = re.compile(f"T?{_TIME}", re.I)
_WEEKDAYS: Final = re.compile(_WEEKDAY, re.I)
_BANNER: Final = (
    rf"(?i)\W*(?:(?:[您你]好|欢迎|welcome|hello)[^\d]{{0,40}}?)?{_MOMENT}\W*(?:(?:欢迎"
    rf"|welcome)\D{{0,40}})?"
)
_CLOCK: Final = (
    r"(?i)(?:今天是?|今日是?|现在是|(?:当前|现在|今天|今日|系统|服务器|本地|标准|打印|页面生成|生成"
    r"|页面刷新|刷新|缓存)"
    r"的?(?:北京|系统)?(?:时间|日期)[是为]?|(?:页面|本页)生成于|^\W*北京时间"
    r"|\btoday(?: is|'s date(?: is)?|(?=:))|\b(?:current|server|system)[ _]?(?:date|time)"
    r"(?: (?:and|&) time)?(?: is)?|\b(?:the time is(?: now)?|time now|it is now)|^\W*(?:now|clock)"
    r"|\b(?:generated|rendered|served|printed|retrieved|cached|page loaded)(?:[ _](?:on|at))?"
    rf"|\btimestamp)[\s:\"]*{_MOMENT}"
)
_UPDATED: Final = re.compile(r"更新|updated|modified|refreshed|as of", re.I)

FACT: Final = re.compile(
    r"截止|截至|开标|开启|递交|报名|期限|有效期|预算|金额|限价|[报总单标制同交售]价|保证金"
    r"|[估概]算|总投资|投资额"
    r"|\b(?:deadline|clos(?:es?|ing)|due|open(?:s|ing)|expir\w+|submi\w+|until|budget|amount"
    r"|value|price|cost|fees?|award(?=:)|(?:bid|tender|award|start|end) date)\b",
    re.I,
)
"""Words that announce a deadline or an amount."""

# A count is not the start of a date, a time of day or an amount.
_COUNT: Final = (
    r"(?:\d{1,9}?(?=20\d\d[-/年]\d)|(?>\d+(?:[,.]\d+)*(?:[km万]\b)?\+?)"
    rf"(?![-/:]\d|(?<=\.\d\d\.\d{{4}})|(?<=\d{{4}}\.\d\d\.\d\d)|st|nd|rd|th"
    rf"| ?(?:[年月日时点天%€$£]|[万亿]?元|[万亿]|{_MONTH}|[ap]m\b|eur|usd|gbp|yuan"
    rf"|(?:per|days?)\b)))"
)
_SEEN: Final = (
    "浏览|瀏覽|阅读|閱讀|阅览|点击|點擊|點閱|访问|訪問|查看|下载|点赞|评论|收藏|关注|访客|在线"
)
_COUNTED: Final = (
    r"(?:page ?)?views|hits|visits|visitors|reads|downloads|clicks|likes|comments"
    r"|(?:users|guests|people|visitors) online"
)
_COUNTER_LABEL: Final = (
    rf"(?:{_SEEN})(?:总?(?:次数|次數|人数|人次|量|数|數|率)|统计)|人气|热度|关注度|👁\ufe0f?"
    rf"|(?:{_SEEN}|次数)(?= ?[:(\[\t]|$)"
    rf"|\b(?:(?:view|hit|visit|visitor|read|click|download)s?[ _]?(?:count(?:er)?|number|no\.|#)"
    rf"|(?:{_COUNTED}|viewed|online(?: now| users)?|[pu]v)\b(?: today)?)"
)
COUNTER_LABEL: Final = rf"(?i)\W*(?:总|今日|total )?(?:{_COUNTER_LABEL})\W*"
_COUNTERS: Final = (
    rf"(?i)(?:{_COUNTER_LABEL})[\s:=(\[【\]】\"#]*{_COUNT}"
    rf"|(?:{_SEEN})[了过]? ?{_COUNT}(?= ?[次人](?!以[上下内])|\s|$)"
    rf"|第 ?[\d,]+ ?[位个名](?:访问者|访客|来访|浏览者|读者)"
    rf"|(?<![\d,.:/-]){_COUNT} ?(?:[次人]+已?(?:{_SEEN})|(?:{_COUNTED}|view|visitor|comment)\b"
    r"(?! ?:| (?!today|so far|since)(?-i:[a-z])))"
    r"|(?<![\d,.])\d[\d,]* (?:people|users) (?:(?:have )?(?:viewed|read)|are viewing) this\b"
    rf"|\b(?:viewed|read|visited|accessed|downloaded|seen) {_COUNT} times?"
    r"|\byou are (?:our |the )?(?:visitor [\d,]+|[\d,]+(?:st|nd|rd|th) visitor)"
)
_SPAN: Final = (
    r"(?:[\s,]*(?<!\d)(?:\d+|\ban?) ?(?:天|小?时|分钟?|秒|周|个月"
    r"|(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|month|[dhms])s?\b)){1,4}"
)
_ELAPSED: Final = (
    rf"(?i)(?:(?<!\w)|(?<=[布新表]于)){_SPAN}前(?!\w)|{_SPAN} (?:ago|left|remaining|to go)\b|刚刚"
    rf"|\bjust now\b"
    r"|(?:剩余时间|倒计时|还剩余?|距离?\w{0,10}还有|(?<!\w)剩余|\btime (?:left|remaining)"
    r"|(?<!\w)距离?\w{0,4}(?:截止|开标)(?=:)|\bclos(?:es|ing) in"
    rf"|\buptime):?(?:{_SPAN}| ?\d+:\d\d:\d\d)"
)
_RENDERING: Final = (
    r"(?i)(?:(?:执行|生成|加载|运行|渲染|查询)(?:时间|用时)|耗时|用时"
    r"|\b(?:(?:processed|generated|rendered|served"
    r"|loaded|executed|created|built) in|(?:render(?:ing)?|load|execution|generation|query) time"
    r"|took))"
    r"[\s:]*[\d.]+ ?(?:毫?秒|(?:ms|s|secs?|(?:milli)?seconds?)\b)(?:\(s\))?"
    r"|(?<![\d.])\d+ queries\b|\bmemory(?: used| usage)?:? [\d.]+ ?[km]b?\b"
)
_TOKENS: Final = (
    r"(?i:(?:token|csrf|nonce|captcha|\bsid|(?:session|request|trace|ray|correlation"
    r"|visitor)[ _-]?id"
    r"|\bsession|your ip(?: address)?(?: is)?|验证码|令牌|随机[码数]"
    r"|(?:会话|请求)(?:id|编号|标识)?|您的ip(?:地址)?)"
    rf"(?![\s:=\"]*{_DATE})"
    r"(?:\"? ?[:=] ?\"?[\w+/=.-]{4,}| (?=[a-z]*\d)[a-z\d+/=._-]{6,}))"
    r"|(?<![A-Za-z\d])(?:[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}"
    r"|(?=(?:\d*+[a-f]){2})(?=[a-f]*+\d)[\da-f]{16,}+"
    r"|(?=(?:[A-Za-z]*+\d++(?=[A-Za-z])){2})(?=[A-Z\d]*+[a-z])(?=[a-z\d]*+[A-Z])[A-Za-z\d]{20,}+=*)"
    r"(?![A-Za-z\d])"
)
_REFERENCE: Final = re.compile(
    r"(?<!请求)(?<!会话)编号|\b(?:reference|sha\d*|md5|checksum|commit)\b", re.I
)
NEIGHBOUR: Final = re.compile(
    r"(?:^|(?<=[\s\[【]))[<«←]* ?[上下前后]一[篇条則则](?:文章|信息|公告)?(?:[:\s\]】]|$)"
    r"|^\W*(?:prev(?:ious)?|next|older|newer)"
    r"(?: (?:article|post|notice|tender|story|item|entry|page)\b\W*?(?:[:»›→]|$)|\W*$"
    r"|: (?!.*\d:\d\d))",
    re.I,
)
_ZONES: Final = 14 * 3600


def without_counters(line: str) -> str:
    return re.sub(_COUNTERS, "", line)


def without_stamps(line: str) -> str:
    """Without labelled clocks, times that count up or down, render times and tokens."""

    def unless_announced(clock: re.Match[str]) -> str:
        # "Bids close at server time 10:00" names a clock, and is none.
        clause = re.split(r"[|\d]", line[max(clock.start() - 30, 0) : clock.start()])[-1]
        return clock[0] if FACT.search(clause) or line.startswith("前", clock.end()) else ""

    line = re.sub(_CLOCK, unless_announced, line)
    line = re.sub(_RENDERING, "", re.sub(_ELAPSED, "", line))
    return line if _REFERENCE.search(line) else re.sub(_TOKENS, "", line)


def without_the_present(line: str, now: float, at_edge: bool) -> str:
    """Without a date or time that has no label, and only tells when the page was sent."""
    if len(line) > 200 or FACT.search(line):
        return line
    time, day = _TIMES.search(line), DATE.search(line)
    ticking = bool(time and time["second"])
    is_banner = re.fullmatch(_BANNER, line) is not None
    if is_banner and ((ticking and not day) or (at_edge and (ticking or _WEEKDAYS.search(line)))):
        return ""
    if day and not _is_today(day[0], now):
        return line
    if time:
        # Time zones differ by multiples of half an hour.
        gap = (60 * int(time["minute"]) + int(time["second"] or 30) - now + 900) % 1800 - 900
        present = abs(gap) < 90 and (ticking or is_banner or _UPDATED.search(line))
    else:
        present = day and (
            (is_banner and at_edge) or _WEEKDAYS.search(line) or _UPDATED.search(line)
        )
    return _WEEKDAYS.sub("", _TIMES.sub("", DATE.sub("", line))) if present else line


def _is_today(text: str, now: float) -> bool:
    days = [datetime.fromtimestamp(now + shift, UTC).date() for shift in (-_ZONES, 0, _ZONES)]
    if stated := parse_date(text):
        return stated in map(str, days)
    numbers = sorted(map(int, re.findall(r"\d+", text)))
    return any(numbers == sorted((day.day, day.month, day.year)) for day in days)
