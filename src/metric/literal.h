/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What expressions may ask about this machine: perf's # literals and strcmp_cpuid_str(). */
#pragma once

#include "util/base.h"

#define MAX_LITERALS 16

/* Remembers the answers, since each reads sysfs. All zero is a fresh one. */
struct literals {
	unsigned int known;
	double values[MAX_LITERALS];
	char cpu_id[48];
};

/* @name starts with '#'. The value is NaN if this machine does not tell. 0 or -ENOENT. */
int literal_value(struct literals *literals, const char *name, double *value);

const char *literal_nearest(const char *typed);

/* Whether @id is this CPU, as VENDOR-FAMILY-MODEL with or without -STEPPING. */
bool literal_is_cpu(struct literals *literals, const char *id);
