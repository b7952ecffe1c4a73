// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From the sums of bursts to a level, a pattern and a footprint, for both kinds of CPU. */
#include <math.h>

#include "unit.h"

#include "agent/probe/observations.h"

#define BURSTS 40
#define HITS 8
#define MEMORY_NS (2 * NS_PER_SECOND)

/* What every burst finds: how many of HITS reads of each kind are slow, and where they fall. */
struct behaviour {
	unsigned int own, nearby, earlier, contended;
	uint64_t range;
	int64_t stride, sibling;
	bool cold;
};

static struct probed judge(struct behaviour loop, bool sees_own)
{
	const struct probe probe = { .copies = 4, .sibling_count = !!loop.sibling };
	const unsigned int slow[READ_KINDS] = { loop.own, loop.nearby, loop.earlier };
	struct observations observations = { 0 };
	struct probed probed;
	uint64_t seed = 1;

	for (uint64_t burst = 1; burst <= BURSTS; burst++) {
		struct burst_result result = { HITS, .stride = loop.stride,
					       .siblings = { loop.sibling },
					       .address_count = loop.stride ? 1 : 4 };

		for (int kind = 0; kind < READ_KINDS; kind++) {
			result.reads[kind][READ_SLOW] = slow[kind];
			result.reads[kind][READ_FAST] = HITS - slow[kind];
		}
		result.reads[READ_OWN][READ_FAST] -= loop.contended;
		result.reads[READ_OWN][READ_CONTENDED] = loop.contended;
		result.steps[loop.stride ? STEP_REGULAR : STEP_IRREGULAR] = HITS;
		/* Two regions far apart, each half of the range. */
		for (unsigned int i = 0; i < result.address_count; i++)
			result.addresses[i] = (next_random(&seed) % 2 << 44) +
					      next_random(&seed) % (loop.range / 2);
		observations_add(
			&observations, &probe,
			(struct ended_burst){ &result, burst * 50 * NS_PER_MS, 1, loop.cold },
			MEMORY_NS);
	}
	observations_judge(&observations, &probe, sees_own, &probed);
	return probed;
}

static long ram_percent(struct behaviour loop, bool sees_own)
{
	loop.range = loop.range ?: 1 << 30;
	return lroundf(100 * judge(loop, sees_own).level[SERVED_RAM]);
}

static void where_the_access_itself_is_timed_that_decides(void **state)
{
	assert_int_equal(ram_percent((struct behaviour){ 2, 8, 8 }, true), 25);
	assert_int_equal(ram_percent((struct behaviour){ 6, 0, 0 }, true), 75);
}

static void elsewhere_both_other_lines_must_be_slow(void **state)
{
	assert_int_equal(ram_percent((struct behaviour){ 0, 8, 8 }, false), 100);
	/* A hot block that moves; hot objects among cold ones. */
	assert_int_equal(ram_percent((struct behaviour){ 0, 0, 8 }, false), 0);
	assert_int_equal(ram_percent((struct behaviour){ 0, 8, 2 }, false), 25);
}

static void a_stream_is_judged_by_what_lies_ahead(void **state)
{
	for (int sees_own = 0; sees_own < 2; sees_own++) {
		assert_int_equal(ram_percent((struct behaviour){ 0, 8, 7, .stride = 8 }, sees_own),
				 100);
		assert_int_equal(ram_percent((struct behaviour){ 0, 8, 0, .stride = 8 }, sees_own),
				 0);
		assert_int_equal(
			ram_percent((struct behaviour){ 0, 8, 1, 0, 16 << 10, 8 }, sees_own), 0);
	}
}

static void cold_bursts_alone_do_not_put_small_data_in_ram(void **state)
{
	struct behaviour loop = { 8, 8, 8, .range = 16 << 10, .cold = true };

	assert_true(judge(loop, true).level[SERVED_OTHER] == 1);
	loop.range = 1 << 30;
	assert_int_equal(ram_percent(loop, true), 100);
}

static void slow_reads_of_a_contended_line_are_not_ram(void **state)
{
	struct probed probed = judge((struct behaviour){ 4, 0, 0, 2, 4096 }, true);

	assert_int_equal(lroundf(100 * probed.level[SERVED_PEER]), 75);
	assert_int_equal(lroundf(100 * probed.level[SERVED_RAM]), 0);
}

static void the_stride_is_that_of_the_source(void **state)
{
	static const int64_t cases[][3] = {
		{ 32768, 8192, 8192 }, { 32768, 24576, 8192 },	{ -128, -32, -32 },
		{ 8192, 8, 8192 },     { 8192, 1 << 20, 8192 }, { INT64_MIN, INT64_MIN, INT64_MIN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct probed probed = judge(
			(struct behaviour){ .range = 1 << 20, cases[i][0], cases[i][1] }, false);

		assert_int_equal(probed.stride, cases[i][2]);
		assert_true(probed.pattern[i == 2 ? PATTERN_SEQUENTIAL : PATTERN_STRIDED] == 1);
	}
}

static void the_footprint_leaves_out_the_gaps_between_regions(void **state)
{
	for (uint64_t range = 16 << 10; range <= 1ULL << 36; range *= 4)
		for (int64_t stride = 0; stride <= 8; stride += 8)
			assert_in_range(judge((struct behaviour){ .range = range, stride }, false)
						.footprint,
					range * 2 / 3, range * 3 / 2);
}

static void an_address_is_read_again_once_and_not_too_soon(void **state)
{
	const struct burst_result result = { 1, .address_count = 1, .addresses = { 4096 } };
	struct observations observations = { 0 };
	__u64 taken[3] = { 0 };

	observations_add(&observations, &(struct probe){ 0 },
			 (struct ended_burst){ &result, NS_PER_SECOND }, MEMORY_NS);
	observations_take_earlier(&observations, NS_PER_SECOND + 100 * NS_PER_MS, &taken[0], 1);
	observations_take_earlier(&observations, 2 * NS_PER_SECOND, &taken[1], 1);
	observations_take_earlier(&observations, 3 * NS_PER_SECOND, &taken[2], 1);
	assert_memory_equal(taken, ((__u64[]){ 0, 4096, 0 }), sizeof(taken));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(where_the_access_itself_is_timed_that_decides),
		cmocka_unit_test(elsewhere_both_other_lines_must_be_slow),
		cmocka_unit_test(a_stream_is_judged_by_what_lies_ahead),
		cmocka_unit_test(cold_bursts_alone_do_not_put_small_data_in_ram),
		cmocka_unit_test(slow_reads_of_a_contended_line_are_not_ram),
		cmocka_unit_test(the_stride_is_that_of_the_source),
		cmocka_unit_test(the_footprint_leaves_out_the_gaps_between_regions),
		cmocka_unit_test(an_address_is_read_again_once_and_not_too_soon),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
