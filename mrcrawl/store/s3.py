"""A store in an S3 bucket, reached with the credentials and endpoint that boto3 finds."""

import errno
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from types import SimpleNamespace
from typing import IO, Any, Final, TypeVar

import boto3
from boto3.exceptions import Boto3Error
from botocore import exceptions
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from mrcrawl.base.errors import UsageError
from mrcrawl.store.remote import RemoteStorage, UnavailableError
from mrcrawl.store.storage import Entry

_CONFIG: Final = Config(
    connect_timeout=10, retries={"mode": "standard", "max_attempts": 5}, max_pool_connections=32
)
_CUT_SHORT: Final = (exceptions.HTTPClientError, exceptions.IncompleteReadError)
"""A connection was made, but no whole answer came. botocore retries only until the headers."""
_NOT_NOW: Final = ("Throttl", "RequestTimeout", "ConditionalRequestConflict")

T = TypeVar("T")


class S3Storage(RemoteStorage):
    def __init__(self, location: str) -> None:
        self.bucket, *folders = location.partition("://")[2].split("/")
        if not self.bucket:
            raise UsageError(f"{location}: name a bucket, as in s3://my-bucket/crawl.")
        self._prefix = "".join(f"{folder}/" for folder in folders if folder)
        self.uri = self.hadoop_uri = f"s3://{self.bucket}/{self._prefix}".removesuffix("/")
        with self._errors(""):
            self._client = boto3.Session().client("s3", config=_CONFIG)

    def home(self) -> "S3Storage":
        return S3Storage(f"s3://{self.bucket}/.mrcrawl")

    def region(self) -> str:
        return str(self._headers().get("x-amz-bucket-region", self._client.meta.region_name))

    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes:
        if length == 0:
            self._size(path)
            return b""
        last = "" if length is None else offset + length - 1
        span = {"Range": f"bytes={offset}-{last}"} if offset or length else {}

        def get() -> bytes:
            try:
                return bytes(self._client.get_object(**self._at(path), **span)["Body"].read())
            except ClientError as error:
                if _code(error) == "InvalidRange":
                    return b""
                raise

        return self._call(path, get)

    def publish(self, path: str, data: bytes) -> None:
        mark = {"writer": uuid.uuid4().hex}

        def put() -> None:
            try:
                self._client.put_object(**self._at(path), Body=data, IfNoneMatch="*", Metadata=mark)
            except ClientError as error:
                if _code(error) != "PreconditionFailed":
                    raise
                # A put whose answer was lost is sent again, and then meets its own file.
                if self._client.head_object(**self._at(path))["Metadata"] != mark:
                    raise FileExistsError(errno.EEXIST, "File exists", self._url(path)) from None

        self._call(path, put)

    def list(self, folder: str) -> Iterator[Entry]:
        for page in self._pages(folder):
            for item in page:
                # Consoles and Hadoop leave empty objects that stand for folders.
                if not item["Key"].endswith(("/", "_$folder$")):
                    path = item["Key"].removeprefix(self._prefix)
                    yield Entry(path, item["Size"], item["LastModified"].timestamp())

    def exists(self, path: str) -> bool:
        try:
            self._size(path)
        except FileNotFoundError:
            return False
        return True

    def delete(self, path: str) -> None:
        self._ask("delete_object", path, Key=self._prefix + path)
        for page in filter(None, self._pages(path)):
            keys = {"Objects": [{"Key": item["Key"]} for item in page], "Quiet": True}
            if refused := self._ask("delete_objects", path, Delete=keys).get("Errors"):
                raise OSError(f"s3://{self.bucket}/{refused[0]['Key']}: {refused[0]['Code']}")

    def _upload(self, path: str, file: IO[bytes]) -> None:
        # boto3 closes the file that it is given, which a second try needs.
        kept = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell, close=lambda: None)

        def upload() -> None:
            file.seek(0)
            self._client.upload_fileobj(kept, **self._at(path))

        self._call(path, upload)

    def _size(self, path: str) -> int:
        return int(self._ask("head_object", path, Key=self._prefix + path)["ContentLength"])

    def _now(self) -> float:
        return parsedate_to_datetime(self._headers()["date"]).timestamp()

    def _headers(self) -> dict[str, str]:
        """The headers of the least request that a policy limited to this folder allows."""
        answer = self._ask("list_objects_v2", "", Prefix=self._prefix, MaxKeys=1)
        return dict(answer["ResponseMetadata"]["HTTPHeaders"])

    def _pages(self, folder: str) -> Iterator[Any]:
        query = {"Prefix": self._prefix + (f"{folder.rstrip('/')}/" if folder else "")}
        while True:
            page = self._ask("list_objects_v2", folder, **query)
            yield page.get("Contents", [])
            if not page["IsTruncated"]:
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def _ask(self, operation: str, path: str, **request: Any) -> Any:
        send = getattr(self._client, operation)
        return self._call(path, lambda: send(Bucket=self.bucket, **request))

    def _call(self, path: str, request: Callable[[], T]) -> T:
        def attempt() -> T:
            with self._errors(path):
                return request()

        return self._retry(attempt)

    def _at(self, path: str) -> dict[str, str]:
        return {"Bucket": self.bucket, "Key": self._prefix + path}

    def _url(self, path: str) -> str:
        return f"{self.uri}/{path}".removesuffix("/")

    @contextmanager
    def _errors(self, path: str) -> Iterator[None]:
        url = self._url(path)
        try:
            yield
        except NoCredentialsError:
            raise PermissionError(
                f"{url}: no AWS credentials were found. Run `aws configure`, or set "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from None
        except ClientError as error:
            if _code(error) in ("NoSuchKey", "404"):
                raise FileNotFoundError(errno.ENOENT, "No such file", url) from None
            if _code(error) == "NoSuchBucket":
                raise OSError(
                    f"{url}: there is no such bucket. `aws s3 mb s3://{self.bucket}` makes it."
                ) from None
            if is_transient(error):
                raise UnavailableError(f"{url}: {error}") from None
            raise (PermissionError if _status(error) == 403 else OSError)(
                f"{url}: {error}"
            ) from None
        except _CUT_SHORT as error:
            raise UnavailableError(f"{url}: {error}") from None
        except (BotoCoreError, Boto3Error) as error:
            raise (ConnectionError if is_transient(error) else OSError)(f"{url}: {error}") from None


def is_transient(error: Exception) -> bool:
    """Whether a request to AWS may succeed if it is sent again."""
    if isinstance(error, ClientError):
        return _status(error) >= 500 or _code(error).startswith(_NOT_NOW)
    return isinstance(error, (exceptions.ConnectionError, *_CUT_SHORT))


def _status(error: ClientError) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))


def _code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))
