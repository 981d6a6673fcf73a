"""Packing what is installed here for nodes that have Python and nothing else.

There are two archives, each named by what it holds: the libraries, which are large and seldom
change, and the code that is run from its source folder. No package index is asked for anything.
"""

import hashlib
import importlib.util
import io
import platform
import py_compile
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Final

from isal import igzip
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mrcrawl.base.errors import UsageError

CODE: Final = "mrcrawl-code"
LIBRARIES: Final = "mrcrawl-libraries"
LAUNCHER: Final = f"{CODE}/launch.sh"
PYTHON_VERSION: Final = f"{sys.version_info.major}.{sys.version_info.minor}"
MACHINE: Final = f"{platform.system()} {platform.machine()}"

NO_PYTHON, WRONG_PYTHON, WRONG_MACHINE, BROKEN_LIBRARIES = 91, 92, 93, 94
"""The launcher's exit codes: all that Hadoop tells a driver of a task that cannot start."""

_UNSENT_EXTRAS: Final = frozenset({"bench", "browser", "dev", "lint", "test"})
"""What only developers need; and Playwright, which is large, and named when a crawl renders."""

_FOR_COMPILERS: Final = frozenset({".c", ".cc", ".h", ".pxd", ".pxi", ".pyi", ".pyx"})
"""Left out, since a node spends time on each file that it unpacks."""

_LAUNCH: Final = f"""\
# Usage: launch.sh PYTHON ARGUMENT..., in the folder where both archives are unpacked.
refuse() {{ echo "mrcrawl: $2" >&2; exit "$1"; }}
python=$1
shift
if [ "$python" = python{PYTHON_VERSION} ] && ! command -v "$python" >/dev/null; then
    python=python3
fi
[ "$(uname -sm)" = "{MACHINE}" ] || refuse {WRONG_MACHINE} "$(uname -sm) is not {MACHINE}"
version=$("$python" -S -c 'import sys; print("%d.%d" % sys.version_info[:2])' </dev/null) ||
    refuse {NO_PYTHON} "cannot run $python"
[ "$version" = {PYTHON_VERSION} ] || refuse {WRONG_PYTHON} "$python is $version"
export PYTHONPATH="$PWD/{CODE}:$PWD/{LIBRARIES}${{PYTHONPATH:+:$PYTHONPATH}}" PYTHONNOUSERSITE=1
"$python" -P "$@" && exit
status=$?
"$python" -P -c 'import ada_url, isal.igzip, pyarrow.parquet, pydantic_core, ssl' </dev/null ||
    refuse {BROKEN_LIBRARIES} "the compiled libraries do not load"
exit $status
"""


class Archive:
    def __init__(self, name: str, members: Mapping[str, Path | bytes]) -> None:
        self.name, self.members = name, dict(sorted(members.items()))

    def file_name(self) -> str:
        """A name that changes whenever a member does."""
        digest = hashlib.sha256(f"{PYTHON_VERSION} {MACHINE}".encode())
        for name, source in self.members.items():
            if isinstance(source, bytes):
                digest.update(repr((name, source)).encode())
            else:
                status = source.stat()
                digest.update(repr((name, status.st_size, status.st_mtime_ns)).encode())
        return f"{self.name}-{digest.hexdigest()[:20]}.tar.gz"

    def pack(self) -> bytes:
        packed = io.BytesIO()
        with (
            igzip.open(packed, "wb") as stream,
            tarfile.open(fileobj=stream, mode="w|", format=tarfile.GNU_FORMAT) as tar,
            tempfile.TemporaryDirectory() as scratch,
        ):
            for name, source in self.members.items():
                _add(tar, name, source)
                # Tasks cannot write to the unpacked folder, so each would compile it afresh.
                if isinstance(source, Path) and (bytecode := _bytecode(source, Path(scratch))):
                    folder, _, module = name.rpartition("/")
                    cached = f"__pycache__/{module[:-3]}.{sys.implementation.cache_tag}.pyc"
                    _add(tar, f"{folder}/{cached}" if folder else cached, bytecode)
        return packed.getvalue()


def archives(packages: Iterable[str] = ()) -> list[Archive]:
    """mrcrawl, its installed extras and plug-ins, the named packages, and all that they need."""
    code: dict[str, Path | bytes] = {LAUNCHER.removeprefix(f"{CODE}/"): _LAUNCH.encode()}
    libraries: dict[str, Path | bytes] = {}
    for name, distribution in _needed(packages).items():
        if name == "mrcrawl":
            code |= _from_source(distribution, ["mrcrawl", "mrcrawl.jobs"])
        elif _is_editable(distribution):
            code |= _from_source(distribution, _modules(distribution))
        else:
            libraries |= _as_installed(distribution)
    return [Archive(CODE, code), Archive(LIBRARIES, libraries)]


def _needed(packages: Iterable[str]) -> dict[str, metadata.Distribution]:
    def add(wanted: Requirement) -> None:
        name = canonicalize_name(wanted.name)
        found[name] = metadata.distribution(name)
        for extra in {"", *wanted.extras}:
            if (name, extra) not in followed:
                followed.add((name, extra))
                for need in map(Requirement, found[name].requires or ()):
                    if need.marker is None or need.marker.evaluate({"extra": extra}):
                        # What this machine does without, as an unused extra, a node does too.
                        with suppress(metadata.PackageNotFoundError):
                            add(need)

    found: dict[str, metadata.Distribution] = {}
    followed: set[tuple[str, str]] = set()
    try:
        extras = set(metadata.metadata("mrcrawl").get_all("Provides-Extra", []))
        own = f"mrcrawl[{','.join(extras - _UNSENT_EXTRAS)}]"
        for name in [own, *_plug_ins(), *packages]:
            add(Requirement(name))
    except (metadata.PackageNotFoundError, ValueError) as error:
        raise UsageError(
            f"Only what pip has installed for {sys.executable} can be sent to the nodes. {error}"
        ) from None
    return found


def _plug_ins() -> Iterator[str]:
    for distribution in metadata.distributions():
        if any(entry.group.startswith("mrcrawl") for entry in distribution.entry_points):
            yield distribution.name


def _is_editable(distribution: metadata.Distribution) -> bool:
    """Whether its list of installed files does not lead to its code."""
    origin = (distribution.read_text("direct_url.json") or "").replace(" ", "")
    return '"editable":true' in origin or distribution.read_text("RECORD") is None


def _modules(distribution: metadata.Distribution) -> set[str]:
    named = (distribution.read_text("top_level.txt") or "").split()
    entries = (entry.module.partition(".")[0] for entry in distribution.entry_points)
    return {*(named or [canonicalize_name(distribution.name).replace("-", "_")]), *entries}


def _as_installed(distribution: metadata.Distribution) -> dict[str, Path]:
    files = {str(file): Path(file.locate()) for file in distribution.files or ()}
    return {name: path for name, path in files.items() if _is_shipped(name, path)}


def _from_source(
    distribution: metadata.Distribution, modules: Iterable[str]
) -> dict[str, Path | bytes]:
    info = f"{canonicalize_name(distribution.name).replace('-', '_')}-{distribution.version}"
    members: dict[str, Path | bytes] = {
        f"{info}.dist-info/METADATA": (
            f"Metadata-Version: 2.1\nName: {distribution.name}\nVersion: {distribution.version}\n"
        ).encode(),
        f"{info}.dist-info/entry_points.txt": (
            distribution.read_text("entry_points.txt") or ""
        ).encode(),
    }
    for spec in filter(None, map(importlib.util.find_spec, modules)):
        origin = Path(spec.origin) if spec.origin else None
        if origin and spec.submodule_search_locations is None:
            members[origin.name] = origin
            continue
        for folder in [origin.parent] if origin else spec.submodule_search_locations or ():
            for path in Path(folder).rglob("*"):
                name = f"{spec.name.replace('.', '/')}/{path.relative_to(folder)}"
                # A source folder may hold a .git or a .env, which are nobody else's business.
                if "/." not in name and _is_shipped(name, path):
                    members[name] = path
    return members


def _is_shipped(name: str, path: Path) -> bool:
    if name.startswith(("..", "/")) or "__pycache__" in name or path.suffix in _FOR_COMPILERS:
        return False
    return path.is_file()


def _bytecode(source: Path, scratch: Path) -> Path | None:
    if source.suffix != ".py":
        return None
    cached = Path(importlib.util.cache_from_source(str(source)))
    if cached.is_file() and cached.stat().st_mtime >= source.stat().st_mtime:
        return cached
    compiled = py_compile.compile(str(source), str(scratch / "module.pyc"), quiet=2)
    return Path(compiled) if compiled else None


def _add(tar: tarfile.TarFile, name: str, source: Path | bytes) -> None:
    data = source if isinstance(source, bytes) else source.read_bytes()
    member = tarfile.TarInfo(name)
    member.size, member.mode = len(data), 0o755
    # Bytecode is valid only while its source keeps its time.
    member.mtime = 0 if isinstance(source, bytes) else int(source.stat().st_mtime)
    tar.addfile(member, io.BytesIO(data))
