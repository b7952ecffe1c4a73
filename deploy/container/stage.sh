#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Usage: stage.sh MEMLENS DIR
# Makes DIR the smallest root file system in which MEMLENS runs.
set -eu

program=$1
root=$2

install -D -s "$program" "$root/usr/bin/memlens"
# For `memlens top`.
cp -rL --parents /lib/terminfo /usr/lib/locale/C.utf8 "$root"

# Each library comes with its licence, and with the record by which scanners know its version.
mkdir -p "$root/var/lib/dpkg/status.d"
cp -L --parents /etc/os-release "$root"
packages=libjs-d3 # inside the binary, for --format html
for library in $(ldd "$program" | grep -o '/[^ ]*'); do
	cp -L --parents "$library" "$root"
	packages="$packages $(dpkg-query -S "*/${library##*/}" | sed 's/:.*//;q')"
done
for package in $packages; do
	dpkg-query -s "$package" >"$root/var/lib/dpkg/status.d/$package"
	cp -L --parents "/usr/share/doc/$package/copyright" "$root" ||
		echo "The base image has no licence for $package" >&2
done
