#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Usage: stage.sh MEMLENS DIR [SYSROOT]
# Makes DIR the smallest root file system in which MEMLENS runs. A cross build names its SYSROOT.
set -eu

program=$1
root=$2
sysroot=${3:-}

# The paths of the libraries that a file needs, and of those that they need.
libraries() {
	for name in $(llvm-readelf -d "$1" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p'); do
		path=$(find "$sysroot"/lib/*-linux-gnu "$sysroot"/usr/lib/*-linux-gnu -maxdepth 1 \
			-name "$name" | grep -m1 .)
		echo "${path#"$sysroot"}"
		libraries "$path"
	done
}

# Each package comes with its licence, and with the record by which scanners know its version.
record() {
	if [ -n "$2" ]; then
		cat "$2/control/$1/control"
	else
		dpkg-query -s "$1"
	fi >"$root/var/lib/dpkg/status.d/$1"
	install -D -m 644 "$2/usr/share/doc/$1/copyright" "$root/usr/share/doc/$1/copyright" ||
		echo "The base image has no licence for $1" >&2
}

install -D -s --strip-program=llvm-strip "$program" "$root/usr/bin/memlens"
# For `memlens top`. They are alike on both architectures.
cp -rL --parents /lib/terminfo /usr/lib/locale/C.utf8 "$root"

mkdir -p "$root/var/lib/dpkg/status.d"
cp -L --parents /etc/os-release "$root"
record libjs-d3 "" # inside the binary, for --format html
loader=$(llvm-readelf -l "$program" | sed -n 's/.*interpreter: \(.*\)\]/\1/p')
install -D "$sysroot$loader" "$root$loader"
for library in $(libraries "$program" | sort -u); do
	install -D "$sysroot$library" "$root$library"
	if [ -n "$sysroot" ]; then
		file=$(realpath "$sysroot$library")
		package=$(basename "$(dirname "$(grep -l "/${file##*/}$" "$sysroot"/control/*/md5sums)")")
	else
		package=$(dpkg-query -S "*-linux-gnu/${library##*/}" | sed 's/:.*//;q')
	fi
	record "$package" "$sysroot"
done
