"""Error pages that a server sends with status 200."""

import re
from typing import Final

from mrcrawl.records import Cause, HTMLPage
from mrcrawl.watch.noise import FACT

MISSING: Final = "the page says that it does not exist"
REASONS: Final[dict[str | None, str]] = {
    Cause.SAYS_MISSING: MISSING,
    Cause.SAYS_DOWN: "the page says that the site is out of order",
    Cause.SAYS_REFUSED: "the page turns crawlers away",
}
FAULTS: Final = (Cause.SAYS_DOWN, Cause.SAYS_REFUSED)
"""Such a page tells nothing of the one that it stands in for."""

_MOST_CHARACTERS: Final = 400
_PHRASES: Final = {
    Cause.SAYS_MISSING: r"(?:页面|网页|文章|信息|内容|公告|文件|附件|记录|资源|稿件)"
    r"(?:可能)?(?:不存在|未找到|没有?找到|已经?被?(?:删除|移除|下线|撤稿))"
    r"|(?:找不到|未找到|无法找到)(?:该|此|您?\w{0,4}的)?(?:页面|网页|文章|文件)"
    r"|^\W*(?:error\W*404|404\W*(?:error|错误|not found)|not found)\W*$|\A404$"
    r"|\b(?:page|file|article|notice|tender|document|record)(?: (?:that )?you [a-z ]{5,25}?)?"
    r" (?:(?:was |is |could |can ?)?not (?:be )?found|(?:does not|doesn't|no longer) exists?"
    r"|is no longer available|has been (?:removed|deleted))",
    Cause.SAYS_DOWN: r"(?:系统|网站|站点|平台|服务器?)(?:正在(?:进行)?(?:升级|维护)"
    r"|(?:升级)?维护中|升级中|繁忙|暂时?不可用|内部错误)"
    r"|数据库连接(?:失败|错误)|^\W*(?:系统(?:错误|异常|维护)|出错[了啦])\W*$"
    r"|\b(?:under(?:going)?|down for|closed for) (?:scheduled )?maintenance"
    r"|\b(?:service|temporarily) unavailable|\binternal server error|\bbad gateway"
    r"|\bdatabase (?:connection )?error|error establishing a database|too many connections",
    Cause.SAYS_REFUSED: r"(?:访问|请求|操作)(?:过于|太)频繁|访问被(?:拒绝|拦截|阻断)"
    r"|(?:请完成|正在进行)\w{0,4}验证|人机验证"
    r"|^\W*(?:access denied|(?:403 )?forbidden|just a moment|too many requests)\W*$"
    r"|\bverify (?:that )?you are (?:a )?human|\bchecking your browser|\bare you a robot"
    r"|\b(?:request|ip|you) (?:was|has been|have been) blocked",
}
_PATTERNS: Final = {why: re.compile(phrases, re.I | re.M) for why, phrases in _PHRASES.items()}


def soft_error(page: HTMLPage) -> Cause | None:
    """What a web page says is wrong, if it says little else."""
    return said_in(page.raw_title or page.title, page.main_text) if page.format == "html" else None


def said_in(title: str, main_text: str) -> Cause | None:
    if len(main_text) > _MOST_CHARACTERS:
        return None
    text = f"{title}\n{main_text}"
    why = next((why for why, pattern in _PATTERNS.items() if pattern.search(text)), None)
    # A short notice that states a budget or a deadline is still a notice.
    facts = (cue[0].lower() for cue in FACT.finditer(main_text))
    return why if why and set(facts) <= {"until", "due", "开启"} else None
