"""TLS as browsers accept it, with the certificate always verified."""

import ssl
import warnings
from typing import Any, Final

import requests

from mrcrawl.net import machine

_CIPHERS: Final = "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:kRSA+AESGCM:kRSA+AES:!AESCCM"
"""As in browsers, without DHE: a server that prefers it often has too small a key for it."""
_LEGACY_SERVER_CONNECT: Final = 0x4
"""Connect to a server that knows nothing of RFC 5746, but never renegotiate with it."""
_BROKEN_CHAIN: Final = (2, 10, 19, 20, 21)
"""OpenSSL's codes for an issuer that is missing, has expired or leads to an unknown root."""


class _ReportsChain:
    """Adds what the server has sent to the error, so that no unverified connection is needed."""

    _sslobj: Any

    def do_handshake(self, *args: Any) -> None:
        try:
            super().do_handshake(*args)  # type: ignore[misc]
        except ssl.SSLCertVerificationError as error:
            if error.verify_code in _BROKEN_CHAIN:
                sent = self._sslobj.get_unverified_chain() or ()
                error.chain = "".join(c.public_bytes() for c in sent)  # type: ignore[attr-defined]
            raise


class _Socket(_ReportsChain, ssl.SSLSocket):
    pass


class _Object(_ReportsChain, ssl.SSLObject):
    """For TLS within the TLS to a proxy."""


def broken_chain(error: BaseException) -> str:
    """Return the server's certificates in PEM, if other issuers might mend this error."""
    return getattr(error, "chain", "")


def make_context(authorities: str | None, old: bool) -> ssl.SSLContext:
    # Not create_default_context, whose VERIFY_X509_PARTIAL_CHAIN makes a root of every issuer.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.sslsocket_class, context.sslobject_class = _Socket, _Object
    context.load_default_certs()
    machine.require_spare_files()
    context.load_verify_locations(requests.utils.DEFAULT_CA_BUNDLE_PATH, cadata=authorities)
    context.set_ciphers("DEFAULT:@SECLEVEL=0" if old else _CIPHERS)
    context.options |= _LEGACY_SERVER_CONNECT
    if old:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            context.minimum_version = ssl.TLSVersion.TLSv1
    return context
