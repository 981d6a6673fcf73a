"""A store in an S3 bucket, reached with the credentials and endpoint that boto3 finds."""

import errno
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import IO, Any, Final

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from mrcrawl.base.errors import UsageError
from mrcrawl.store.remote import RemoteStorage
from mrcrawl.store.storage import Entry

_CONFIG: Final = Config(
    connect_timeout=10, retries={"mode": "standard", "max_attempts": 5}, max_pool_connections=32
)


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
        with self._errors(""):
            return str(self._headers().get("x-amz-bucket-region", self._client.meta.region_name))

    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes:
        if length == 0:
            self._size(path)
            return b""
        last = "" if length is None else offset + length - 1
        span = {"Range": f"bytes={offset}-{last}"} if offset or length else {}
        with self._errors(path):
            try:
                return bytes(self._client.get_object(**self._at(path), **span)["Body"].read())
            except ClientError as error:
                if _code(error) == "InvalidRange":
                    return b""
                raise

    def publish(self, path: str, data: bytes) -> None:
        mark = {"writer": uuid.uuid4().hex}
        with self._errors(path):
            try:
                self._client.put_object(**self._at(path), Body=data, IfNoneMatch="*", Metadata=mark)
            except ClientError as error:
                if _code(error) not in ("PreconditionFailed", "ConditionalRequestConflict"):
                    raise
                # A put whose answer was lost is sent again, and then meets its own file.
                if self._client.head_object(**self._at(path))["Metadata"] != mark:
                    raise FileExistsError(errno.EEXIST, "File exists", self._url(path)) from None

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
        with self._errors(path):
            self._client.delete_object(**self._at(path))
            for page in filter(None, self._pages(path)):
                keys = {"Objects": [{"Key": item["Key"]} for item in page], "Quiet": True}
                answer = self._client.delete_objects(Bucket=self.bucket, Delete=keys)
                if refused := answer.get("Errors"):
                    raise OSError(f"s3://{self.bucket}/{refused[0]['Key']}: {refused[0]['Code']}")

    def _upload(self, path: str, file: IO[bytes]) -> None:
        file.seek(0)
        with self._errors(path):
            self._client.upload_fileobj(file, **self._at(path))

    def _size(self, path: str) -> int:
        with self._errors(path):
            return int(self._client.head_object(**self._at(path))["ContentLength"])

    def _now(self) -> float:
        with self._errors(""):
            return parsedate_to_datetime(self._headers()["date"]).timestamp()

    def _headers(self) -> dict[str, str]:
        """The headers of the least request that a policy limited to this folder allows."""
        answer = self._client.list_objects_v2(Bucket=self.bucket, Prefix=self._prefix, MaxKeys=1)
        return dict(answer["ResponseMetadata"]["HTTPHeaders"])

    def _pages(self, folder: str) -> Iterator[Any]:
        prefix = self._prefix + (f"{folder.rstrip('/')}/" if folder else "")
        with self._errors(folder):
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.bucket, Prefix=prefix):
                yield page.get("Contents", [])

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
            denied = error.response["ResponseMetadata"].get("HTTPStatusCode") == 403
            raise (PermissionError if denied else OSError)(f"{url}: {error}") from None
        except (BotoCoreError, Boto3Error) as error:
            raise OSError(f"{url}: {error}") from None


def _code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))
