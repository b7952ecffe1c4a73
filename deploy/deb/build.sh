#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Usage: build.sh VERSION ROOT DIR ARCH [SYSROOT]
# Completes ROOT, which `make install PREFIX=/usr` has filled, and packs it into DIR.
set -eu
umask 022

version=$1
root=$(realpath "$2")
out=$3
arch=$4
sysroot=${5:-}
deploy=$(dirname "$0")/..

llvm-strip "$root/usr/bin/memlens"
gzip -9n "$root/usr/share/man/man1/memlens.1"
install -D -m 644 "$deploy/systemd/memlens.service" "$root/lib/systemd/system/memlens.service"
install -D -m 644 "$deploy/systemd/memlens.default" "$root/etc/default/memlens"
install -D -m 644 "$deploy/memlens.bash" "$root/usr/share/bash-completion/completions/memlens"
# D3 is inside the binary, for --format html.
install -D -m 644 /usr/share/doc/libjs-d3/copyright "$root/usr/share/doc/memlens/copyright.d3"
install -D "$deploy/deb/postinst.sh" "$root/DEBIAN/postinst"
install -D "$deploy/deb/prerm.sh" "$root/DEBIAN/prerm"
echo /etc/default/memlens >"$root/DEBIAN/conffiles"

if [ -n "$sysroot" ]; then
	# dpkg-shlibdeps knows only installed libraries. Each package also says how to depend on it.
	depends=shlibs=$(llvm-readelf -d "$root/usr/bin/memlens" |
		sed -n 's/.*NEEDED.*\[\(.*\)\.so\.\(.*\)\]/\1 \2/p' | while read -r library; do
		sed -n "s/^$library //p" "$sysroot"/control/*/shlibs
	done | sort -u | paste -sd,)
else
	# It insists on a source package's control file, though an empty one will do.
	source=$(mktemp -d)
	trap 'rm -r "$source"' EXIT
	install -D /dev/null "$source/debian/control"
	depends=$(cd "$source" && dpkg-shlibdeps -O "$root/usr/bin/memlens")
fi

cat >"$root/DEBIAN/control" <<END
Package: memlens
Version: $version
Architecture: $arch
Maintainer: ${DEBFULLNAME:-memlens} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: ${depends#*=}
Suggests: libdebuginfod1
Built-Using: $(dpkg-query -W -f '${source:Package} (= ${source:Version})' libjs-d3)
Section: admin
Priority: optional
Description: always-on memory-access profiler
 Tells which code waits on memory, and where that memory was: in a cache, in
 DRAM, on another socket or in another core's cache.
END
chmod 755 "$root"
dpkg-deb --root-owner-group --build "$root" "$out"
