#!/bin/sh
# install-peers.sh DIRECTORY NAME...: brings each environment of peers.txt up to date there.
set -eu

directory=$1
shift
for name in "$@"; do
    prefix=$directory/$name
    packages=$(sed -n "s/^$name  *//p" "$(dirname "$0")/peers.txt" | paste -s -d ' ')
    [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$packages" ] || continue

    if ! command -v micromamba >/dev/null; then
        echo "micromamba is needed to install $packages from conda-forge; put it on PATH." >&2
        exit 1
    fi
    echo "Installing in $prefix: $packages"
    action=create
    [ ! -d "$prefix/conda-meta" ] || action=install
    # shellcheck disable=SC2086 # a list of words
    micromamba "$action" -q -y -p "$prefix" --override-channels -c conda-forge $packages
    echo "$packages" >"$prefix/.packages"
done
