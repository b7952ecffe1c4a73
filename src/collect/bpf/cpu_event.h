/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One stream's perf event on one CPU: its descriptors, its losses and its period. */
#pragma once

#include "collect/bpf/plan.h"
#include "collect/bpf/program.h"
#include "collect/bpf/ring.h"

struct probe {
	const struct stream *stream; /* NULL while closed */
	int fd, leader_fd, link_fd;
	uint64_t id, leader_id;
	uint64_t period;
	struct perf_reading reading; /* the latest */
	uint64_t period_before;	     /* BPF's total just before it */
	bool failed;		     /* it cannot be read: a pinned event lost its counter */
	bool throttled;		     /* since the last probe_account() */
	bool was_idle;		     /* the last steering step found under half the target rate */
	/* As of the last probe_account(), or of opening. */
	struct perf_reading accounted;
	struct stream_stats seen;
	uint64_t discarded; /* the most that a change of period may have thrown away since */
	int64_t unseen; /* counted by the event, and neither shown to BPF nor reported as lost */
};

/* What happened between two calls of probe_account(). */
struct probe_change {
	uint64_t counters[COUNTER_COUNT];
	uint64_t samples, period; /* that BPF saw */
	uint64_t events;	  /* that the event counted */
	uint64_t enabled, running, busy_ns;
	bool throttled;
};

struct probe_target {
	struct program *program;
	const struct ring *ring;
	unsigned int cpu, stream_number;
};

/* Opens it disabled, with the program attached. Keeps .seen, which outlives descriptors. */
int probe_open(struct probe *probe, const struct stream *stream, uint64_t period,
	       const struct probe_target *target);
void probe_close(struct probe *probe);
int probe_enable(struct probe *probe, bool on);

/* -ENOTSUP if only a new event will do. */
int probe_set_period(struct probe *probe, uint64_t period);

/*
 * Samples come while we read, so each call takes BPF's totals as they are then: the first before
 * the event is read, the second after.
 */
void probe_read(struct probe *probe, const struct stream_stats *stats);
struct probe_change probe_account(struct probe *probe, const struct stream_stats *stats,
				  bool stopped);
