import argparse
import json
import random
import subprocess
import sys

import documents
import pytest
from documents import URL

from mrcrawl.base.errors import UsageError
from mrcrawl.cli import parse as command
from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.process import supervisor

CAPPED = ParseOptions(parse_memory=300 * 2**20)
PLUGIN = """
import os, signal, time
from mrcrawl.parse import formats

def misbehave(order):
    if order == b"crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if order == b"hang":
        time.sleep(600)
    if order == b"grow":
        bytearray(2**31)
    if order == b"raise":
        raise KeyError("oops")

def matches(body):
    if body.data == b"EARLY crash":
        misbehave(b"crash")
    return body.data.startswith(b"MINE ")

def read(body, draft):
    draft.write(f"process {os.getpid()}")
    misbehave(body.data[5:])

FORMAT = formats.Format("mine", matches, read)
"""


@pytest.fixture(autouse=True, scope="module")
def _new_parser():
    """What other tests had the child load would count against the cap."""
    supervisor.stop()


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """A format installed through its entry point, whose reader does as the body says."""
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(
        "[mrcrawl.formats]\nmine = mine:FORMAT\n"
    )
    monkeypatch.setitem(supervisor._ENVIRONMENT, "PYTHONPATH", str(tmp_path))
    supervisor.stop()
    yield
    supervisor.stop()


def parse(contents, options=CAPPED):
    return list(supervisor.parse_all((Body(URL, data) for data in contents), options))


@pytest.mark.parametrize(
    ("data", "format", "error"),
    [
        (b"MINE crash", "mine", "the parser crashed (Segmentation fault"),
        (b"EARLY crash", "binary", "the parser crashed (Segmentation fault"),
        (b"MINE hang", "mine", "stopped at the time limit of 2 s"),
        (b"MINE grow", "mine", "stopped at the memory limit of 300 MiB"),
        (b"MINE raise", "mine", "KeyError: 'oops'"),
    ],
)
def test_one_bad_body_costs_one_row(plugin, data, format, error):
    options = ParseOptions(2 if b"hang" in data else 60, CAPPED.parse_memory)
    one, two, bad, three = parse([b"<p>one", b"<p>two", data, b"<p>three"], options)

    assert [(d.text, d.parse_error) for d in (one, two, three)] == [
        (text, None) for text in ("one", "two", "three")
    ]
    assert bad.format == format
    assert error in bad.parse_error


def test_one_child_serves_call_after_call_even_if_one_is_abandoned(plugin):
    abandoned = supervisor.parse_all([Body(URL, b"MINE "), Body(URL, b"<p>unread")], CAPPED)
    process = next(abandoned).text

    assert process.startswith("process ")
    assert [document.text for document in parse([b"MINE ", b"<p>next"])] == [process, "next"]
    supervisor.stop()
    assert parse([b"MINE "])[0].text != process


def test_documents_come_in_order_whatever_their_sizes():
    chance = random.Random(2)
    sizes = chance.choices([0, 10, 200_000, 600_000, 1_200_000], [40, 40, 2, 2, 1], k=200)
    texts = [f"{number}{'x' * size}" for number, size in enumerate(sizes)]
    contents = [chance.choice((b"", b"<p>")) + text.encode() for text in texts]
    assert [document.text for document in parse(contents)] == texts


def test_bodies_are_pulled_a_bounded_way_ahead():
    bodies = iter([Body(URL, bytes(400_000))] * 20)
    next(supervisor.parse_all(bodies, CAPPED))
    assert len(list(bodies)) == 17


@pytest.mark.parametrize("format", documents.BUILDERS)
def test_the_child_gives_what_the_reader_gives(format):
    data = documents.BUILDERS[format]()
    assert parse([data], ParseOptions()) == [documents.read(data)]


def test_bombs_are_refused_and_a_sparse_sheet_is_read_under_a_memory_cap():
    padding = b" " * 30_000_000
    members = documents.unzipped(documents.docx())
    members["word/document.xml"] += padding
    archive, package, sheet = parse(
        [
            documents.zipped({"bomb.txt": padding, "notice.txt": "Still read"}),
            documents.zipped(members),
            documents.xlsx({"ZZ1000000": "Far away"}),
        ]
    )

    assert "beyond the limit of 300 to 1" in archive.parse_error
    assert archive.text.endswith("Still read")
    assert "beyond the limit of 300 to 1" in package.parse_error
    assert (sheet.text[-14:], sheet.parse_error) == ("terms\nFar away", None)


def test_mutated_files_never_hang_or_crash_a_reader():
    chance = random.Random(1)
    originals = [documents.doc(), documents.ppt(), documents.rtf()] * 400
    results = parse(documents.mutated(data, chance) for data in originals)
    errors = [document.parse_error for document in results if document.parse_error]

    assert 50 < len(errors) < len(results)
    assert [error for error in errors if "(parse_" in error] == []
    for document in results:
        assert b"\0" not in (document.title + document.text).encode()


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("process.supervisor filenames html.refresh", {"lxml", "turbohtml", "w3lib", "pypdfium2"}),
        (
            "process.worker html.page",
            {"pyarrow", "pydantic", "lxml", "pypdfium2", "openpyxl", "docx"},
        ),
    ],
)
def test_heavy_libraries_are_not_imported_before_they_are_needed(module, unwanted):
    code = (
        "".join(f"import mrcrawl.parse.{name}; " for name in module.split())
        + "import sys; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert unwanted.isdisjoint(loaded)


def run_command(*arguments):
    parser = argparse.ArgumentParser()
    command.configure(parser)
    return command.run(parser.parse_args(map(str, arguments)))


def test_the_command_prints_a_json_line_for_each_file(tmp_path, capsys):
    (tmp_path / "a.xls").write_bytes(documents.html())
    (tmp_path / "b.pdf").write_bytes(b"%PDF-1.4 no more")

    assert run_command("--json", tmp_path / "a.xls", tmp_path / "b.pdf") == 0
    good, bad = map(json.loads, capsys.readouterr().out.splitlines())
    assert (good["source"], good["format"]) == (str(tmp_path / "a.xls"), "html")
    assert (good["links"], good["parse_error"]) == ([documents.ADDRESS], None)
    assert "damaged" in bad["parse_error"]


def test_the_command_names_a_missing_file(tmp_path):
    with pytest.raises(UsageError, match="lost: no such file"):
        run_command(tmp_path / "lost")
