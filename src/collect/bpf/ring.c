// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/ring.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"

/* A mapping with the longest path, behind the record of a loss. */
#define LARGEST_WRITE (PATH_MAX + 128)

struct ring {
	int fd;
	struct perf_event_mmap_page *page;
	size_t mapped;
	const char *data;
	size_t size;
	uint64_t full_time, full_head;
};

int perf_open(struct perf_event_attr attr, unsigned int cpu, int group_fd)
{
	long fd;

	attr.size = sizeof(attr);
	attr.read_format =
		PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
	/* BPF's clock. Events can share a ring only if they share a clock. */
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	fd = syscall(SYS_perf_event_open, &attr, -1, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

bool perf_read(int fd, struct perf_reading *reading)
{
	return read(fd, reading, sizeof(*reading)) == sizeof(*reading);
}

int ring_new(unsigned int cpu, size_t bytes, bool with_data, struct ring **out)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = 1, /* mmap2 only chooses the form */
		.mmap2 = 1,
		.mmap_data = with_data,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.ksymbol = 1,
		.watermark = 1,
		.wakeup_watermark = bytes / 4,
	};

	return ring_open(attr, cpu, bytes, out);
}

int ring_open(struct perf_event_attr attr, unsigned int cpu, size_t bytes, struct ring **out)
{
	struct ring *ring = calloc(1, sizeof(*ring));
	void *mapping;
	int ret;

	if (!ring)
		return -ENOMEM;
	ret = ring->fd = perf_open(attr, cpu, -1);
	if (ret < 0)
		goto failed;
	ring->mapped = getpagesize() + bytes;
	mapping = mmap(NULL, ring->mapped, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (mapping == MAP_FAILED) {
		/* EPERM here is the limit on locked memory, not a lack of privilege. */
		ret = errno == EPERM ? RING_OVER_LIMIT : -errno;
		goto failed;
	}
	ring->page = mapping;
	ring->data = (const char *)mapping + getpagesize();
	ring->size = bytes;
	*out = ring;
	return 0;

failed:
	ring_free(ring);
	return ret;
}

void ring_free(struct ring *ring)
{
	if (!ring)
		return;
	if (ring->page)
		munmap(ring->page, ring->mapped);
	if (ring->fd >= 0)
		close(ring->fd);
	free(ring);
}

int ring_fd(const struct ring *ring)
{
	return ring->fd;
}

struct perf_event_mmap_page *ring_page(const struct ring *ring)
{
	return ring->page;
}

bool ring_is_alive(const struct ring *ring)
{
	struct perf_reading first, second;

	/* Two readings in a row, so that an event that died a moment ago is caught now. */
	return perf_read(ring->fd, &first) && perf_read(ring->fd, &second) &&
	       second.enabled > first.enabled;
}

static void copy_out(const struct ring *ring, uint64_t position, void *buf, size_t size)
{
	size_t at = position & (ring->size - 1), first = MIN(size, ring->size - at);

	memcpy(buf, ring->data + at, first);
	memcpy((char *)buf + first, ring->data, size - first);
}

uint64_t ring_next_time(const struct ring *ring)
{
	uint64_t tail = ring->page->data_tail, time = 0;
	struct perf_event_header header;

	if (__atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) == tail)
		return UINT64_MAX;
	copy_out(ring, tail, &header, sizeof(header));
	switch (header.type) {
	/* A sampling event may have written these, and those add no time at the end. */
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		break;
	default:
		copy_out(ring, tail + header.size - sizeof(time), &time, sizeof(time));
	}
	return time;
}

void ring_take(struct ring *ring, void *buf)
{
	uint64_t tail = ring->page->data_tail, head;
	struct perf_event_header header;

	copy_out(ring, tail, &header, sizeof(header));
	copy_out(ring, tail, buf, header.size);
	__atomic_store_n(&ring->page->data_tail, tail + header.size, __ATOMIC_SEQ_CST);
	/* In this order, or the ring could fill unseen between the two. */
	head = __atomic_load_n(&ring->page->data_head, __ATOMIC_SEQ_CST);
	if (head - tail + LARGEST_WRITE >= ring->size) {
		ring->full_time = now_ns();
		ring->full_head = head;
	}
}

uint64_t ring_full_time(const struct ring *ring)
{
	return ring->full_time;
}

bool ring_may_hide_loss(const struct ring *ring)
{
	return ring->full_time && ring->page->data_tail == ring->full_head;
}
