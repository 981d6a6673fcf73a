"""Serve the example site on loopback, print its URL, and run until stopped."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SITE = Path(__file__).resolve().parent / "site"
PORT = 8765
"""The port that the site's files name. If it is taken, any free one stands in for it."""


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        # Only these two must hold absolute URLs.
        if self.path not in ("/robots.txt", "/sitemap.xml"):
            super().do_GET()
            return
        port = self.connection.getsockname()[1]
        body = (SITE / self.path[1:]).read_bytes().replace(b":%d/" % PORT, b":%d/" % port)
        self.send_response(200)
        self.send_header("Content-Type", self.guess_type(self.path))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Leave the terminal to the crawler."""


def main() -> None:
    handler = partial(Handler, directory=str(SITE))
    try:
        server = ThreadingHTTPServer(("127.0.0.1", PORT), handler)
    except OSError:
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
