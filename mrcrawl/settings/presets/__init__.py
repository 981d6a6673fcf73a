"""Presets: settings files that lie beneath the user's own, and hold what a trade knows."""

from pathlib import Path
from typing import Final

_FOLDER: Final = Path(__file__).parent


def shipped() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.toml"))


def named(preset: str) -> str:
    """A shipped preset's name, or else the absolute path of the user's file."""
    if (name := preset.strip().lower()) in shipped():
        return name
    if "/" not in preset and "." not in preset:
        raise ValueError(
            f"there is no preset {preset!r}. Name {' or '.join(shipped())}, or a .toml file"
        )
    return str(Path(preset).expanduser().absolute())


def file_of(preset: str) -> Path:
    return Path(preset) if "/" in preset else _FOLDER / f"{preset}.toml"
