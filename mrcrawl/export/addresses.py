"""The address of a database server, which may hold a password."""

import re


def is_server(place: str) -> bool:
    return place.startswith(("postgresql://", "postgres://"))


def without_secrets(place: str) -> str:
    """An address without its user, password and parameters. A file's path stays as it is."""
    return re.sub(r"(?s)(?<=//).*@", "", place).partition("?")[0] if "://" in place else place
