#!/bin/sh
# Set up, then run the tests. Arguments go to pytest; paths count from the checkout.
set -eu
CDPATH='' cd -- "$(dirname -- "$0")/.."
scripts/setup.sh test
PATH="$PWD/.venv/bin:$PATH"
exec python -m pytest -n 2 "$@"
