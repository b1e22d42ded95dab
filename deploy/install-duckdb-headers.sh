#!/bin/sh
# install-duckdb-headers.sh DIRECTORY RELEASE SHA256: puts the headers of DuckDB's C API in
# DIRECTORY/duckdb-RELEASE. Neither Debian nor conda-forge has them, but DuckDB's npm package does.
set -eu

directory=$1 release=$2 sha256=$3
if ! command -v npm >/dev/null; then
    "$(dirname "$0")/install-peers.sh" "$directory" node
    PATH=$directory/node/bin:$PATH
fi
mkdir -p "$directory/duckdb-$release"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

echo "Fetching the headers of DuckDB $release"
npm pack --loglevel=error --pack-destination "$scratch" "duckdb@$release" >/dev/null
echo "$sha256  $scratch/duckdb-$release.tgz" | sha256sum --check --quiet
headers=package/src/duckdb/src/include
tar -xzf "$scratch/duckdb-$release.tgz" -C "$scratch" "$headers/duckdb.h" "$headers/duckdb_extension.h"
mv "$scratch/$headers/duckdb.h" "$scratch/$headers/duckdb_extension.h" "$directory/duckdb-$release"
