/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Applies --max-cpu: measures each kind of work, and carries out what the budget decides. */
#pragma once

#include "agent/budget.h"
#include "agent/probe/prober.h"
#include "attribute/resolver.h"
#include "collect/bpf/sampler.h"

/* Set the pointers, and leave the rest zero. */
struct cpu_limit {
	struct sampler *sampler;
	struct resolver *resolver;
	struct prober *prober; /* or NULL */
	struct cpu_use use;    /* of the main thread, which adds its .samples and .names */
	struct budget budget;
	unsigned int cpus;
	uint64_t rings_rest_until; /* no records are read before this time */
};

/* @percent is of the whole machine, and 0 for no limit. */
void cpu_limit_start(struct cpu_limit *limit, double percent, uint64_t interval_ns);

/* Reading the records of processes and mappings has just taken so much CPU time. */
void cpu_limit_charge_records(struct cpu_limit *limit, uint64_t ns);

/* @drained is the time of the last drain. True if the next should come soon, to be judged. */
bool cpu_limit_apply(struct cpu_limit *limit, uint64_t drained);
