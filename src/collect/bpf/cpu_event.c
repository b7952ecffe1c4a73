// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/cpu_event.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* Throttling leaves its only trace in a ring, under the id of the event or of its leader. */
static int open_into_ring(struct perf_event_attr attr, int group_fd,
			  const struct probe_target *target, int *fd, uint64_t *id)
{
	attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
	*fd = perf_open(attr, target->cpu, group_fd);
	if (*fd < 0)
		return *fd;
	if (ioctl(*fd, PERF_EVENT_IOC_ID, id) ||
	    ioctl(*fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd(target->ring)))
		return -errno;
	return 0;
}

int probe_open(struct probe *probe, const struct stream *stream, uint64_t period,
	       const struct probe_target *target)
{
	struct perf_event_attr attr = stream->attr;
	int ret = 0;

	*probe = (struct probe){ .stream = stream,
				 .fd = -1,
				 .leader_fd = -1,
				 .link_fd = -1,
				 .period = period,
				 .seen = probe->seen };
	attr.sample_period = period;
	if (stream->has_leader)
		ret = open_into_ring(stream->leader, -1, target, &probe->leader_fd,
				     &probe->leader_id);
	if (!ret)
		ret = open_into_ring(attr, probe->leader_fd, target, &probe->fd, &probe->id);
	if (!ret)
		ret = probe->link_fd =
			program_attach(target->program, probe->fd,
				       STREAM_COOKIE(target->stream_number, stream->kind));
	if (ret >= 0)
		return 0;
	probe_close(probe);
	return ret;
}

void probe_close(struct probe *probe)
{
	const int fds[] = { probe->link_fd, probe->fd, probe->leader_fd };

	for (size_t i = 0; probe->stream && i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	probe->stream = NULL;
}

int probe_enable(struct probe *probe, bool on)
{
	unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	if (ioctl(probe->fd, request, 0) ||
	    (probe->leader_fd >= 0 && ioctl(probe->leader_fd, request, 0)))
		return -errno;
	return 0;
}

static bool is_software(const struct probe *probe)
{
	return probe->stream->attr.type == PERF_TYPE_SOFTWARE;
}

int probe_set_period(struct probe *probe, uint64_t period)
{
	/* A software event would go on reporting the old period with its samples. */
	if (is_software(probe) || probe->failed)
		return -ENOTSUP;
	if (ioctl(probe->fd, PERF_EVENT_IOC_PERIOD, &period))
		return -errno;
	probe->discarded = probe->period;
	probe->period = period;
	return 0;
}

void probe_read(struct probe *probe, const struct stream_stats *stats)
{
	probe->period_before = stats->period;
	probe->failed = !perf_read(probe->fd, &probe->reading);
}

/* The kernel skips the program during any other BPF work on its CPU, and keeps no count. */
static uint64_t skipped_samples(struct probe *probe, const struct probe_change *change,
				bool stopped)
{
	int64_t whole, most;

	/* What a change of period threw away must not hide behind samples newer than the count. */
	most = probe->unseen +
	       (int64_t)(change->events - (probe->period_before - probe->seen.period));
	probe->unseen += (int64_t)(change->events - change->period);
	if (most > 0)
		probe->unseen -= MIN(most, (int64_t)probe->discarded);
	probe->discarded = 0;
	/* While it runs, one sample may be between the counter and the program. */
	whole = probe->unseen / (int64_t)probe->period - !stopped;
	if (whole <= 0)
		return 0;
	probe->unseen -= whole * (int64_t)probe->period;
	return whole;
}

struct probe_change probe_account(struct probe *probe, const struct stream_stats *stats,
				  bool stopped)
{
	enum stream_kind kind = probe->stream->kind;
	struct probe_change change = {
		.counters[COUNTER_MAP] = stats->dropped - probe->seen.dropped,
		.counters[COUNTER_SKIPPED] = stats->skipped - probe->seen.skipped,
		.counters[COUNTER_NOT_MEMORY] = stats->not_memory - probe->seen.not_memory,
		.counters[COUNTER_LATE] = stats->late - probe->seen.late,
		.samples = stats->samples - probe->seen.samples,
		.busy_ns = stats->busy_ns - probe->seen.busy_ns,
		.period = stats->period - probe->seen.period,
		.events = probe->reading.count - probe->accounted.count,
		.enabled = probe->reading.enabled - probe->accounted.enabled,
		.running = probe->reading.running - probe->accounted.running,
		.throttled = probe->throttled,
	};

	if (kind != STREAM_TIMER)
		change.counters[COUNTER_SKIPPED] = skipped_samples(probe, &change, stopped);
	if (!is_software(probe)) {
		change.counters[COUNTER_ENABLED_NS] = change.enabled;
		change.counters[COUNTER_RUNNING_NS] = change.running;
	}
	probe->throttled = false;
	probe->seen = *stats;
	probe->accounted = probe->reading;
	return change;
}
