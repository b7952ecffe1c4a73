// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/spe/aux_buffer.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/bpf/ring.h"
#include "util/parse.h"
#include "util/sysfile.h"

#define FEWEST_PAGES 2 /* the driver's rule */
#define LARGE_PAGE (16 << 10)

/* Says that the hardware has finished a stretch of the buffer. */
struct aux_record {
	struct perf_event_header header;
	uint64_t offset, size, flags;
};

struct aux_buffer {
	struct aux_setup setup;
	const struct spe_family *family;
	struct ring *ring; /* the event's own, for its PERF_RECORD_AUX */
	struct perf_event_mmap_page *page;
	uint8_t *data;
	bool enabled;
	uint64_t period, old_period, period_since; /* the last is an offset */
};

static const struct spe_family *family_of_cpu(unsigned int cpu)
{
	char line[32];
	uint64_t midr;

	if (sysfile_read(line, sizeof(line),
			 "/sys/devices/system/cpu/cpu%u/regs/identification/midr_el1", cpu) ||
	    parse_count(line, &midr))
		return NULL;
	return spe_family_of(midr);
}

static int map_data(struct aux_buffer *buffer)
{
	struct perf_event_mmap_page *page = buffer->page = ring_page(buffer->ring);
	void *data;

	page->aux_offset = page->data_offset + page->data_size;
	page->aux_size = buffer->setup.bytes;
	/* Writable, or the hardware would overwrite what we have not read. */
	data = mmap(NULL, page->aux_size, PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd(buffer->ring),
		    (off_t)page->aux_offset);
	if (data == MAP_FAILED)
		return errno == EPERM ? RING_OVER_LIMIT : -errno;
	buffer->data = data;
	return 0;
}

int aux_buffer_new(const struct aux_setup *setup, struct aux_buffer **out)
{
	struct aux_buffer *buffer = calloc(1, sizeof(*buffer));
	size_t page_bytes = getpagesize();
	int ret;

	if (!buffer)
		return -ENOMEM;
	buffer->setup = *setup;
	/* The driver stops up to a page short of the tail, so a page must be a small part. */
	buffer->setup.bytes *= MAX(page_bytes / LARGE_PAGE, 1);
	buffer->setup.bytes = MAX(buffer->setup.bytes, FEWEST_PAGES * page_bytes);
	buffer->family = family_of_cpu(setup->cpu);
	buffer->period = setup->attr.sample_period;
	ret = ring_open(setup->attr, setup->cpu, page_bytes, &buffer->ring) ?: map_data(buffer);
	if (ret)
		aux_buffer_free(buffer);
	else
		*out = buffer;
	return ret;
}

void aux_buffer_free(struct aux_buffer *buffer)
{
	if (!buffer)
		return;
	if (buffer->data)
		munmap(buffer->data, buffer->setup.bytes);
	ring_free(buffer->ring);
	free(buffer);
}

int aux_buffer_fd(const struct aux_buffer *buffer)
{
	return ring_fd(buffer->ring);
}

static int control(const struct aux_buffer *buffer, unsigned long request, const void *argument)
{
	return ioctl(ring_fd(buffer->ring), request, argument) ? -errno : 0;
}

int aux_buffer_enable(struct aux_buffer *buffer, bool on)
{
	buffer->enabled = on;
	return control(buffer, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, NULL);
}

/* The kernel stops the event for this, which moves the head to the end of the old records. */
int aux_buffer_set_period(struct aux_buffer *buffer, uint64_t period)
{
	int ret = control(buffer, PERF_EVENT_IOC_PERIOD, &period);

	if (ret)
		return ret;
	buffer->period_since = __atomic_load_n(&buffer->page->aux_head, __ATOMIC_ACQUIRE);
	buffer->old_period = buffer->period;
	buffer->period = period;
	return 0;
}

/* Starts at the tail, since the driver pads without a record. Returns how many were damaged. */
static uint64_t decode_until(struct aux_buffer *buffer, uint64_t head, struct aux_totals *totals)
{
	uint64_t period = head <= buffer->period_since ? buffer->old_period : buffer->period;
	struct spe_decoder decoder = { .offset = buffer->page->aux_tail };
	size_t size = buffer->setup.bytes;
	const struct spe_record *record;

	for (uint64_t tail = decoder.offset; tail < head;) {
		size_t length = MIN(head - tail, size - tail % size);
		const uint8_t *at = buffer->data + tail % size, *end = at + length;

		while ((record = spe_decode(&decoder, &at, end))) {
			totals->records++;
			totals->period += period;
			buffer->setup.record(&buffer->setup, buffer->family, record, period);
		}
		tail += length;
		__atomic_store_n(&buffer->page->aux_tail, tail, __ATOMIC_RELEASE);
	}
	return spe_decoder_finish(&decoder);
}

/* Returns whether the kernel has disabled the event. */
static bool read_finished(struct aux_buffer *buffer, struct aux_totals *totals,
			  uint64_t counters[COUNTER_COUNT])
{
	/* Hardware that writes faster than we read must not keep us here. */
	uint64_t until = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
	bool truncated = false;

	while (buffer->page->data_tail < until) {
		union {
			struct aux_record aux;
			char room[LARGEST_RECORD];
		} record;

		ring_take(buffer->ring, &record);
		if (record.aux.header.type != PERF_RECORD_AUX)
			continue;
		counters[COUNTER_DAMAGED] +=
			decode_until(buffer, record.aux.offset + record.aux.size, totals);
		spe_count_flags(record.aux.flags, counters);
		truncated |= record.aux.flags & PERF_AUX_FLAG_TRUNCATED;
	}
	totals->truncated |= truncated;
	return truncated;
}

void aux_buffer_read(struct aux_buffer *buffer, bool flush, struct aux_totals *totals,
		     uint64_t counters[COUNTER_COUNT])
{
	/* First, so that the event finds room when it starts again. */
	bool stopped = read_finished(buffer, totals, counters);

	if (!buffer->enabled || !(flush || stopped))
		return;
	/* The driver tells how far the hardware has come only when the event stops. */
	control(buffer, PERF_EVENT_IOC_DISABLE, NULL);
	control(buffer, PERF_EVENT_IOC_ENABLE, NULL);
	if (read_finished(buffer, totals, counters))
		control(buffer, PERF_EVENT_IOC_ENABLE, NULL);
}
