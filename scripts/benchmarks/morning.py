"""A morning's reports and alerts, on a made-up store of tender sites."""

import json
import os
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from mail import MailServer

from benchmarks.measure import Figure, fresh, mrcrawl, on_store, scaled
from benchmarks.stores import BLANK_PAGE, DAY, days_ago, host_names, new_store
from mrcrawl.driver.surveying import survey
from mrcrawl.records import Change, PageLink, Root, State, URLInfo
from mrcrawl.store import tables

PASSES, A_DAY = 5, 10
START = days_ago(PASSES + 1)
GOODS = [
    a + b + c for a in "电医消环智安绿水路教" for b in "梯疗防保能监化务灯学" for c in "机器车"
]
BUYERS = "人民医院 第一中学 交通运输局 水务集团 职业学院".split()
CLAUSES = (
    "投标人须于2027年3月5日09:30前递交文件（一式3份），并为其员工购买保险，逾期不予受理。\n" * 60
)


def site(host, chance):
    home, at = f"http://{host}/", START + DAY
    known = URLInfo(home, host, State.DONE, seed=home, format="html", visits=1, fetched_at=at)
    yield tables.ROOTS, Root(f"{host}/", host)
    yield tables.URLS, known._replace(seeded=True, listing=True, found_at=at, first_fetched_at=at)
    for n in range(PASSES * A_DAY):
        number, url, (main, other) = 1 + n // A_DAY, f"{home}{n}.html", chance.sample(GOODS, 2)
        at, buyer = START + number * DAY + n, f"某市{chance.choice(BUYERS)}"
        fields = {"kind": "tender", "number": f"{host}-{n}", "buyer": buyer, "currency": "CNY"}
        fields |= {
            "deadline": "2099-03-05T09:30",
            "subject": f"采购{main}及{other}一批，含安装调试。",
        }
        title, budget = f"{buyer}{main}采购项目公开招标公告", int(10 ** chance.uniform(4.5, 7))
        text = f"{title}\n{fields['subject']}\n预算金额：{budget}元\n{CLAUSES}"
        page = BLANK_PAGE._replace(url=url, title=title, text=text, main_text=text, fetched_at=at)
        values = json.dumps(fields | {"budget": budget}, ensure_ascii=False)
        yield tables.PAGES, page._replace(record_id=url, digest=url, fields=values)
        info = known._replace(url=url, parent=home, anchor=title, record_id=url)
        yield tables.URLS, info._replace(found_at=at, first_fetched_at=at)
        yield tables.LINKS, PageLink(url, home)
        yield tables.CHANGES, Change(url, host, "new", number, at, url, None)


def build(folder, sites):
    chance = random.Random(1)
    with new_store(folder, sites * PASSES * A_DAY, preset="tenders") as store:
        for bucket, hosts in store.by_bucket(host_names(sites)):
            for host in hosts:
                rows = list(site(host, chance))
                for table in {table for table, _ in rows}:
                    store.deltas.write(table, bucket, [row for t, row in rows if t is table])
        store.commit(START + number * DAY for number in range(1, PASSES + 1))
        survey(store.session)


def customers(count, mail, hook):
    yield "name\tquery\tto"
    chance = random.Random(2)
    for n in range(count):
        a, b, c = chance.sample(GOODS, 3)
        queries = [
            f"{a}, {b}",
            f"title:{a} -title:{b} budget:>500000",
            f"({a}, {b}, {c}) buyer:医院",
        ]
        query = f"text:{a} deadline:>today" if n % 10 == 0 else chance.choice(queries)
        to = mail.url(f"c{n}@customers.test") if n % 2 else f"json://127.0.0.1:{hook.server_port}/"
        yield f"customer {n}\t{query}\t{to}"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.end_headers()


def morning(options, folder):
    """`changes` and `notify` after a pass that found 20,000 notices."""
    sites, alerts, store = scaled(2000, options), scaled(1000, options), fresh(folder / "morning")
    build(store, sites)
    what = f"`changes`: {sites * A_DAY:,} new notices on {sites:,} sites"
    yield Figure(what, str(on_store("changes STORE", store)))
    with MailServer() as mail, HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        sheet, printed = folder / "customers.tsv", folder / "printed.txt"
        sheet.write_text("\n".join(customers(alerts, mail, hook)))
        for what in (f"`notify`: {alerts:,} alerts", "`notify` again"):
            with printed.open("w") as file:
                direct = os.environ | {"no_proxy": "*"}
                usage = mrcrawl("notify", store, "--alert-sheet", sheet, stdout=file, env=direct)
            value = f"{usage}; {len(printed.read_text().splitlines()):,} messages"
            yield Figure(what, value, "60 s", usage.seconds < 60)
        hook.shutdown()
