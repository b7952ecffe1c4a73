// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/host_system.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <math.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

double host_tsc_hertz(void)
{
	unsigned int denominator, numerator, crystal, reserved;

	if (!__get_cpuid(0x15, &denominator, &numerator, &crystal, &reserved) || !denominator ||
	    !numerator || !crystal)
		return NAN;
	return (double)crystal * numerator / denominator;
}

void host_cpu_id(char *id, size_t size)
{
	unsigned int vendor[3], signature, unused, family, model;

	__cpuid(0, unused, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, signature, unused, unused, unused);
	family = signature >> 8 & 0xf;
	model = (signature >> 4 & 0xf) | (family >= 6 ? signature >> 12 & 0xf0 : 0);
	if (family == 0xf)
		family += signature >> 20 & 0xff;
	snprintf(id, size, "%.12s-%u-%X-%X", (const char *)vendor, family, model, signature & 0xf);
}

static long map_narrow_vdso(uint64_t address)
{
	return syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, address);
}

long (*const host_map_narrow_vdso)(uint64_t address) = map_narrow_vdso;
