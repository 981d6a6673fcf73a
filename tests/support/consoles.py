"""Ways to read the console's pages, and a watch whose second day goes wrong in many ways."""

import csv
import io
import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import openpyxl
import turbohtml
from sites import LoopbackSite, Reply, crawl, page, redirect

from mrcrawl.console.app import Console

TOKEN = "a-token-of-some-length"
MARKUP = '"><script>alert(1)</script><img src=x onerror=alert(1)>'
ESCAPED = MARKUP.replace("<", "&lt;")


class Client:
    def __init__(self, store):
        self.console = Console(str(store), TOKEN, patience=120)
        self.http = self.console.app.test_client()
        assert self.http.get(f"/?token={TOKEN}").location == "/"

    def read(self, address, status=200):
        response = self.http.get(address)
        assert response.status_code == status
        return turbohtml.parse(response.text)

    def texts(self, address, selector):
        return texts(self.read(address), selector)

    @property
    def key(self):
        return self.console.app.jinja_env.globals["form_key"]

    def post(self, action, **fields):
        """Send a form, wait for what it starts, and return the page that it leads to."""
        response = self.http.post(action, data={"key": self.key, **fields})
        self.settle()
        return self.read(response.location)

    def settle(self):
        while jobs := self.console.commands.running():
            assert all(job.ended.wait(300) for job in jobs.values())

    def sheet(self, address):
        return sheet_rows(self.http.get(address).data)


def texts(tree, selector):
    return [" ".join(node.text.split()) for node in tree.select(selector)]


def sheet_rows(data):
    if not data.startswith(b"PK"):
        return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
    names, *rows = openpyxl.load_workbook(io.BytesIO(data)).worksheets[0].values
    return [dict(zip(names, row, strict=True)) for row in rows]


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def notice(number, goods, budget, year=2099):
    return (
        f"<title>{goods}采购招标公告</title><h1>{goods}采购招标公告</h1>"
        f"<p>发布时间：2024-02-{number:02}</p><p>项目编号：QL-99-{number:04}</p>"
        f"<p>采购人：青岚县第{number}人民医院</p><p>预算金额：{budget}万元</p>"
        f"<p>投标截止时间：{year}年3月{number}日 09:30</p>"
    )


def serve_tenders(site, day):
    goods = {1: ("电梯", 120), 2: ("空调", 45), 3: ("路灯", 300), 4: ("图书", 8, 2024)}
    if day == 2:
        goods |= {1: ("电梯", 250), 5: ("救护车", 90)}
    entries = "".join(f'<li><a href="/n/{n}">{g[0]}采购招标公告</a></li>' for n, g in goods.items())
    site.serve("/", f"<title>招标公告</title><h1>招标公告</h1><ul>{entries}</ul>")
    for number, facts in goods.items():
        site.serve(f"/n/{number}", notice(number, *facts))


def _rates(rise):
    lines = (f"<p>The fee for stall {n} is {n + rise} pounds a week.</p>" for n in range(39))
    terms = (f"<p>Rule {n} stays as it has always been.</p>" for n in range(20))
    return f"<title>Market fees</title>{''.join(lines)}{''.join(terms)}"


def two_days(folder):
    """`town` changes, `dying` is down on day 2, `closed` refuses, and `dead` never answers."""
    with ExitStack() as stack:
        sites = [stack.enter_context(LoopbackSite(f"127.0.0.{n}")) for n in range(1, 6)]
        town, closed, dying, dead, tenders = sites
        dead.close()
        many = [f"/list/{number}" for number in range(52)]
        own = "/road /old /lost /moved /odd /file /fees /soft /a /b /c /broken".split()
        town.serve("/", page("", *own, *many, title="Town hall"))
        town.serve("/robots.txt", f"Sitemap: {town.url('/map.xml')}")
        urlset = f"<urlset><url><loc>{town.url()}</loc></url></urlset>"
        town.serve("/map.xml", Reply(urlset.encode(), headers={"Content-Type": "text/xml"}))
        town.serve("*", lambda request: page(f"Entry {request.path}"))
        town.serve("/road", page("The budget is 120 pounds.", title="Road tender"))
        town.serve("/fees", _rates(10))
        for path in ("/lost", "/dead"):
            town.serve(path, "", 404)
        for path in ("/a", "/b", "/c"):
            town.serve(path, page(f"Holder {path}", "/dead"))
        town.serve("/broken", "", 400)
        town.serve("/soft", page("Sorry, this page does not exist.", title="Page not found"))
        town.serve("/moved", redirect("/road"))
        town.serve("/odd", page(f"Odd road {ESCAPED}", title=ESCAPED))
        name = {"Content-Disposition": "attachment; filename*=UTF-8''%E6%8B%9B%0D%0A%22.txt"}
        town.serve("/file", Reply(b"Plain words", headers=name | {"Content-Type": "text/plain"}))
        closed.serve("/", "Keep out", 403)
        dying.serve("/", page("Harbour", "/tides", title="Harbour"))
        dying.serve("/tides", page("High water at noon", title="Tides"))
        serve_tenders(tenders, day=1)
        alerts = {"lifts": {"query": "电梯", "to": {"env": "LIFTS"}}}
        seeds = [site.url() for site in sites]
        crawl(folder / "watch", *seeds, preset="tenders", alerts=alerts, buckets=1)
        shutil.copytree(folder / "watch", folder / "first")

        town.serve("/road", page("The budget is 150 pounds.", title="Road tender"))
        town.serve("/fees", _rates(75))
        town.serve("/odd", page(f"Odd road, and a bridge {ESCAPED}", title=ESCAPED))
        town.serve("/old", "", 410)
        town.serve("/a", page("Holder /a", "/road"))
        town.serve("/list/7", "", 403)
        dying.close()
        serve_tenders(tenders, day=2)
        crawl(folder / "watch", refresh=True)
    names = dict(zip("town closed dying dead tenders".split(), sites, strict=True))
    return SimpleNamespace(store=folder / "watch", first=folder / "first", **names)
