// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Merges the records of all CPUs in order of time, and tells where some were lost. */
#include <string.h>

#include "collect/bpf/cpus.h"
#include "collect/bpf/cpus_state.h"
#include "util/clock.h"

/* A flood that has cost records once is likely to again. */
#define AT_RISK_NS NS_PER_SECOND

/* Counts a record against the event that wrote it, or the first if that one has been replaced. */
static struct cpu_event *blame(struct cpus *cpus, struct cpu *cpu, uint64_t id,
			       enum counter counter)
{
	size_t stream = cpus->setup.plan->count - 1;

	while (stream && cpu->events[stream].id != id && cpu->events[stream].leader_id != id)
		stream--;
	cpus->accounts[stream].counters[counter]++;
	return &cpu->events[stream];
}

void cpus_announce_gap(struct cpus *cpus, struct cpu *cpu, uint64_t until)
{
	struct sideband gap = { .kind = SIDEBAND_LOST,
				.since = cpu->known_until,
				.time = MAX(until, cpu->known_until) };

	cpu->in_gap = true;
	cpus->at_risk_until = now_ns() + AT_RISK_NS;
	program_set_sideband_at_risk(cpus->setup.program, true);
	cpus->setup.sideband(cpus->setup.ctx, &gap);
}

static void take_record(struct cpus *cpus, struct cpu *cpu)
{
	const uint64_t *words = cpus->record;
	struct perf_event_header header;
	struct sideband record;
	struct cpu_event *event;
	bool lost;

	ring_take(cpu->ring, cpus->record);
	memcpy(&header, cpus->record, sizeof(header));
	/* Else it confirms the gap that we foresaw. */
	lost = header.type == PERF_RECORD_LOST && !cpu->in_gap;
	cpu->in_gap = false;
	if (header.type == PERF_RECORD_THROTTLE) {
		blame(cpus, cpu, words[2], COUNTER_THROTTLED)->throttled = true;
		cpus->throttled = true;
	} else if (header.type == PERF_RECORD_SAMPLE) {
		event = blame(cpus, cpu, words[1], COUNTER_BYPASSED);
		/* Or it would be counted again, as skipped. */
		event->unseen -= (int64_t)event->period;
	} else if (header.type == PERF_RECORD_LOST) {
		cpus->accounts[0].counters[COUNTER_SIDEBAND] += words[2];
	} else if (!record_decode(cpus->record, &record)) {
		record.time = cpu->known_until =
			cpu->next_time + program_clock_offset(cpus->setup.program);
		cpus->setup.sideband(cpus->setup.ctx, &record);
	}
	cpu->next_time = ring_next_time(cpu->ring);
	if (lost || (cpu->next_time == UINT64_MAX && ring_may_hide_loss(cpu->ring)))
		cpus_announce_gap(cpus, cpu, ring_full_time(cpu->ring));
}

void cpus_read_rings(struct cpus *cpus)
{
	/* A newer record may depend on one that is still on its way into a ring already read. */
	uint64_t until = now_ns() - program_clock_offset(cpus->setup.program);
	size_t pending = 0;

	for (struct cpu *cpu = cpus->cpu; cpu < cpus->cpu + cpus->count; cpu++) {
		cpu->next_time = cpu->ring ? ring_next_time(cpu->ring) : UINT64_MAX;
		if (cpu->next_time < until)
			cpus->pending[pending++] = cpu;
	}
	while (pending) {
		size_t oldest = 0;

		for (size_t i = 1; i < pending; i++)
			if (cpus->pending[i]->next_time < cpus->pending[oldest]->next_time)
				oldest = i;
		take_record(cpus, cpus->pending[oldest]);
		if (cpus->pending[oldest]->next_time >= until)
			cpus->pending[oldest] = cpus->pending[--pending];
	}
	if (now_ns() >= cpus->at_risk_until)
		program_set_sideband_at_risk(cpus->setup.program, false);
}
