/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One CPU's SPE event, and the AUX buffer into which the hardware writes its records. */
#pragma once

#include <linux/perf_event.h>

#include "collect/spe/access.h"

struct aux_buffer;

struct aux_setup {
	struct perf_event_attr attr; /* disabled */
	unsigned int cpu, stream;
	size_t bytes; /* a power of two */
	void *ctx;
	void (*record)(const struct aux_setup *setup, const struct spe_family *family,
		       const struct spe_record *record, uint64_t period);
};

struct aux_totals {
	uint64_t records, period;
	bool truncated;
};

/* 0, RING_OVER_LIMIT, or the -errno of perf_event_open(). */
int aux_buffer_new(const struct aux_setup *setup, struct aux_buffer **out);
void aux_buffer_free(struct aux_buffer *buffer);

/* The event's. It is readable when the buffer is half full. */
int aux_buffer_fd(const struct aux_buffer *buffer);

int aux_buffer_enable(struct aux_buffer *buffer, bool on);

/* Records that were written before keep their period. Flush between two changes. */
int aux_buffer_set_period(struct aux_buffer *buffer, uint64_t period);

/*
 * Hands over the records, adds to @totals and @counters, and restarts an event that found the
 * buffer full. The newest records come only with @flush, which interrupts the CPU.
 */
void aux_buffer_read(struct aux_buffer *buffer, bool flush, struct aux_totals *totals,
		     uint64_t counters[COUNTER_COUNT]);
