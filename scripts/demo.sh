#!/bin/sh
# Set up, crawl the example site on loopback (or the URL given), export the pages, and search them.
#
#   scripts/demo.sh [URL]
#
# The store is demo-crawl/ in the checkout. Each run starts it afresh.
set -eu
CDPATH='' cd -- "$(dirname -- "$0")/.."
case "$#:${1:-}" in
0: | 1:[!-]*) ;;
*) echo "Usage: scripts/demo.sh [URL]" >&2 && exit 2 ;;
esac

scripts/setup.sh
PATH="$PWD/.venv/bin:$PATH"
store=demo-crawl

show() {
    printf '\n$ %s\n' "$*" >&2
    "$@"
}

if [ $# -eq 1 ]; then
    url=$1
    query=format:html
    set -- --max-pages 30
else
    scratch=$(mktemp -d)
    mkfifo "$scratch/url"
    python examples/serve.py >"$scratch/url" &
    server=$!
    trap 'kill "$server" 2>/dev/null || :; rm -rf "$scratch"' EXIT
    trap 'exit 130' HUP INT PIPE TERM
    read -r url <"$scratch/url"
    query='fern house'
    # The server is our own, so it needs no pause between requests.
    set -- --delay 0
fi

# A store that was used for more than the demo is never deleted.
if [ -e "$store" ]; then
    if [ -e "$store/.demo" ] && [ -z "$(find "$store" -type f -newer "$store/.demo" ! -name 'pages.*')" ]; then
        rm -rf "$store"
    else
        kept=$(mktemp -d "$store.XXXXXX")
        rmdir "$kept"
        mv "$store" "$kept"
        echo "The earlier $store/ is now $kept/." >&2
    fi
fi

show mrcrawl crawl "$url" -o "$store" "$@"
show mrcrawl status "$store"
show mrcrawl export "$store" pages --format xlsx -o "$store/pages.xlsx"
show mrcrawl search "$store" "$query" --limit 3
touch "$store/.demo"

cat <<END

The pages are in $PWD/$store/pages.xlsx. Next, from $PWD:

  . .venv/bin/activate
  mrcrawl search $store WORDS
  mrcrawl export $store pages | head -n 3
  mrcrawl explain $store '$url'
  mrcrawl crawl seeds.txt -o crawl --depth 2 --contact https://your.site/

To search and watch the crawl in a browser, run this and open the address that it prints:

  .venv/bin/mrcrawl serve $store
END
