"""What all boards share: their notices by day, their pages and their request log."""

import json
import mimetypes
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from documents import pdf, pdf_text
from jinja2 import Environment, FileSystemLoader
from sites import LoopbackSite, Reply

from boards.notices import notice

PAGES = Path(__file__).with_name("pages")
LIBRARIES = Path(__file__).with_name("node_modules")
TEMPLATES = Environment(loader=FileSystemLoader(PAGES), autoescape=True)
PER_PAGE = 10
NOT_FOUND = Reply("Not found", 404)
FORBIDDEN = re.compile(r"/api/(delete|logout)\b")


def as_json(value, status=200, headers=None):
    text = json.dumps(value, ensure_ascii=False)
    return Reply(text, status, {"Content-Type": "application/json", **(headers or {})})


def as_file(folder, name):
    path = folder / name
    if ".." in name or not path.is_file():
        return NOT_FOUND
    return Reply(path.read_bytes(), headers={"Content-Type": mimetypes.guess_type(name)[0]})


def arguments(request):
    """Return what a request sends in its query and in its form or JSON body."""
    is_json = "json" in request.headers.get("Content-Type", "")
    body = json.loads(request.body) if is_json else dict(parse_qsl(request.body.decode()))
    return dict(parse_qsl(urlsplit(request.path).query)) | body


class Board(LoopbackSite):
    """A list of `old` notices, newest first, that gains `daily` more on each later day.

    `serve` overrides a path, as on any site.
    """

    kind: str
    language = "en"
    has_files = False
    """Every third notice has a PDF."""
    start = "/notices"

    def __init__(self, address, old=35, daily=13, **options):
        super().__init__(address, **options)
        self.old, self.daily, self.day = old, daily, 1
        self.seed = self.url(self.start)
        self.serve("*", self._answer)

    def next_day(self):
        """Publish a day's notices, and empty the request log."""
        self.day += 1
        self.requests.clear()

    @property
    def notices(self):
        count = self.old + self.daily * (self.day - 1)
        return [
            notice(self.kind, self.language, number, self.has_files and number % 3 == 0)
            for number in range(count, 0, -1)
        ]

    @property
    def markers(self):
        """The words that a whole crawl finds today, in bodies and in files."""
        return [word for n in self.notices for word in (n.marker, n.file_marker) if word]

    def missing(self, texts):
        """Return the markers that are in none of the texts."""
        found = "\n".join(texts)
        return [word for word in self.markers if word not in found]

    def scripts(self):
        """Return the script files that were asked for. A JSONP answer is data, and not one."""
        return [path for path in self.paths() if urlsplit(path).path.endswith(".js")]

    def forbidden(self):
        """Return the requests that a delete or log-out button makes."""
        return [path for path in self.paths() if FORBIDDEN.match(path)]

    def answer(self, route, sent):
        """Answer a route of this kind's own, such as `POST /api/list`, or return None."""
        raise NotImplementedError

    def render(self, name, **values):
        return TEMPLATES.get_template(name).render(language=self.language, **values)

    def window(self, offset, size=PER_PAGE):
        return self.notices[int(offset) :][: min(int(size), 100)]

    def page(self, number, size=PER_PAGE):
        return self.window((int(number) - 1) * int(size), size)

    def find(self, id):
        return {str(n.id): n for n in self.notices}[str(id)]

    def _answer(self, request):
        path = urlsplit(request.path).path
        if FORBIDDEN.match(path):
            return as_json({"done": True})
        try:
            own = self.answer(f"{request.method} {path}", arguments(request))
            return own or self._common(path)
        except (KeyError, ValueError):
            return as_json({"error": "bad request"}, 400)

    def _common(self, path):
        if path == urlsplit(self.start).path:
            return self.render(f"{self.kind}.html")
        if path.startswith("/lib/"):
            return as_file(LIBRARIES, path.removeprefix("/lib/"))
        if path.startswith("/static/"):
            return as_file(PAGES, path.removeprefix("/static/"))
        for n in self.notices:
            if path == n.file:
                data = pdf([pdf_text(72, 700, f"Terms of the tender {n.file_marker}")])
                # The sample's link leads off loopback. A name of equal length keeps the offsets.
                data = data.replace(b"/Annots", b"/Unused")
                return Reply(data, headers={"Content-Type": "application/pdf"})
            if path == f"/notice/{n.id}.html":
                return self.render("notice.html", notice=n)
        return NOT_FOUND
