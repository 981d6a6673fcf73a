"""Flags that several commands share. Those for settings are made from the Settings class."""

import argparse
from collections.abc import Collection
from typing import Any, Final, Literal, get_args, get_origin

from mrcrawl.settings import Settings
from mrcrawl.settings.cluster import ClusterSettings

RUNNER_FLAGS: Final = frozenset({"runner", "tasks", *ClusterSettings.model_fields})


def add_store(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", help="a folder, or an hdfs:// or s3:// URI")


def add_settings(parser: argparse.ArgumentParser, only: Collection[str] | None = None) -> None:
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings")
    usual, cluster = (parser.add_argument_group(title) for title in ("settings", "on a cluster"))
    for name, field in Settings.model_fields.items():
        kind = field.annotation
        tables = get_origin(kind) is dict or any(
            hasattr(a, "model_fields") for a in (kind, *get_args(kind)[:1])
        )
        if tables or (only is not None and name not in only):
            continue
        about = " ".join((field.description or "").split()).replace("%", "%%")
        options: dict[str, Any] = {"metavar": name.rpartition("_")[2].upper()}
        if kind is bool:
            options = {"action": argparse.BooleanOptionalAction}
        elif get_origin(kind) is tuple or name == "topic":
            options["action"] = "append"
            about += " May be repeated."
        elif get_origin(kind) is Literal:
            options["metavar"] = "|".join(get_args(kind))
        if field.default and kind is not bool:
            default = field.default
            shown = default.human_readable() if hasattr(default, "human_readable") else default
            about += f" Default: {shown}."
        group = cluster if name in ClusterSettings.model_fields else usual
        flag = f"--{name.replace('_', '-')}"
        group.add_argument(flag, default=argparse.SUPPRESS, help=about, **options)


def given_settings(arguments: argparse.Namespace) -> Settings:
    """`none` takes back a value that the store remembers."""
    given = {k: v for k, v in vars(arguments).items() if k in Settings.model_fields}
    for name, value in given.items():
        if value in ("none", ["none"]):
            given[name] = None if name == "topic" or value == "none" else []
    return Settings(**given)
