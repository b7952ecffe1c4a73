#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Usage: apt-for.sh ARCH DIR apt-get|apt-cache ARGUMENT...
# Runs apt as if on an empty machine of another architecture, with all its state in DIR.
set -eu

arch=$1 state=$2 tool=$3
shift 3

mkdir -p "$state/lists/partial" "$state/archives/partial"
: >"$state/status"
exec "$tool" -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o Dir::State="$state" \
	-o Dir::State::status="$state/status" -o Dir::Cache="$state" -o APT::Sandbox::User=root "$@"
