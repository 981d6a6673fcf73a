"""Every setting, with its type, default and meaning. A name is also a flag and a TOML key."""

import re
from typing import Annotated, Any, Final, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    ValidationError,
    model_validator,
)

from mrcrawl.base.errors import UsageError
from mrcrawl.settings.alerts import AlertSettings
from mrcrawl.settings.cluster import ClusterSettings
from mrcrawl.settings.rank import RankSettings
from mrcrawl.settings.revisits import RevisitSettings
from mrcrawl.settings.rules import RuleSettings
from mrcrawl.settings.topics import TopicSettings
from mrcrawl.settings.values import (
    Duration,
    EachHostOnce,
    File,
    Folded,
    HeaderText,
    HostName,
    Patterns,
    Section,
    describe,
    listed,
)
from mrcrawl.settings.values import Secret as Secret

RUN_ONLY: Final = frozenset(
    {"rounds", "max_pages", "max_time", "max_total_bytes", "refresh", "cluster_id"}
)
"""Settings that bound one run. The store remembers all others for the next."""

MOST_BUCKETS: Final = 8192

Order = Literal["bfs", "dfs", "opic", "topic", "inlinks", "pagerank", "authority", "siterank"]
_ENDINGS: Final = {"htm": "html", "txt": "text", "csv": "text", "rss": "feed", "mht": "mhtml"}
_SECRET_HEADER: Final = re.compile(r"auth|cookie|token|key|secret|session|passw", re.IGNORECASE)


def _without_password(proxy: str | Secret | None) -> str | Secret | None:
    if isinstance(proxy, str) and "@" in proxy:
        raise ValueError('a proxy with a password is a secret: write { env = "VARIABLE" }')
    return proxy


def _format_names(value: Any) -> Any:
    """Take them between commas, in any letter case, and as file endings."""
    if not isinstance(value := listed(value), list | tuple):
        return value
    words = re.findall(r"[^\s,;.*，]+", ",".join(map(str, value)).lower())
    return () if "all" in words else tuple(dict.fromkeys(_ENDINGS.get(w, w) for w in words))


class HostSettings(Section):
    """Settings for one named host."""

    delay: Duration | None = None
    """Replaces `delay` for this host."""
    max_pages: int | None = Field(default=None, ge=0)
    """Replaces `max_host_pages`."""
    max_total_bytes: ByteSize | None = None
    """Replaces `max_host_bytes`."""
    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], HeaderText | Secret] = Field(
        default_factory=dict
    )
    """Further request headers."""
    username: str | None = None
    """For basic authentication."""
    password: Secret | None = None
    """For basic authentication."""
    cookies: File | None = None
    """A browser's cookies.txt. Only its cookies for this host are used."""
    old_tls: bool | None = None
    """Replaces `old_tls` for this host."""
    allow_private: bool = False
    """Allow a private address, whatever led to this host."""
    ignore_nofollow: bool = False
    """Follow the links of pages that say `nofollow`. For a site of your own."""

    @property
    def has_credentials(self) -> bool:
        """Whether the host is asked as a user, so that its pages may be private."""
        secret = any(isinstance(value, Secret) for value in self.headers.values())
        return bool(self.cookies or self.username is not None or secret)

    @model_validator(mode="after")
    def _keeps_secrets_out(self) -> Self:
        for name, value in self.headers.items():
            if isinstance(value, str) and _SECRET_HEADER.search(name):
                raise ValueError(f'the header {name} is a secret: write {{ env = "VARIABLE" }}')
        if self.password and self.username is None:
            raise ValueError("a password needs a username")
        return self


_NO_HOST_SETTINGS: Final = HostSettings.model_construct()


class Settings(
    AlertSettings, ClusterSettings, RevisitSettings, TopicSettings, RankSettings, RuleSettings
):
    """What to crawl, and how. Only what is given replaces a store's earlier settings."""

    depth: int = Field(default=3, ge=0, le=1_000_000)
    """Most links between a seed and a page. Seeds are at depth 0, and a redirect costs none."""
    scope: Annotated[Literal["host", "domain", "prefix", "any"], Folded] = "host"
    """Stay on the seeds' hosts, their registered domains, below their folders, or go anywhere."""
    include: Patterns = ()
    """Follow only links that match one of these regular expressions. Seeds need not match."""
    exclude: Patterns = ()
    """Fetch no URL that matches one of these regular expressions."""
    forgotten: Patterns = ()
    """What `mrcrawl forget` has removed, and keeps out. `none` lets it all in again."""
    attachments: Annotated[Literal["site", "any", "none"], Folded] = "site"
    """Fetch a page's documents from its registered domain, from any host, or not at all."""
    formats: Annotated[tuple[str, ...], BeforeValidator(_format_names)] = ()
    """Keep only these formats, such as html,pdf, and break off other downloads. By default all."""
    sitemaps: bool = True
    """Read the sitemaps that a seed host's robots.txt names, or else its /sitemap.xml."""
    assets: bool = False
    """Also fetch images, styles and scripts, for a complete copy."""
    path_ascending: bool = False
    """Also try the folders above each page: for /a/b/c.html, /a/b/ and /a/."""
    order: Annotated[Order | None, Folded] = None
    """What is fetched first: bfs (the default), dfs, opic, topic, or by a score of `rank`."""
    skip_waste: bool = True
    """Skip the URLs of a shape whose samples were all waste, such as edit views or sort orders."""
    max_path_repeats: int = Field(default=3, ge=1)
    """A URL that holds one path segment or parameter more often than this is a trap."""
    max_parameters: int = Field(default=30, ge=0)
    """A URL with more query parameters than this is a trap."""

    rounds: int | None = Field(default=None, ge=0)
    """Stop this run after so many rounds."""
    max_pages: int | None = Field(default=None, ge=0)
    """Stop this run after so many pages."""
    max_time: Duration | None = None
    """Stop this run's downloads after so long, such as 90s, 30m or 2h."""
    max_total_bytes: ByteSize | None = None
    """Start no download after this run has received so much, such as 500MB."""
    max_host_pages: int | None = Field(default=None, ge=0)
    """Most pages from one host in a pass."""
    max_host_bytes: ByteSize | None = None
    """Start no download from a host that has sent so much in this pass."""
    refresh: bool = False
    """Make every URL due, however recently it was fetched."""

    delay: Duration = 1.0
    """Pause after each answer before the same host is asked again."""
    delay_factor: float = Field(default=0.0, ge=0, le=1000)
    """Also pause for this multiple of the last response time. Heritrix uses 5, Mercator 10."""
    politeness: Annotated[Literal["host", "domain", "ip"], Folded] = "host"
    """Keep one request at a time, and the pause, for each host, registered domain or address."""
    contact: HeaderText | None = None
    """A URL or e-mail address where site owners can reach you, sent in User-Agent."""
    timeout: Duration = Field(default=30.0, gt=0)
    """Time allowed for a response to start, and for its body to lag behind `min_rate`."""
    min_rate: ByteSize = Field(default=ByteSize(10_000), gt=0)
    """A body that keeps up so many bytes a second is given the time that it needs."""
    max_bytes: ByteSize = Field(default=ByteSize(100 * 2**20), gt=0)
    """A longer body is cut here and marked as cut, before and after decompression."""
    proxy: Annotated[str | Secret | None, AfterValidator(_without_password)] = None
    """An HTTP proxy for all requests, in place of http_proxy and https_proxy."""
    ca_bundle: File | None = None
    """A PEM file of certificate authorities to trust beside the usual ones."""
    old_tls: bool = False
    """Allow TLS 1.0 and ciphers that browsers refuse. The certificate is still verified."""
    hosts: Annotated[dict[HostName, HostSettings], EachHostOnce] = Field(default_factory=dict)
    """Settings for named hosts."""

    parse_timeout: Duration = Field(default=60.0, gt=0)
    """Time allowed for parsing one file."""
    parse_memory: ByteSize = Field(default=ByteSize(2**30), ge=128 * 2**20)
    """Memory allowed for parsing one file."""
    pdf_reader: Annotated[Literal["pdfium", "pdfminer"], Folded] = "pdfium"
    """The first reader of PDF files. With pdfium, pdfminer still reads what comes out garbled."""
    ocr_pages: int = Field(default=100, ge=0)
    """Most scanned pages of one file that OCR reads, if the extra `ocr` is installed. 0 is off."""
    ocr_timeout: Duration = Field(default=300.0, gt=0)
    """Time allowed for the OCR of one file, on top of `parse_timeout`."""
    ocr_memory: ByteSize = Field(default=ByteSize(2**31), ge=128 * 2**20)
    """Memory allowed for the OCR process."""

    runner: Annotated[Literal["local", "inline", "hadoop", "emr"], Folded] = "local"
    """Where jobs run: on all cores, in this process, on Hadoop or on EMR."""
    tasks: int | None = Field(default=None, ge=1, le=4096)
    """How many tasks run at once. By default the runner decides."""
    threads: int = Field(default=400, ge=1, le=4096)
    """Most requests at once in one download task."""
    round_seconds: Duration | None = Field(default=None, gt=0)
    """How long a round downloads. By default 10 s locally, and 300 s on a cluster."""
    buckets: int | None = Field(default=None, ge=1, le=MOST_BUCKETS)
    """The fewest parts of each table; by default two a task. They double as the store grows."""
    min_free_disk: ByteSize = ByteSize(100 * 2**20)
    """Stop cleanly when a store on disk has less room than this."""

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise UsageError(describe(error)) from None

    @property
    def fetch_order(self) -> Order:
        return self.order or ("topic" if self.has_topic else "bfs")

    @property
    def attachment_depth(self) -> int:
        """A depth that was given binds everything. The default parts no page from its files."""
        return self.depth + ("depth" not in self.model_fields_set)

    @property
    def caps_downloads(self) -> bool:
        """Whether a run may end with URLs left that it could have fetched."""
        caps = [self.max_pages, self.max_total_bytes, self.max_host_pages, self.max_host_bytes]
        caps += [cap for h in self.hosts.values() for cap in (h.max_pages, h.max_total_bytes)]
        return any(cap is not None for cap in [*caps, self.max_time])

    def for_host(self, host: str) -> HostSettings:
        return self.hosts.get(host, _NO_HOST_SETTINGS)

    def given(self) -> dict[str, Any]:
        """The settings that were given rather than left to their defaults, as JSON values."""
        return self.model_dump(mode="json", exclude_unset=True, by_alias=True)
