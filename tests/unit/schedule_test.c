// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* When drains come, on a clock of our own. */
#include "unit.h"

#include "agent/schedule.h"

/* Follows the deadlines to the next drain, and returns the milliseconds to it. */
static uint64_t next_drain(struct schedule *schedule, uint64_t records)
{
	uint64_t last = schedule->drained, now;

	do {
		now = schedule_deadline(schedule);
		assert_true(now <= schedule->checked + NS_PER_SECOND);
	} while (!schedule_check(schedule, now, records));
	schedule_drained(schedule, now, records, 0);
	return (now - last) / NS_PER_MS;
}

static struct schedule backed_off(void)
{
	static const uint64_t gaps[] = { 50, 100, 200, 400, 800, 1600, 3200, 6400, 10000, 10000 };
	struct schedule schedule = { 0 };

	schedule_drained(&schedule, 0, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		assert_int_equal(next_drain(&schedule, 0), gaps[i]);
	return schedule;
}

static void news_brings_the_next_drains_closer(void **state)
{
	struct schedule schedule = backed_off();

	schedule_hurry(&schedule);
	assert_int_equal(next_drain(&schedule, 0), 1000);
	assert_int_equal(next_drain(&schedule, 0), 2000);
}

static void records_do_not_pile_up(void **state)
{
	struct schedule schedule = backed_off();

	assert_int_equal(next_drain(&schedule, SCHEDULE_MAX_RECORDS), 1000);
	assert_int_equal(next_drain(&schedule, 2 * SCHEDULE_MAX_RECORDS - 1), 10000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(news_brings_the_next_drains_closer),
		cmocka_unit_test(records_do_not_pile_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
