#!/bin/sh
# Tarn's main job, on the IEEE's registry of network hardware vendors. It runs a daemon of its own
# in a temporary directory and leaves nothing behind. tarnd and tarn must be on PATH.
set -eu

registry=/usr/share/ieee-data/oui.csv
corrected="Assignment IN ('002272', '00D0EF', '080030', 'FFFFF0')"

work=$(mktemp -d "${TMPDIR:-/tmp}/tarn-demo-XXXXXX")
daemon=
clean_up() {
    if [ -n "$daemon" ]; then
        kill "$daemon" 2>/dev/null || true
        wait "$daemon" || true
    fi
    rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 1' INT TERM HUP PIPE

explain() {
    printf '\n# %s\n' "$*"
}

# Prints a command as one would type it.
show() {
    printf '$'
    for word; do
        case $word in
        *[!A-Za-z0-9_./,-]*) printf ' "%s"' "$word" ;;
        *) printf ' %s' "$word" ;;
        esac
    done
    echo
}

run() {
    show "$@"
    "$@"
}

# PostgreSQL's own user, which runs it when root does, must be able to pass through.
chmod 711 "$work"
cd "$work"

explain "Start a daemon, with a PostgreSQL of its own."
show tarnd --data data --listen 127.0.0.1:0
tarnd --data data --listen 127.0.0.1:0 2>tarnd.log &
daemon=$!
until [ -e data/client.env ]; do
    if ! kill -0 "$daemon" 2>/dev/null; then
        cat tarnd.log >&2
        exit 1
    fi
    sleep 0.1
done
# shellcheck source=/dev/null
. data/client.env

explain "Load the registry into a table whose key is the address prefix."
run tarn create ieee.oui --like "$registry" --key Assignment
run tarn write ieee.oui "$registry" -m "The registry"

explain "Two writers send corrections at once. Each changes only the columns that it carries."
cat >names.csv <<'CSV'
Assignment,Organization Name
002272,American Micro-Fuel Device Corporation
00D0EF,International Game Technology
CSV
cat >addresses.jsonl <<'JSON'
{"Assignment": "00D0EF", "Organization Address": "6355 S Buffalo Dr, Las Vegas NV US"}
{"Assignment": "FFFFF0", "Organization Name": "Tärn Nätverk AB", "Registry": "MA-L"}
JSON
run cat names.csv addresses.jsonl
show tarn write ieee.oui names.csv -m "Full names"
show tarn write ieee.oui addresses.jsonl -m "Moves and newcomers"
tarn write ieee.oui names.csv -m "Full names" &
first_writer=$!
tarn write ieee.oui addresses.jsonl -m "Moves and newcomers"
wait "$first_writer"

explain "A read merges them. 080030 is in the registry three times, and its last row won."
run tarn read ieee.oui --where "$corrected" --format table

explain "The earlier version is still there."
run tarn read ieee.oui --where "$corrected" --format table --version 1

explain "Export it all: one row for each key."
run tarn read ieee.oui -o oui.jsonl
run wc -l oui.jsonl

explain "The catalog is plain PostgreSQL."
run tarn psql -X -P pager=off -c \
    "SELECT version, operation, rows_added, files_added, message FROM history ORDER BY version"
