/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the events of all CPUs are opened with. */
#pragma once

#include "collect/bpf/options.h"
#include "collect/bpf/plan.h"
#include "collect/bpf/program.h"
#include "collect/spe/batch.h"

struct cpus_setup {
	const struct sampler_options *options;
	const struct plan *plan;
	const char *devices;
	struct program *program;
	int epoll_fd; /* each ring is added to it */
	void *ctx;
	void (*sideband)(void *ctx, const struct sideband *record);
	struct spe_batch *batch; /* NULL without SPE */
};
