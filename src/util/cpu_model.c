// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/cpu_model.h"

#include <math.h>
#include <stdio.h>

#include "util/sysfile.h"

#ifdef __x86_64__
#include <cpuid.h>

double cpu_tsc_hertz(void)
{
	unsigned int denominator, numerator, crystal, reserved;

	if (!__get_cpuid(0x15, &denominator, &numerator, &crystal, &reserved) || !denominator ||
	    !numerator || !crystal)
		return NAN;
	return (double)crystal * numerator / denominator;
}

void cpu_model_id(char *id, size_t size)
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
#else
double cpu_tsc_hertz(void)
{
	return NAN;
}

void cpu_model_id(char *id, size_t size)
{
	sysfile_read(id, size, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
}
#endif
