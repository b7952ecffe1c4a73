// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Skipped samples, told from an event's count and from what BPF saw. */
#include "unit.h"

#include "collect/bpf/cpu_event.h"

/* @before and @after are BPF's total of periods around the reading of @count. */
static uint64_t skipped(struct cpu_event *event, uint64_t before, uint64_t count, uint64_t after,
			bool stopped)
{
	event->period_before = before;
	event->reading.count = count;
	return cpu_event_account(event, &(struct stream_stats){ .period = after }, stopped)
		.counters[COUNTER_SKIPPED];
}

static void a_change_of_period_is_no_loss_but_hides_none(void **state)
{
	const struct stream stream = { .kind = STREAM_OPS };
	struct cpu_event event = { &stream, .period = 1000 };

	assert_int_equal(skipped(&event, 2000, 2900, 2000, false), 0);
	/* The 900 are thrown away, and two samples come while we read. */
	event.discarded = event.period;
	event.period = 100;
	assert_int_equal(skipped(&event, 2500, 3400, 2700, false), 0);
	assert_int_equal(skipped(&event, 3000, 3950, 3000, true), 0);
	assert_int_equal(skipped(&event, 3000, 4250, 3000, true), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_change_of_period_is_no_loss_but_hides_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
