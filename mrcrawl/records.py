"""The rows of the store's tables. Times are seconds since the epoch, and UTC in Parquet."""

from enum import IntEnum, StrEnum
from typing import Annotated, Final, NamedTuple

Time = Annotated[float, "timestamp"]


class State(StrEnum):
    WAITING = "waiting"
    DONE = "done"
    REDIRECTED = "redirected"
    GONE = "gone"
    FAILED = "failed"
    BLOCKED = "blocked"
    SKIPPED = "skipped"


class Outcome(StrEnum):
    OK = "ok"
    UNCHANGED = "unchanged"
    REDIRECT = "redirect"
    NOT_FOUND = "not found"
    TRANSIENT = "transient"
    PERMANENT = "permanent"
    BLOCKED = "blocked"


class Cause(StrEnum):
    """What is wrong, as a code. Code goes by this; the `reason` beside it is for people."""

    ERROR = "error"
    """Any failure that has no code of its own: no answer, a 5xx, a hook's error."""
    DISALLOWED = "disallowed"
    PRIVATE_ADDRESS = "private address"
    REFUSED = "refused"
    """A status such as 403 or 429."""
    CHALLENGE = "challenge"
    EMPTY = "empty"
    """An empty answer where there was a page."""
    LOGGED_OUT = "logged out"
    LOOP = "redirect loop"
    TOO_DEEP = "too deep"
    ON_TRIAL = "on trial"
    """It waits for what a few URLs of its shape will show."""
    WASTE = "waste"
    """Those were all waste."""
    OTHER_FORMAT = "other format"
    """Its download was broken off, since `formats` does not name what it is."""
    RESPELT = "respelt"
    """It is to be tried in another spelling."""
    LOGIN_FORM = "login form"
    """A login form where there was no page. It may be just the site's login page."""
    LOGIN_WALL = "login wall"
    """One where there was a page."""
    CODE_PAGE = "code page"
    """A form or captcha in place of a file."""
    SAYS_MISSING = "says missing"
    """This and the next two are what a page with status 200 says in words."""
    SAYS_DOWN = "says down"
    SAYS_REFUSED = "says refused"


FAILURES: Final = (
    Cause.ERROR,
    Cause.DISALLOWED,
    Cause.PRIVATE_ADDRESS,
    Cause.REFUSED,
    Cause.CHALLENGE,
    Cause.EMPTY,
    Cause.LOGGED_OUT,
    Cause.LOGIN_WALL,
    Cause.CODE_PAGE,
)
"""The causes of a try that brought no final answer."""


class Gap(StrEnum):
    """What a page holds that could not be had. Its site's health is then `incomplete`."""

    SHELL = "shell"
    """Scripts would fill it."""
    NO_ENTRIES = "no entries"
    """It is a list, but has no entries, and does not say that it is empty."""
    PAGER = "pager"
    """It has a pager that could not be turned."""
    DEAD_ENTRIES = "dead entries"
    """Its entries lead nowhere without a script."""
    DEAD_FILES = "dead files"
    """It offers a file whose link leads nowhere without a script."""
    CATEGORIES = "categories"
    """A drop-down menu narrows its list, and the other choices have no address."""
    ALL_NEW = "all new"
    """Paging stopped here, though every entry was new."""
    MISFIT = "misfit"
    """A site rule that reads it no longer fits."""
    SCAN = "scan"
    """It has scanned pages, and there was no OCR to read them."""
    MAYBE_MORE = "maybe more"
    """Scripts may add to it. That is worth a browser's look, but no fault by itself."""


class Attachment(IntEnum):
    """Whether pages link to a URL as their document. Of several links, the highest counts."""

    NO = 0
    FOREIGN = 1
    """It is on another registered domain than the page."""
    OWN = 2
    """It is on the page's registered domain, or a download link redirects to it."""


class Likeness(StrEnum):
    """Why a page is a copy. Each is the column of the URL table that names such an original."""

    CANONICAL = "canonical_copy_of"
    NEAR = "near_copy_of"
    SAME = "exact_copy_of"


class URLInfo(NamedTuple):
    """All that is known of one URL."""

    url: str
    host: str
    state: str = State.WAITING
    reason: str | None = None
    http_status: int | None = None
    depth: int = 0
    parent: str | None = None
    """The page whose link is on the shortest path from a seed."""
    seed: str | None = None
    score: float = 0.0
    found_at: Time | None = None
    attempts: int = 0
    """Tries in the latest pass that fetched it."""
    fetched_at: Time | None = None
    """The last try that got a final answer."""
    next_fetch_at: Time | None = None
    """A pass that starts after this fetches it again."""
    due_at: Time | None = None
    """Set only while it is queued in the current pass."""
    anchor: str | None = None
    redirect_to: str | None = None
    redirected_from: str | None = None
    """The URL that `parent` links to, if redirects lead from there to here."""
    hops: int = 0
    """Links in a row that cost no depth, on the way here."""
    seeded: bool = False
    """A seed, or where one redirects to."""
    needed: bool = False
    """A sitemap or asset, which `include` and a prefix scope do not hold back."""
    paged: bool = False
    """A pager leads here, so it is fetched again only when the page before it has news."""
    detour: int = 0
    """The fewest off-topic pages in a row on a way here."""
    acts: int = 0
    """1 if any link here is of the kind `action`, -1 if all are `scripted`: the most of them."""
    trusted: bool = False
    """It is the user's seed, or private pages lead here from one. Its address may be private."""
    private: bool = False
    """It was fetched from a private address."""
    etag: str | None = None
    last_modified: str | None = None
    digest: str | None = None
    record_id: str | None = None
    """Names the current body, in the WARC file and in the pages table."""
    record_at: Time | None = None
    warc_file: str | None = None
    warc_offset: int | None = None
    warc_length: int | None = None
    format: str | None = None
    """Set only if the URL has a current page."""
    parse_error: str | None = None
    text_digest: str | None = None
    duplicate_of: str | None = None
    listing: bool = False
    """A list, feed or sitemap, on which new links appear."""
    first_fetched_at: Time | None = None
    visits: int = 0
    changes: int = 0
    """Visits that found it changed."""
    interval: float | None = None
    """Seconds from the last visit to the next."""
    cause: str | None = None
    gap: str | None = None
    attachment: int = Attachment.NO.value
    foreign_files: int = 0
    """How many attachments its main text has on other registered domains."""
    foreign_file: str | None = None
    """The first of those."""
    turns: int = 0
    """Links of a pager in a row, on the way here."""
    unordered: bool = False
    """A page of a list whose newest entries do not come first, so any page may have one."""
    nofollow: bool = False
    """The link on the shortest path says so."""
    noindex: bool = False
    canonical: str | None = None
    """Set only if the page names another URL than its own."""
    checksum: int | None = None
    """Of its text, whatever the order of its parts."""
    current_until: Time | None = None
    """The time in the page's field that `expires`; without a zone, the latest that it can be."""
    scouted: str | None = None
    """Why its gap stays, as its site rule or the scout has found."""
    family: str | None = None
    """What its main text has in common with its near copies."""
    canonical_copy_of: str | None = None
    near_copy_of: str | None = None
    exact_copy_of: str | None = None
    """`duplicate_of` is the first of these three that is set."""
    spelling: str | None = None
    """What is asked for, if the site writes it otherwise than `url`."""
    published_at: Time | None = None
    """The start of the day that its page gives as its date."""


class HTMLPage(NamedTuple):
    """One version of a page or document, of any format."""

    url: str
    title: str
    text: str
    main_text: str
    format: str
    content_type: str | None
    charset: str | None
    language: str | None
    published: str | None
    filename: str | None
    parent: str | None
    depth: int
    fetched_at: Time
    size: int
    digest: str
    duplicate_of: str | None
    scanned: bool
    truncated: bool
    parse_error: str | None
    relevance: float | None
    keywords: str | None
    """The topic's words that it holds, between commas."""
    fields: str | None
    """What site rules have found in it, as a JSON object."""
    record_id: str
    warc_file: str
    warc_offset: int
    warc_length: int
    raw_title: str | None = None
    """The title element or file property. None in a row of 0.1.0, whose `title` is that."""
    author: str | None = None
    description: str | None = None
    canonical: str | None = None
    noindex: bool = False
    opt_out: str | None = None
    """The uses that the site refuses, such as `noai` or `ai-train=no`, between commas."""
    ocr: bool = False
    """Some of its text was read from pictures."""
    evidence: str | None = None
    """The passage that each typed field came from, as a JSON object."""


class PageLink(NamedTuple):
    """A link on the current version of a page. A row with no target says that it has none."""

    source: str
    target: str | None = None
    anchor: str = ""
    nofollow: bool = False
    kind: str = "link"
    boilerplate: bool = False
    modified_at: Time | None = None
    follow: bool = True
    """False if the page as a whole asks that its links not be followed."""
    private: bool = False
    """The source came from a private address."""
    share: float = 1.0
    """One over the number of links on the page."""
    score: float = 0.0
    """How likely the target is to be on topic."""
    off_topic: bool = False
    """The source is off topic."""
    attachment: bool | None = None
    spelling: str | None = None
    """The target as the page wrote it, if that differs or may expire."""
    weight: float = 1.0
    """Its share of the importance of the blocks that it stands in."""


class Fetch(NamedTuple):
    """One try at one URL."""

    url: str
    host: str
    pass_number: int
    fetched_at: Time
    outcome: str
    reason: str | None = None
    http_status: int | None = None
    seconds: float = 0.0
    size: int = 0
    location: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    private: bool = False
    digest: str | None = None
    record_id: str | None = None
    warc_file: str | None = None
    warc_offset: int | None = None
    warc_length: int | None = None
    cause: str | None = None
    gap: str | None = None
    scouted: str | None = None
    spelling: str | None = None
    """That of the URL's row at the time."""


class Host(NamedTuple):
    """What politeness needs to know of a host."""

    host: str
    answered_at: Time | None = None
    seconds: float = 0.0
    """A moving average of its response times."""
    last_seconds: float = 0.0
    crawl_delay: float = 0.0
    """The longest that any of its ports and schemes asks for."""
    delay_origin: str | None = None
    """Whose robots.txt that is in."""
    delay_read_at: Time | None = None
    hold_until: Time | None = None
    """No request before this, in any run: Retry-After, or the pause of a host of its domain."""
    public: bool = False
    """It has answered from a public address."""
    run: str | None = None
    """The run that the next seven fields belong to."""
    backoff: float = 0.0
    errors: int = 0
    """Different URLs in a row that failed."""
    silences: int = 0
    """Requests in a row that got no answer at all."""
    rest_until: Time | None = None
    down: bool = False
    """The whole host seems to fail, for a cause that may pass. It holds for the pass."""
    last_error: str | None = None
    cause: str | None = None
    """Of the last error."""
    pass_number: int = 0
    """The pass that the next three fields belong to."""
    pass_pages: int = 0
    pass_bytes: int = 0
    turned_away: str | None = None
    """Signs of a lost session: a JSON object that counts pages by where they led."""
    served_pass: int = 0
    """The last pass in which it gave an answer below 500. Only its first may be robots.txt."""
    server: str | None = None
    """What it shares its pause with in that run: itself, its domain or its address."""
    pass_scouted: int = 0
    """How many of its pages the scout has looked at in the pass."""
    replied_at: Time | None = None
    reply_seconds: float = 0.0
    """These two are like `answered_at` and `seconds`, but leave out requests that got no answer."""


class Server(NamedTuple):
    """A registered domain or an address, whose hosts share one pause."""

    name: str
    answered_at: Time
    ready_at: Time


class Robots(NamedTuple):
    """An origin's robots.txt, or how far the search for it has come."""

    origin: str
    host: str
    text: str | None = None
    fetched_at: Time | None = None
    private: bool = False
    """The last answer came from a private address."""
    location: str | None = None
    """Where a redirect says to ask next."""
    redirects: int = 0
    run: str | None = None
    """The run that the fields below belong to."""
    failures: int = 0
    error: str | None = None
    cause: str | None = None
    retry_at: Time | None = None
    signals: str | None = None
    """What the last copy said of uses, as a robots.txt of its own. It outlasts `text`."""
    sitemap: str | None = None
    """What asking for /sitemap.xml has found, in any run: an address, or nothing if empty."""
    missing_page: str | None = None
    """The text of the page that an address which cannot exist has got, if one was asked for."""


class Root(NamedTuple):
    """A seed's host and folder. Together the roots define the scope."""

    prefix: str
    host: str


class Injected(NamedTuple):
    """A seed, kept apart from the URL table since no WARC file could bring it back."""

    url: str
    host: str
    score: float


class Text(NamedTuple):
    """A page that has a certain main text. A row with no URL says that none has it any more."""

    digest: str
    """Of the text, or of its family."""
    url: str | None = None
    duplicate_of: str | None = None
    text_digest: str | None = None
    lines: str | None = None
    """These two are set in a family, from the page's fingerprint."""
    canonical: str | None = None
    published: str | None = None
    title_figures: str | None = None


class Cookies(NamedTuple):
    host: str
    domain: str
    jar: str
    """JSON."""


class Learnt(NamedTuple):
    """A site rule that the crawl has learnt. A row with no rule says that it is dropped."""

    name: str
    """The host, a space, and what the rule is about."""
    host: str
    rule: str | None = None
    """Its keys, as in a settings file, in a JSON object."""
    evidence: str = ""
    learnt_at: Time = 0.0
    memo: str | None = None
    """A JSON object in which its learner keeps count, as of tries or samples."""


class Change(NamedTuple):
    """A page has appeared, changed or gone."""

    url: str
    host: str
    change: str
    """`new`, `changed` or `gone`; `delisted` or `relisted`; or `noise`, which is only evidence."""
    pass_number: int
    fetched_at: Time
    record_id: str | None
    """The version after the change, in the pages table."""
    previous_id: str | None
    """The version before it."""
    cause: str | None = None
    """Set if the version after it is an error page."""
    reason: str | None = None
    """Why it is taken for one. For an entry that has left a list or come back, that list."""
    edits: str | None = None
    """The places that differ, in JSON. None if no versions were compared."""
    entries: str | None = None
    """A list's entries before and after, in JSON, if they differ."""


class Trouble(NamedTuple):
    """What was wrong with a site when a pass ended. A row with no URL hides its key's others."""

    key: str
    """The pass, and the host of the URL."""
    pass_number: int
    url: str | None = None
    """The least of the URLs that showed it. It may be on another host, as an attachment is."""
    host: str = ""
    health: str = ""
    cause: str = ""
    reason: str | None = None
    """That of the URL."""
    target: str | None = None
    """The link on that URL's page that was not followed."""
    urls: int = 0
    out_of: int = 0
    """The host's seeds or pages among which those URLs were, if that matters."""
    seeded: bool = False
    """It is the trouble of this seed alone."""


class Problem(NamedTuple):
    """A reason for which URLs have no page, or no fresh one."""

    state: str
    reason: str
    url: str
    """The least of them."""
    urls: int = 1


class Rank(NamedTuple):
    url: str
    inlinks: int
    pagerank: float
    hub: float
    authority: float


class SiteRank(NamedTuple):
    host: str
    siterank: float


class Replay(NamedTuple):
    """A page whose stored links must be followed again, because a better path reached it."""

    url: str


class Claim(NamedTuple):
    """A page whose text is to be compared with that of its canonical page."""

    url: str


class Copy(NamedTuple):
    """A page has become a copy of another, or is one no longer."""

    url: str
    host: str
    digest: str
    duplicate_of: str | None
    likeness: str = Likeness.SAME.value


class Outlink(NamedTuple):
    """A link as the frontier sees it. The fields mean what they do in URLInfo."""

    url: str
    host: str
    depth: int = 0
    parent: str | None = None
    seed: str | None = None
    score: float = 0.0
    anchor: str | None = None
    redirected_from: str | None = None
    hops: int = 0
    seeded: bool = False
    needed: bool = False
    trusted: bool = False
    paged: bool = False
    turns: int = 0
    detour: int = 0
    acts: int = 0
    loops: bool = False
    """A chain of redirects has come back here, which may have been to set a cookie."""
    modified_at: Time | None = None
    """The target is due if it was last fetched before this, and before the pass was opened."""
    attachment: int = Attachment.NO.value
    nofollow: bool = False
    spelling: str | None = None


class Parsed(NamedTuple):
    """What the URL table keeps of a parsed body. The fields mean what they do in URLInfo."""

    url: str
    host: str
    format: str | None = None
    reason: str | None = None
    cause: str | None = None
    parse_error: str | None = None
    text_digest: str | None = None
    listing: bool = False
    unordered: bool = False
    gap: str | None = None
    foreign_files: int = 0
    foreign_file: str | None = None
    noindex: bool = False
    canonical: str | None = None
    checksum: int | None = None
    published_at: Time | None = None
    current_until: Time | None = None
    family: str | None = None
    changed: bool = False
    """It differs from the version before in more than counters, clocks and the like."""
