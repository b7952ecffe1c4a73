/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which CPU this machine has. */
#pragma once

#include "util/base.h"

/* The CPU's model as perf's metrics spell it. */
void cpu_model_id(char *id, size_t size);

/* The frequency of the time stamp counter, or NAN. */
double cpu_tsc_hertz(void);
