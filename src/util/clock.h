/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Time in nanoseconds. */
#pragma once

#include <time.h>

#include "util/base.h"

/* A deadline that does not come. */
#define NEVER UINT64_MAX

static inline uint64_t timespec_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };
}

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

/* The clock of intervals, sideband records and BPF alike: setting the date does not move it. */
static inline uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t thread_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* The CPU time of another process, and of those that it has replaced. All zero follows none. */
struct process_clock {
	clockid_t id;
	uint64_t earlier, latest;
};

static inline uint64_t process_clock_read(struct process_clock *clock)
{
	struct timespec used;

	if (clock->id && !clock_gettime(clock->id, &used))
		clock->latest = timespec_ns(used);
	else
		clock->id = 0;
	return clock->earlier + clock->latest;
}

static inline void process_clock_follow(struct process_clock *clock, pid_t pid)
{
	*clock = (struct process_clock){ .earlier = clock->earlier + clock->latest };
	if (pid > 0)
		clock_getcpuclockid(pid, &clock->id);
}
