// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include "agent/budget.h"

#define LIMIT 0.02

/* Spends these shares of the limit each second. Returns the last step that was taken. */
static enum budget_step spend(struct budget *budget, int seconds, double samples, double records,
			      double names, double output)
{
	enum budget_step last = BUDGET_STAY;

	while (seconds--) {
		struct cpu_use use = budget->before;

		use.samples += (uint64_t)(samples * LIMIT * NS_PER_SECOND);
		use.records += (uint64_t)(records * LIMIT * NS_PER_SECOND);
		use.names += (uint64_t)(names * LIMIT * NS_PER_SECOND);
		use.frames += 100;
		use.deep_frames += (uint64_t)(100 * budget->deep_share);
		use.all += (uint64_t)((samples + records + names + output) * LIMIT * NS_PER_SECOND);
		last = budget_update(budget, budget->since + NS_PER_SECOND, &use) ?: last;
	}
	return last;
}

static struct budget at_rate(double freq)
{
	return (struct budget){ .limit = LIMIT, .asked_freq = freq, .freq = freq };
}

static void the_rate_ignores_a_spike_and_recovers(void **state)
{
	struct budget budget = at_rate(200), fixed_period = at_rate(0);

	spend(&budget, 2, 100, 0, 0, 0);
	spend(&budget, 1, 0.8, 0, 0, 0);
	assert_int_equal(budget.freq, 200);
	assert_int_equal(spend(&budget, 3, 1.2, 0, 0, 0), BUDGET_LOWER_RATE);
	assert_int_equal(budget.freq, 100);
	spend(&budget, 100, 100, 0, 0, 0);
	assert_int_equal(budget.freq, 10);
	/* Being over hastens the drains, which only costs more once nothing is left to decide. */
	assert_int_equal(budget.over, 0);
	assert_int_equal(spend(&budget, 1000, 0.02, 0, 0, 0), BUDGET_RAISE_RATE);
	assert_int_equal(budget.freq, 200);
	assert_int_equal(spend(&fixed_period, 10, 100, 0, 0, 0), BUDGET_STAY);
}

static void costly_names_get_what_is_left_and_keep_the_rate(void **state)
{
	struct budget budget = at_rate(200);

	assert_int_equal(spend(&budget, 20, 0.2, 0.1, 30, 0.1), BUDGET_STAY);
	assert_float_equal(budget.names_limit, 0.6 * LIMIT, 1e-6);
	assert_int_equal(spend(&budget, 3, 0.6, 0, 0.6, 0), BUDGET_LOWER_RATE);
}

static void reading_maps_is_no_reason_to_lower_the_rate(void **state)
{
	struct budget budget = at_rate(200);

	for (int second = 0; second < 20; second++) {
		struct cpu_use use = budget.before;
		uint64_t part = (uint64_t)(0.6 * LIMIT * NS_PER_SECOND);

		use.samples += part;
		use.names += part;
		use.files += part;
		use.all += 2 * part;
		budget_update(&budget, budget.since + NS_PER_SECOND, &use);
	}
	assert_int_equal(budget.freq, 200);
}

static void a_flood_costs_records_and_not_the_rate(void **state)
{
	struct budget budget = at_rate(200);

	assert_int_equal(spend(&budget, 3, 0.2, 5, 0, 0), BUDGET_SKIP_RECORDS);
	assert_int_equal(spend(&budget, 100, 0.2, 0.3, 0, 0), BUDGET_STAY);
	assert_int_equal(spend(&budget, 31, 0.2, 0, 0, 0), BUDGET_READ_RECORDS);
	assert_false(budget.skips_records);
	/* A flood also makes the drains costly. */
	assert_int_equal(spend(&budget, 3, 1.5, 12, 0, 0), BUDGET_SKIP_RECORDS);
	assert_int_equal(budget.freq, 200);
}

static void costly_output_is_reported_once(void **state)
{
	struct budget budget = at_rate(200);

	assert_int_equal(spend(&budget, 3, 0.1, 0, 0, 3), BUDGET_NO_REMEDY);
	assert_int_equal(spend(&budget, 100, 0.1, 0, 0, 3), BUDGET_STAY);
	assert_int_equal(budget.freq, 200);
}

static void a_costly_dump_counts_for_its_whole_interval(void **state)
{
	struct budget cheap = at_rate(200), costly;

	cheap.interval_ns = 10 * NS_PER_SECOND;
	costly = cheap;
	for (int dump = 0; dump < 5; dump++) {
		spend(&cheap, 1, 0.1, 0, 0, 5);
		spend(&cheap, 9, 0.1, 0, 0, 0);
		spend(&costly, 1, 0.1, 0, 0, 15);
		spend(&costly, 9, 0.1, 0, 0, 0);
	}
	assert_true(!cheap.has_no_remedy && costly.has_no_remedy);
}

static void deep_stacks_stay_whole_while_a_lower_rate_helps(void **state)
{
	struct budget budget = at_rate(200);

	budget.deep_share = 0.75;
	assert_int_equal(spend(&budget, 3, 0.8, 0, 0, 0.4), BUDGET_LOWER_RATE);
	assert_false(budget.cuts_stacks);
}

static void deep_stacks_are_cut_otherwise_and_return_when_they_fit(void **state)
{
	struct budget budget = at_rate(200);

	budget.deep_share = 0.75;
	assert_int_equal(spend(&budget, 3, 0.3, 0, 0, 1.2), BUDGET_CUT_STACKS);
	assert_int_equal(spend(&budget, 100, 0.3, 0, 0, 0), BUDGET_STAY);
	assert_int_equal(spend(&budget, 1, 0.2, 0, 0, 0), BUDGET_KEEP_STACKS);
	assert_true(!budget.cuts_stacks && budget.freq == 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_rate_ignores_a_spike_and_recovers),
		cmocka_unit_test(costly_names_get_what_is_left_and_keep_the_rate),
		cmocka_unit_test(reading_maps_is_no_reason_to_lower_the_rate),
		cmocka_unit_test(a_flood_costs_records_and_not_the_rate),
		cmocka_unit_test(costly_output_is_reported_once),
		cmocka_unit_test(a_costly_dump_counts_for_its_whole_interval),
		cmocka_unit_test(deep_stacks_stay_whole_while_a_lower_rate_helps),
		cmocka_unit_test(deep_stacks_are_cut_otherwise_and_return_when_they_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
