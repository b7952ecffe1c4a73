/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the user has asked of sampling and naming. */
#pragma once

#include "attribute/options.h"
#include "collect/bpf/sampler.h"

struct agent_options {
	struct sampler_options sampler;
	uint64_t duration_ns; /* 0 is until a signal */
	double max_cpu;	      /* percent of the machine; 0 is no limit, below 0 the default */
	uint64_t max_memory;
	const char *host; /* in place of the machine's own name */
	const char *symfs;
	char **command; /* what follows "--", or NULL */
};
