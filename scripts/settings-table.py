"""Write the tables of settings in docs/settings.md from the Settings class."""

from pathlib import Path

from mrcrawl.settings.groups import default_of, groups

HEAD = "| Setting | Default | Meaning |\n|---|---|---|\n"


def table():
    lines = []
    for title, fields in groups().items():
        lines.append(f"| **{title}** | | |")
        for name, field in fields.items():
            about = " ".join(field.description.split())
            lines.append(f"| `{name}` | {default_of(field)} | {about} |")
    return HEAD + "\n".join(lines) + "\n"


if __name__ == "__main__":
    manual = Path(__file__).parents[1] / "docs/settings.md"
    manual.write_text(manual.read_text().partition(HEAD)[0] + table())
