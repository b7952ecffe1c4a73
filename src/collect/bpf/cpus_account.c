// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Adds up what each event has counted and lost, and steers its period. */
#include <string.h>

#include "collect/bpf/cpus.h"
#include "collect/bpf/cpus_state.h"
#include "util/clock.h"

bool cpus_were_throttled(const struct cpus *cpus)
{
	return cpus->throttled;
}

static struct cpu_event_change account_event(struct cpus *cpus, unsigned int stream,
					     struct cpu_event *event,
					     const struct stream_stats *stats)
{
	struct cpu_event_change change = cpu_event_account(event, stats, !cpus->enabled);
	struct stream_account *account = &cpus->accounts[stream];
	double scale = change.running ? (double)change.enabled / (double)change.running : 1;

	for (int i = 0; i < COUNTER_COUNT; i++)
		account->counters[i] += change.counters[i];
	account->period += (double)change.period;
	account->scaled_period += (double)change.period * scale;
	cpus->busy_ns += change.busy_ns;
	return change;
}

/* Where the period cannot be set in place, a new event takes over. On failure the old one stays. */
static void change_period(struct cpus *cpus, unsigned int cpu, unsigned int stream, uint64_t period)
{
	struct cpu_event *event = &cpus->cpu[cpu].events[stream], fresh = *event;

	if (!cpu_event_set_period(event, period))
		return;
	if (cpus_open_event(cpus, cpu, stream, period, &fresh))
		return;
	cpu_event_enable(event, false);
	cpu_event_enable(&fresh, true);
	cpu_event_close(event);
	*event = fresh;
}

/* BPF's totals, read after the events. NULL with errno set on failure. */
static const struct stream_stats *read_stream(struct cpus *cpus, unsigned int stream)
{
	const struct stream_stats *stats = program_stats(cpus->setup.program, stream);

	/* BPF counts a timer's losses itself, which saves interrupting each CPU here. */
	if (!stats || cpus->setup.plan->streams[stream].kind == STREAM_TIMER)
		return stats;
	for (unsigned int cpu = 0; cpu < cpus->count; cpu++)
		if (cpus->cpu[cpu].events[stream].stream)
			cpu_event_read(&cpus->cpu[cpu].events[stream], &stats[cpu]);
	return program_stats(cpus->setup.program, stream);
}

static int account_stream(struct cpus *cpus, unsigned int stream, double freq)
{
	const struct stream_stats *stats = read_stream(cpus, stream);
	struct steering *steering = &cpus->steerings[stream];

	if (!stats)
		return -errno;
	steering_advance(steering, now_ns());
	for (unsigned int cpu = 0; cpu < cpus->count; cpu++) {
		struct cpu_event *event = &cpus->cpu[cpu].events[stream];
		struct cpu_event_change change;
		uint64_t period;

		if (!event->stream)
			continue;
		change = account_event(cpus, stream, event, &stats[cpu]);
		period = freq > 0 ? steering_period(steering, event, &change, freq) : event->period;
		if (cpus->enabled && (period != event->period || event->failed))
			change_period(cpus, cpu, stream, period);
	}
	return 0;
}

int cpus_account(struct cpus *cpus, double freq)
{
	int ret = 0;

	cpus->throttled = false;
	program_next_round(cpus->setup.program);
	for (unsigned int stream = 0; !ret && stream < cpus->setup.plan->count; stream++)
		ret = account_stream(cpus, stream, freq);
	return ret;
}

struct stream_report cpus_take_report(struct cpus *cpus, unsigned int stream)
{
	struct stream_account *account = &cpus->accounts[stream];
	struct stream_report report = {
		.scale = account->period > 0 ? account->scaled_period / account->period : 1,
	};

	memcpy(report.counters, account->counters, sizeof(report.counters));
	*account = (struct stream_account){ 0 };
	return report;
}
