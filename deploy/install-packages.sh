#!/bin/sh
# Installs whichever Debian packages of the given groups (see packages.txt) are missing.
set -eu

wanted=
while read -r group packages; do
    case " $* " in *" $group "*) wanted="$wanted $packages" ;; esac
done <"$(dirname "$0")/packages.txt"

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. The equivalents of these are needed:$wanted"
    exit 0
fi

installed=$(dpkg-query -W -f '${db:Status-Status}:${Package} ')
missing=
for package in $wanted; do
    case " $installed" in
    *" installed:$package "*) ;;
    *) missing="$missing $package" ;;
    esac
done
# Any release of the server will do, with or without the package that names the newest.
if ls /usr/lib/postgresql/1[5-9]/bin/initdb >/dev/null 2>&1; then
    missing=$(echo "$missing " | sed 's/ postgresql / /; s/ $//')
fi
[ -n "$missing" ] || exit 0

echo "Installing missing Debian packages:$missing"
sudo=
if [ "$(id -u)" -ne 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "That takes root, and there is no sudo. As root, run: apt-get install$missing" >&2
        exit 1
    fi
    sudo=sudo
fi
$sudo apt-get update -qq || echo "Some package lists could not be updated; going on." >&2
# shellcheck disable=SC2086 # a list of words
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=120 $missing
