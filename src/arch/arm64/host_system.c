// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/host_system.h"

#include <math.h>

#include "util/sysfile.h"

double host_tsc_hertz(void)
{
	return NAN;
}

void host_cpu_id(char *id, size_t size)
{
	sysfile_read(id, size, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
}

long (*const host_map_narrow_vdso)(uint64_t address) = NULL;
