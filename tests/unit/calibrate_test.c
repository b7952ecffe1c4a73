// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The threshold between cache and RAM, from a self-test on a quiet host and on a busy one. */
#include "unit.h"

#include "agent/probe/calibrate.h"

#define READS 30
#define QUIET_RAM_NS 88 /* the fastest that a workload's reads from RAM then are */

/* Reads that take @least_ns, and each one @step_ns more than the one before. */
static struct burst_result reads(unsigned int least_ns, unsigned int step_ns)
{
	struct burst_result result = { 0 };

	for (unsigned int i = 0; i < READS; i++) {
		unsigned int step = (least_ns + i * step_ns) / LATENCY_STEP_NS;

		result.latencies[READ_NEARBY][MIN(step, LATENCY_STEPS - 1)]++;
	}
	return result;
}

static unsigned int threshold(unsigned int least_ns, unsigned int step_ns)
{
	const struct burst_result cached = reads(0, 0), flushed = reads(least_ns, step_ns);
	struct calibration calibration = { 0 };

	assert_int_equal(calibration_judge(&cached, &flushed, &calibration, NULL), 0);
	return calibration.slow_ns;
}

static void the_threshold_lies_halfway_on_a_quiet_host(void **state)
{
	assert_int_equal(threshold(96, 0), 48);
}

static void reads_that_waited_in_a_queue_do_not_raise_it(void **state)
{
	assert_in_range(threshold(QUIET_RAM_NS, 8), 44, 64);
	assert_in_range(threshold(240, 4), 44, QUIET_RAM_NS - LATENCY_STEP_NS);
}

static void lines_that_cannot_be_told_apart_are_refused(void **state)
{
	const struct burst_result wide = reads(0, 8), close = reads(24, 0), fast = reads(0, 0);
	struct calibration calibration = { 0 };

	assert_int_equal(calibration_judge(&wide, &wide, &calibration, NULL), -ERANGE);
	assert_int_equal(calibration_judge(&fast, &close, &calibration, NULL), -ERANGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_threshold_lies_halfway_on_a_quiet_host),
		cmocka_unit_test(reads_that_waited_in_a_queue_do_not_raise_it),
		cmocka_unit_test(lines_that_cannot_be_told_apart_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
