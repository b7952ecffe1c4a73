// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/cpu_event.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Throttling leaves its only trace in a ring, under the id of the event or of its leader. */
static int open_into_ring(struct perf_event_attr attr, int group_fd,
			  const struct cpu_event_target *target, int *fd, uint64_t *id)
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

static int open_into_aux(struct cpu_event *event, struct perf_event_attr attr,
			 const struct cpu_event_target *target)
{
	const struct aux_setup setup = {
		attr,	       target->cpu,  target->stream_number, target->aux_bytes,
		target->batch, spe_batch_add
	};
	struct epoll_event readable = { .events = EPOLLIN };
	int ret = aux_buffer_new(&setup, &event->aux);

	if (ret)
		return ret;
	event->fd = aux_buffer_fd(event->aux);
	return epoll_ctl(target->epoll_fd, EPOLL_CTL_ADD, event->fd, &readable) ? -errno : 0;
}

static int open_into_bpf(struct cpu_event *event, struct perf_event_attr attr,
			 const struct cpu_event_target *target)
{
	const struct stream *stream = event->stream;
	int ret = 0;

	if (stream->has_leader)
		ret = open_into_ring(stream->leader, -1, target, &event->leader_fd,
				     &event->leader_id);
	if (!ret)
		ret = open_into_ring(attr, event->leader_fd, target, &event->fd, &event->id);
	if (!ret)
		ret = event->link_fd =
			program_attach(target->program, event->fd,
				       STREAM_COOKIE(target->stream_number, stream->kind));
	return MIN(ret, 0);
}

int cpu_event_open(struct cpu_event *event, const struct stream *stream, uint64_t period,
		   const struct cpu_event_target *target)
{
	struct perf_event_attr attr = stream->attr;
	int ret;

	*event = (struct cpu_event){ .stream = stream,
				     .fd = -1,
				     .leader_fd = -1,
				     .link_fd = -1,
				     .period = period,
				     .seen = event->seen };
	attr.sample_period = period;
	ret = (stream->kind == STREAM_SPE ? open_into_aux : open_into_bpf)(event, attr, target);
	if (ret)
		cpu_event_close(event);
	return ret;
}

void cpu_event_close(struct cpu_event *event)
{
	const int fds[] = { event->link_fd, event->aux ? -1 : event->fd, event->leader_fd };

	for (size_t i = 0; event->stream && i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	aux_buffer_free(event->aux);
	event->aux = NULL;
	event->stream = NULL;
}

int cpu_event_enable(struct cpu_event *event, bool on)
{
	unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	if (event->aux)
		return aux_buffer_enable(event->aux, on);
	if (ioctl(event->fd, request, 0) ||
	    (event->leader_fd >= 0 && ioctl(event->leader_fd, request, 0)))
		return -errno;
	return 0;
}

static bool is_software(const struct cpu_event *event)
{
	return event->stream->attr.type == PERF_TYPE_SOFTWARE;
}

int cpu_event_set_period(struct cpu_event *event, uint64_t period)
{
	/* A software event would go on reporting the old period with its samples. */
	if (is_software(event) || event->failed)
		return -ENOTSUP;
	if (event->aux ? aux_buffer_set_period(event->aux, period) :
			 ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &period))
		return -errno;
	event->discarded = event->period;
	event->period = period;
	return 0;
}

void cpu_event_collect(struct cpu_event *event, bool flush, uint64_t counters[COUNTER_COUNT])
{
	if (event->aux)
		aux_buffer_read(event->aux, flush, &event->collected, counters);
}

void cpu_event_read(struct cpu_event *event, const struct stream_stats *stats)
{
	event->period_before = stats->period;
	event->failed = !perf_read(event->fd, &event->reading);
}

/* The kernel skips the program during any other BPF work on its CPU, and keeps no count. */
static uint64_t skipped_samples(struct cpu_event *event, const struct cpu_event_change *change,
				bool stopped)
{
	int64_t whole, most;

	/* What a change of period threw away must not hide behind samples newer than the count. */
	most = event->unseen +
	       (int64_t)(change->events - (event->period_before - event->seen.period));
	event->unseen += (int64_t)(change->events - change->period);
	if (most > 0)
		event->unseen -= MIN(most, (int64_t)event->discarded);
	event->discarded = 0;
	/* While it runs, one sample may be between the counter and the program. */
	whole = event->unseen / (int64_t)event->period - !stopped;
	if (whole <= 0)
		return 0;
	event->unseen -= whole * (int64_t)event->period;
	return whole;
}

struct cpu_event_change cpu_event_account(struct cpu_event *event, const struct stream_stats *stats,
					  bool stopped)
{
	enum stream_kind kind = event->stream->kind;
	struct cpu_event_change change = {
		.counters[COUNTER_MAP] = stats->dropped - event->seen.dropped,
		.counters[COUNTER_SKIPPED] = stats->skipped - event->seen.skipped,
		.counters[COUNTER_NOT_MEMORY] = stats->not_memory - event->seen.not_memory,
		.counters[COUNTER_LATE] = stats->late - event->seen.late,
		.counters[COUNTER_SEEN] = stats->samples - event->seen.samples,
		.samples = stats->samples - event->seen.samples,
		.busy_ns = stats->busy_ns - event->seen.busy_ns,
		.period = stats->period - event->seen.period,
		.events = event->reading.count - event->accounted.count,
		.enabled = event->reading.enabled - event->accounted.enabled,
		.running = event->reading.running - event->accounted.running,
		.throttled = event->throttled,
	};

	/* SPE counts nothing, so its records are all that we know of the load. */
	if (kind == STREAM_SPE) {
		change.samples = event->collected.records;
		change.period = event->collected.period;
		change.throttled = event->collected.truncated;
		event->collected = (struct aux_totals){ 0 };
	} else if (kind != STREAM_TIMER) {
		change.counters[COUNTER_SKIPPED] = skipped_samples(event, &change, stopped);
	}
	if (!is_software(event)) {
		change.counters[COUNTER_ENABLED_NS] = change.enabled;
		change.counters[COUNTER_RUNNING_NS] = change.running;
	}
	event->throttled = false;
	event->seen = *stats;
	event->accounted = event->reading;
	return change;
}
