#!/bin/sh
# Install this checkout into .venv. Needs only Python 3.11 or later.
#
#   scripts/setup.sh [EXTRA...]     extras are in setup.cfg, such as test and lint
#
# PYTHON names the interpreter for a new .venv.
set -eu
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
cd "$root"

fail() {
    echo "setup: $*" >&2
    exit 1
}

is_recent() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

find_python() {
    if [ -n "${PYTHON:-}" ]; then
        set -- "$PYTHON"
    else
        set -- python3 python3.14 python3.13 python3.12 python3.11 python
    fi
    for python; do
        if is_recent "$python"; then return; fi
    done
    found=$("$1" --version 2>&1) || found="not installed"
    fail "mrcrawl needs Python 3.11 or later, but $1 is $found. Install one, or name it in PYTHON."
}

extras=$(echo "$*" | tr ',' ' ')
for extra in $extras; do
    sed -n '/^\[options.extras_require\]/,/^\[/p' setup.cfg | grep -qxF -- "$extra =" ||
        fail "setup.cfg has no extra called '$extra'. Usage: scripts/setup.sh [EXTRA...]"
done

# The stamp holds a checksum of what the last install depended on, then the extras it has.
stamp=.venv/installed
checksum=$({ echo "$root" && cat setup.cfg pyproject.toml; } | cksum)
if is_recent .venv/bin/python && [ -x .venv/bin/mrcrawl ] &&
    [ "$(head -n 1 "$stamp" 2>/dev/null)" = "$checksum" ]; then
    missing=
    for extra in $extras; do
        grep -qxF -- "$extra" "$stamp" || missing=yes
    done
    [ -n "$missing" ] || exit 0
    extras="$extras $(tail -n +2 "$stamp")"
fi

if ! is_recent .venv/bin/python || ! .venv/bin/python -c 'import pip' 2>/dev/null; then
    find_python
    "$python" -c 'import ensurepip, venv' 2>/dev/null ||
        fail "$python lacks the venv module. On Debian and Ubuntu: sudo apt install python3-venv"
    "$python" -m venv --clear .venv
fi

echo "Installing mrcrawl into $root/.venv ..." >&2
rm -f "$stamp"
# shellcheck disable=SC2086
extras=$(printf '%s\n' $extras | sort -u)
list=$(echo "$extras" | paste -s -d , -)
.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".${list:+[$list]}" ||
    fail "pip could not install mrcrawl; its message is above. Run this again once that is fixed."
# Each crawl starts several interpreters, and pip does not compile an editable install.
.venv/bin/python -m compileall -q mrcrawl jobs
printf '%s\n' "$checksum" "$extras" >"$stamp"
