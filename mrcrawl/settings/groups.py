"""The order and the words in which `--help` and the manual show the settings."""

from typing import Any, Final, get_args

from pydantic import BaseModel, ByteSize
from pydantic.fields import FieldInfo

from mrcrawl.settings import Settings
from mrcrawl.settings.alerts import AlertSettings
from mrcrawl.settings.cluster import ClusterSettings
from mrcrawl.settings.rank import RankSettings
from mrcrawl.settings.revisits import RevisitSettings
from mrcrawl.settings.topics import TopicSettings
from mrcrawl.settings.values import seconds

_GROUPS: Final = {
    "Everyday": "depth scope contact delay max_pages max_time refresh preset attachments",
    "What to fetch": (
        "include exclude formats assets sitemaps path_ascending skip_waste forgotten "
        "max_path_repeats max_parameters"
    ),
    "When to stop": "rounds max_total_bytes max_host_pages max_host_bytes min_free_disk",
    "Politeness and the network": (
        "delay_factor politeness timeout min_rate max_bytes proxy ca_bundle old_tls hosts"
    ),
    "Reading files": "parse_timeout parse_memory pdf_reader ocr_pages ocr_timeout ocr_memory",
    "Revisits and alerts": " ".join([*RevisitSettings.model_fields, *AlertSettings.model_fields]),
    "Order, topics and ranking": " ".join(
        ["order", *TopicSettings.model_fields, *RankSettings.model_fields]
    ),
    "Site rules, hooks and the browser": (
        "sites fields notices keywords hooks hook_timeout scout browser browser_sandbox "
        "render_timeout"
    ),
    "Runners": "runner tasks threads round_seconds buckets",
    "On a cluster": " ".join(ClusterSettings.model_fields),
}
_TIMES: Final = {"d": 86400, "h": 3600, "m": 60}
_SIZES: Final = {"GiB": 2**30, "MiB": 2**20, "MB": 10**6, "kB": 1000}


def groups() -> dict[str, dict[str, FieldInfo]]:
    """Every setting, under a heading."""
    fields = Settings.model_fields
    return {title: {n: fields[n] for n in names.split()} for title, names in _GROUPS.items()}


def kind_of(field: FieldInfo) -> str | None:
    """`TIME`, `SIZE` or `N`, for the settings that are numbers."""
    options = (field.annotation, *get_args(field.annotation))
    marks = [*field.metadata, *(m for o in options for m in getattr(o, "__metadata__", ()))]
    kinds = [getattr(option, "__origin__", option) for option in options]
    if any(getattr(mark, "func", None) is seconds for mark in marks):
        return "TIME"
    return "SIZE" if ByteSize in kinds else "N" if int in kinds else None


def default_of(field: FieldInfo) -> str:
    """As people type it, such as `1d` or `100MiB`. Empty if there is none."""
    value: Any = field.default
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, int | float):
        return "" if isinstance(value, BaseModel) or field.default_factory else str(value or "")
    kind = kind_of(field)
    units = _TIMES if kind == "TIME" else _SIZES if kind == "SIZE" else {}
    for name, size in units.items():
        if value and not value % size:
            return f"{value // size:g}{name}"
    return f"{value:.10g}{'s' * (kind == 'TIME')}"
