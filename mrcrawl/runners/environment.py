"""Packing what is installed here for nodes that have Python and nothing else.

There are two archives, each named by what it holds: the libraries, which are large and seldom
change, and the code that is run from its source folder. No package index is asked for anything.
"""

import hashlib
import importlib.util
import io
import marshal
import platform
import re
import struct
import sys
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from typing import Final, NamedTuple

from isal import igzip
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mrcrawl.base.errors import UsageError

CODE: Final = "mrcrawl-code"
LIBRARIES: Final = "mrcrawl-libraries"
LAUNCHER: Final = f"{CODE}/launch.sh"
PYTHON_VERSION: Final = f"{sys.version_info.major}.{sys.version_info.minor}"
MACHINE: Final = f"{platform.system()} {platform.machine()}"

NO_PYTHON, WRONG_PYTHON, WRONG_MACHINE, BROKEN_LIBRARIES, OLD_GLIBC = 91, 92, 93, 94, 95
"""The launcher's exit codes: all that Hadoop tells a driver of a task that cannot start."""

_UNSENT_EXTRAS: Final = frozenset({"bench", "browser", "dev", "lint", "ocr", "test"})
"""What only developers need; and Playwright and OCR, which are large, and named when in use."""
_FOR_THE_DRIVER: Final = ("duckdb", "adbc-driver-", "apprise")
"""Large, and of no use to a task."""

# A node spends time on each file that it unpacks, so these keep their number down.
_FOR_COMPILERS: Final = frozenset({".c", ".cc", ".h", ".pxd", ".pxi", ".pyi", ".pyx", ".typed"})
_UNUSED: Final = re.compile(
    r"[^/]+\.dist-info/(?!METADATA|entry_points)|pyarrow/(tests|include|src)/"
    r"|numpy/((.+/)?tests|f2py|_core/(include|lib))/"
    r"|boto(3|core)/data/(?!(s3|signin|sso|sso-oidc|sts)/)[^/]+/"
)
"""What mrcrawl's tasks do not need of its own libraries."""
_ZIP: Final = "modules.zip"
"""Holds those of its libraries that have only Python files."""

_LAUNCH: Final = f"""\
# Usage: launch.sh PYTHON ARGUMENT..., in the folder where both archives are unpacked.
refuse() {{ echo "mrcrawl: $2" >&2; exit "$1"; }}
python=$1
shift
if [ "$python" = python{PYTHON_VERSION} ] && ! command -v "$python" >/dev/null; then
    python=python3
fi
[ "$(uname -sm)" = "{MACHINE}" ] || refuse {WRONG_MACHINE} "$(uname -sm) is not {MACHINE}"
glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null | cut -d. -f2)
[ "${{glibc:-$least_glibc}}" -ge "$least_glibc" ] || refuse {OLD_GLIBC} "glibc 2.$glibc is too old"
version=$("$python" -S -c 'import sys; print("%d.%d" % sys.version_info[:2])' </dev/null) ||
    refuse {NO_PYTHON} "cannot run $python"
[ "$version" = {PYTHON_VERSION} ] || refuse {WRONG_PYTHON} "$python is $version"
shipped="$PWD/{CODE}:$PWD/{LIBRARIES}:$PWD/{LIBRARIES}/{_ZIP}"
export PYTHONPATH="$shipped${{PYTHONPATH:+:$PYTHONPATH}}" PYTHONNOUSERSITE=1
# YARN counts memory that is only reserved: 64 MB for each of glibc's arenas, and by default
# a gigabyte at a time for Arrow's allocator.
export MALLOC_ARENA_MAX=2 MIMALLOC_ARENA_RESERVE=128MiB
"$python" -P "$@" && exit
status=$?
"$python" -P -c 'import ada_url, isal.igzip, pyarrow.parquet, pydantic_core, ssl' </dev/null ||
    refuse {BROKEN_LIBRARIES} "the compiled libraries do not load"
exit $status
"""
_UNCHECKED: Final = MAGIC_NUMBER + struct.pack("<3I", 1, 0, 0)
"""The header of an unchecked .pyc (PEP 552)."""
_OLD_TAGS: Final = {"1": 5, "2010": 12, "2014": 17}
"""The glibc 2.N that each manylinux tag without a version stands for."""


class Glibc(NamedTuple):
    """The oldest glibc 2.N that the packed libraries run on, and one that needs it."""

    minor: int
    package: str


class Archive:
    """Files by their names on a node, where a .pyc may be given as its source."""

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
        packed, modules = io.BytesIO(), io.BytesIO()
        with (
            igzip.open(packed, "wb") as stream,
            tarfile.open(fileobj=stream, mode="w|", format=tarfile.GNU_FORMAT) as tar,
        ):
            with zipfile.ZipFile(modules, "w") as zipped:
                for name, data in self._contents():
                    if name.startswith(f"{_ZIP}/"):
                        zipped.writestr(name.removeprefix(f"{_ZIP}/"), data)
                    else:
                        _add(tar, name, data)
            if zipped.namelist():
                _add(tar, _ZIP, modules.getvalue())
        return packed.getvalue()

    def _contents(self) -> Iterator[tuple[str, bytes]]:
        for name, source in self.members.items():
            if isinstance(source, bytes):
                yield name, source
                continue
            if name.endswith(source.suffix):
                yield name, source.read_bytes()
            # Tasks cannot write to the unpacked folder, so each would compile it afresh.
            if source.suffix == ".py" and (bytecode := _bytecode(name, source)):
                yield name if name.endswith(".pyc") else _cache_name(name), bytecode


def archives(packages: Sequence[str] = ()) -> list[Archive]:
    """mrcrawl, its installed extras and plug-ins, the named packages, and all that they need."""
    launch = f"least_glibc={least_glibc(packages).minor}\n{_LAUNCH}"
    code: dict[str, Path | bytes] = {LAUNCHER.removeprefix(f"{CODE}/"): launch.encode()}
    libraries: dict[str, Path] = {}
    # What a user's code needs is sent as it is installed, since its ways are not known.
    whole = _with_needs([*_plug_ins(), *packages])
    for name, distribution in needed(packages).items():
        if name == "mrcrawl":
            code |= _from_source(distribution, ["mrcrawl", "mrcrawl.jobs"])
        elif _is_editable(distribution):
            code |= _from_source(distribution, _modules(distribution))
        elif name in whole:
            libraries |= _as_installed(distribution)
        else:
            libraries |= _compact(_as_installed(distribution))
    return [Archive(CODE, code), Archive(LIBRARIES, libraries)]


def least_glibc(packages: Sequence[str] = ()) -> Glibc:
    """Read from the wheels' tags. A library that was built here has none, and is not counted."""
    needs = [Glibc(0, "")]
    for name, distribution in needed(packages).items():
        tags = re.findall(r"manylinux(?:_2_(\d+)|(\d+))_", distribution.read_text("WHEEL") or "")
        if tags:
            needs.append(Glibc(min(int(minor or _OLD_TAGS[old]) for minor, old in tags), name))
    return max(needs)


def needed(packages: Sequence[str]) -> dict[str, metadata.Distribution]:
    """The distributions to send, or a UsageError if one is not installed."""
    with _installed():
        extras = set(metadata.metadata("mrcrawl").get_all("Provides-Extra", []))
    own = f"mrcrawl[{','.join(extras - _UNSENT_EXTRAS)}]"
    return _with_needs([own, *_plug_ins(), *packages])


def _with_needs(names: Iterable[str]) -> dict[str, metadata.Distribution]:
    """These distributions and all that they need, but not mrcrawl for a plug-in's sake."""

    def add(wanted: Requirement) -> None:
        name = canonicalize_name(wanted.name)
        found[name] = metadata.distribution(name)
        for extra in {"", *wanted.extras}:
            if (name, extra) not in followed:
                followed.add((name, extra))
                for need in map(Requirement, found[name].requires or ()):
                    if need.marker and not need.marker.evaluate({"extra": extra}):
                        continue
                    if name == "mrcrawl" and need.name.startswith(_FOR_THE_DRIVER):
                        continue
                    # What this machine does without, as an unused extra, a node does too.
                    with suppress(metadata.PackageNotFoundError):
                        if need.extras or canonicalize_name(need.name) != "mrcrawl":
                            add(need)

    found: dict[str, metadata.Distribution] = {}
    followed: set[tuple[str, str]] = set()
    with _installed():
        for name in names:
            add(Requirement(name))
    return found


@contextmanager
def _installed() -> Iterator[None]:
    try:
        yield
    except (metadata.PackageNotFoundError, ValueError) as error:
        raise UsageError(
            f"Only what pip has installed for {sys.executable} can be sent to the nodes. {error}"
        ) from None


def _compact(files: dict[str, Path]) -> dict[str, Path]:
    """A library of mrcrawl's own in few files: bytecode without source, and zipped if it can be."""
    packages: dict[str, dict[str, Path]] = defaultdict(dict)
    for name, path in files.items():
        if not _UNUSED.match(name):
            packages[name.partition("/")[0]][f"{name}c" if path.suffix == ".py" else name] = path
    compact: dict[str, Path] = {}
    for package, members in packages.items():
        # Data and compiled modules are found by their paths, but for tzdata's.
        only_python = all(name.endswith(".pyc") for name in members) or package == "tzdata"
        folder = f"{_ZIP}/" if only_python and f"{package}/__init__.pyc" in members else ""
        compact |= {folder + name: path for name, path in members.items()}
    return compact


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


def _bytecode(name: str, source: Path) -> bytes | None:
    """A .pyc that is used without a look at its source."""
    cached = Path(importlib.util.cache_from_source(str(source)))
    status = source.stat()
    header = MAGIC_NUMBER + struct.pack("<3I", 0, int(status.st_mtime) % 2**32, status.st_size)
    if cached.is_file() and (known := cached.read_bytes()).startswith(header):
        return _UNCHECKED + known[len(header) :]
    try:
        return _UNCHECKED + marshal.dumps(
            compile(source.read_bytes(), name, "exec", dont_inherit=True)
        )
    except (SyntaxError, ValueError):
        return None


def _cache_name(name: str) -> str:
    folder, slash, module = name.rpartition("/")
    return f"{folder}{slash}__pycache__/{module[:-3]}.{sys.implementation.cache_tag}.pyc"


def _add(tar: tarfile.TarFile, name: str, data: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode = len(data), 0o755
    tar.addfile(member, io.BytesIO(data))
