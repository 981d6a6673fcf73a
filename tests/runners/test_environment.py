"""What is packed for the nodes, and how the launcher refuses a node that does not fit."""

import importlib
import io
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from mrcrawl.base.errors import UsageError
from mrcrawl.runners import cluster, environment
from mrcrawl.runners.failures import diagnose
from mrcrawl.settings.files import read_settings


def install(site, name, files, **metadata):
    """Lay a distribution out as pip does."""
    info = site / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    requires = "".join(f"Requires-Dist: {need}\n" for need in metadata.pop("requires", ()))
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requires}")
    for file, text in metadata.items():
        (info / file.replace("_txt", ".txt").replace("_json", ".json")).write_text(text)
    for file in files:
        (site / file).write_text("VALUE = 1\n")
    listed = [*files, *(f"{info.name}/{path.name}" for path in info.iterdir())]
    (info / "RECORD").write_text("".join(f"{file},,\n" for file in listed))


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """An editable plug-in that needs one library, beside a library that nothing needs."""
    source = tmp_path / "source/odt_reader"
    source.mkdir(parents=True)
    (source / "__init__.py").write_text("import zipper\n")
    (source / ".env").write_text("PASSWORD=1")
    install(tmp_path / "site", "zipper", ["zipper.py"])
    install(tmp_path / "site", "unrelated", ["unrelated.py"])
    install(
        tmp_path / "site",
        "odt_plug_in",
        [],
        requires=["zipper", 'unrelated; extra == "more"'],
        entry_points_txt="[mrcrawl.formats]\nodt = odt_reader:read\n",
        direct_url_json='{"dir_info": {"editable": true}}',
    )
    for folder in ("site", "source"):
        monkeypatch.syspath_prepend(tmp_path / folder)
    importlib.invalidate_caches()
    return source


def test_plug_ins_are_packed_with_what_they_need_and_nothing_else(plug_in):
    code, libraries = environment.archives()

    assert {"mrcrawl/mapreduce/job.py", "mrcrawl/jobs/download.py", "odt_reader/__init__.py"} < {
        *code.members
    }
    assert b"odt_reader:read" in code.members["odt_plug_in-1.0.dist-info/entry_points.txt"]
    assert "odt_reader/.env" not in code.members
    packed = {name.removeprefix("modules.zip/").partition("/")[0] for name in libraries.members}
    assert {"zipper.py", "mrjob", "pyarrow", "hdfs", "botocore", "tantivy", "rjieba"} < packed
    assert not {"unrelated.py", "pytest", "moto", "playwright"} & packed


def test_an_archive_is_renamed_only_when_what_it_holds_changes(plug_in):
    code, libraries = environment.archives(["unrelated"])
    before = code.file_name(), libraries.file_name()
    assert "unrelated.py" in libraries.members

    (plug_in / "__init__.py").write_text("import zipper  # edited\n")

    assert code.file_name() != before[0]
    assert libraries.file_name() == before[1]


def test_a_package_that_is_not_installed_is_named(monkeypatch):
    monkeypatch.setattr(environment, "_plug_ins", lambda: ["no-such-package"])

    with pytest.raises(UsageError, match="no-such-package"):
        environment.archives()


def test_packed_bytecode_is_used_after_unpacking(tmp_path):
    (tmp_path / "module.py").write_text("VALUE = 1\n")
    packed = environment.Archive("a", {"module.py": tmp_path / "module.py"}).pack()
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        tar.extractall(tmp_path / "node", filter="data")

    command = [sys.executable, "-SBv", "-c", "import module"]
    said = subprocess.run(command, cwd=tmp_path / "node", capture_output=True, text=True).stderr

    assert f"code object from '{tmp_path}/node/__pycache__/module." in said


def test_a_library_that_the_user_names_is_packed_whole():
    def services(*packages):
        members = environment.archives(packages)[1].members
        return {name.split("/")[2] for name in members if name.startswith("botocore/data/")}

    assert "s3" in services()
    assert "sqs" in services("boto3") - services()


@pytest.mark.hadoop
def test_every_module_loads_from_the_packed_libraries_alone(tmp_path):
    """Too slow for every day, as it packs and unpacks them all."""
    for archive in environment.archives():
        with tarfile.open(fileobj=io.BytesIO(archive.pack())) as tar:
            tar.extractall(tmp_path / archive.name, filter="data")
    program = (
        "import importlib, pkgutil, zoneinfo, mrcrawl\n"
        "extra = 'adbc_driver_manager apprise duckdb cv2 onnxruntime rapidocr playwright'.split()\n"
        "for module in pkgutil.walk_packages(mrcrawl.__path__, 'mrcrawl.'):\n"
        "    try: module.name.endswith('__main__') or importlib.import_module(module.name)\n"
        "    except ModuleNotFoundError as error: assert error.name in extra, error\n"
        "mrcrawl.store.s3.S3Storage('s3://bucket')\n"
        "zoneinfo.reset_tzpath([]); print(zoneinfo.ZoneInfo('Asia/Shanghai'))"
    )
    command = ["sh", environment.LAUNCHER, sys.executable, "-S", "-c", program]

    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "Asia/Shanghai\n"
    assert len(list(tmp_path.rglob("*"))) < 3500


def test_the_newest_glibc_that_a_wheel_needs_is_named(plug_in, tmp_path):
    tags = "Tag: cp311-abi3-manylinux_2_97_x86_64\nTag: cp311-abi3-manylinux_2_99_x86_64\n"
    install(tmp_path / "site", "recent", ["recent.py"], WHEEL=tags)
    importlib.invalidate_caches()
    code, _ = environment.archives(["recent"])
    (tmp_path / "launch.sh").write_bytes(code.members["launch.sh"])

    status = subprocess.run(["sh", "launch.sh", sys.executable, "-c", ""], cwd=tmp_path).returncode

    cause = diagnose(f"subprocess failed with code {status}", 1024, ["recent"])
    assert cause.startswith("a node has a glibc older than 2.97, which the recent installed here")


@pytest.mark.parametrize(
    ("programs", "python", "cause"),
    [
        ({}, "/nowhere/python", "cannot run Python"),
        ({"python": "echo 3.6"}, "python", "Python is not 3"),
        ({"uname": "echo Linux riscv64"}, sys.executable, "system or processor is not"),
        ({"python": f'exec {sys.executable} -S "$@"'}, "python", "libraries do not load"),
        ({}, sys.executable, "exit code 7"),
    ],
)
def test_a_node_that_cannot_run_a_task_is_explained(tmp_path, programs, python, cause):
    for name, text in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "launch.sh").write_text(f"least_glibc=17\n{environment._LAUNCH}")

    launched = subprocess.run(
        ["sh", "launch.sh", python, "-c", "raise SystemExit(7)"],
        cwd=tmp_path,
        env={"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"},
    )

    assert cause in diagnose(f"subprocess failed with code {launched.returncode}", 1024)


@pytest.mark.parametrize("alias", ["hadoop", "emr"])
def test_the_example_confs_name_only_options_that_mrjob_knows(alias):
    import yaml
    from mrjob.runner import _runner_class

    file = Path(__file__).parents[2] / f"conf/mrjob-{alias}.conf"
    lines = file.read_text().partition("\nrunners:")[2].splitlines()
    # A commented-out option is a lower-case word with a colon, or is indented below one.
    text = "\n".join(re.sub(r"^( {4})# (?=[a-z_]+:|  )", r"\1", line) for line in lines)
    options = yaml.safe_load(text)[alias]

    assert cluster._read_conf(alias, [str(file)]).keys() < options.keys()
    assert options.keys() <= _runner_class(alias).OPT_NAMES


def test_the_example_settings_are_valid_with_their_commented_lines(tmp_path):
    example = Path(__file__).parents[2] / "conf/cluster.toml"
    (tmp_path / "all.toml").write_text(re.sub(r"(?m)^# (?=\w+ = )", "", example.read_text()))

    assert read_settings(example).mrjob_conf.is_file()
    assert read_settings(tmp_path / "all.toml").node_package
