#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Usage: fetch-kernel.sh FLAVOUR DIR
# Unpacks Debian's current linux-image-FLAVOUR and its headers, without installing them, and
# leaves vmlinuz, overlay.ko, fuse.ko and headers in DIR, which appears whole or not at all.
set -eu

flavour=$1
target=$2
apt_for=$(realpath "$(dirname "$0")/../../deploy/apt-for.sh")
host=$(dpkg --print-architecture)
case $flavour in
*arm64*) arch=arm64 ;;
*) arch=amd64 ;;
esac

apt() {
	if [ "$arch" = "$host" ]; then
		"$@"
	else
		"$apt_for" "$arch" "$work/apt" "$@"
	fi
}

# The dependencies of a package whose names match a pattern.
needs() {
	apt apt-cache depends "$1" | sed -n "s/^ *Depends: \($2.*\)/\1/p" | grep .
}

# The headers' build tools run here, so they are this machine's whatever the kernel's architecture.
download() {
	image=$(needs "linux-image-$flavour" linux-image-) &&
		headers=linux-headers-${image#linux-image-} &&
		common=$(needs "$headers" linux-headers-) &&
		tools=$(needs "$headers" linux-kbuild-) &&
		apt apt-get -qq -o APT::Sandbox::User=root download "$image" "$headers" "$common" &&
		apt-get -qq -o APT::Sandbox::User=root download "$tools"
}

mkdir -p "$(dirname "$target")"
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

echo "Downloading linux-image-$flavour and its headers into $target"
# The package lists may be missing, or name a kernel that an update has replaced.
download 2>/dev/null || { apt apt-get update -qq && download 2>/dev/null; } ||
	{ apt-get update -qq && download; } || {
	echo "apt cannot fetch linux-image-$flavour. Its sources need bookworm and bookworm-security." >&2
	exit 1
}
for package in ./*.deb; do
	dpkg-deb -x "$package" .
	rm "$package"
done

mv boot/vmlinuz-* vmlinuz
# Some releases compress these modules. One that is built in gives an empty file.
for module in overlay fuse; do
	find . -name "$module.ko*" -exec xz -dcf {} + >"$module"
	mv "$module" "$module.ko"
done
rm -rf apt boot lib/modules usr/lib/modules usr/share
ln -s "usr/src/$headers" headers
# The headers include their common part by its installed path.
sed -i "s| /usr/src/| $target/usr/src/|" headers/Makefile
chmod 755 .
mv -T "$work" "$target" || [ -e "$target/vmlinuz" ]
