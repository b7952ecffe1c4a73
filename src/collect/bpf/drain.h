/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Empties the idle side's maps, and turns each cell into a sample. */
#pragma once

#include "collect/bpf/program.h"
#include "collect/sink.h"

struct drain;

struct drain_visitor {
	void *ctx;
	/* The sample lacks what the maps do not know: its event, node and multiplexing. */
	void (*cell)(void *ctx, const struct cell_key *key, struct sample *sample);
};

int drain_new(struct program *program, struct drain **out);
void drain_free(struct drain *drain);

/* Call after program_swap(). A stack or cgroup path for which we have no memory is left out. */
int drain_run(struct drain *drain, const struct drain_visitor *visitor);
