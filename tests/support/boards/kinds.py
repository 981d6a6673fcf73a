"""The server's side of each board. Its page and script are in pages/, named after its kind."""

import base64
import hmac
import json
import re
import time

from sites import Reply

from boards.server import PER_PAGE, Board, as_json


def summaries(notices, id="id", title="title", date="date"):
    return [{id: n.id, title: n.title, date: n.date} for n in notices]


class DataTables(Board):
    """Server-side processing: GET with `start`, `length` and `draw`; rows are arrays."""

    kind = "datatables"
    has_files = True

    def answer(self, route, sent):
        if route != "GET /api/list":
            return None
        total = len(self.notices)
        rows = [[n.id, n.title, n.date] for n in self.window(sent["start"], sent["length"])]
        counts = {"recordsTotal": total, "recordsFiltered": total}
        return as_json({"draw": int(sent["draw"]), **counts, "data": rows})


class Layui(Board):
    """A posted form with `page`. An entry opens a window, which fetches the notice as JSON."""

    kind = "layui"
    language = "zh"
    has_files = True

    def answer(self, route, sent):
        if route == "POST /api/list":
            rows = summaries(self.page(sent["page"], sent["limit"]), "ggid", "bt", "fbsj")
            return as_json({"code": 0, "msg": "", "count": len(self.notices), "data": rows})
        if route == "GET /detail.html":
            return self.render("layui-detail.html")
        if route == "GET /api/detail":
            n = self.find(sent["ggid"])
            files = [{"mc": "招标文件.pdf", "dz": n.file}] if n.file else []
            data = {"bt": n.title, "fbsj": n.date, "nr": n.body, "fj": files}
            return as_json({"code": 0, "data": data})
        return None


class BootstrapTable(Board):
    """Posted JSON with `offset` and `limit`. A click on a row sets the location."""

    kind = "bootstrap-table"
    language = "de"

    def answer(self, route, sent):
        if route != "POST /api/list":
            return None
        rows = summaries(self.window(sent["offset"], sent["limit"]), "nr", "betreff", "datum")
        return as_json({"total": len(self.notices), "rows": rows})


class Vue(Board):
    """Element Plus under hash routes. The page number is nested, and the body is HTML in JSON."""

    kind = "vue"
    language = "zh"
    has_files = True
    start = "/#/notices"

    def answer(self, route, sent):
        if route == "GET /api/columns":
            names = ["招标公告", "中标公告", "政策法规"]
            return as_json({"code": 200, "data": [{"id": i, "name": names[i]} for i in range(3)]})
        if route == "POST /api/notice/page":
            found = self.page(sent["page"]["current"], sent["page"]["size"])
            records = summaries(found, "noticeId", "noticeTitle", "publishTime")
            return as_json({"code": 200, "data": {"total": len(self.notices), "records": records}})
        if route.startswith("GET /api/notice/"):
            n = self.find(route.rpartition("/")[2])
            files = [{"fileName": "招标文件.pdf", "fileUrl": n.file}] if n.file else []
            data = {"noticeTitle": n.title, "publishTime": n.date, "content": n.body}
            return as_json({"code": 200, "data": data | {"attachments": files}})
        return None


class React(Board):
    """History routes over GraphQL, paged by an opaque cursor."""

    kind = "react"

    def answer(self, route, sent):
        if route.startswith("GET /notices/"):
            return self.render("react.html")
        if route != "POST /graphql":
            return None
        variables = sent["variables"]
        if "notice(id:" in sent["query"]:
            n = self.find(variables["id"])
            notice = {"title": n.title, "publishedAt": n.date, "bodyHtml": n.body}
            return as_json({"data": {"notice": notice}})
        cursors = [base64.b64encode(f"notice:{n.id}".encode()).decode() for n in self.notices]
        offset = cursors.index(variables["after"]) + 1 if variables.get("after") else 0
        nodes = summaries(self.window(offset, variables["first"]), date="publishedAt")
        end = offset + len(nodes)
        info = {"hasNextPage": end < len(cursors), "endCursor": cursors[end - 1] if nodes else None}
        edges = [{"node": node} for node in nodes]
        return as_json({"data": {"notices": {"edges": edges, "pageInfo": info}}})


class Htmx(Board):
    """The server writes the first rows, and a "load more" button fetches the rest as HTML."""

    kind = "htmx"
    has_files = True

    def answer(self, route, sent):
        template = {"GET /notices": "htmx.html", "GET /rows": "htmx-rows.html"}.get(route)
        number = int(sent.get("page", 1))
        following = number + 1 if self.page(number + 1) else None
        return template and self.render(template, notices=self.page(number), following=following)


class InfiniteScroll(Board):
    """No pager: scrolling fetches JSON with the page number in the path."""

    kind = "infinite-scroll"

    def answer(self, route, sent):
        asked = re.fullmatch(r"GET /api/feed/(\d+)\.json", route)
        return asked and as_json(summaries(self.page(asked[1])))


class Jsonp(Board):
    """jQuery's JSONP, with a new callback name each time. Pages count from 0."""

    kind = "jsonp"
    language = "zh"

    def answer(self, route, sent):
        if route != "GET /api/list":
            return None
        found = self.page(int(sent["pageIndex"]) + 1)
        rows = [{"url": f"/notice/{n.id}.html", "name": n.title, "time": n.date} for n in found]
        data = json.dumps({"pageCount": -(-len(self.notices) // PER_PAGE), "result": rows})
        return Reply(f"{sent['callback']}({data});", headers={"Content-Type": "text/javascript"})


class Signed(Board):
    """The script signs each list request, and a signature is good once: only a browser can page."""

    kind = "signed"

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._used = set()

    def answer(self, route, sent):
        if route != "GET /api/list":
            return None
        message = f"{sent['page']}|{sent['time']}|{sent['nonce']}"
        signature = hmac.new(b"board-key", message.encode(), "sha256").hexdigest()
        is_stale = abs(time.time() - int(sent["time"]) / 1000) > 120
        if sent["sign"] != signature or signature in self._used or is_stale:
            return as_json({"error": "bad signature"}, 403)
        self._used.add(signature)
        return as_json({"total": len(self.notices), "items": summaries(self.page(sent["page"]))})


class Plain(Board):
    """No library. A test gives it `main` and `script`, which may use pages/plain.js."""

    kind = "plain"
    api = "/api/list"
    main = '<ul id="list"></ul><button id="next">Next</button>'
    script = "paged((page) => get(`/api/list?page=${page}`))"

    def answer(self, route, sent):
        if route == "GET /notices":
            return self.render("plain.html", main=self.main, script=self.script)
        if route == f"GET {self.api}":
            found = [n for n in self.notices if sent.get("half") in (None, str(n.id % 2))]
            size = int(sent.get("size", PER_PAGE))
            shown = found[(int(sent["page"]) - 1) * size :][:size]
            items = [vars(n) for n in shown] if "whole" in sent else summaries(shown)
            data = {"total": len(found), "items": items}
        elif route == "GET /api/notice":
            data = vars(self.find(sent["id"]))
        else:
            return None
        if "encrypted" in sent:
            data = {"data": base64.b64encode(json.dumps(data).encode()[::-1]).decode()}
        return as_json(data, headers={"Access-Control-Allow-Origin": "*"})


BOARDS = {board.kind: board for board in Board.__subclasses__()}
