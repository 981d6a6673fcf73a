"""Flags that several commands share. Those for settings are made from the Settings class."""

import argparse
from collections.abc import Collection
from typing import Any, Final, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from mrcrawl.settings import Settings
from mrcrawl.settings.cluster import ClusterSettings
from mrcrawl.settings.groups import default_of, groups, kind_of

RUNNER_FLAGS: Final = frozenset({"runner", "tasks", *ClusterSettings.model_fields})
_VALUE_NAMES: Final = {
    "FILE": "ca_bundle alert_sheet topic_example hooks mrjob_conf",
    "HH:MM": "daily_at",
    "NAME": "preset node_package",
    "NAME=VALUE": "hadoop_property",
    "N": "revisit_budget",
    "PROGRAM": "browser node_python",
    "REGEX": "include exclude",
    "URL": "proxy",
    "WORDS": "topic keywords",
}
"""What `--help` calls a flag's value, where neither its type nor its last word says it."""


def add_store(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", help="a folder, or an hdfs:// or s3:// URI")


def add_settings(parser: argparse.ArgumentParser, only: Collection[str] | None = None) -> None:
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings")
    for title, fields in groups().items():
        group = parser.add_argument_group(title.lower())
        for name, field in fields.items():
            if not _is_table(field.annotation) and (only is None or name in only):
                flag = f"--{name.replace('_', '-')}"
                group.add_argument(flag, default=argparse.SUPPRESS, **_options(name, field))


def _is_table(kind: Any) -> bool:
    parts = (kind, *get_args(kind)[:1])
    return get_origin(kind) is dict or any(hasattr(part, "model_fields") for part in parts)


def _options(name: str, field: FieldInfo) -> dict[str, Any]:
    kind, about = field.annotation, " ".join((field.description or "").split())
    named = (value for value, names in _VALUE_NAMES.items() if name in names.split())
    metavar = next(named, kind_of(field) or name.rpartition("_")[2].upper())
    options: dict[str, Any] = {"metavar": metavar}
    if kind is bool:
        options = {"action": argparse.BooleanOptionalAction}
        about += " On by default." * field.default
    elif get_origin(kind) is tuple or name == "topic":
        options["action"] = "append"
        about += " May be repeated."
    elif get_origin(kind) is Literal:
        options["metavar"] = "|".join(get_args(kind))
    if field.default and kind is not bool:
        about += f" Default: {default_of(field)}."
    return options | {"help": about.replace("%", "%%")}


def given_settings(arguments: argparse.Namespace) -> Settings:
    """`none` takes back a value that the store remembers, unless it is one of the choices."""
    given = {k: v for k, v in vars(arguments).items() if k in Settings.model_fields}
    for name, value in given.items():
        choices = get_args(Settings.model_fields[name].annotation)
        if value in ("none", ["none"]) and "none" not in choices:
            given[name] = None if name == "topic" or value == "none" else []
    return Settings(**given)
