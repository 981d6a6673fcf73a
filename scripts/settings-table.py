"""Write the table of settings in docs/settings.md from the Settings class."""

from pathlib import Path

from pydantic import BaseModel, ByteSize

from mrcrawl import Settings

HEAD = "| Setting | Default | Meaning |\n|---|---|---|\n"


def shown(value):
    if isinstance(value, ByteSize):
        return value.human_readable().replace(".0", "")
    if isinstance(value, BaseModel):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:,.10g}" if isinstance(value, float | int) else str(value or "")


def table():
    defaults, own = Settings(), list(Settings.__annotations__)
    names = dict.fromkeys(
        [*own, *(n for base in Settings.__bases__[::-1] for n in base.model_fields)]
    )
    about = {name: " ".join(Settings.model_fields[name].description.split()) for name in names}
    return HEAD + "".join(
        f"| `{n}` | {shown(getattr(defaults, n))} | {about[n]} |\n" for n in names
    )


if __name__ == "__main__":
    manual = Path(__file__).parents[1] / "docs/settings.md"
    manual.write_text(manual.read_text().partition(HEAD)[0] + table())
