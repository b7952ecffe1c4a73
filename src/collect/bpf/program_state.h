/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What program.c and program_load.c share. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "cell.h"
#include "collect/bpf/unwind_maps.h"
#include "physical.h"
#include "probe.h"
#include "sampler.skel.h"

struct program {
	struct sampler_bpf *skeleton;
	struct kernel_types *types;
	struct settings settings;
	struct map_shape shapes[MAP_PAIRS];
	int pairs[MAP_PAIRS][2];
	struct ring_buffer *wakeups;
	unsigned int reasons;
	struct stream_stats *stats;
	unsigned int possible_cpus;
	struct unwind_maps unwind;
};

static inline struct bpf_map *outer_map(const struct program *program, enum map_pair pair)
{
	struct bpf_map *const maps[MAP_PAIRS] = {
		[CELL_MAP] = program->skeleton->maps.cells,
		[STACK_MAP] = program->skeleton->maps.stacks,
		[CGROUP_MAP] = program->skeleton->maps.cgroups,
	};

	return maps[pair];
}

static inline int run_on_demand(const struct bpf_program *entry, const void *args, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = args, .ctx_size_in = size);

	if (bpf_prog_test_run_opts(bpf_program__fd(entry), &run))
		return -errno;
	return (int)run.retval;
}
