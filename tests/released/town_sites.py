"""The two sites that the released stores hold. Add days to them; never alter days 1 and 2."""

import errno
import hashlib
import time
from contextlib import contextmanager
from pathlib import Path

from sites import LoopbackSite, Reply, redirect

HALL_HOST, LIBRARY_HOST, PORT = "127.77.0.1", "127.77.0.2", 18477
HALL, LIBRARY = f"http://{HALL_HOST}:{PORT}", f"http://{LIBRARY_HOST}:{PORT}"
RULES = f"""
delay = 0

[sites."{HALL_HOST}"]
list = '/notices/list'
pager = {{ url = "list?page={{page}}", count = '共(\\d+)页' }}
fields.budget = "预算金额"
fields.number = {{ regex = 'ZB-\\d+' }}
"""

_FILES = Path(__file__).parent / "files"
_GOODS = "电梯 空调 服务器 课桌椅 路灯 救护车 图书 消防器材 监控设备".split()
_PER_PAGE = 3
_COOKIE = "member=yes"
_FERNS = "Ferns like shade and damp air. The fern house opens at nine, and closes at dusk."


class Town:
    """A town hall with notices, and a library.

    Day 2 adds notice 8, amends notice 2 and the opening hours, and withdraws notice 3.
    Day 3 adds notice 9, amends notice 4, and withdraws notice 5.
    """

    def __init__(self, hall, library, day):
        self.hall, self.library, self.day = hall, library, day
        hall.serve("*", self._hall)
        library.serve("*", self._library)

    def budgets(self):
        budgets = {number: 100 + number for number in range(1, 8)}
        if self.day >= 2:
            budgets |= {8: 108, 2: 250}
            del budgets[3]
        if self.day >= 3:
            budgets |= {9: 109, 4: 470}
            del budgets[5]
        return budgets

    def _hall(self, request):
        path, budgets = request.path, self.budgets()
        if path == "/robots.txt":
            return _plain(f"User-agent: *\nDisallow: /drafts/\nSitemap: {HALL}/sitemap.xml\n")
        if path == "/sitemap.xml":
            entry = f"<url><loc>{HALL}/unlinked.html</loc><lastmod>2025-03-01</lastmod></url>"
            names = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
            return _plain(f"<urlset {names}>{entry}</urlset>", "application/xml")
        if path == "/":
            links = {
                "/notices/list": "招标公告",
                "/members.html": "会员专区",
                "/old-address": "关于我们",
                "/drafts/plan.html": "草案",
                "/broken.html": "统计",
                "/missing.html": "旧闻",
                f"{LIBRARY}/": "Town library",
                f"http://127.77.0.3:{PORT}/": "邻镇",
            }
            # Only a store that has kept the first day's cookie can read the members' page.
            cookie = f"{_COOKIE}; Path=/; Expires=Fri, 01 Jan 2100 00:00:00 GMT"
            home = _chinese("镇政府", f"<p>欢迎访问镇政府网站。</p>{_list(links)}")
            home.headers |= {"Set-Cookie": cookie} if self.day == 1 else {}
            return home
        if path == "/members.html":
            if _COOKIE not in request.headers.get("Cookie", ""):
                return Reply("Forbidden", 403)
            return _chinese("会员专区", "<p>会员可以提前查阅下一季度的采购计划。</p>")
        if path == "/old-address":
            return redirect("/about.html", 301)
        if path == "/about.html":
            return _chinese("关于我们", "<p>本站是测试用的虚构网站，所有公告均为虚构。</p>")
        if path == "/unlinked.html":
            return _chinese("灌溉系统", "<p>温室灌溉系统每周检修一次，只有网站地图提到本页。</p>")
        if path == "/broken.html":
            return Reply("Bad request", 400)
        if path.startswith("/notices/list"):
            listed = sorted(budgets, reverse=True)
            shown = listed[_PER_PAGE * (int(path.partition("=")[2] or 1) - 1) :][:_PER_PAGE]
            entries = _list({f"{n}.html": f"{_GOODS[n - 1]}采购公告" for n in shown})
            return _chinese("招标公告", f"{entries}<p>共{-(-len(listed) // _PER_PAGE)}页</p>")
        for number, budget in budgets.items():
            if path == f"/notices/{number}.html":
                return _notice(number, budget)
        if path == "/download.jsp?id=1":
            # The same text in other bytes: the ZIP file's comment differs each time.
            data = (_FILES / "tender.docx").read_bytes()[:-2] + b"\x09\x00%09d" % _count()
            name = "filename*=UTF-8''%E6%8B%9B%E6%A0%87%E6%96%87%E4%BB%B6.docx"
            return Reply(data, headers={"Content-Disposition": f"attachment; {name}"})
        return Reply("Not found", 404)

    def _library(self, request):
        closing = "six" if self.day == 1 else "eight"
        links = {
            "/hours.html": "Opening hours",
            "/ferns.html": "The fern house",
            "/annual-report.pdf": "Annual report",
            "/equipment.xlsx": "Equipment",
            f"{HALL}/": "Town hall",
        }
        pages = {
            "/": ("Town library", f"<p>Welcome to the town library.</p>{_list(links)}"),
            "/hours.html": ("Opening hours", f"<p>The reading room closes at {closing}.</p>"),
            "/ferns.html": (
                "The fern house",
                f'<p>{_FERNS}</p><nav><a href="print">Print</a></nav>',
            ),
            "/print": ("The fern house", f"<p>{_FERNS}</p>"),
        }
        if request.path in pages:
            title, content = pages[request.path]
            html = f'<html lang="en"><title>{title}</title><h1>{title}</h1>{content}'
            tag = f'"{hashlib.sha256(html.encode()).hexdigest()[:8]}"'
            if request.headers.get("If-None-Match") == tag:
                return Reply(b"", 304, {"ETag": tag})
            return Reply(html, headers={"ETag": tag})
        if request.path == "/annual-report.pdf":
            data = (_FILES / "annual-report.pdf").read_bytes() + b"%%%09d\n" % _count()
            return _plain(data, "application/pdf")
        if request.path == "/equipment.xlsx":
            return Reply((_FILES / "equipment.xlsx").read_bytes())
        return Reply("Not found", 404)


def _count():
    """A number that differs on each visit, so that a page has to be parsed and compared."""
    return time.time_ns() // 1000 % 10**6


def _plain(body, kind="text/plain"):
    return Reply(body, headers={"Content-Type": kind})


def _list(links):
    items = "".join(f'<li><a href="{url}">{anchor}</a></li>' for url, anchor in links.items())
    return f"<ul>{items}</ul>"


def _chinese(title, content):
    html = (
        f'<html><head><meta charset="gb2312"><title>{title}</title></head><body>'
        '<div class="nav"><a href="/">首页</a> <a href="/notices/list">招标公告</a></div>'
        f'<div class="content"><h1>{title}</h1>{content}</div>'
        f'<div class="footer">您是第{_count()}位访问者</div></body></html>'
    )
    return _plain(html.encode("gbk"), "text/html")


def _notice(number, budget):
    goods = _GOODS[number - 1]
    attachment = '<p>附件：<a href="/download.jsp?id=1">招标文件</a></p>' if number == 1 else ""
    return _chinese(
        f"{goods}采购公告",
        f"<p>发布时间：2025-03-{number:02d} 浏览次数：{_count()}</p>"
        f"<p>现就{goods}项目公开招标，欢迎符合条件的供应商参加投标。</p><table>"
        f"<tr><td>项目编号</td><td>ZB-{number:04d}</td></tr>"
        f"<tr><td>预算金额</td><td>{budget}万元</td></tr></table>{attachment}",
    )


@contextmanager
def town(day):
    """Serve both sites. Their addresses are fixed, so test processes take turns."""
    with _when_free(HALL_HOST) as hall, _when_free(LIBRARY_HOST) as library:
        yield Town(hall, library, day)


def _when_free(host):
    deadline = time.monotonic() + 300
    while True:
        try:
            return LoopbackSite(host, port=PORT)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
