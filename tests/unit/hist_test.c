// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "profile/batch.h"
#include "profile/frames.h"
#include "profile/profile.h"

#define NAMES (KEY_BIT(KEY_COMM) | KEY_BIT(KEY_SYM) | KEY_BIT(KEY_CPU))
#define BOTH_DETAILS (BIT(DETAIL_INSTRUCTIONS) | BIT(DETAIL_STACKS))
#define PLACES 2000

static struct hist *new_hist(unsigned int keys, unsigned int details)
{
	struct hist *hist;

	assert_int_equal(hist_new((struct hist_shape){ keys, details }, &hist), 0);
	return hist;
}

/* Adds the sample that @seed stands for, and returns its cost. */
static uint64_t add_random(struct hist *hist, uint64_t seed)
{
	static const char *const names[] = { "", "a", "b", "ab", "a\nb", "[unknown]" };
	struct sample sample = { .samples = 1 + next_random(&seed) % 5 };

	sample.period = sample.samples * 7;
	sample.cost = next_random(&seed) % 1000000;
	for (int key = 0; key < KEY_COUNT; key++) {
		if (key_descs[key].numeric)
			sample.keys[key].number = (int64_t)(next_random(&seed) % 4) - 1;
		else
			sample.keys[key].text =
				text_cast(names[next_random(&seed) % ARRAY_SIZE(names)]);
	}
	for (int group = 0; group < ACCESS_GROUPS; group++)
		sample.access.bucket[group] = next_random(&seed) % group_descs[group].count;
	assert_int_equal(hist_add(hist, &sample), 0);
	return sample.cost;
}

static void assert_close(double a, double b)
{
	assert_true(fabs(a - b) <= 1e-9 * fmax(a, b));
}

/* Rows and rest sum to the total, each group to its row, and each detail likewise. */
static void assert_sums(const struct hist *hist)
{
	struct tally sum = *hist_rest(hist);
	const struct hist_entry *entry;

	for (size_t cursor = 0; (entry = hist_next(hist, &cursor));) {
		const struct tally *tally = hist_entry_tally(entry);

		tally_add(&sum, tally);
		for (int group = 0; group < GROUP_COUNT; group++) {
			double cost = 0;

			for (int bucket = 0; bucket < MAX_BUCKETS; bucket++)
				cost += tally->bucket[group][bucket];
			assert_close(cost, tally->cost);
		}
		for (int detail = 0; detail < DETAIL_COUNT; detail++) {
			const struct hist *inner = hist_entry_detail(entry, detail);

			if (inner) {
				assert_close(hist_total(inner)->cost, tally->cost);
				assert_sums(inner);
			}
		}
	}
	assert_close(sum.samples, hist_total(hist)->samples);
	assert_close(sum.period, hist_total(hist)->period);
	assert_close(sum.cost, hist_total(hist)->cost);
}

static void assert_same(const struct hist *a, const struct hist *b, const struct frames *of_a,
			const struct frames *of_b)
{
	const struct hist_entry *entry, *twin;

	assert_int_equal(hist_size(a), hist_size(b));
	assert_memory_equal(hist_total(a), hist_total(b), sizeof(struct tally));
	for (size_t cursor = 0; (entry = hist_next(a, &cursor));) {
		union value keys[KEY_COUNT];

		for (int key = 0; key < KEY_COUNT; key++)
			keys[key] = hist_entry_key(entry, key);
		if (hist_keys(a) == KEY_BIT(KEY_STACK))
			keys[KEY_STACK].text =
				frames_pack((struct frames *)of_b, of_a, keys[KEY_STACK].text);
		twin = hist_find(b, keys);
		assert_non_null(twin);
		assert_memory_equal(hist_entry_tally(entry), hist_entry_tally(twin),
				    sizeof(struct tally));
		for (int detail = 0; detail < DETAIL_COUNT; detail++)
			if (hist_entry_detail(entry, detail))
				assert_same(hist_entry_detail(entry, detail),
					    hist_entry_detail(twin, detail), of_a, of_b);
	}
}

static void packing_changes_no_row(void **state)
{
	struct hist *hists[] = { new_hist(NAMES, BOTH_DETAILS), new_hist(NAMES, BOTH_DETAILS) };
	struct hist *sums[] = { new_hist(KEY_BIT(KEY_SYM), 0), new_hist(KEY_BIT(KEY_SYM), 0) };

	hist_pack_rows(hists[1]);
	for (uint64_t round = 1; round <= 20; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(hists); i++) {
			for (uint64_t place = 0; place < 100; place++)
				add_random(hists[i], round << 32 | place << 8);
			hist_decay(hists[i], round % 4 ? 1 : 0.25);
			assert_int_equal(hist_merge(sums[i], hists[i]), 0);
		}
		assert_same(hists[0], hists[1], hist_frames(hists[0]), hist_frames(hists[1]));
		assert_same(sums[0], sums[1], NULL, NULL);
	}
	for (size_t i = 0; i < ARRAY_SIZE(hists); i++) {
		hist_free(hists[i]);
		hist_free(sums[i]);
	}
}

/* Costs are small, so that other numbers often equal them, and a packed row often changes form. */
static struct tally random_tally(uint64_t *seed)
{
	struct tally tally = { 1 + next_random(seed) % 3, next_random(seed) % 3,
			       1 + next_random(seed) % 3 };

	for (int group = 0; group < GROUP_COUNT; group++)
		tally.bucket[group][next_random(seed) % 50 ? 0 : 1] = tally.cost;
	tally.footprint = next_random(seed) % 2 ? next_random(seed) % 1000 : 0;
	tally.footprint_weight = tally.footprint ? 1 : 0;
	tally.stride = (int64_t)(next_random(seed) % 3) * 8;
	tally.stride_weight = tally.stride ? tally.cost : 0;
	return tally;
}

static void a_batch_adds_what_single_calls_add(void **state)
{
	static const char *const stacks[] = { "a", "a\nb", "c" };
	const struct hist_shape shape = { KEY_BIT(KEY_CPU), BIT(DETAIL_STACKS) };
	struct hist *direct = new_hist(shape.keys, shape.details),
		    *batched = new_hist(shape.keys, shape.details);
	struct hist_batch batch = { 0 };
	uint64_t seed = 1;

	hist_pack_rows(batched);
	for (int round = 0; round < 20; round++) {
		batch_begin(&batch, shape);
		for (int i = 0; i < 200; i++) {
			struct tally tally = random_tally(&seed);
			enum addition_kind kind = i % 10 ? ADD_ROW : i % 20 ? ADD_STACK : ADD_REST;
			union value keys[KEY_COUNT];

			keys[KEY_CPU].number = (int64_t)(next_random(&seed) % 300);
			keys[KEY_STACK].text = text_cast(stacks[i % ARRAY_SIZE(stacks)]);
			batch_add(&batch, kind, keys, &tally);
			if (kind == ADD_REST)
				hist_add_rest(direct, &tally);
			else if (kind == ADD_ROW)
				assert_int_equal(hist_add_row(direct, keys, &tally), 0);
			else
				assert_int_equal(hist_add_stack(direct, keys, &tally), 0);
		}
		assert_int_equal(batch_apply(&batch, batched), 0);
		assert_same(direct, batched, hist_frames(direct), hist_frames(batched));
	}
	assert_memory_equal(hist_rest(direct), hist_rest(batched), sizeof(struct tally));
	batch_release(&batch);
	hist_free(direct);
	hist_free(batched);
}

/* In any order, in any parts, and by way of finer keys, the same places give the same rows. */
static void merging_ignores_order_and_conserves_totals(void **state)
{
	for (uint64_t round = 1; round <= 20; round++) {
		uint64_t seed = round << 32, order[PLACES], cost = 0;
		unsigned int keys = NAMES & next_random(&seed);
		struct hist *direct = new_hist(keys, BOTH_DETAILS),
			    *sum = new_hist(keys, BOTH_DETAILS);
		struct hist *parts[5];

		for (size_t i = 0; i < PLACES; i++) {
			size_t other = next_random(&seed) % (i + 1);

			order[i] = other < i ? order[other] : 0;
			order[other] = next_random(&seed);
			cost += add_random(direct, order[other]);
		}
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
			parts[i] = new_hist(NAMES, BOTH_DETAILS);
		for (size_t i = 0; i < PLACES; i++)
			add_random(parts[next_random(&seed) % ARRAY_SIZE(parts)], order[i]);
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
			assert_int_equal(hist_merge(sum, parts[i]), 0);
			hist_free(parts[i]);
		}
		assert_true(hist_total(sum)->cost == (double)cost);
		assert_sums(sum);
		assert_same(direct, sum, hist_frames(direct), hist_frames(sum));
		hist_free(direct);
		hist_free(sum);
	}
}

static void fading_keeps_proportions_and_ends(void **state)
{
	struct hist *hist = new_hist(NAMES, BOTH_DETAILS);
	struct tally before;
	int rounds = 0;

	for (uint64_t i = 0; i < PLACES; i++)
		add_random(hist, i << 16);
	before = *hist_total(hist);
	hist_decay(hist, 0.875);
	assert_close(hist_total(hist)->samples, before.samples * 0.875);
	assert_close(hist_total(hist)->period, before.period * 0.875);
	assert_close(hist_total(hist)->cost, before.cost * 0.875);
	for (; hist_size(hist); rounds++) {
		hist_decay(hist, 0.875);
		assert_sums(hist);
	}
	assert_in_range(rounds, 20, 60);
	assert_int_equal(hist_frames(hist)->by_name.count, 0);
	assert_memory_equal(hist_total(hist), &(struct tally){ 0 }, sizeof(struct tally));
	hist_free(hist);
}

static void add_named(struct hist *hist, enum key key, const char *name)
{
	struct sample sample = { .flags = SAMPLE_ADDRESS, .samples = 1, .period = 1, .cost = 1 };

	sample.keys[KEY_SYM].text = TEXT("scan");
	sample.keys[key].text = text_cast(name);
	assert_int_equal(hist_add(hist, &sample), 0);
}

/* Among @count names seen once, one that is seen now and then. Returns how often that was. */
static double flood(struct hist *hist, enum key key, int count)
{
	double hot = 0;

	for (int i = 0; i < count; i++) {
		char name[16];

		snprintf(name, sizeof(name), "%x", i);
		add_named(hist, key, name);
		if (i % 5000 == 0) {
			add_named(hist, key, "hot");
			hot++;
		}
	}
	assert_true(hist_total(hist)->cost == count + hot);
	assert_sums(hist);
	return hot;
}

static const struct hist_entry *find_named(const struct hist *hist, enum key key, const char *name)
{
	union value keys[KEY_COUNT] = { [KEY_SYM].text = TEXT("scan") };

	keys[key].text = text_cast(name);
	assert_non_null(hist_find(hist, keys));
	return hist_find(hist, keys);
}

static void a_scan_goes_cold_and_spares_the_hot_line(void **state)
{
	struct hist *hist = new_hist(KEY_BIT(KEY_SYM) | KEY_BIT(KEY_CACHELINE), 0);
	double hot = flood(hist, KEY_CACHELINE, 4 * HIST_MAX_ADDRESS_ROWS);
	const struct hist_entry *cold = find_named(hist, KEY_CACHELINE, NAME_COLD);

	assert_true(hist_size(hist) <= HIST_MAX_ADDRESS_ROWS + 2);
	assert_true(hist_entry_tally(find_named(hist, KEY_CACHELINE, "hot"))->cost == hot);
	assert_non_null(hist_line(hist, find_named(hist, KEY_CACHELINE, "hot")));
	assert_true(hist_entry_tally(cold)->cost >= 3 * HIST_MAX_ADDRESS_ROWS - 1);
	assert_null(hist_line(hist, cold));
	assert_true(hist_rest(hist)->cost == 0);
	hist_free(hist);
}

static void shrinking_halves_and_keeps_totals(void **state)
{
	static const enum key flooded[] = { KEY_STACK, KEY_CACHELINE, KEY_SYM };

	for (size_t i = 0; i < ARRAY_SIZE(flooded); i++) {
		enum key key = flooded[i];
		struct hist_shape shape = { KEY_BIT(KEY_SYM) | (KEY_BIT(key) & ~KEY_BIT(KEY_STACK)),
					    key == KEY_STACK ? BIT(DETAIL_STACKS) : 0 };
		enum counter counter = key == KEY_STACK ? COUNTER_STACK_DROPPED : COUNTER_EVICTED;
		struct profile *profile;
		struct hist *hist;
		double hot;

		assert_int_equal(profile_new(shape, &profile), 0);
		assert_int_equal(profile_event(profile, &(struct event){ .measured = ALL_GROUPS }),
				 0);
		hist = profile->dumps->hist;
		hot = flood(hist, key, 20000);
		assert_true(profile_shrink(profile));
		assert_in_range(profile->dumps->counters[counter], 3000, 11000);
		assert_sums(hist);
		assert_int_equal(hist_rest(hist)->cost > 0, key == KEY_SYM);
		if (key == KEY_STACK)
			assert_int_equal(hist_frames(hist)->by_name.count,
					 20001 - profile->dumps->counters[counter]);
		else
			assert_true(hist_entry_tally(find_named(hist, key, "hot"))->cost == hot);
		for (int rounds = 0; profile_shrink(profile); rounds++)
			assert_in_range(rounds, 0, 50);
		assert_int_equal(hist_size(hist), 0);
		assert_true(hist_rest(hist)->cost == 20000 + hot);
		profile_free(profile);
	}
}

/* The names that come after the sweep take the numbers of those that went. */
static void limited_stacks_are_the_costliest_and_keep_their_names(void **state)
{
	struct hist *hist = new_hist(KEY_BIT(KEY_SYM), BIT(DETAIL_STACKS));
	uint64_t counters[COUNTER_COUNT] = { 0 };
	double hot = flood(hist, KEY_STACK, 20000);
	const struct hist_entry *stack;
	const struct hist *stacks;

	hist_limit_stacks(hist, 200, counters);
	assert_int_equal(counters[COUNTER_STACK_DROPPED], 20000);
	hist_decay(hist, 0.5);
	add_named(hist, KEY_STACK, "new\nhot");
	assert_sums(hist);
	stacks = hist_entry_detail(find_named(hist, KEY_SYM, "scan"), DETAIL_STACKS);
	assert_int_equal(hist_size(stacks), 2);
	assert_int_equal(hist_frames(hist)->by_name.count, 2);
	for (size_t cursor = 0; (stack = hist_next(stacks, &cursor));) {
		const char *left = text_chars(hist_entry_key(stack, KEY_STACK).text);

		if (hist_entry_tally(stack)->cost != hot / 2)
			assert_string_equal(frames_next(hist_frames(hist), &left), "new");
		assert_string_equal(frames_next(hist_frames(hist), &left), "hot");
		assert_null(frames_next(hist_frames(hist), &left));
	}
	hist_free(hist);
}

static void folding_keeps_rates_and_events_apart(void **state)
{
	struct hist_shape shape = { KEY_BIT(KEY_SYM) };
	struct profile *interval, *sum;

	assert_int_equal(profile_new(shape, &interval), 0);
	assert_int_equal(profile_new(shape, &sum), 0);
	assert_int_equal(profile_event(interval, &(struct event){ { "mem-loads" }, { "pmu" } }), 0);
	assert_int_equal(profile_event(interval, &(struct event){ { "mem-stores" }, { "pmu" } }),
			 1);
	assert_int_equal(profile_event(interval, &(struct event){ { "mem-loads" }, { "pmu" } }), 0);
	for (int i = 0; i < 30; i++) {
		add_named(interval->dumps[0].hist, KEY_SYM, "load");
		interval->seconds = 2;
		assert_int_equal(profile_fold(sum, interval, 0.875), 0);
		assert_int_equal(sum->faded, i > 0);
		assert_close(hist_total(sum->dumps[0].hist)->samples / sum->seconds, 0.5);
		assert_int_equal(hist_size(sum->dumps[1].hist), 0);
		profile_clear(interval);
	}
	assert_int_equal(profile_fold(sum, interval, 0), 0);
	assert_false(sum->faded);
	assert_int_equal(hist_size(sum->dumps[0].hist), 0);
	profile_free(interval);
	profile_free(sum);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packing_changes_no_row),
		cmocka_unit_test(a_batch_adds_what_single_calls_add),
		cmocka_unit_test(merging_ignores_order_and_conserves_totals),
		cmocka_unit_test(fading_keeps_proportions_and_ends),
		cmocka_unit_test(a_scan_goes_cold_and_spares_the_hot_line),
		cmocka_unit_test(shrinking_halves_and_keeps_totals),
		cmocka_unit_test(limited_stacks_are_the_costliest_and_keep_their_names),
		cmocka_unit_test(folding_keeps_rates_and_events_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
