#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Usage, in a guest: load-pmu none|skylake|sapphire|alderlake|pcores|kvm|zen [counters=N|guests=0]
set -eu

[ ! -e /sys/module/testpmu ] || rmmod testpmu
[ "$1" != none ] || exit 0
# Reading kallsyms is slow under emulation, so it is done once a boot.
[ -e /run/pmu-addresses ] || grep -m 2 -E ' perf_(event_overflow|callchain)$' /proc/kallsyms |
	sed -E 's/(.*) . .*_(.*)/\2_at=0x\1/' >/run/pmu-addresses
xargs insmod "/lib/testpmu-$(uname -r | cut -d. -f1,2).ko" "model=$1" ${2:+"$2"} </run/pmu-addresses
