#!/usr/bin/env bash
# Crawl one depth at a time, up to MAX_DEPTH, with any runner:
#
#   crawl-depths.sh MAX_DEPTH SEED... -o STORE [flags of mrcrawl crawl]
#
# Each depth is a run of its own, which goes on from the last, so --max-pages and the like bound
# each depth. With --runner emr, all depths share one cluster, which is ended however this ends.
# Set MRCRAWL if the command is not on the PATH.
set -euo pipefail

usage() {
    echo "$1" >&2
    echo "usage: crawl-depths.sh MAX_DEPTH SEED... -o STORE [flags of mrcrawl crawl]" >&2
    exit 2
}

[[ $# -ge 2 && $1 =~ ^[0-9]{1,6}$ ]] || usage "Give the greatest depth, the seeds and a store."
max_depth=$((10#$1))
shift
for argument; do
    [[ $argument != --depth && $argument != --depth=* ]] || usage "MAX_DEPTH stands for --depth."
done

# The first run that starts an EMR cluster describes it here, and later ones join it.
MRCRAWL_CLUSTER_FILE=$(mktemp)
export MRCRAWL_CLUSTER_FILE
crawl=

finish() {
    local status=$? python
    trap '' INT TERM HUP
    if [[ -n $crawl ]]; then
        kill -TERM "$crawl" 2>/dev/null || true
        wait "$crawl" || true
    fi
    if read -r python <"$MRCRAWL_CLUSTER_FILE"; then
        "$python" -P -m mrcrawl.runners.emr "$MRCRAWL_CLUSTER_FILE" || status=1
    fi
    rm -f "$MRCRAWL_CLUSTER_FILE"
    exit "$status"
}
trap finish EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

[[ ! -t 0 ]] || exec </dev/null
# The seeds go with depth 1: alone, a sitemap or feed would be a crawl without a page.
for ((depth = max_depth > 0; depth <= max_depth; depth++)); do
    echo "Depth $depth of $max_depth" >&2
    # In the background, so that a signal to this script is handled at once; and in a process
    # group of its own, so that Ctrl-C reaches the crawl only once, through `finish`.
    set -m
    "${MRCRAWL:-mrcrawl}" crawl --depth "$depth" "$@" &
    crawl=$!
    set +m
    status=0
    wait "$crawl" || status=$?
    crawl=
    ((status == 0)) || exit "$status"
    # The next depth need not fetch the same pages again, and cannot read the same input again.
    for argument; do
        shift
        [[ $argument == --refresh || $argument == - ]] || set -- "$@" "$argument"
    done
done
