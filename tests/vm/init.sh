#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=sh
# A test guest's first process.
export PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin HOME=/tmp

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t debugfs debugfs /sys/kernel/debug
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /tmp
mount -t tmpfs tmpfs /run
# Tests deliver samples in bursts, which the default limit would throttle.
echo 10000000 >/proc/sys/kernel/perf_event_max_sample_rate

exec /serve
