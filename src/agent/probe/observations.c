// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/probe/observations.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Right after a preemption, lines are slow that are fast for the rest of the time slice. */

#include "util/sort.h"

#define COLD_WEIGHT 0.02
/* A line stays cached for a while after any access, so it is read again only much later. */
#define SHORTEST_WAIT_NS (200 * NS_PER_MS)
#define LONGEST_WAIT_NS (2 * NS_PER_SECOND)
#define FORGOTTEN_NS (60 * NS_PER_SECOND)
#define FOOTPRINT_ADDRESSES 5
/* Scattered over more, with cold neighbours, accesses count as RAM until they are read again. */
#define WIDE_BYTES (64 << 20)
/* A gap between addresses of so many times a fairly large one lies between two separate regions. */
#define REGION_GAP 32
/* A line that was watched so often speaks for itself, and for no other. */
#define OWN_WATCHES 12

/* In an unrolled loop, the distance to the next copy of the access is the step of the source. */
static int64_t stride_of_source(const struct probe *probe, const struct burst_result *result)
{
	uint64_t whole = result->stride < 0 ? -(uint64_t)result->stride : (uint64_t)result->stride;
	uint64_t step = whole;

	for (unsigned int i = 0; i < MIN(probe->sibling_count, PROBE_SIBLINGS); i++) {
		uint64_t distance =
			MIN((uint64_t)result->siblings[i], -(uint64_t)result->siblings[i]);

		distance = distance < whole ? MIN(distance, whole - distance) : 0;
		if (distance && !(whole % distance) && whole / distance <= probe->copies)
			step = MIN(step, distance);
	}
	return (int64_t)(result->stride < 0 ? -step : step);
}

static void vote_for_stride(struct observations *observations, int64_t stride, double steps)
{
	observations->stride_lead += stride == observations->stride ? steps : -steps;
	if (observations->stride_lead < 0) {
		observations->stride = stride;
		observations->stride_lead = -observations->stride_lead;
	}
}

static void add_watches(struct watches *sum, const uint8_t *counts)
{
	sum->quiet += (float)counts[WATCH_QUIET];
	sum->other_bytes += (float)counts[WATCH_OTHER_BYTES];
	sum->same_bytes += (float)counts[WATCH_SAME_BYTES];
}

/* Sums the watches of the line of @address. False if they are too few to go by. */
static bool find_watches(const struct observations *observations, uint64_t address,
			 struct watches *sum)
{
	*sum = (struct watches){ 0 };
	for (size_t i = 0; i < MIN(observations->kept_end, KEPT_ADDRESSES); i++)
		if ((observations->kept[i].address ^ address) < CACHELINE_BYTES)
			add_watches(sum, observations->kept[i].watches);
	return sum->quiet + sum->other_bytes + sum->same_bytes >= OWN_WATCHES;
}

void observations_judge_line(const struct observations *observations, uint64_t address,
			     struct probed *probed)
{
	struct watches all = { 0 };

	for (size_t i = 0; i < MIN(observations->kept_end, KEPT_ADDRESSES); i++)
		add_watches(&all, observations->kept[i].watches);
	probed->watched_line = find_watches(observations, address, &probed->watches);
	/* Where no line ever changed, all the watches speak for each. */
	if (!all.other_bytes && !all.same_bytes)
		probed->watches = all;
	else if (!probed->watched_line)
		probed->watches = observations->scattered;
}

void observations_add(struct observations *observations, const struct probe *probe,
		      struct ended_burst burst, uint64_t memory_ns)
{
	const struct burst_result *result = burst.result;
	uint64_t now = burst.time;
	double fade = exp(-(double)(now - observations->last_time) / (double)memory_ns);
	double weight = burst.cold ? COLD_WEIGHT : 1;

	observations->first_time = observations->first_time ?: now;
	observations->last_time = now;
	for (int kind = 0; kind < READ_KINDS; kind++)
		for (int i = 0; i < READ_RESULTS; i++)
			observations->reads[kind][i] = observations->reads[kind][i] * fade +
						       result->reads[kind][i] * weight;
	for (int kind = 0; kind < STEP_KINDS; kind++)
		observations->steps[kind] = observations->steps[kind] * fade + result->steps[kind];
	observations->warm_bursts = observations->warm_bursts * fade + !burst.cold;
	observations->stride_lead *= fade;
	vote_for_stride(observations, stride_of_source(probe, result), result->steps[STEP_REGULAR]);
	observations->scattered.quiet *= (float)fade;
	observations->scattered.other_bytes *= (float)fade;
	observations->scattered.same_bytes *= (float)fade;
	for (unsigned int i = 0; i < MIN(result->address_count, BURST_ADDRESSES); i++) {
		struct seen_address seen = { result->addresses[i], now, burst.tid,
					     result->pages[i] };
		struct watches so_far;

		memcpy(seen.watches, result->watches[i], sizeof(seen.watches));
		if (!find_watches(observations, seen.address, &so_far))
			add_watches(&observations->scattered, seen.watches);
		observations->kept[observations->kept_end++ % KEPT_ADDRESSES] = seen;
		if (observations->waiting_end - observations->waiting_start < WAITING_ADDRESSES)
			observations->waiting[observations->waiting_end++ % WAITING_ADDRESSES] =
				seen;
	}
}

void observations_take_earlier(struct observations *observations, uint64_t now, __u64 *addresses,
			       unsigned int count)
{
	/* A first answer soon, and better ones as the program goes on. */
	uint64_t wait =
		MIN(MAX((now - observations->first_time) / 3, SHORTEST_WAIT_NS), LONGEST_WAIT_NS);

	while (count && observations->waiting_start != observations->waiting_end) {
		const struct seen_address *seen =
			&observations->waiting[observations->waiting_start % WAITING_ADDRESSES];

		if (now - seen->time < wait)
			break;
		observations->waiting_start++;
		if (now - seen->time < FORGOTTEN_NS) {
			*addresses++ = seen->address;
			count--;
		}
	}
}

static double sum_of(const double *counts, size_t size)
{
	double sum = 0;

	while (size)
		sum += counts[--size];
	return sum;
}

static double step_share(const struct observations *observations, enum step_kind kind)
{
	return observations->steps[kind] ?
		       observations->steps[kind] / sum_of(observations->steps, STEP_KINDS) :
		       0;
}

static double stream_share(const struct observations *observations)
{
	return step_share(observations, STEP_SHORT) + step_share(observations, STEP_REGULAR);
}

bool observations_is_regular(const struct observations *observations)
{
	return stream_share(observations) > 0.75;
}

/* NaN without any read of that kind, which fmin() and fmax() pass over. */
static double read_share(const struct observations *observations, enum read_kind kind,
			 enum read_result result)
{
	double reads = sum_of(observations->reads[kind], READ_RESULTS);

	return reads ? observations->reads[kind][result] / reads : NAN;
}

/*
 * A slow line nearby may only lie outside a small object, and a slow line from earlier may only
 * have gone out of use. Where both are slow, the access goes to RAM.
 */
static void judge_level(const struct observations *observations, bool sees_own,
			struct probed *probed)
{
	float *level = probed->level;
	double own = read_share(observations, READ_OWN, READ_SLOW);
	double peer = read_share(observations, READ_OWN, READ_CONTENDED);
	double nearby = read_share(observations, READ_NEARBY, READ_SLOW);
	double earlier = read_share(observations, READ_EARLIER, READ_SLOW);
	/* The share of the accesses whose own line is fetched before we can time it. */
	double hidden =
		sees_own ? stream_share(observations) : 1 - step_share(observations, STEP_NONE);
	double ram, unknown;

	if (isnan(own)) {
		level[SERVED_OTHER] = 1;
		return;
	}
	/* A contended line is not written during every watch, but comes from the peer all the same.
	 */
	if (peer > own / 8)
		peer += own;
	if (peer > own / 8 || !sees_own)
		own = 0;
	if (!observations_is_regular(observations)) {
		if (isnan(earlier) && probed->footprint >= WIDE_BYTES)
			earlier = nearby;
	} else if (probed->footprint && probed->footprint <= 2ULL * AHEAD_BYTES) {
		/* What lies ahead is another object. */
		nearby = 0;
	} else if (!isnan(earlier)) {
		/* Part of a scanned array is cached at any time, but not the part that comes next.
		 */
		earlier = earlier < 0.5 ? earlier / (1 - earlier) : 1;
	}
	ram = fmin(fmax(own, isnan(earlier) ? 0 : hidden * fmin(nearby, earlier)), 1 - peer);
	unknown = isnan(earlier) ? fmin(hidden * fmin(nearby, 1), 1 - peer - ram) : 0;
	/* Data that would fit in a cache may be slow only because we saw it at the wrong moment. */
	if (observations->warm_bursts < 0.5 && probed->footprint < WIDE_BYTES) {
		unknown += ram;
		ram = 0;
	}
	level[SERVED_PEER] = (float)peer;
	level[SERVED_RAM] = (float)ram;
	level[SERVED_OTHER] = (float)unknown;
	level[SERVED_CACHE] = (float)fmax(1 - peer - ram - unknown, 0);
}

static void judge_pattern(const struct observations *observations, const struct probe *probe,
			  struct probed *probed)
{
	bool adjacent =
		observations->stride >= -CACHELINE_BYTES && observations->stride <= CACHELINE_BYTES;
	bool chases = probe->flags & PROBE_CHASE;
	float regular = (float)step_share(observations, STEP_REGULAR), *pattern = probed->pattern;

	if (probe->flags & PROBE_STRING) {
		pattern[PATTERN_SEQUENTIAL] = 1;
		return;
	}
	pattern[PATTERN_SAME] = (float)step_share(observations, STEP_NONE);
	pattern[PATTERN_SEQUENTIAL] = (float)step_share(observations, STEP_SHORT);
	pattern[chases ? PATTERN_CHASE : PATTERN_RANDOM] =
		(float)step_share(observations, STEP_IRREGULAR);
	pattern[adjacent ? PATTERN_SEQUENTIAL : PATTERN_STRIDED] += regular;
	pattern[PATTERN_OTHER] = !sum_of(observations->steps, STEP_KINDS);
	if (regular >= 0.25)
		probed->stride = observations->stride;
}

/* The sum of the gaps between the kept addresses, each region with a usual gap at either end. */
static uint64_t footprint_of(const struct observations *observations)
{
	size_t count = MIN(observations->kept_end, KEPT_ADDRESSES), within = 0;
	uint64_t lines[KEPT_ADDRESSES], limit, sum = 0;

	if (count < FOOTPRINT_ADDRESSES)
		return 0;
	for (size_t i = 0; i < count; i++)
		lines[i] = observations->kept[i].address / CACHELINE_BYTES;
	qsort(lines, count--, sizeof(*lines), compare_numbers);
	for (size_t i = 0; i < count; i++)
		lines[i] = lines[i + 1] - lines[i];
	qsort(lines, count, sizeof(*lines), compare_numbers);
	limit = REGION_GAP * (lines[(count - 1) * 4 / 5] + 1);
	while (within < count && lines[within] <= limit)
		sum += lines[within++];
	return (sum + (count - within + 1) * MAX(2 * sum / MAX(within, 1), 1)) * CACHELINE_BYTES;
}

void observations_judge(const struct observations *observations, const struct probe *probe,
			bool sees_own, struct probed *probed)
{
	*probed = (struct probed){ .footprint = footprint_of(observations) };
	judge_level(observations, sees_own, probed);
	judge_pattern(observations, probe, probed);
}
