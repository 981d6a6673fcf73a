#!/bin/sh
# Set up, then run the tests. Arguments go to pytest; paths count from the checkout.
set -eu
CDPATH='' cd -- "$(dirname -- "$0")/.."
scripts/setup.sh test
PATH="$PWD/.venv/bin:$PATH"
# Many tests wait out a pause, so three processes keep two cores busy.
exec python -m pytest -n 3 --dist worksteal "$@"
