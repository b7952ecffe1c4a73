/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Bursts of probes: a hardware breakpoint on one thread, which the kernel ends after some hits. */
#pragma once

#include "collect/bpf/kernel_types.h"
#include "physical.h"
#include "probe.h"
#include "util/error.h"

struct bursts;

/*
 * Loads the BPF program, and sooner with @types, which may be NULL. The rest needs only what
 * perf_event_open() needs, and one thread.
 */
int bursts_new(const struct kernel_types *types, struct bursts **out, struct error *err);
void bursts_free(struct bursts *bursts);

/* Until this is called, and if @physical is all zero, results say nothing of pages. */
void bursts_describe_pages(struct bursts *bursts, const struct physical_memory *physical);

/* Stops @tid at @address @hits times. @slot is below MAX_BURSTS and not in use. 0 or -errno. */
int burst_start(struct bursts *bursts, unsigned int slot, int32_t tid, uint64_t address,
		unsigned int hits, const struct burst_request *request);

unsigned int burst_hits(const struct bursts *bursts, unsigned int slot);

/* Gives the thread its debug register back. The result lasts until the slot is used again. */
const struct burst_result *burst_end(struct bursts *bursts, unsigned int slot);
