// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* When drains come, on a clock of our own. */
#include "unit.h"

#include "agent/schedule.h"

/* Follows the deadlines to the next drain, and returns the milliseconds to it. */
static uint64_t next_drain(struct pace *pace)
{
	uint64_t last = pace->drained, now;

	do {
		now = pace_deadline(pace);
		assert_true(now <= pace->looked + NS_PER_SECOND);
	} while (!pace_look(pace, now));
	pace_drained(pace, now);
	return (now - last) / NS_PER_MS;
}

static struct pace backed_off(void)
{
	static const uint64_t gaps[] = { 50, 100, 200, 400, 800, 1600, 3200, 6400, 10000, 10000 };
	struct pace pace = { .longest = PACE_LONGEST_NS };

	pace_drained(&pace, 0);
	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		assert_int_equal(next_drain(&pace), gaps[i]);
	return pace;
}

static void news_brings_the_next_drains_closer(void **state)
{
	struct pace pace = backed_off();

	pace_hurry(&pace);
	assert_int_equal(next_drain(&pace), 1000);
	assert_int_equal(next_drain(&pace), 2000);
}

static void records_do_not_pile_up(void **state)
{
	struct pace pace = backed_off();

	pace.records = PACE_MAX_RECORDS;
	assert_int_equal(next_drain(&pace), 1000);
	pace.records += PACE_MAX_RECORDS - 1;
	assert_int_equal(next_drain(&pace), 10000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(news_brings_the_next_drains_closer),
		cmocka_unit_test(records_do_not_pile_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
