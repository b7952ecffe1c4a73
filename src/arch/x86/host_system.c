// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/host_system.h"

#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static long map_narrow_vdso(uint64_t address)
{
	return syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, address);
}

long (*const host_map_narrow_vdso)(uint64_t address) = map_narrow_vdso;
