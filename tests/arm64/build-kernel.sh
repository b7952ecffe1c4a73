#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Usage: build-kernel.sh CONFIG DIR
# Builds an arm64 kernel from Debian's linux-source-6.1, with only the options in CONFIG.
# Leaves vmlinuz and headers in DIR, which appears whole or not at all.
set -eu

config=$(realpath "$1")
target=$2

download() {
	apt-get -qq -o APT::Sandbox::User=root download linux-source-6.1
}

# Kbuild must not inherit the compiler or flags of the build that called this.
kbuild() {
	env -i PATH="$PATH" make -s -j"$(nproc)" ARCH=arm64 LLVM=1 "$@"
}

mkdir -p "$(dirname "$target")"
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

echo "Building a kernel in $target, which takes some minutes"
# The package lists may be missing, or name a version that an update has replaced.
download 2>/dev/null || { apt-get update -qq && download; }
dpkg-deb --fsys-tarfile ./*.deb | tar -xO ./usr/src/linux-source-6.1.tar.xz | tar -xJ
cd linux-source-6.1

kbuild KCONFIG_ALLCONFIG="$config" allnoconfig
if grep ^CONFIG_ "$config" | grep -vxFf .config >&2; then
	echo "Kconfig dropped the options above. Add what they depend on to $config." >&2
	exit 1
fi
kbuild Image modules

mkdir ../kernel ../kernel/headers
mv arch/arm64/boot/Image ../kernel/vmlinuz
cp -a --parents .config Makefile Module.symvers arch/arm64 include scripts ../kernel/headers
mv -T ../kernel "$target" || [ -e "$target/vmlinuz" ]
