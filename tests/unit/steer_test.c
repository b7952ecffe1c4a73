// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Steering against simulated loads, in steps of one second. */
#include "unit.h"

#include "collect/bpf/steer.h"

#define FREQ 200
#define GUESS 2e6

static const struct stream loads = { .kind = STREAM_LOADS,
				     .busy_rate = (uint64_t)GUESS,
				     .min_period = 1,
				     .max_period = INT32_MAX,
				     .period_step = 1 };
static const struct cpu_event fresh = { &loads, .period = (uint64_t)GUESS / FREQ };

/* Returns the step's sampling rate as a multiple of the target. */
static double step(struct steering *steering, struct cpu_event *event, double events, double freq)
{
	struct cpu_event_change change = { .events = (uint64_t)events, .running = NS_PER_SECOND };
	uint64_t before = event->period;

	steering_advance(steering, steering->time + NS_PER_SECOND);
	event->period = steering_period(steering, event, &change, freq);
	assert_true(event->period >= before / 2);
	return events / (double)before / freq;
}

/* The load returns with @share of a step to go. */
static void check_return(double full, int idle_steps, double share, bool moves)
{
	struct cpu_event events[] = { fresh, fresh }, *second = &events[moves];
	struct steering steering = { 0 };
	int over = 0;

	for (int i = 0; i < 5; i++)
		step(&steering, &events[0], full, FREQ);
	for (int i = 0; i < idle_steps; i++)
		step(&steering, second, 0, FREQ);
	for (int i = 0; i < 5; i++) {
		assert_true(full / (double)second->period <= 4 * FREQ);
		over += step(&steering, second, i ? full : full * share, FREQ) > 1.25;
	}
	assert_in_range(over, 0, 1);
	assert_float_equal(step(&steering, second, full, FREQ), 1, 0.25);
}

static void a_returning_load_passes_the_target_4_times_for_one_step_at_most(void **state)
{
	static const double fulls[] = { GUESS / 2, GUESS, 7 * GUESS, 100 * GUESS };

	for (size_t i = 0; i < ARRAY_SIZE(fulls); i++)
		for (int idle_steps = 1; idle_steps <= 256; idle_steps *= 2)
			for (int tenths = 1; tenths <= 10; tenths++) {
				check_return(fulls[i], idle_steps, tenths / 10.0, false);
				check_return(fulls[i], idle_steps, tenths / 10.0, true);
			}
}

static void idling_forgets_the_peak_but_not_the_first_period(void **state)
{
	struct steering steering = { 0 };
	struct cpu_event event = fresh;

	step(&steering, &event, 100 * GUESS, FREQ);
	for (int i = 0; i < 24 * 3600; i++)
		step(&steering, &event, 0, FREQ);
	assert_in_range(event.period, fresh.period / 4, fresh.period / 2);
	/* --max-cpu has lowered the target. */
	step(&steering, &event, 0, FREQ / 8.0);
	assert_true(step(&steering, &event, GUESS, FREQ / 8.0) <= 4);
}

static void throttling_doubles_the_period_whatever_was_counted(void **state)
{
	for (uint64_t running = 0; running <= NS_PER_SECOND; running += NS_PER_SECOND) {
		struct cpu_event_change change = { .running = running, .throttled = true };
		struct cpu_event event = fresh;

		assert_int_equal(steering_period(&(struct steering){ 0 }, &event, &change, FREQ),
				 2 * fresh.period + 1);
	}
}

static void rare_faults_are_all_sampled_again(void **state)
{
	const struct stream faults = {
		.kind = STREAM_FAULTS, .min_period = 1, .max_period = INT32_MAX, .period_step = 1
	};
	struct cpu_event_change change = { .events = 10, .running = NS_PER_SECOND };
	struct cpu_event event = { &faults, .period = 1001 };

	assert_int_equal(steering_period(&(struct steering){ 0 }, &event, &change, FREQ), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_returning_load_passes_the_target_4_times_for_one_step_at_most),
		cmocka_unit_test(idling_forgets_the_peak_but_not_the_first_period),
		cmocka_unit_test(throttling_doubles_the_period_whatever_was_counted),
		cmocka_unit_test(rare_faults_are_all_sampled_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
