#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Usage: packages.sh check|install PURPOSE...
# Names, or installs, the packages of packages.txt that this machine lacks.
set -eu

action=$1
shift

# Elsewhere than on Debian's family the compiler has to say what is missing.
command -v dpkg-query >/dev/null || exit 0

installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
missing=$(for purpose; do sed -n "s/^$purpose //p" "$(dirname "$0")/packages.txt"; done |
	sed "s/ \[$(dpkg --print-architecture)\]$//; /\]$/d" | grep -vxF "$installed" | xargs)
[ -n "$missing" ] || exit 0

if [ "$action" = check ] || [ "$(id -u)" != 0 ]; then
	echo "Missing Debian packages: $missing" >&2
	echo "Install them with: sudo $0 install $*" >&2
	exit 1
fi

echo "Installing missing Debian packages: $missing"
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
echo "$missing" | xargs apt-get install -y -qq --no-install-recommends
