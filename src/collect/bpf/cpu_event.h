/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One stream's perf event on one CPU: its descriptors, its losses and its period. */
#pragma once

#include "collect/bpf/plan.h"
#include "collect/bpf/program.h"
#include "collect/bpf/ring.h"
#include "collect/spe/batch.h"

struct cpu_event {
	const struct stream *stream; /* NULL while closed */
	int fd, leader_fd, link_fd;
	struct aux_buffer *aux;	     /* only SPE; it owns .fd */
	struct aux_totals collected; /* from there, since the last cpu_event_account() */
	uint64_t id, leader_id;
	uint64_t period;
	struct perf_reading reading; /* the latest */
	uint64_t period_before;	     /* BPF's total just before it */
	bool failed;		     /* it cannot be read: a pinned event lost its counter */
	bool throttled;		     /* since the last cpu_event_account() */
	bool was_idle;		     /* the last steering step found under half the target rate */
	/* As of the last cpu_event_account(), or of opening. */
	struct perf_reading accounted;
	struct stream_stats seen;
	uint64_t discarded; /* the most that a change of period may have thrown away since */
	int64_t unseen; /* counted by the event, and neither shown to BPF nor reported as lost */
};

/* What happened between two calls of cpu_event_account(). */
struct cpu_event_change {
	uint64_t counters[COUNTER_COUNT];
	uint64_t samples, period; /* that BPF saw */
	uint64_t events;	  /* that the event counted */
	uint64_t enabled, running, busy_ns;
	bool throttled;
};

struct cpu_event_target {
	struct program *program;
	const struct ring *ring;
	unsigned int cpu, stream_number;
	/* For SPE. */
	struct spe_batch *batch;
	size_t aux_bytes;
	int epoll_fd;
};

/* Opens it disabled, with the program attached. Keeps .seen, which outlives descriptors. */
int cpu_event_open(struct cpu_event *event, const struct stream *stream, uint64_t period,
		   const struct cpu_event_target *target);
void cpu_event_close(struct cpu_event *event);
int cpu_event_enable(struct cpu_event *event, bool on);

/* -ENOTSUP if only a new event will do. */
int cpu_event_set_period(struct cpu_event *event, uint64_t period);

/* Moves the records of SPE to their batch; see aux_buffer_read(). Other events have none. */
void cpu_event_collect(struct cpu_event *event, bool flush, uint64_t counters[COUNTER_COUNT]);

/*
 * Samples come while we read, so each call takes BPF's totals as they are then: the first before
 * the event is read, the second after.
 */
void cpu_event_read(struct cpu_event *event, const struct stream_stats *stats);
struct cpu_event_change cpu_event_account(struct cpu_event *event, const struct stream_stats *stats,
					  bool stopped);
