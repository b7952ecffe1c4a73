/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One CPU's ring of sideband records, which also receives its sampling events' complaints. */
#pragma once

#include <linux/perf_event.h>

#include "util/base.h"

#define LARGEST_RECORD 65536
/* From ring_new(): this user may lock no more memory. perf_event_open() never gives it. */
#define RING_OVER_LIMIT (-EDQUOT)

struct ring;

/* Opens an event on @cpu for every process; returns the descriptor or -errno. */
int perf_open(struct perf_event_attr attr, unsigned int cpu, int group_fd);

/* What read() gives on an event from perf_open(). */
struct perf_reading {
	uint64_t count, enabled, running, id;
};

/* False if the event is in an error state. */
bool perf_read(int fd, struct perf_reading *reading);

/* @bytes is a power of two. @with_data adds mappings that are not executable. */
int ring_new(unsigned int cpu, size_t bytes, bool with_data, struct ring **out);

/* The ring of any other event. */
int ring_open(struct perf_event_attr attr, unsigned int cpu, size_t bytes, struct ring **out);
void ring_free(struct ring *ring);
int ring_fd(const struct ring *ring);
struct perf_event_mmap_page *ring_page(const struct ring *ring);

/* False once its CPU has been offline: the kernel never restarts an event, and never says so. */
bool ring_is_alive(const struct ring *ring);

/* The time of the oldest record (0 if it carries none), or UINT64_MAX if the ring is empty. */
uint64_t ring_next_time(const struct ring *ring);

/* Moves the oldest record to @buf, which has room for LARGEST_RECORD bytes. */
void ring_take(struct ring *ring, void *buf);

/* The last time, by now_ns(), when it may have had no room for a record; else 0. */
uint64_t ring_full_time(const struct ring *ring);

/*
 * Whether nothing was written since then, and all was taken. The kernel tells of a loss only
 * with the next record that it writes, which may be long in coming.
 */
bool ring_may_hide_loss(const struct ring *ring);
