"""Each alert with what it would send now, and what it has sent."""

from collections import defaultdict
from typing import Final, NamedTuple

from mrcrawl.alerts.addresses import Alert
from mrcrawl.alerts.ledger import Delivery
from mrcrawl.alerts.messages import Message
from mrcrawl.alerts.notifier import Notifier
from mrcrawl.base.errors import UsageError
from mrcrawl.reports.reader import Store
from mrcrawl.settings import Settings

_TRIAL: Final = "Preview"


class AlertView(NamedTuple):
    alert: Alert
    waiting: list[Message]
    sent: list[Delivery]
    """The latest first."""


class Alerts(NamedTuple):
    views: list[AlertView]
    problems: list[str]


def alerts(store: Store) -> Alerts:
    notifier, waiting = Notifier(store), defaultdict(list)
    for message in notifier.preview():
        waiting[message.alert].append(message._replace(rows=None))
    views = [
        AlertView(alert, waiting[name], notifier.history(name)[::-1])
        for name, alert in notifier.alerts.items()
    ]
    return Alerts(views, notifier.problems)


def trial(store: Store, query: str) -> list[Message]:
    """What an alert with this query would say of the last pass, even if that is the first."""
    rule = {"query": query, "to": {"env": "MRCRAWL_PREVIEW_ONLY"}}
    notifier = Notifier(store, Settings(alerts={_TRIAL: rule}))
    if notifier.problems:
        raise UsageError(notifier.problems[0].removeprefix(f"{_TRIAL}: "))
    passes = len(store.commit.passes)
    return [one._replace(rows=None) for one in notifier.preview(since=passes)] if passes else []
