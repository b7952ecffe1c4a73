// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/skid.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/host.h"
#include "probe.h"
#include "util/clock.h"
#include "util/error.h"

#define PERIOD_NS 100000
#define ENOUGH_TICKS 64
#define FEWEST_TICKS 16
#define LONGEST_NS (100 * NS_PER_MS)
#define RING_BYTES 65536 /* whole pages of any size, and more than the ticks of LONGEST_NS */
#define LINKS 256
#define LINK_WORDS (17 * CACHELINE_BYTES / sizeof(void *))

struct tick {
	struct perf_event_header header;
	uint64_t ip;
};

/* In an order that no prefetcher follows. The last link is NULL. */
static void **link_at(void **chain, size_t number)
{
	return chain + number * (number + 1) / 2 % LINKS * LINK_WORDS;
}

static void count_ticks(const struct perf_event_mmap_page *page, uint64_t *tail, struct skid *skid)
{
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);

	while (*tail < MIN(head, RING_BYTES - sizeof(struct tick))) {
		const struct tick *tick =
			(const void *)((const char *)page + page->data_offset + *tail);

		*tail += tick->header.size;
		if (tick->header.type != PERF_RECORD_SAMPLE || tick->ip < (uintptr_t)host_chase ||
		    tick->ip >= (uintptr_t)host_chase_end)
			continue;
		if (tick->ip == (uintptr_t)host_chase_load)
			skid->on++;
		else if (tick->ip == (uintptr_t)host_chase_after)
			skid->after++;
		else
			skid->elsewhere++;
	}
}

static int chase(const struct perf_event_mmap_page *page, struct skid *skid)
{
	uint64_t end = thread_cpu_ns() + LONGEST_NS, tail = 0;
	void **chain = calloc(LINKS * LINK_WORDS, sizeof(*chain));

	if (!chain)
		return -ENOMEM;
	for (size_t i = 0; i + 1 < LINKS; i++)
		*link_at(chain, i) = link_at(chain, i + 1);
	while (skid->on + skid->after + skid->elsewhere < ENOUGH_TICKS && thread_cpu_ns() < end) {
		for (size_t i = 0; i < LINKS; i++)
			host_flush(link_at(chain, i));
		host_chase(chain);
		count_ticks(page, &tail, skid);
	}
	free(chain);
	return 0;
}

int skid_measure(struct skid *skid)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = PERIOD_NS,
					.sample_type = PERF_SAMPLE_IP,
					.exclude_kernel = 1 };
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC), ret;
	size_t size = getpagesize() + RING_BYTES;
	void *page;

	*skid = (struct skid){ 0 };
	if (fd < 0)
		return -errno;
	page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ret = page == MAP_FAILED ? -errno : chase(page, skid);
	if (page != MAP_FAILED)
		munmap(page, size);
	close(fd);
	return ret;
}

enum ip_rule skid_verdict(const struct skid *skid)
{
	unsigned int ticks = skid->on + skid->after + skid->elsewhere;

	if (ticks < FEWEST_TICKS || MAX(skid->on, skid->after) <= ticks / 2)
		return IP_AS_IS;
	return skid->on > skid->after ? IP_ON : IP_AFTER;
}

enum ip_rule skid_timer_rule(void)
{
	const char *chosen = getenv("MEMLENS_TIMER_IP") ?: "";
	struct skid skid;

	if (!strcmp(chosen, "on"))
		return IP_ON;
	if (!strcmp(chosen, "after"))
		return IP_AFTER;
	if (*chosen)
		notice("MEMLENS_TIMER_IP is ignored, since it is neither on nor after");
	if (host_skid_is_known() || skid_measure(&skid))
		return IP_AFTER;
	return skid_verdict(&skid) == IP_ON ? IP_ON : IP_AFTER;
}
