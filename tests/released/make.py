"""Write stores.tar.xz with an installed release. README.md says when, and how to run this."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from town_sites import HALL, LIBRARY, RULES, town

TABLES = "pages urls links hosts seeds fetches changes dead-links".split()
QUERIES = [
    "fern house",
    "灌溉系统",
    "采购 -电梯",
    "title:图书",
    '"250万元"',
    "ZB-0003 OR ZB-0004",
    "format:pdf,docx,xlsx",
    f"site:{LIBRARY} hours OR report",
    "公告 date:2025-03-04..2025-03-06",
]
QUESTIONS = [
    *(["export", "finished", table] for table in TABLES),
    *(["export", "unfinished", table] for table in TABLES),
    ["changes", "finished"],
    ["changes", "finished", "--lists"],
    ["changes", "finished", "--since", "1"],
    ["changes", "finished", "--since", "2025-03-11T12:00:00Z"],
    ["changes", "finished", "--since", "1", "--match", "灌溉, 空调 250万元"],
    ["status", "finished", "--json"],
    ["status", "unfinished", "--json"],
    *(["search", "finished", query, "--json"] for query in QUERIES),
]


def main(program, folder):
    def run(date, *words):
        command = ["faketime", f"{date} 09:00:00", program, *words]
        env = os.environ | {"TZ": "UTC", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
        return subprocess.check_output(command, cwd=folder, env=env, text=True)

    (folder / "rules.toml").write_text(RULES)
    crawl = ["crawl", HALL, LIBRARY, "--config", "rules.toml", "-o"]
    with town(day=1) as sites:
        run("2025-03-10", *crawl, "finished")
        run("2025-03-10", *crawl, "unfinished", "--max-pages", "9")
        sites.day = 2
        run("2025-03-12", *crawl, "finished")
    run("2025-03-13", "rank", "finished")
    run("2025-03-14", "index", "finished")

    answers = {}
    for words in QUESTIONS:
        lines = run("2025-03-15", *words).replace(f"{folder}/", "").splitlines()
        answers["\t".join(words)] = [json.loads(line) for line in lines]
    (folder / "answers.json").write_text(json.dumps(answers, ensure_ascii=False, indent=1))

    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(Path(__file__).with_name("stores.tar.xz"), "w:xz") as archive:
        archive.add(folder / "answers.json", "answers.json", filter=anonymous)
        for name in ("finished", "unfinished"):
            shutil.rmtree(folder / name / "logs")
            archive.add(folder / name, name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch).resolve())
