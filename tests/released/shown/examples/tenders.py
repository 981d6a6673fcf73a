"""A made-up tender site with the quirks of real ones, as it looks on day 1 and on day 2.

python examples/tenders.py [--day 2] [--port 8400]
"""

import argparse
import io
import itertools
import json
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import docx

GOODS = (
    "电梯 空调 服务器 课桌椅 路灯 救护车 图书 消防器材 监控设备 食堂设备 健身器材 打印机".split()
)
PER_PAGE = 4
SEARCH_ONLY = {101: "电梯维保", 102: "电梯改造", 103: "电梯年检", 104: "绿化养护"}
"""No list links to these; only the search finds them."""


class Site:
    def __init__(self, day=1):
        self.day = day
        self._visits = itertools.count(1000)

    def notices(self):
        """Each number's subject, budget and deadline. The deadline is only in the attachment."""
        subjects = dict(enumerate(GOODS[:11], 1)) | SEARCH_ONLY | {200: "智慧停车"}
        if self.day == 2:
            subjects |= {12: GOODS[11], 105: "电梯加装"}
            del subjects[9]
        found = {n: [f"{s}采购公告", 100 + n, "2027年3月5日 09:30"] for n, s in subjects.items()}
        if self.day == 2:
            found[10][1] = 250
            found[200][1] = 880
            found[11][2] = "2027年3月19日 09:30"
        return found

    def answer(self, target, form):
        """The status, headers and body."""
        path, query = urlsplit(target).path, parse_qs(urlsplit(target).query)
        notices, number = self.notices(), int(query.get("id", ["0"])[0])
        if path == "/":
            return self.page("首页", '<a href="/zbgg/index.html">招标公告</a>' + self._feature())
        if match := re.fullmatch(r"/zbgg/index(?:_(\d))?\.html", path):
            return self._list(int(match[1] or 0))
        if (match := re.fullmatch(r"/zbgg/(\d+)\.html", path)) and int(match[1]) in notices:
            return self.page(notices[int(match[1])][0], self._notice(int(match[1])))
        if path == "/download.jsp" and number in notices:
            return self._attachment(*notices[number])
        if path == "/api/search" and form:
            return self._search(form["q"][0], int(form["pageNo"][0]))
        if path == "/app/view":
            load = "fetch('/api/notice' + location.search).then(r => r.json()).then(show)"
            show = "function show(n) { document.title = n.title; main.innerHTML = n.html }"
            return self.page("加载中", f'<div id="main"></div><script>{show}; {load}</script>')
        if path == "/api/notice":
            return _json({"title": notices[number][0], "html": self._notice(number)})
        if path == "/about.html":
            return self.page("关于我们", "<p>本站是演示用的虚构网站。</p>")
        return 404, {}, b""

    def page(self, title, content):
        hot = "".join(f"<li><a href='/about.html'>{g}</a></li>" for g in GOODS[self.day :][:3])
        html = (
            f'<html><head><meta charset="gb2312"><title>{title}</title></head><body>'
            '<div class="nav"><a href="/">首页</a> <a href="/about.html">关于我们</a></div>'
            f'<div class="content">{content}</div><div class="sidebar">热点<ul>{hot}</ul></div>'
            f'<div class="footer">现在是 {time.strftime("%Y-%m-%d %H:%M:%S")} '
            f"您是第{next(self._visits)}位访问者</div></body></html>"
        )
        return 200, {"Content-Type": "text/html"}, html.encode("gbk")

    def _feature(self):
        return """ <span onclick="window.open('/app/view?id=200')">智慧停车采购公告</span>"""

    def _list(self, page):
        listed = sorted((item for item in self.notices().items() if item[0] < 100), reverse=True)
        shown = listed[page * PER_PAGE :][:PER_PAGE]
        items = "".join(f'<li><a href="{n}.html">{notice[0]}</a></li>' for n, notice in shown)
        pager = f'createPageHTML({-(-len(listed) // PER_PAGE)}, {page}, "index", "html");'
        return self.page("招标公告", f"<ul>{items}</ul><script>{pager}</script>")

    def _notice(self, number):
        title, budget, _ = self.notices()[number]
        return (
            f"<h1>{title}</h1><p>发布时间：2027-02-01 浏览次数：{next(self._visits)}</p>"
            f"<p>现就{title[:-4]}项目公开招标，欢迎符合条件的供应商参加投标。</p><table>"
            f"<tr><td>项目编号</td><td>ZB-{number:04d}</td></tr>"
            f"<tr><td>预算金额</td><td>{budget}万元</td></tr></table>"
            f'<p>附件：<a href="/download.jsp?id={number}">招标文件</a></p>'
        )

    def _attachment(self, title, _, deadline):
        document, file = docx.Document(), io.BytesIO()
        document.add_paragraph(f"{title[:-2]}招标文件")
        document.add_paragraph(f"投标截止时间：{deadline}")
        document.save(file)
        name = f"{title[:-2]}文件.docx".encode("gbk").decode("latin-1")
        headers = {
            "Content-Type": "text/html",
            "Content-Disposition": f"attachment; filename={name}",
        }
        return 200, headers, file.getvalue()

    def _search(self, word, page):
        notices = sorted(self.notices().items(), reverse=True)
        found = [{"id": n, "title": t} for n, (t, *_) in notices if word in t and 100 < n < 200]
        rows = found[2 * (page - 1) :][:2]
        return _json({"time": time.time(), "data": {"pages": -(-len(found) // 2), "rows": rows}})


def _json(value):
    return 200, {"Content-Type": "application/json"}, json.dumps(value).encode()


def server_for(site, port=0):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = site.answer(self.path, parse_qs(sent.decode(), encoding="gbk"))
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--day", type=int, choices=(1, 2), default=1)
    parser.add_argument("--port", type=int, default=8400)
    arguments = parser.parse_args()
    print(f"Day {arguments.day} at http://127.0.0.1:{arguments.port}/", flush=True)
    server_for(Site(arguments.day), arguments.port).serve_forever()
