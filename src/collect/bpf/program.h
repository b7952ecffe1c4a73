/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The loaded BPF program and its maps. */
#pragma once

#include "cell.h"
#include "physical.h"
#include "probe.h"
#include "util/error.h"

struct program;

/* @injectable also loads the entry point for program_inject(). */
int program_new(const struct settings *settings, bool injectable, struct program **out,
		struct error *err);
void program_free(struct program *program);

const struct settings *program_settings(const struct program *program);
struct map_shape program_shape(const struct program *program, enum map_pair pair);
uint64_t program_map_bytes(const struct program *program);

/* For loading another program. */
const struct kernel_types *program_kernel_types(const struct program *program);

/* Whether this kernel's drivers flag the fields of a sample that they have filled. */
bool program_has_sample_flags(const struct program *program);

/* BPF and perf know no time namespace. Add this to their times to get those of now_ns(). */
int64_t program_clock_offset(const struct program *program);

/* Returns the descriptor of a link that keeps the program on @event_fd, or -errno. */
int program_attach(struct program *program, int event_fd, uint64_t cookie);

/* Readable when BPF wants attention. program_wakeups() gives BIT() of each enum wake_reason. */
int program_wakeup_fd(const struct program *program);
unsigned int program_wakeups(struct program *program);

/* Restarts the count of samples that makes a burst. */
void program_next_round(struct program *program);

/* While this is on, cells note what is mapped at their IP. BPF may turn it on too. */
void program_set_sideband_at_risk(struct program *program, bool on);

void program_cut_stacks(struct program *program, bool on);

/* The length of a time slot, from the next swap on; and that of the side now idle. */
void program_set_slot(struct program *program, uint64_t slot_ns);
uint64_t program_idle_slot(const struct program *program);

/* Turns BPF to the other side's maps, and returns once nothing can touch this side's. */
int program_swap(struct program *program);

/*
 * Moves up to @room entries out of the idle side. Start with *@cursor at 0.
 * Returns how many, 0 when the map is empty, or -errno.
 */
ssize_t program_take(struct program *program, enum map_pair pair, uint64_t *cursor, void *keys,
		     void *values, size_t room);

/* The stream's totals, indexed by CPU; valid until the next call. NULL sets errno. */
const struct stream_stats *program_stats(struct program *program, unsigned int stream);
unsigned int program_possible_cpus(const struct program *program);

/* A NULL @recipe removes one. */
int program_set_recipe(struct program *program, const struct recipe_key *key,
		       const struct recipe *recipe);

/* NULL unless the view has stacks. program_wakeups() adds the requests. */
struct unwind_maps *program_unwind_maps(struct program *program);

ssize_t program_peek(struct program *program, uint64_t address, void *buf, size_t size);
int program_name(struct program *program, uint64_t address, char *buf, size_t size);

/* With SPE: has a cell of THREAD_STREAM made for a thread of the initial namespace. */
int program_ask_thread(struct program *program, int32_t tid);

/* The time since the start in SPE's hooks, which run when any thread ends, execs or is renamed. */
uint64_t program_hook_ns(const struct program *program);

int program_inject(struct program *program, const struct raw_sample *sample);

const struct physical_memory *program_physical_memory(const struct program *program);
struct candidate *program_candidates(struct program *program);
