// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include "profile/sharing.h"

#define TICKS 4000
#define TICKS_PER_SLOT 2

/* Two threads as a timer would see them. */
struct scene {
	int offsets[2], cpus[2];
	int percent_on_line, percent_stores;
	int turn_ticks; /* they take turns of this length; 0 if they run side by side */
};

static enum sharing verdict_of(const struct line *line)
{
	enum basis basis;

	return line_verdict(line, &basis);
}

static void touch(struct line *line, struct sample sample, int op, int snoop, int size)
{

	sample.access = access_unknown();
	sample.samples = MAX(sample.samples, 1);
	sample.access.bucket[GROUP_OP] = op;
	sample.access.bucket[GROUP_SNOOP] = snoop;
	sample.access.size = size;
	assert_int_equal(line_touch(line, &sample), 0);
}

static struct line *play(struct scene scene, uint64_t seed)
{
	struct line *line = line_new();

	for (int tick = 0; tick < TICKS; tick++) {
		for (int thread = 0; thread < 2; thread++) {
			struct sample sample = { .tid = 100 + thread,
						 .cpu = scene.cpus[thread],
						 .address = 0x1000 + scene.offsets[thread],
						 .first_slot = 1000 + tick / TICKS_PER_SLOT - 7,
						 .slots = 1 << 7 };
			bool stores = next_random(&seed) % 100 < (uint64_t)scene.percent_stores;

			if (scene.turn_ticks && tick / scene.turn_ticks % 2 != thread)
				continue;
			if (next_random(&seed) % 100 < (uint64_t)scene.percent_on_line)
				touch(line, sample, stores ? OP_STORE : OP_LOAD, SNOOP_OTHER, 8);
		}
	}
	return line;
}

static void the_timer_tells_contention_from_its_look_alikes(void **state)
{
	static const struct {
		struct scene scene;
		enum sharing verdict;
	} cases[] = {
		{ { { 0, 8 }, { 0, 1 }, 100, 100 }, SHARING_FALSE },
		{ { { 0, 8 }, { 0, 1 }, 100, 3 }, SHARING_FALSE },
		{ { { 0, 56 }, { 0, 1 }, 10, 50 }, SHARING_FALSE },
		{ { { 8, 8 }, { 0, 1 }, 100, 3 }, SHARING_TRUE },
		{ { { 8, 12 }, { 0, 1 }, 100, 100 }, SHARING_TRUE },
		{ { { 0, 8 }, { 0, 1 }, 100, 0 }, SHARING_NONE },
		{ { { 0, 8 }, { 1, 1 }, 100, 100 }, SHARING_NONE },
		{ { { 0, 8 }, { 0, 1 }, 100, 100, 7 }, SHARING_NONE },
		{ { { 0, 0 }, { 0, 1 }, 100, 3, 51 }, SHARING_NONE },
		{ { { 0, 8 }, { 0, 1 }, 100, 100, 1001 }, SHARING_NONE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		for (uint64_t seed = 0; seed < 10; seed++) {
			struct line *line = play(cases[i].scene, seed << 32), *copy = line_new();

			assert_int_equal(line_merge(copy, line), 0);
			assert_int_equal(i * 10 + verdict_of(line), i * 10 + cases[i].verdict);
			assert_int_equal(verdict_of(copy), cases[i].verdict);
			line_free(line);
			line_free(copy);
		}
	}
}

static void writing_first_and_reading_together_later_is_no_contention(void **state)
{
	struct line *line = play((struct scene){ { 0, 8 }, { 0, 1 }, 100, 0 }, 1);

	touch(line, (struct sample){ .tid = 100, .first_slot = 5000, .slots = UINT64_MAX },
	      OP_STORE, SNOOP_OTHER, 8);
	assert_int_equal(verdict_of(line), SHARING_NONE);
	line_free(line);
}

/* Each thread mostly adds to its own counter, and with @percent to any of the line's eight. */
static enum sharing verdict_when_straying(unsigned int percent)
{
	struct line *line = line_new();
	enum sharing verdict;
	uint64_t seed = 1;

	for (int tick = 0; tick < 2 * TICKS; tick++) {
		struct sample sample = { .tid = 100 + tick % 2,
					 .cpu = tick % 2,
					 .address = tick % 2 * 8,
					 .first_slot = tick / 2 / TICKS_PER_SLOT,
					 .slots = 1 };

		if (next_random(&seed) % 100 < percent)
			sample.address = next_random(&seed) % 8 * 8;
		touch(line, sample, OP_LOAD_STORE, SNOOP_OTHER, 8);
	}
	verdict = verdict_of(line);
	line_free(line);
	return verdict;
}

static void a_rare_visit_to_the_other_field_does_not_decide(void **state)
{
	assert_int_equal(verdict_when_straying(3), SHARING_FALSE);
	assert_int_equal(verdict_when_straying(100), SHARING_TRUE);
}

static void slots_may_start_over(void **state)
{
	struct line *line = play((struct scene){ { 0, 8 }, { 0, 1 }, 100, 0 }, 1);

	for (int cpu = 0; cpu < 2; cpu++)
		touch(line,
		      (struct sample){ .tid = 7 + cpu, .cpu = cpu, .first_slot = 9, .slots = 0xff },
		      OP_STORE, SNOOP_OTHER, 8);
	assert_int_equal(verdict_of(line), SHARING_TRUE);
	line_free(line);
}

static void a_verdict_fades(void **state)
{
	struct line *line = play((struct scene){ { 0, 8 }, { 3, 1 }, 100, 100 }, 1);
	struct line_summary summary;

	line_decay(line, 0.5);
	line_summarize(line, NUMBER_UNKNOWN, &summary);
	assert_int_equal(summary.sharing, SHARING_FALSE);
	assert_int_equal(summary.cpus.count, 2);
	assert_int_equal(summary.cpus.ids[0], 1);
	line_summarize(line, 8, &summary);
	assert_int_equal(summary.threads.count, 1);
	assert_int_equal(summary.threads.ids[0], 101);
	line_decay(line, 0.0001);
	line_summarize(line, NUMBER_UNKNOWN, &summary);
	assert_int_equal(summary.sharing, SHARING_NONE);
	assert_int_equal(summary.threads.count, 0);
	line_free(line);
}

static void hitm_is_the_evidence_of_a_pmu(void **state)
{
	enum { HITM = SNOOP_HITM, HIT = SNOOP_HIT, LD = OP_LOAD, ST = OP_STORE };
	static const struct {
		enum sharing verdict;
		struct {
			int tid, offset, op, snoop, samples;
		} touches[4];
	} cases[] = {
		{ SHARING_FALSE, { { 1, 0, LD, HITM, 9 }, { 2, 8, LD, HITM, 9 } } },
		{ SHARING_TRUE, { { 1, 0, LD, HITM, 9 }, { 2, 0, LD, HITM, 9 } } },
		{ SHARING_TRUE, { { 1, 0, LD, HITM, 9 }, { 2, 0, ST, HIT, 9 } } },
		/* Both read a constant that stands next to a counter. */
		{ SHARING_FALSE,
		  { { 1, 0, LD, HITM, 9 }, { 2, 0, LD, HIT, 9 }, { 2, 8, ST, HIT, 9 } } },
		/* A third thread zeroed it once. */
		{ SHARING_FALSE,
		  { { 1, 0, LD, HITM, 9 }, { 2, 8, ST, HIT, 99 }, { 3, 0, ST, HIT, 1 } } },
		/* One thread reads the other's counter now and then. */
		{ SHARING_FALSE,
		  { { 1, 0, LD, HITM, 99 }, { 2, 8, ST, HIT, 99 }, { 1, 8, LD, HITM, 1 } } },
		{ SHARING_FALSE,
		  { { 1, 0, LD, HITM, 99 }, { 2, 8, LD, HITM, 99 }, { 1, 8, LD, HITM, 1 } } },
		{ SHARING_NONE, { { 1, 0, LD, HIT, 9 }, { 2, 0, LD, HIT, 9 } } },
		{ SHARING_NONE, { { 1, 0, ST, HIT, 9 }, { 2, 8, ST, HIT, 9 } } },
		{ SHARING_NONE, { { 1, 0, LD, HITM, 9 }, { 1, 8, ST, HIT, 9 } } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct line *line = line_new();

		for (int j = 0; cases[i].touches[j].tid; j++)
			touch(line,
			      (struct sample){ .tid = cases[i].touches[j].tid,
					       .cpu = cases[i].touches[j].tid,
					       .address = cases[i].touches[j].offset,
					       .samples = cases[i].touches[j].samples },
			      cases[i].touches[j].op, cases[i].touches[j].snoop, 0);
		assert_int_equal(i * 10 + verdict_of(line), i * 10 + cases[i].verdict);
		line_free(line);
	}
}

static void a_crowd_does_not_push_out_the_busy_threads(void **state)
{
	struct line *line = play((struct scene){ { 0, 8 }, { 0, 1 }, 100, 100 }, 1);
	struct line_summary summary;

	for (int tid = 1000; tid < 1000 + 3 * MAX_LINE_USERS; tid++)
		touch(line, (struct sample){ .tid = tid, .address = 63 }, OP_LOAD, SNOOP_OTHER,
		      255);
	line_summarize(line, NUMBER_UNKNOWN, &summary);
	assert_int_equal(summary.threads.count, MAX_LINE_USERS);
	assert_int_equal(summary.threads.ids[1], 101);
	assert_int_equal(summary.sharing, SHARING_FALSE);
	line_free(line);
}

/* The threads meet on the line in every slot. */
static void probes_overrule_the_inference(void **state)
{
	enum {
		LDST = OP_LOAD_STORE,
		NONE = SHARING_NONE,
		SAME = SHARING_TRUE,
		APART = SHARING_FALSE
	};
	static const struct {
		int threads, slots, op, second_offset;
		struct watches watches;
		bool watched_line;
		int verdict, basis;
	} cases[] = {
		/* Tasks that move between threads look as if they shared their bytes. */
		{ 2, 50, LDST, 0, { 80, 20, 0 }, true, APART, BASIS_PROBED },
		{ 2, 50, LDST, 0, { 100, 0, 0 }, true, NONE, BASIS_PROBED },
		{ 2, 50, LDST, 0, { 6, 0, 0 }, true, SAME, BASIS_EVENT },
		/* A lock, and the data beside it. */
		{ 2, 50, LDST, 0, { 50, 35, 15 }, true, SAME, BASIS_PROBED },
		/* One of many lines, each with few samples. */
		{ 2, 1, LDST, 8, { 50, 50, 0 }, false, APART, BASIS_PROBED },
		{ 1, 50, LDST, 8, { 50, 50, 0 }, false, NONE, BASIS_EVENT },
		{ 2, 1, LDST, 8, { 0 }, false, NONE, BASIS_THIN },
		{ 1, 3, LDST, 8, { 0 }, false, NONE, BASIS_THIN },
		/* The writer was never sampled. */
		{ 1, 50, OP_LOAD, 8, { 50, 50, 0 }, true, APART, BASIS_PROBED },
		/* Each stores the same value again and again. */
		{ 2, 50, OP_STORE, 8, { 100, 0, 0 }, true, APART, BASIS_EVENT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct probed probed = { .watches = cases[i].watches,
					 .watched_line = cases[i].watched_line };
		struct line *line = line_new(), *logged = line_new();
		struct line_summary summary;
		enum basis basis;

		for (int thread = 0; thread < cases[i].threads; thread++)
			touch(line,
			      (struct sample){ .tid = 1 + thread,
					       .cpu = thread,
					       .address = thread * cases[i].second_offset,
					       .samples = cases[i].slots,
					       .slots = (1ULL << cases[i].slots) - 1,
					       .probed = &probed },
			      cases[i].op, SNOOP_OTHER, 8);
		line_summarize(line, NUMBER_UNKNOWN, &summary);
		assert_int_equal(i * 10 + summary.sharing, i * 10 + cases[i].verdict);
		assert_int_equal(i * 10 + summary.basis, i * 10 + cases[i].basis);
		assert_int_equal(line_restore(logged, NUMBER_UNKNOWN, &summary), 0);
		assert_int_equal(line_verdict(logged, &basis), summary.sharing);
		assert_int_equal(basis, summary.basis);
		line_free(line);
		line_free(logged);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_timer_tells_contention_from_its_look_alikes),
		cmocka_unit_test(writing_first_and_reading_together_later_is_no_contention),
		cmocka_unit_test(a_rare_visit_to_the_other_field_does_not_decide),
		cmocka_unit_test(probes_overrule_the_inference),
		cmocka_unit_test(slots_may_start_over),
		cmocka_unit_test(a_verdict_fades),
		cmocka_unit_test(hitm_is_the_evidence_of_a_pmu),
		cmocka_unit_test(a_crowd_does_not_push_out_the_busy_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
