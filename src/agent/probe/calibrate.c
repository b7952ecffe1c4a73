// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/probe/calibrate.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arch/host.h"
#include "util/clock.h"

#define HITS 32
#define TEST_BYTES ((size_t)HITS * PROBE_PAGE_BYTES)
#define ATTEMPTS 10
#define PAUSE_US 2000
#define CONFIRMATIONS 3
/* Less than this apart, and the two kinds of line cannot be told from noise. */
#define LEAST_GAP_NS 32
#define LEAST_RIGHT 0.85
/* No cache that is near enough to count as one is slower, however long RAM takes. */
#define SLOWEST_CACHE_NS 72

/* One line a page, in an order that no prefetcher follows and that has no stride. */
static const char *line_for(const char *pages, unsigned int hit)
{
	size_t page = hit * (hit + 1) / 2 % HITS;

	return pages + page * PROBE_PAGE_BYTES + page * 37 * CACHELINE_BYTES % PROBE_PAGE_BYTES;
}

/* At the last moment, since a neighbour on the host can empty the caches within one burst. */
static void prepare_page(const char *line, bool flushed)
{
	const char *page = line - (uintptr_t)line % PROBE_PAGE_BYTES;

	for (size_t at = 0; at < PROBE_PAGE_BYTES; at += CACHELINE_BYTES)
		(void)*(const volatile char *)(page + at);
	/* Only the flush may differ, or an emulator that ignores it would seem to have caches. */
	for (size_t at = 0; flushed && at < PROBE_PAGE_BYTES; at += CACHELINE_BYTES)
		host_flush(page + at);
}

static int measure(struct bursts *bursts, const char *pages, bool flushed,
		   struct burst_result *result, unsigned int *hit_ns)
{
	struct burst_request request = { .probe.recipe = host_load_recipe() };
	int ret = burst_start(bursts, 0, gettid(), (uintptr_t)host_load, HITS, &request);
	uint64_t start;

	if (ret)
		return ret;
	start = thread_cpu_ns();
	/* One more than the burst may take. */
	for (unsigned int hit = 0; hit <= HITS; hit++) {
		prepare_page(line_for(pages, hit), flushed);
		host_load(line_for(pages, hit));
	}
	*hit_ns = MIN(*hit_ns, (thread_cpu_ns() - start) / HITS);
	*result = *burst_end(bursts, 0);
	return result->hits == HITS ? 0 : -ENODATA;
}

/*
 * Before Linux 6.1.55 and 6.6, arm64 went back to the instruction with its breakpoint still set,
 * if that had a BPF program. Only the limit on a burst's hits lets this thread go on there.
 */
static int check_stepping(struct bursts *bursts, const char *pages, struct error *err)
{
	struct burst_request request = { .probe.recipe = host_load_recipe() };
	int ret = burst_start(bursts, 0, gettid(), (uintptr_t)host_load, 2, &request);

	if (ret)
		return fail(err, ret, "cannot set a hardware breakpoint: %s", strerror(-ret));
	host_load(pages);
	if (burst_end(bursts, 0)->hits <= 1)
		return 0;
	return fail(err, -ENOTSUP,
		    "this kernel does not step over a breakpoint that has a BPF program\n"
		    "Boot Linux 6.1.55, 6.6 or later.");
}

static unsigned int count_below(const uint8_t *latencies, unsigned int ns)
{
	unsigned int count = 0;

	for (unsigned int step = 0; step < MIN(ns / LATENCY_STEP_NS, LATENCY_STEPS); step++)
		count += latencies[step];
	return count;
}

static double share_below(const uint8_t *latencies, unsigned int ns)
{
	return (double)count_below(latencies, ns) / MAX(count_below(latencies, UINT32_MAX), 1);
}

static unsigned int quantile_ns(const uint8_t *latencies, double share)
{
	unsigned int ns = 0;

	while (share_below(latencies, ns + LATENCY_STEP_NS) < share)
		ns += LATENCY_STEP_NS;
	return ns;
}

int calibration_judge(const struct burst_result *cached, const struct burst_result *flushed,
		      struct calibration *out, struct error *err)
{
	const uint8_t *fast = cached->latencies[READ_NEARBY],
		      *slow = flushed->latencies[READ_NEARBY];
	unsigned int gap_ns;

	if (MIN(count_below(fast, UINT32_MAX), count_below(slow, UINT32_MAX)) < HITS / 2)
		return fail(err, -EBUSY,
			    "BPF cannot check mappings here, as on a real-time kernel");
	out->cache_ns = quantile_ns(fast, 0.5);
	/*
	 * Neighbours on the host can make most reads wait in a queue for the moment of the test. A
	 * threshold taken from those would show RAM as cache for the rest of the run.
	 */
	out->ram_ns = quantile_ns(slow, 1 - LEAST_RIGHT);
	gap_ns = out->ram_ns - MIN(out->cache_ns, out->ram_ns);
	out->slow_ns = out->cache_ns + MIN(gap_ns / 2, SLOWEST_CACHE_NS);
	out->sees_own =
		share_below(flushed->latencies[READ_OWN], out->slow_ns) <= 1 - LEAST_RIGHT &&
		share_below(cached->latencies[READ_OWN], out->slow_ns) >= LEAST_RIGHT;
	if (gap_ns < LEAST_GAP_NS || share_below(fast, out->slow_ns) < LEAST_RIGHT)
		return fail(
			err, -ERANGE,
			"reads from cache (+%u ns) and from RAM (+%u ns) cannot be told apart, as under emulation",
			out->cache_ns, out->ram_ns);
	return 0;
}

static int attempt(struct bursts *bursts, const char *pages, struct calibration *out,
		   struct error *err)
{
	struct burst_result cached, flushed;
	int ret = measure(bursts, pages, false, &cached, &out->hit_ns) ?:
			  measure(bursts, pages, true, &flushed, &out->hit_ns);

	if (ret == -ENODATA)
		return fail(err, ret, "hardware breakpoints do not fire as often as they are told");
	if (ret)
		return fail(err, ret, "cannot set a hardware breakpoint: %s", strerror(-ret));
	return calibration_judge(&cached, &flushed, out, err);
}

int calibrate(struct bursts *bursts, struct calibration *calibration, struct error *err)
{
	char *pages = aligned_alloc(PROBE_PAGE_BYTES, TEST_BYTES);
	int ret;

	if (!pages)
		return fail_memory(err);
	memset(pages, 1, TEST_BYTES);
	*calibration = (struct calibration){ .hit_ns = UINT32_MAX };
	ret = check_stepping(bursts, pages, err) ?: -ERANGE;
	/* A neighbour on the host can spoil a few attempts in a row. An emulator spoils all. */
	for (int i = 1; ret == -ERANGE && i <= ATTEMPTS; i++) {
		ret = attempt(bursts, pages, calibration, err);
		if (ret && i > 1 && calibration->ram_ns < LEAST_GAP_NS)
			break;
		if (ret)
			usleep(PAUSE_US * i);
	}
	/* To believe this wrongly would show RAM as cache, so it has to hold several times. */
	for (int i = 0; !ret && calibration->sees_own && i < CONFIRMATIONS; i++) {
		struct calibration again = *calibration;

		attempt(bursts, pages, &again, NULL);
		calibration->sees_own = again.sees_own;
	}
	free(pages);
	return ret;
}
