/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Gives each sample the values of its keys. Names come from other processes, so a sample may be
 * delivered later than it came. With a live source, only the functions that say so ever wait.
 */
#pragma once

#include "attribute/objects.h"
#include "attribute/options.h"
#include "probe.h"
#include "unwind_table.h"
#include "util/error.h"

struct resolver;

/* Live, it waits briefly for the maps of the processes that run now: open the rings first. */
int resolver_new(const struct resolver_options *options, struct resolver **out, struct error *err);
void resolver_free(struct resolver *resolver);

void resolver_sideband(struct resolver *resolver, const struct sideband *record);

/* Cannot fail: what has no name, for whatever reason, gets NAME_UNKNOWN. */
void resolver_sample(struct resolver *resolver, const struct sample *sample, enum ip_rule rule);

/* See the sink's place() and add_at(). */
uint64_t resolver_place(struct resolver *resolver, const struct sample *sample, uint64_t changed);
bool resolver_add_at(struct resolver *resolver, uint64_t place, uint64_t samples, uint64_t period,
		     uint64_t cost);

/* Ends a drain: no later sample is older than @time. */
void resolver_settle(struct resolver *resolver, uint64_t time);

/* Call resolver_work() after a drain, when the descriptor is readable, and at the deadline. */
int resolver_fd(const struct resolver *resolver);
uint64_t resolver_deadline(const struct resolver *resolver);
void resolver_work(struct resolver *resolver);

/* Before the last drain of a dump: until the flush, no sample waits for a perf map to be written.
 */
void resolver_dump_is_due(struct resolver *resolver);

/* Whether samples wait for names that are on their way. */
bool resolver_is_busy(const struct resolver *resolver);

/* Delivers the samples that still wait, by object and offset. With @wait, only once it is not busy.
 */
void resolver_flush(struct resolver *resolver, bool wait);

/* Whether, since the last call, code has appeared whose names may be lost by waiting. */
bool resolver_take_news(struct resolver *resolver);

/* What its child processes may take: CPUs (0 is no limit), and the symbolizer's memory. */
void resolver_limit_cpu(struct resolver *resolver, double cpus);
void resolver_limit_memory(struct resolver *resolver, uint64_t bytes);
uint64_t resolver_opener_cpu_ns(struct resolver *resolver);
uint64_t resolver_symbolizer_cpu_ns(struct resolver *resolver);

/* The part of resolver_work() that goes into maps from /proc, which no lower rate would save. */
uint64_t resolver_scan_cpu_ns(const struct resolver *resolver);

/* Frees what can be had again: answers, and the mappings that tracker_shrink() forgets. */
void resolver_shrink(struct resolver *resolver, uint64_t time, size_t least);

/*
 * For a timer sample. Code that can never give an address yields a recipe that is not valid.
 * -EAGAIN: ask again after resolver_work().
 */
int resolver_recipe(struct resolver *resolver, const struct sample *sample, struct recipe *recipe);

/* Likewise, for what to probe. */
int resolver_probe(struct resolver *resolver, const struct sample *sample, struct probe *probe);

/*
 * Lists in the empty @code what the process of @request has mapped now, and gives the @page of its
 * IP if that is in an object. -EAGAIN: more is on its way, so ask again after resolver_work().
 */
int resolver_unwind_mappings(struct resolver *resolver, const struct unwind_request *request,
			     struct unwind_process *code, struct unwind_page_key *page);

/* Returns how many @rows the table of @page has, or -errno; -EAGAIN as above. */
int resolver_unwind_rows(struct resolver *resolver, struct unwind_page_key page,
			 struct unwind_row rows[MAX_PAGE_ROWS]);

bool resolver_has_process(struct resolver *resolver, int32_t pid);
bool resolver_has_object(struct resolver *resolver, int64_t object);

void resolver_guard_waits(struct resolver *resolver, struct wait_guard guard);

/*
 * For annotations, which may wait until @deadline. @object is a value of KEY_OBJECT. The answer is
 * never NULL, and lasts until the next settle or shrink. With a @deadline of 0 it only asks ahead.
 */
const struct answer *resolver_ask(struct resolver *resolver, int64_t object,
				  struct question question, uint64_t deadline);
const struct text *resolver_object_name(struct resolver *resolver, int64_t object);

/* A copy of a source file that TOPIC_SOURCE named, from the object's root; or -errno. */
int resolver_open_source(struct resolver *resolver, int64_t object, const char *path,
			 uint64_t deadline);
