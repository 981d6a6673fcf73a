"""Time `mrcrawl notify` over one morning of a made-up store, delivering to servers on loopback.

    python scripts/bench-alerts.py [ALERTS] [NEW_NOTICES]

The morning is the fifth pass over sites with ten new notices each. Half of the alerts go by SMTP
and half to a webhook. One alert in ten looks at the whole text. It needs the extra `test`.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from mrcrawl import Settings
from mrcrawl.crawler import Crawler
from mrcrawl.driver.session import open_writer
from mrcrawl.driver.surveying import survey
from mrcrawl.records import Change, HTMLPage, PageLink, Root, State, URLInfo
from mrcrawl.store import tables
from mrcrawl.store.commit import Pass, Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import open_storage
from mrcrawl.store.writer import create_store

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from mail import MailServer

PASSES, A_DAY, DAY = 5, 10, 86400.0
START = time.time() - (PASSES + 1) * DAY
GOODS = [
    a + b + c for a in "电医消环智安绿水路教" for b in "梯疗防保能监化务灯学" for c in "机器车"
]
BUYERS = "人民医院 第一中学 交通运输局 水务集团 职业学院".split()
CLAUSES = (
    "投标人须于2027年3月5日09:30前递交文件（一式3份），并为其员工购买保险，逾期不予受理。\n" * 60
)
BLANK = HTMLPage._make([None] * len(HTMLPage._fields))._replace(format="html", size=0)


def site(host: str, chance: random.Random) -> Iterator[Any]:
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
        page = BLANK._replace(url=url, title=title, text=text, main_text=text, fetched_at=at)
        values = json.dumps(fields | {"budget": budget}, ensure_ascii=False)
        yield tables.PAGES, page._replace(record_id=url, digest=url, fields=values)
        info = known._replace(url=url, parent=home, anchor=title, record_id=url)
        yield tables.URLS, info._replace(found_at=at, first_fetched_at=at)
        yield tables.LINKS, PageLink(url, home)
        yield tables.CHANGES, Change(url, host, "new", number, at, url, None)


def build(folder: str, sites: int) -> None:
    storage, chance = open_storage(folder), random.Random(1)
    create_store(storage, 16)
    with open_writer(storage) as writer:
        snapshot, receipt = Snapshot(storage, writer.draft), Receipt()
        deltas = Deltas(snapshot, receipt)
        for host in (f"site{n}.test" for n in range(sites)):
            rows = list(site(host, chance))
            for table in {table for table, _ in rows}:
                deltas.write(table, snapshot.bucket_of(host), [r for t, r in rows if t is table])
        deltas.flush()
        writer.draft.apply(receipt)
        writer.draft.settings = writer.draft.settings.updated(Settings(preset="tenders"), None)
        for number in range(1, PASSES + 1):
            at = START + number * DAY
            writer.draft.passes.append(Pass(number=number, started_at=at, finished_at=at))
        writer.commit()
    with Crawler(folder).session() as session:
        survey(session)


def customers(count: int, mail: MailServer, hook: HTTPServer) -> Iterator[str]:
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
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.end_headers()


def main(alerts: int = 1000, notices: int = 20_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        store, sheet = f"{folder}/store", Path(folder, "customers.tsv")
        # In a process of its own, or the command would inherit its peak of memory.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(build, store, notices // A_DAY).result()
        with MailServer() as mail, HTTPServer(("127.0.0.1", 0), Hook) as hook:
            threading.Thread(target=hook.serve_forever, daemon=True).start()
            sheet.write_text("\n".join(customers(alerts, mail, hook)))
            print(f"{alerts:,} alerts, {notices:,} new notices")
            for name in ("morning", "rerun"):
                words = [sys.executable, "-m", "mrcrawl", "notify", store, "--alert-sheet", sheet]
                started, env = time.monotonic(), os.environ | {"no_proxy": "*"}
                with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=env) as child:
                    sent = [int(line.split()[-2].replace(",", "")) for line in child.stdout or ()]
                    _, status, usage = os.wait4(child.pid, 0)
                if status:
                    sys.exit("notify failed")
                cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
                print(
                    f"{name:<8} {len(sent):>6,} messages of {sum(sent):>7,} notices"
                    f" {time.monotonic() - started:6.1f} s"
                    f" {cpu:6.1f} CPU s {megabytes:5.0f} MB"
                )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
