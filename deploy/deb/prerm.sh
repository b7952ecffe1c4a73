#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
set -e

if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
	systemctl disable --now memlens.service
fi
