"""A notice board on loopback that can be edited from one pass to the next."""

import itertools

from sites import Reply

from mrcrawl.base.arrow import among, to_table
from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.formats import parse
from mrcrawl.records import HTMLPage, URLInfo

NOW = 1_741_000_000.0
"""Monday, 3 March 2025, 11:06:40 UTC."""


def document(html, url="http://a.test/n/1.html", kind="text/html; charset=utf-8"):
    return parse(Body(url, html.encode() if isinstance(html, str) else html, kind), ParseOptions())


def version(html, fetched_at=NOW, **columns):
    read = document(html)
    values = dict.fromkeys(HTMLPage._fields) | {
        name: getattr(read, name) for name in ("title", "raw_title", "text", "main_text", "format")
    }
    values |= {"url": "http://a.test/n/1.html", "digest": str(hash(html)), "size": len(html)}
    values |= {"content_type": "text/html; charset=utf-8"}
    return HTMLPage(**values | {"fetched_at": fetched_at} | columns)


def events(store, *arguments, **options):
    """The kind of each change, by path."""
    return {path: row["change"] for path, row in report(store, *arguments, **options).items()}


def report(store, *arguments, **options):
    found = store.changes(*arguments, **options).read_all().to_pylist()
    keyed = {"/" + row["url"].split("/", 3)[3]: row for row in found}
    assert len(keyed) == len(found), "a URL has two rows"
    return keyed


class Known(dict):
    """A URL table in memory."""

    def find(self, _table, wanted, columns):
        rows = to_table(URLInfo, self.values())
        return rows.filter(among(rows["url"], wanted["url"])).select(columns)


class Board:
    """Three notices to a page, newest first, behind a script pager. Every page has a counter."""

    def __init__(self, site, count):
        self.site, self.budgets = site, dict.fromkeys(range(1, count + 1), 100)
        self.titles, self.extras = {}, {}
        self._hits = itertools.count(1)
        site.serve("*", self._answer)

    def add(self, count=1):
        first = max(self.budgets) + 1
        self.budgets |= dict.fromkeys(range(first, first + count), 100)

    def asked(self):
        """The paths that were asked for since the last call."""
        paths = set(self.site.paths())
        self.site.requests.clear()
        return paths

    def _link(self, number):
        title = self.titles.get(number, f"第{number}号道路工程招标公告")
        day = f"2025-01-{number % 28 + 1:02}"
        return f'<li><a href="/n/{number}.html">{title}</a><span>{day}</span></li>'

    def _answer(self, request):
        newest = sorted(self.budgets, reverse=True)
        pages = -(-len(newest) // 3)
        lists = {"/": 0} | {f"/index_{n}.html": n for n in range(1, pages)}
        notices = {f"/n/{number}.html": number for number in newest}
        if (at := lists.get(request.path)) is not None:
            title = "招标公告"
            body = (
                f"<ul>{''.join(map(self._link, newest[3 * at : 3 * at + 3]))}</ul>"
                f"<p>共{len(newest)}条 第{at + 1}/{pages}页</p>"
                f'<script>createPageHTML({pages}, {at}, "index", "html");</script>'
            )
        elif number := notices.get(request.path):
            title = f"第{number}号道路工程招标公告"
            body = (
                f"<h1>{title}</h1><p>预算金额：{self.budgets[number]}万元</p>"
                f"{self.extras.get(number, '')}<a href='/'>返回列表</a>"
            )
        else:
            return Reply("Not found", 404)
        side = f'<div class="sidebar"><ul>{"".join(map(self._link, newest[:2]))}</ul></div>'
        return f"<title>{title}</title>{body}<p>浏览次数：{next(self._hits)}</p>{side}"
