/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns the kernel's refusals into a cause and a remedy, by looking rather than guessing. */
#pragma once

#include "util/error.h"

bool has_capability(int capability);

/* The sysctl kernel.@name; 0 if it cannot be read. */
long kernel_setting(const char *name);

/* At Debian's default level of perf_event_paranoid, CAP_PERFMON counts for nothing. */
bool perf_needs_admin(void);

/* Each takes the -errno of the failed call. */
void explain_load_failure(int code, struct error *err);
void explain_open_failure(int code, const char *event, unsigned int cpu, struct error *err);
