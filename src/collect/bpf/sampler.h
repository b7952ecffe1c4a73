/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The live source: perf events on every CPU, with the BPF program attached. */
#pragma once

#include "collect/bpf/options.h"
#include "collect/sink.h"
#include "recipe.h"
#include "util/error.h"

struct sampler;

/* Loads BPF, opens the events disabled, and starts the sideband. Keeps both pointers. */
int sampler_new(const struct sampler_options *options, const struct sink *sink,
		struct sampler **out, struct error *err);
void sampler_free(struct sampler *sampler);

int sampler_start(struct sampler *sampler, struct error *err);
void sampler_stop(struct sampler *sampler);

/* Readable when sampler_poll() has work. */
int sampler_fd(const struct sampler *sampler);

/*
 * Hands the sideband so far to the sink, and slows events that fire too often. Returns BIT() of
 * each enum wake_reason that BPF has given since the last poll or drain, or -errno.
 */
int sampler_poll(struct sampler *sampler, struct error *err);

/* Only hands the sideband so far to the sink. */
void sampler_read_sideband(struct sampler *sampler);

/* Steers the periods toward the rate and follows CPU hotplug. A drain does so too. */
int sampler_adjust(struct sampler *sampler, struct error *err);

/* Hands everything sampled so far to the sink. All times are on the clock of now_ns(). */
int sampler_drain(struct sampler *sampler, struct error *err);

/* BPF holds at most MAX_RECIPES. A NULL @recipe removes one. */
int sampler_set_recipe(struct sampler *sampler, const struct recipe_key *key,
		       const struct recipe *recipe);

/* NULL unless the view has stacks. */
struct unwind_maps *sampler_unwind_maps(struct sampler *sampler);

/* Aims at another rate. A fixed period is left alone. */
void sampler_set_freq(struct sampler *sampler, double freq);
/* While this is on, a stack keeps only its innermost SHORT_STACK_DEPTH user frames. */
void sampler_cut_stacks(struct sampler *sampler, bool on);
struct sampler_status sampler_status(const struct sampler *sampler);

/* Reads kernel memory through BPF. Returns the bytes read, or -errno. */
ssize_t sampler_read_kernel(struct sampler *sampler, uint64_t address, void *buf, size_t size);

/* Has the kernel name one of its addresses, as "name+0x1f/0x80 [module]". 0 or -errno. */
int sampler_name_kernel(struct sampler *sampler, uint64_t address, char *buf, size_t size);

/* For loading another BPF program. */
const struct kernel_types *sampler_kernel_types(const struct sampler *sampler);

/* All zero unless the view has a key that is read from the page tables. */
const struct physical_memory *sampler_physical_memory(const struct sampler *sampler);

/* With .probe: the array that BPF keeps writing, and that any thread may read. */
struct candidate *sampler_candidates(struct sampler *sampler);

/* Where the timer's IPs stand on this machine, if the timer is among the sources. */
enum ip_rule sampler_timer_rule(const struct sampler *sampler);
