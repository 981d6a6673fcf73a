"""The programs and settings that release 0.1.0 showed, with loopback sites for their hosts."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import threading
import tomllib
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest
from sites import Reply, json_lines, mrcrawl, page, rows

from mrcrawl import Store
from mrcrawl.cli.main import main

SHOWN = Path(__file__).parent / "shown"
QUICKLY = ["--runner", "inline", "--delay", "0"]
NOTICE = page("预算金额：120万元</p><p>截止时间：2025年4月1日", title="电梯更正公告")


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(SHOWN, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def aimed(path, replacements):
    """Put a test's own addresses into the copy of a file, and return its path."""
    text = Path(path).read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    Path(path).write_text(text)
    return path


def crawl(*words, store="crawl"):
    assert main(["crawl", *words, "-o", store, *QUICKLY]) == 0
    return rows(Store(store), "pages")


def python(path):
    return subprocess.check_output([sys.executable, path], text=True, timeout=300).splitlines()


def remembered(*names):
    settings = json.loads(mrcrawl("status", "crawl", "--json").stdout)["settings"]
    return [settings[name] for name in names]


def serve_portal(site):
    """A JSON search that has one notice for each keyword."""
    ids = {"电梯": 1, "空调": 2}

    def search(request):
        asked = json.loads(request.body)
        found = [{"id": ids[asked["keyword"]], "title": asked["keyword"]}]
        answer = {"data": {"rows": found if int(asked["pageNo"]) == 1 else []}}
        return Reply(json.dumps(answer), headers={"Content-Type": "application/json"})

    site.serve("/api/notices", search)
    for keyword, number in ids.items():
        site.serve(f"/notice/{number}", page(f"{keyword} 最高限价：{number}万元"))
    return {"https://portal.example.org": site.url(""), "portal.example.org": site.host}


def serve_paged_list(site):
    """Two pages of a list, with a notice on each and no link between them."""
    for number, query in ((1, ""), (1, "&page=1"), (2, "&page=2")):
        site.serve(f"/list.jsp?column=7{query}", page("共2页", f"notice.jsp?id={number}"))
        title = f'<h1 class="title">公告{number}</h1><table><tr><td id="buyer">镇政府</table>'
        site.serve(f"/notice.jsp?id={number}", NOTICE + title)
    return site.url("/list.jsp?column=7")


def test_the_program_that_crawls_and_reads(new_site):
    first, second = new_site(), new_site()
    first.serve("/", home := page("Ferns", title="First"))
    second.serve("/", other := page("Lilies", title="Second"))
    book = openpyxl.Workbook()
    book.active.append([second.url()])
    book.save("seeds.xlsx")

    printed = python(aimed("docs/store.py", {"https://example.org/": first.url()}))

    assert sorted(printed) == [
        f"{first.url()} First {len(home)}",
        f"{second.url()} Second {len(other)}",
    ]


def test_the_program_that_searches(site):
    site.serve("/", page("The fern house opens at nine.", title="Visits"))
    crawl(site.url())
    assert main(["index", "crawl"]) == 0

    assert python("docs/search.py") == [f"{site.url()} Visits The fern house opens at nine."]


def test_the_program_that_reads_changes_and_versions(site):
    url, versions = site.url("/notices/1.html"), [page("核磁", title=t) for t in ("Old", "New")]
    for version in versions:
        site.serve("/notices/1.html", version)
        crawl(url, "--refresh", store="watch")
    program = aimed("docs/watching.py", {"https://example.org": site.url("")})

    *printed, urls = python(aimed(program, {"(page)))\n": "(page)))\nprint(*rows['url'])"}))

    size = str(len(versions[0].encode()))
    assert [line.split()[-2:] for line in printed] == [["Old", size], ["New", size]]
    assert urls == url


def test_the_format_plug_in(site):
    Path("my_package").mkdir()
    shutil.copy("docs/formats-memo.py", "my_package/memo.py")
    project = tomllib.loads(Path("docs/formats-entry-point.toml").read_text())["project"]
    [(group, points)] = project["entry-points"].items()
    about = Path("my_package-1.dist-info")
    about.mkdir()
    (about / "METADATA").write_text("Name: my_package\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[{group}]\nmemo = {points['memo']}\n")
    site.serve("/", b"MEMO Watering\nFerns daily\nCacti monthly")

    installed = os.environ | {"PYTHONPATH": str(Path.cwd())}
    mrcrawl("crawl", site.url(), "-o", "crawl", "--delay", "0", env=installed)

    [memo] = Store("crawl").pages()
    assert (memo.format, memo.title) == ("memo", "Watering")
    assert memo.text.endswith("Ferns daily\nCacti monthly")


def test_the_sample_crawl(new_site):
    site, other = new_site(), new_site()
    site.serve("/", page("Home", "/a", "/login", "/a?sort=date"))
    site.serve("/a", page("A"))
    other.serve("/", page("Other"))
    seeds = {"https://example.org/": site.url(), "example.com": f"{other.host}:{other.port}"}

    pages = crawl(aimed("conf/seeds.txt", seeds), "--config", "conf/crawl.toml")

    assert pages.keys() == {site.url(), site.url("/a"), other.url()}
    *figures, hosts = remembered("max_host_pages", "delay_factor", "timeout", "max_bytes", "hosts")
    assert figures == [10000, 5, 30, 100 * 2**20]
    assert hosts["slow.example.org"]["delay"] == 10


def test_the_sample_rules_and_hooks(new_site):
    tenders, portal = new_site(), new_site()
    seed = serve_paged_list(tenders)
    printable = '<a href="notice.jsp?id=2&print">打印</a>'
    tenders.serve("/notice.jsp?id=2", [page("访问过于频繁"), NOTICE + printable])
    hosts = serve_portal(portal) | {"tenders.example.org": tenders.host}

    pages = crawl(seed, "--config", aimed("conf/sites.toml", hosts))

    first, second = (pages[tenders.url(f"/notice.jsp?id={n}")] for n in (1, 2))
    assert (first["title"], first["buyer"], first["budget"]) == ("公告1", "镇政府", "120万元")
    assert (second["kind"], second["deadline"]) == ("correction", "2025年4月1日")
    assert tenders.paths().count("/notice.jsp?id=2") == 2
    assert "/notice.jsp?id=2&print" not in tenders.paths()
    found = pages[portal.url("/notice/2")]
    assert (found["kind"], found["budget"]) == ("notice", "2万元")


def test_the_commented_lines_of_the_samples_are_settings_too(site, monkeypatch):
    monkeypatch.setenv("EXAMPLE_PASSWORD", "secret")
    site.serve("/", page("Home"))
    for path in map(Path, ("conf/crawl.toml", "conf/cluster.toml")):
        path.write_text(re.sub(r"(?m)^# (?=\w+ = )", "", path.read_text()))
        assert crawl(site.url(), "--config", str(path), store=path.stem).keys() == {site.url()}

    assert all("example.org/" in request.headers["User-Agent"] for request in site.requests)


def test_the_settings_of_a_named_host(site, monkeypatch):
    monkeypatch.setenv("PORTAL_KEY", "key-1")
    Path("docs/portal.secret").write_text("secret\n")
    Path("docs/cookies.txt").write_text(f"{site.host}\tFALSE\t/\tFALSE\t0\tsession\t42\n")
    site.serve("/", page("Home"))
    settings = aimed("docs/settings-hosts.toml", {"intranet.example.org": site.host})

    assert crawl(site.url(), "--config", settings).keys() == {site.url()}

    sent = site.requests[-1].headers
    names = ("Accept-Language", "X-Api-Key", "Authorization", "Cookie")
    assert [sent[n] for n in names] == [
        "zh-CN",
        "key-1",
        "Basic cmVhZGVyOnNlY3JldA==",
        "session=42",
    ]


def test_the_first_rule(site):
    site.serve("/zbgg/index.html", page("招标公告", "1.html", "/about.html"))
    site.serve("/zbgg/1.html", NOTICE)
    rules = aimed("docs/site-rules-first.toml", {"tenders.example.org": site.host})

    pages = crawl(site.url("/zbgg/index.html"), "--config", rules)

    assert pages[site.url("/zbgg/1.html")]["budget"] == "120万元"
    assert "/about.html" not in site.paths()


def test_the_pager_rule(site):
    rules = aimed("docs/site-rules-pager.toml", {"list = ": f'[sites."{site.host}"]\nlist = '})

    pages = crawl(serve_paged_list(site), "--config", rules)

    assert site.url("/notice.jsp?id=2") in pages
    assert "/list.jsp?column=7&page=3" not in site.paths()


def test_the_search_rule(site):
    pages = crawl("--config", aimed("docs/site-rules-search.toml", serve_portal(site)))

    assert {site.url("/notice/1"), site.url("/notice/2")} <= pages.keys()


def test_the_field_rules(site):
    table = "<table><tr><td>类别<td>货物<tr><td>地区<td>北区</table>"
    more = '<p>编号：ZB-7</p><p id="buyer">镇政府</p><a class="download" href="/a.doc">下载</a>'
    site.serve("/", NOTICE + table + more)
    rules = aimed("docs/site-rules-fields.toml", {"tenders.example.org": site.host})

    row = crawl(site.url(), "--config", rules)[site.url()]

    names = ("deadline", "budget", "buyer", "region", "number")
    assert [row[name] for name in names] == ["2025年4月1日", "120", "镇政府", "北区", "ZB-7"]
    assert row["file"].endswith("/a.doc")


@pytest.mark.browser
@pytest.mark.usefixtures("chromium")
def test_the_render_rule(site):
    script = "document.body.innerHTML = '<div class=content><table><td>Built' + ' late</table>'"
    site.serve("/notice/1", f"<body><script>setTimeout(() => {{{script}}}, 200)</script>")
    rules = aimed("docs/site-rules-render.toml", {"app.example.org": site.host})

    [row] = crawl(site.url("/notice/1"), "--config", rules).values()

    assert row["text"] == "Built late"


@pytest.mark.parametrize("rendered", [False, pytest.param(True, marks=pytest.mark.browser)])
def test_the_tender_example(rendered, request, capsys):
    example = runpy.run_path("examples/tenders.py")
    rules = "examples/tenders.toml"
    if rendered:
        request.getfixturevalue("chromium")
    else:
        aimed(rules, {"render =": "# render ="})
    with example["server_for"](example["Site"]()) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        request.addfinalizer(server.shutdown)
        origin = f"http://127.0.0.1:{server.server_port}"
        crawl(origin, "--config", aimed(rules, {"http://127.0.0.1:8400": origin}), "--refresh")

    assert main(["changes", "crawl"]) == 0
    notices = [row for row in json_lines(capsys.readouterr().out) if row["编号"]]
    assert {row["编号"]: (row["预算"], row["截止"]) for row in notices} == {
        f"ZB-{n:04d}": (f"{100 + n}万元", "2027年3月5日 09:30")
        for n in [*range(1, 12), 101, 102, 103, *[200] * rendered]
    }


@pytest.mark.hadoop
def test_the_sample_cluster_settings_on_hadoop(hadoop, site):
    site.serve("/", page("Home"))
    store, one_machine = hadoop.new_store(), ["--tasks", "2", "--buckets", "2"]

    mrcrawl("crawl", site.url(), "-o", store, "--config", "conf/cluster.toml", *one_machine)

    assert [found.url for found in Store(store).pages()] == [site.url()]


@pytest.mark.hadoop
def test_the_sample_emr_conf_starts_the_cluster_that_it_describes(aws, site, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "runners")
    from emr_steps import Emr

    conf = aimed("conf/mrjob-emr.conf", {"  emr:\n": "  emr:\n    check_cluster_every: 0.02\n"})
    flags = ["--runner", "emr", "--mrjob-conf", conf]
    with closing(Emr(monkeypatch)) as emr:
        emr.run_step = lambda cluster, step: "CANCELLED"
        mrcrawl("crawl", site.url(), "-o", aws.new_store(), *flags, status=1)

    [launch] = emr.launches
    roles = (launch["ServiceRole"], launch["JobFlowRole"])
    assert roles == ("EMR_DefaultRole", "EMR_EC2_DefaultRole")
    assert launch["AutoTerminationPolicy"] == {"IdleTimeout": 20 * 60}
