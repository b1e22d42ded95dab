#!/bin/sh
# install-promtool.sh DIRECTORY: puts promtool there. conda-forge's prometheus lacks it, and
# installing Debian's would start a server, so that package is only unpacked.
set -eu

[ ! -x "$1/promtool" ] || exit 0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
(cd "$scratch" && apt-get download -qq prometheus && dpkg-deb -x prometheus_*.deb .)
install -D "$scratch/usr/bin/promtool" "$1/promtool"
