"""Who may use the console, and what a browser may do with its pages."""

import hashlib
import hmac
import secrets
from typing import Final

from flask import Flask, abort, redirect, request
from werkzeug.wrappers import Response

_HEADERS: Final = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def guard(app: Flask, token: str) -> None:
    """Ask every request for the token: loopback is open to all users of the machine."""
    form_key = app.jinja_env.globals["form_key"] = secrets.token_urlsafe(24)

    @app.before_request
    def admit() -> Response | None:
        if entry := _check_token(token):
            return entry
        origin = request.headers.get("Origin")
        if origin is not None and origin.partition("://")[2] != request.headers.get("Host"):
            abort(403, "Another site may not use this console.")
        if request.method == "POST" and not _same(request.form.get("key", ""), form_key):
            abort(403, "This form is from another site or an earlier console. Reload the page.")
        return None

    @app.after_request
    def restrict(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response


def _check_token(token: str) -> Response | None:
    """A token in the address is traded for a cookie, so that it stays out of copied links."""
    # Cookies do not tell ports apart, and two consoles may share a machine.
    cookie = f"mrcrawl-{request.environ['SERVER_PORT']}"
    proof = hashlib.sha256(token.encode()).hexdigest()
    if _same(request.args.get("token", ""), token):
        response = redirect("/")
        response.set_cookie(cookie, proof, httponly=True, samesite="Lax")
        return response
    if request.endpoint != "static" and not _same(request.cookies.get(cookie, ""), proof):
        abort(403, "This console needs its token. Open the address that `mrcrawl serve` printed.")
    return None


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
