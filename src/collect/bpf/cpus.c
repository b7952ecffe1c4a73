// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/cpus.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "collect/bpf/cpus_state.h"
#include "collect/bpf/explain.h"
#include "util/clock.h"
#include "util/sysfile.h"

#define SYS_CPU "/sys/devices/system/cpu"
#define SMALLEST_RING (8 << 10) /* holds one record with the longest path */
#define SMALL_RING (64 << 10)
#define LARGEST_RING (256 << 10)
#define ALL_RINGS_BYTES (4 << 20)
/* The totals of BPF are read before a drain, which may take this long. */
#define LATE_TICK_NS (20 * NS_PER_MS)

static int read_cpu_set(struct cpu_set *set, const char *folder, const char *pmu, const char *file)
{
	char list[8192];

	return sysfile_read(list, sizeof(list), "%s/%s/%s", folder, pmu, file) ?:
		       parse_cpu_set(list, set);
}

static int find_node(unsigned int cpu)
{
	char pattern[64];
	glob_t found;
	int node = -1;

	snprintf(pattern, sizeof(pattern), SYS_CPU "/cpu%u/node[0-9]*", cpu);
	if (!glob(pattern, 0, NULL, &found))
		node = (int)strtol(strrchr(found.gl_pathv[0], 'e') + 1, NULL, 10);
	globfree(&found);
	return node;
}

static bool is_wanted(const struct cpus *cpus, unsigned int cpu)
{
	return !cpus->setup.options->has_cpus || cpu_set_has(&cpus->setup.options->cpus, cpu);
}

int cpus_open_event(struct cpus *cpus, unsigned int cpu, unsigned int stream, uint64_t period,
		    struct cpu_event *event)
{
	struct cpu_event_target target = {
		cpus->setup.program, cpus->cpu[cpu].ring, cpu, stream, cpus->setup.batch,
		cpus->ring_bytes,    cpus->setup.epoll_fd
	};

	cpus->cpu[cpu].has_new_event = true;
	return cpu_event_open(event, &cpus->setup.plan->streams[stream], period, &target);
}

static int open_ring(struct cpus *cpus, unsigned int number)
{
	unsigned int needs = cpus->setup.options->needs;
	struct epoll_event readable = { .events = EPOLLIN };
	struct cpu *cpu = &cpus->cpu[number];
	int ret = ring_new(number, cpus->ring_bytes, needs & NEED_ADDRESS, &cpu->ring);

	if (ret)
		return ret;
	cpu->node = needs & NEED_CPU ? find_node(number) : -1;
	if (epoll_ctl(cpus->setup.epoll_fd, EPOLL_CTL_ADD, ring_fd(cpu->ring), &readable))
		return -errno;
	return 0;
}

static int open_stream(struct cpus *cpus, unsigned int number, unsigned int index, bool *served)
{
	const struct stream *stream = &cpus->setup.plan->streams[index];
	struct cpu_event *event = &cpus->cpu[number].events[index];
	struct cpu_set own;
	int ret = 0;

	if (!event->stream) {
		if (stream->has_cpus &&
		    (read_cpu_set(&own, cpus->setup.devices, stream->pmu,
				  stream->kind == STREAM_SPE ? "cpumask" : "cpus") ||
		     !cpu_set_has(&own, number)))
			return 0;
		ret = cpus_open_event(cpus, number, index,
				      event->period ?: stream->attr.sample_period, event);
		if (!ret && cpus->enabled)
			ret = cpu_event_enable(event, true);
	}
	*served = true;
	return ret;
}

/* Opens whatever this online CPU lacks. Processes move, so even an unwanted one needs a ring. */
static int open_cpu(struct cpus *cpus, unsigned int number, struct error *err)
{
	const struct plan *plan = cpus->setup.plan;
	struct cpu *cpu = &cpus->cpu[number];
	const char *event = "for process records";
	int ret = cpu->ring ? 0 : open_ring(cpus, number);
	bool served = false;

	for (unsigned int i = 0; !ret && is_wanted(cpus, number) && i < plan->count; i++) {
		event = plan->streams[i].event;
		ret = open_stream(cpus, number, i, &served);
	}
	cpu->missing = is_wanted(cpus, number) && (ret || !served);
	/* It went offline after we read the list. */
	if (ret == -ENODEV)
		return 0;
	if (ret)
		explain_open_failure(ret, event, number, err);
	return ret;
}

static void close_cpu(struct cpu *cpu)
{
	for (int i = 0; i < MAX_STREAMS; i++)
		cpu_event_close(&cpu->events[i]);
	ring_free(cpu->ring);
	cpu->ring = NULL;
	cpu->missing = false;
}

static int open_online(struct cpus *cpus, struct error *err)
{
	struct sampler_status status;
	struct cpu_set online;
	int ret = read_cpu_set(&online, SYS_CPU, ".", "online");

	if (ret)
		return fail(err, ret, "cannot read " SYS_CPU "/online: %s\nMount /sys.",
			    strerror(-ret));
	for (unsigned int i = 0; !ret && i < cpus->count; i++)
		if (cpu_set_has(&online, i))
			ret = open_cpu(cpus, i, err);
	cpus_status(cpus, &status);
	if (!ret && !status.cpus)
		return fail(
			err, -ENODEV,
			"no CPU can be sampled: none of those asked for is online and has the event\n"
			"Compare --cpu with " SYS_CPU "/online.");
	return ret;
}

static bool shrink_rings(struct cpus *cpus)
{
	if (cpus->ring_bytes <= MAX(SMALLEST_RING, (size_t)getpagesize()))
		return false;
	cpus->ring_bytes /= 2;
	return true;
}

/* Short of locked memory, all rings shrink alike: the first CPUs must leave some for the last. */
static int open_within_limit(struct cpus *cpus, struct error *err)
{
	size_t wanted = LARGEST_RING;
	int ret;

	while (wanted > SMALL_RING && wanted * cpus->count > ALL_RINGS_BYTES)
		wanted /= 2;
	cpus->ring_bytes = wanted;
	for (unsigned int i = 0; i < cpus->count; i++)
		cpus->cpu[i].known_until = now_ns();
	while ((ret = open_online(cpus, err)) == RING_OVER_LIMIT && shrink_rings(cpus))
		for (unsigned int i = 0; i < cpus->count; i++)
			close_cpu(&cpus->cpu[i]);
	if (!ret && cpus->ring_bytes < wanted)
		notice("locked memory is short, so process records get %zu KiB a CPU instead of %zu and may be lost; grant CAP_IPC_LOCK or raise `ulimit -l`",
		       cpus->ring_bytes >> 10, wanted >> 10);
	return ret;
}

int cpus_new(const struct cpus_setup *setup, struct cpus **out, struct error *err)
{
	struct cpus *cpus = calloc(1, sizeof(*cpus));
	int ret;

	if (!cpus)
		return fail_memory(err);
	cpus->setup = *setup;
	cpus->count = program_possible_cpus(setup->program);
	cpus->cpu = calloc(cpus->count, sizeof(*cpus->cpu));
	cpus->pending = calloc(cpus->count, sizeof(struct cpu *));
	ret = cpus->cpu && cpus->pending ? open_within_limit(cpus, err) : fail_memory(err);
	if (ret)
		cpus_free(cpus);
	else
		*out = cpus;
	return ret;
}

void cpus_free(struct cpus *cpus)
{
	if (!cpus)
		return;
	for (unsigned int i = 0; cpus->cpu && i < cpus->count; i++)
		close_cpu(&cpus->cpu[i]);
	free(cpus->cpu);
	free(cpus->pending);
	free(cpus);
}

int cpus_enable(struct cpus *cpus, bool on)
{
	int ret = 0;

	cpus->enabled = on;
	for (unsigned int cpu = 0; cpu < cpus->count; cpu++)
		for (int i = 0; i < MAX_STREAMS; i++)
			if (cpus->cpu[cpu].events[i].stream)
				ret = cpu_event_enable(&cpus->cpu[cpu].events[i], on) ?: ret;
	return ret;
}

void cpus_collect(struct cpus *cpus, bool flush)
{
	uint64_t burst = program_settings(cpus->setup.program)->burst ?: UINT64_MAX;

	if (!cpus->setup.batch)
		return;
	for (struct cpu *cpu = cpus->cpu; cpu < cpus->cpu + cpus->count; cpu++) {
		for (size_t i = 0; i < cpus->setup.plan->count; i++) {
			cpu_event_collect(&cpu->events[i], flush, cpus->accounts[i].counters);
			cpus->throttled |=
				cpu->events[i].stream && cpu->events[i].collected.records >= burst;
		}
	}
	spe_batch_complete(cpus->setup.batch);
}

/*
 * Asking the ring interrupts its CPU twice, so a timer that has just ticked there is asked first.
 * A new timer proves nothing, since it may have been opened after the CPU came back.
 */
static bool is_alive(const struct cpus *cpus, struct cpu *cpu)
{
	uint64_t now = now_ns() - program_clock_offset(cpus->setup.program);

	for (size_t i = 0; !cpu->has_new_event && i < cpus->setup.plan->count; i++)
		if (cpu->events[i].seen.next_tick + LATE_TICK_NS > now)
			return true;
	cpu->has_new_event = false;
	return ring_is_alive(cpu->ring);
}

/* Closes what died with its CPU. Returns whether every possible CPU still has all that it needs. */
static bool close_dead(struct cpus *cpus)
{
	bool complete = true;

	for (struct cpu *cpu = cpus->cpu; cpu < cpus->cpu + cpus->count; cpu++) {
		if (cpu->ring && !is_alive(cpus, cpu)) {
			cpus_read_rings(cpus);
			cpus_collect(cpus, false);
			close_cpu(cpu);
		}
		complete &= cpu->ring && !cpu->missing;
	}
	return complete;
}

void cpus_follow_hotplug(struct cpus *cpus)
{
	uint64_t now = now_ns();
	struct cpu_set online;

	if (close_dead(cpus) || read_cpu_set(&online, SYS_CPU, ".", "online"))
		return;
	for (unsigned int i = 0; i < cpus->count; i++) {
		struct cpu *cpu = &cpus->cpu[i];
		bool had_ring = cpu->ring;

		/* A failure shows as a missing CPU in every dump, and is tried again. */
		if (cpu_set_has(&online, i) && (!cpu->ring || cpu->missing) &&
		    open_cpu(cpus, i, NULL) == RING_OVER_LIMIT)
			shrink_rings(cpus);
		/* Processes may have started there before we had a ring. */
		if (cpu->ring && !had_ring)
			cpus_announce_gap(cpus, cpu, now_ns());
		else if (!cpu->ring && !cpu_set_has(&online, i))
			cpu->known_until = now;
	}
}

int cpus_node(const struct cpus *cpus, int cpu)
{
	return cpu >= 0 && (unsigned int)cpu < cpus->count ? cpus->cpu[cpu].node : -1;
}

void cpus_status(const struct cpus *cpus, struct sampler_status *status)
{
	status->cpus = status->cpus_missing = 0;
	status->busy_ns = cpus->busy_ns;
	for (unsigned int i = 0; i < cpus->count; i++) {
		status->cpus += cpus->cpu[i].ring && is_wanted(cpus, i) && !cpus->cpu[i].missing;
		status->cpus_missing += cpus->cpu[i].missing;
	}
}
