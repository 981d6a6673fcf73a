"""A store on HDFS, reached through WebHDFS, so that neither Java nor Hadoop is needed."""

import errno
import io
import os
import posixpath
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import IO, Any, Final, TypeVar

import hdfs
import requests
import urllib3
from hdfs.client import _Request

from mrcrawl.base.errors import UsageError
from mrcrawl.store.namenodes import HdfsAddress, locate
from mrcrawl.store.remote import RemoteStorage
from mrcrawl.store.storage import Entry

TOKEN_FILE_VARIABLE: Final = "MRCRAWL_HDFS_TOKEN_FILE"
"""Names the delegation token of a task, which has no Kerberos ticket."""

_TIMEOUT_SECONDS: Final = (10, 120)
_RETRY_PAUSES: Final = (0.5, 1, 2, 4, 8, 15, 15, 15)
"""In all, long enough for a standby name node to take over."""
_PASSING: Final = {"RetriableException", "SafeModeException", "StandbyException"}
_NETWORK_ERRORS: Final = (requests.RequestException, urllib3.exceptions.HTTPError)

T = TypeVar("T")


class HdfsStorage(RemoteStorage):
    def __init__(self, location: str | HdfsAddress) -> None:
        self.address = locate(location) if isinstance(location, str) else location
        self.uri = self.address.uri
        self.hadoop_uri = self.address.file_system + self.address.path
        self._client = _connect(self.address)
        self._has_answered = False

    def home(self) -> "HdfsStorage":
        home = self._request("GET", "GETHOMEDIRECTORY").json()["Path"]
        return HdfsStorage(self.address._replace(path=f"{home}/.mrcrawl"))

    @contextmanager
    def delegation_token(self) -> Iterator[str]:
        """A secret that acts for the Kerberos user until the block ends."""
        token = self._request("GET", "GETDELEGATIONTOKEN").json()["Token"]["urlString"]
        try:
            yield token
        finally:
            with suppress(OSError):
                self._request("PUT", "CANCELDELEGATIONTOKEN", token=token)

    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes:
        def read(name: str) -> bytes:
            with self._client.read(name, offset=offset, length=length) as stream:
                return bytes(stream.read())

        try:
            return self._call(path, read)
        except FileNotFoundError:
            raise
        except OSError as error:
            if "out of the range" in str(error):
                return b""
            raise

    def publish(self, path: str, data: bytes) -> None:
        # A file can be seen while it is written; a rename is atomic and never replaces.
        draft = f"{'private/' if _is_private(path) else ''}drafts/{uuid.uuid4().hex}"
        self._upload(draft, io.BytesIO(data))
        self._call(posixpath.dirname(path), self._client.makedirs)
        renamed = self._request("PUT", "RENAME", draft, destination=self._absolute(path))
        if renamed.json()["boolean"]:
            return
        # A rename whose answer was lost is sent again, and then finds its draft gone.
        if self._call(draft, self._client.delete) or self.read(path) != data:
            raise FileExistsError(errno.EEXIST, "File exists", f"{self.hadoop_uri}/{path}")

    def sweep_drafts(self) -> None:
        for entry in self.list("drafts"):
            if time.time() - entry.modified_at > 60:  # A younger one may be in use.
                self.delete(entry.path)

    def list(self, folder: str) -> Iterator[Entry]:
        try:
            listing = self._request("GET", "LISTSTATUS", folder).json()
        except FileNotFoundError:
            return
        for status in listing["FileStatuses"]["FileStatus"]:
            path = posixpath.join(folder, status["pathSuffix"])
            if status["type"] == "DIRECTORY":
                yield from self.list(path)
            elif status["pathSuffix"]:
                yield Entry(path, status["length"], status["modificationTime"] / 1000)

    def exists(self, path: str) -> bool:
        try:
            return bool(self._call(path, self._client.status)["type"] == "FILE")
        except FileNotFoundError:
            return False

    def delete(self, path: str) -> None:
        self._call(path, lambda name: self._client.delete(name, recursive=True))

    def _upload(self, path: str, file: IO[bytes]) -> None:
        permission = "600" if _is_private(path) else None

        def upload(name: str) -> None:
            file.seek(0)
            chunks = iter(lambda: file.read(2**20), b"")
            self._client.write(name, chunks, overwrite=True, permission=permission)

        if permission:
            # Made with its mode, the folder would pass that on to missing parents.
            self._call("private", self._client.makedirs)
            self._call("private", lambda name: self._client.set_permission(name, "700"))
        self._call(path, upload)

    def _size(self, path: str) -> int:
        return int(self._call(path, self._client.status)["length"])

    def _now(self) -> float:
        date = self._request("GET", "GETHOMEDIRECTORY").headers["Date"]
        # Jetty sends the header twice, and requests joins the two.
        return parsedate_to_datetime(date.partition("GMT")[0] + "GMT").timestamp()

    def _request(self, method: str, operation: str, path: str = "", **query: str) -> Any:
        """The raw answer to an operation, sent to whichever name node is active."""
        send = _Request(method).to_method(operation)
        return self._call(path, lambda name: send(self._client, name, **query))

    def _absolute(self, path: str) -> str:
        return posixpath.join(self.address.path, path)

    def _call(self, path: str, action: Callable[[str], T]) -> T:
        """Act on a path, and sit out a failover. A wrong address fails at once."""
        pauses = iter(_RETRY_PAUSES)
        while True:
            try:
                result = action(self._absolute(path))
            except (hdfs.HdfsError, *_NETWORK_ERRORS) as error:
                kind = getattr(error, "exception", None)
                self._has_answered |= kind is not None
                passing = kind in _PASSING or isinstance(error, _NETWORK_ERRORS)
                if not (passing and self._has_answered and (pause := next(pauses, None))):
                    raise self._os_error(path, error) from None
                time.sleep(pause)
            else:
                self._has_answered = True
                return result

    def _os_error(self, path: str, error: Exception) -> OSError:
        url = f"{self.hadoop_uri}/{path}".removesuffix("/")
        if isinstance(error, _NETWORK_ERRORS):
            # The error's own text quotes the request, and so any delegation token.
            asked = getattr(getattr(error, "request", None), "url", None)
            server = urllib3.util.parse_url(asked).netloc if asked else "a data node"
            return ConnectionError(
                f"{url}: WebHDFS at {server} does not answer ({type(error).__name__}). Is HDFS "
                "running there? For another address, name the store webhdfs://HOST:PORT/FOLDER."
            )
        kind, message = getattr(error, "exception", None), str(error).partition("\n")[0][:500]
        if kind == "FileNotFoundException":
            return FileNotFoundError(errno.ENOENT, "No such file", url)
        if message.startswith("Authentication failure"):
            return PermissionError(
                f"{url}: HDFS asks for Kerberos. Run kinit, and end a webhdfs:// location "
                "with ?auth=kerberos."
            )
        denied = kind in ("AccessControlException", "SecurityException")
        return (PermissionError if denied else OSError)(f"{url}: {message}")


def _is_private(path: str) -> bool:
    return path.startswith("private/")


def _connect(address: HdfsAddress) -> Any:
    session = requests.Session()
    # A proxy in the environment is meant for the web, and Hadoop's own client uses none.
    session.trust_env = False
    session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
    session.mount(f"{address.scheme}://", requests.adapters.HTTPAdapter(32, 32))
    url = ";".join(f"{address.scheme}://{name_node}" for name_node in address.name_nodes)
    options = {"session": session, "timeout": _TIMEOUT_SECONDS}
    if address.user is not None:
        return hdfs.InsecureClient(url, address.user, **options)
    if token_file := os.environ.get(TOKEN_FILE_VARIABLE):
        return hdfs.TokenClient(url, Path(token_file).read_text(), **options)
    try:
        from hdfs.ext.kerberos import KerberosClient
    except ImportError:
        raise UsageError(
            f"{address.uri}: this cluster uses Kerberos. Install mrcrawl with its kerberos "
            "extra: pip install '.[kerberos]'."
        ) from None
    return KerberosClient(url, **options)
