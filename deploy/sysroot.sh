#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Usage: sysroot.sh ARCH DIR
# Unpacks the libraries of packages.txt for another architecture into DIR, to cross-build against.
# Installing them would need Debian's cross compiler, which conflicts with gcc-multilib.
# DIR/control/PACKAGE has each one's control files, for the image and the Debian package.
set -eu

arch=$1
target=$2
here=$(dirname "$0")
packages=$(sed -En 's/^(build (.*-dev)|sysroot (.*))$/\2\3/p' "$here/packages.txt")

[ ! -e "$target/control" ] || echo "$packages" | grep -qvxFf "$target/packages" || exit 0
mkdir -p "$(dirname "$target")"
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT

echo "Downloading the $arch libraries into $target"
"$here/apt-for.sh" "$arch" "$work/apt" apt-get -qq update
echo "$packages" | xargs \
	"$here/apt-for.sh" "$arch" "$work/apt" apt-get -qq -d --no-install-recommends install
for package in "$work"/apt/archives/*.deb; do
	control=$work/root/control/$(dpkg-deb -f "$package" Package)
	mkdir -p "$control"
	dpkg-deb -e "$package" "$control"
	dpkg-deb -x "$package" "$work/root"
done
# Absolute links would lead to this machine's own files.
find "$work/root" -lname '/*' | while read -r link; do
	ln -sfnr "$work/root$(readlink "$link")" "$link"
done
echo "$packages" >"$work/root/packages"
rm -rf "$target"
mv -T "$work/root" "$target"
