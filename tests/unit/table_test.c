// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/formats.h"
#include "log/json.h"

/* Linked with --wrap: allocation number .fatal fails. */
static struct {
	long count, fatal;
} allocations;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *old, size_t count, size_t size);
char *__real_strndup(const char *text, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_reallocarray(void *old, size_t count, size_t size);
char *__wrap_strndup(const char *text, size_t size);

static bool refused(void)
{
	return ++allocations.count == allocations.fatal;
}

void *__wrap_malloc(size_t size)
{
	return refused() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	return refused() ? NULL : __real_calloc(count, size);
}

void *__wrap_reallocarray(void *old, size_t count, size_t size)
{
	return refused() ? NULL : __real_reallocarray(old, count, size);
}

char *__wrap_strndup(const char *text, size_t size)
{
	return refused() ? NULL : __real_strndup(text, size);
}

static struct view *new_view(struct view_options options)
{
	struct view *view;

	assert_int_equal(view_new(&options, &view, NULL), 0);
	return view;
}

/* Adds what memory allows of @count random samples, and returns the cost of those that it took. */
static double fill(struct hist *hist, uint64_t seed, int count)
{
	static const char *const names[] = { "alpha", "beta", "gamma\ndelta", "epsilon", "zeta" };
	double cost = 0;

	for (int i = 0; i < count; i++) {
		struct sample sample = { .flags = SAMPLE_ADDRESS, .tid = 1 + i % 3, .address = i };

		sample.samples = sample.period = 1 + next_random(&seed) % 9;
		sample.cost = 1 + next_random(&seed) % 1000;
		for (int key = 0; key < KEY_COUNT; key++) {
			if (key_descs[key].numeric)
				sample.keys[key].number = (int64_t)(next_random(&seed) % 8);
			else
				sample.keys[key].text =
					text_cast(names[next_random(&seed) % ARRAY_SIZE(names)]);
		}
		for (int group = 0; group < ACCESS_GROUPS; group++)
			sample.access.bucket[group] = next_random(&seed) % group_descs[group].count;
		if (!hist_add(hist, &sample))
			cost += (double)sample.cost;
	}
	return cost;
}

static struct profile *new_profile(struct hist_shape shape, uint64_t seed, int count)
{
	struct profile *profile;

	assert_int_equal(profile_new(shape, &profile), 0);
	assert_int_equal(
		profile_event(profile, &(struct event){ { "loads" }, { "pmu" }, ALL_GROUPS }), 0);
	fill(profile->dumps->hist, seed, count);
	return profile;
}

static void assert_children_sum(const struct row *row)
{
	struct tally sum = { 0 };

	for (size_t i = 0; i < row->child_count; i++) {
		tally_add(&sum, &row->children[i].tally);
		if (i && !row->children[i].is_rest)
			assert_true(row->children[i - 1].tally.cost >= row->children[i].tally.cost);
	}
	assert_true(fabs(sum.samples - row->tally.samples) < 1e-6);
	assert_true(fabs(sum.cost - row->tally.cost) < 1e-6);
	for (int group = 0; group < GROUP_COUNT; group++)
		for (int i = 0; i < MAX_BUCKETS; i++)
			assert_true(fabs(sum.bucket[group][i] - row->tally.bucket[group][i]) <
				    1e-6);
}

static void children_sum_to_their_parent_whatever_is_cut_or_faded(void **state)
{
	for (uint64_t seed = 0; seed < 40; seed++) {
		struct view *view =
			new_view((struct view_options){ .sort = "comm,{dso,cpu},sym",
							.hierarchy = true,
							.top = (int64_t)seed % 5,
							.percent_limit = (double)(seed % 3) });
		struct hist_shape shape = { view_shape(view).keys | KEY_BIT(KEY_PID) };
		struct profile *profile = new_profile(shape, seed << 32, 500);
		struct table_options options = { .filter = seed % 2 ? "ETA" : NULL };
		struct table *table;

		for (uint64_t i = 0; i < seed % 7; i++)
			hist_decay(profile->dumps->hist, 0.7);
		assert_int_equal(table_new(view, profile, profile->dumps, &options, &table), 0);
		for (const struct row *row = &table->root; row; row = row_next(row))
			if (row->depth < 3 && !row->is_rest)
				assert_children_sum(row);
		table_free(table);
		profile_free(profile);
		view_free(view);
	}
}

static void the_top_rows_are_the_first_of_all(void **state)
{
	for (int top = 1; top < 40; top++) {
		struct view *view =
			new_view((struct view_options){ .sort = "cpu,sym", .top = top });
		struct profile *profile = new_profile(view_shape(view), (uint64_t)top << 32, 200);
		struct table *some, *all;

		assert_int_equal(table_new(view, profile, profile->dumps, NULL, &some), 0);
		assert_int_equal(table_new(view, profile, profile->dumps,
					   &(struct table_options){ .all_rows = true }, &all),
				 0);
		assert_int_equal(some->root.child_count, top + 1);
		for (int i = 0; i < top; i++)
			assert_int_equal(some->root.children[i].id, all->root.children[i].id);
		table_free(some);
		table_free(all);
		profile_free(profile);
		view_free(view);
	}
}

static void a_row_keeps_its_id_in_another_order(void **state)
{
	struct view *view = new_view((struct view_options){ .sort = "cpu" });
	struct profile *one = new_profile(view_shape(view), 1ULL << 32, 200);
	struct profile *other = new_profile(view_shape(view), 2ULL << 32, 200);
	struct table_options by_cpu = { &(struct field){ FIELD_KEY, KEY_CPU } };
	struct table *by_cost, *by_key;

	assert_int_equal(table_new(view, one, one->dumps, NULL, &by_cost), 0);
	assert_int_equal(table_new(view, other, other->dumps, &by_cpu, &by_key), 0);
	assert_int_equal(by_key->root.child_count, 8);
	for (const struct row *row = row_next(&by_cost->root); row; row = row_next(row))
		assert_int_equal(by_key->root.children[row_key(row, KEY_CPU).number].id, row->id);
	table_free(by_cost);
	table_free(by_key);
	profile_free(one);
	profile_free(other);
	view_free(view);
}

static void touch(struct dump *dump, int tid, uint64_t address, int op, int snoop)
{
	struct sample sample = {
		.flags = SAMPLE_ADDRESS, .tid = tid, .address = address, .samples = 1, .cost = 1
	};

	sample.keys[KEY_CACHELINE].text = TEXT("0x0 pid 1");
	sample.access = (struct access){ .bucket = { [GROUP_OP] = op, [GROUP_SNOOP] = snoop } };
	assert_int_equal(hist_add(dump->hist, &sample), 0);
}

/* By the loads alone it would be true sharing, and by the stores alone none. */
static void loads_and_stores_give_one_verdict(void **state)
{
	struct view *view =
		new_view((struct view_options){ .sort = "cacheline", .contention = true });
	struct profile *profile = new_profile(view_shape(view), 0, 0);

	assert_int_equal(
		profile_event(profile, &(struct event){ { "stores" }, { "pmu" }, ALL_GROUPS }), 1);
	touch(&profile->dumps[0], 1, 0, OP_LOAD, SNOOP_HITM);
	touch(&profile->dumps[0], 2, 0, OP_LOAD, SNOOP_OTHER);
	touch(&profile->dumps[1], 2, 8, OP_STORE, SNOOP_OTHER);
	for (size_t i = 0; i < profile->count; i++) {
		struct table *table;

		assert_int_equal(table_new(view, profile, &profile->dumps[i], NULL, &table), 0);
		assert_false(table->root.children->is_rest);
		assert_int_equal(table->root.children->line->sharing, SHARING_FALSE);
		assert_int_equal(table->root.children->line->threads.count, 2);
		table_free(table);
	}
	profile_free(profile);
	view_free(view);
}

static void a_failed_add_leaves_nothing_behind(void **state)
{
	struct hist_shape shape = { KEY_BIT(KEY_CACHELINE), BIT(DETAIL_COUNT) - 1 };

	for (long fatal = 1; fatal < 100; fatal++) {
		struct profile *profile = new_profile(shape, 0, 0);
		struct hist *hist = profile->dumps->hist;
		const struct hist_entry *entry;
		double cost;

		allocations.fatal = allocations.count + fatal;
		cost = fill(hist, 1, 30);
		assert_true(allocations.count >= allocations.fatal);
		assert_true(hist_total(hist)->cost == cost);
		for (size_t cursor = 0; (entry = hist_next(hist, &cursor));) {
			assert_true(hist_entry_tally(entry)->cost > 0);
			assert_true(hist_total(hist_entry_detail(entry, DETAIL_STACKS))->cost ==
				    hist_entry_tally(entry)->cost);
			cost -= hist_entry_tally(entry)->cost;
		}
		assert_true(cost == 0);
		profile_free(profile);
	}
}

static int write_to(char *buf, size_t size, const struct format *format, struct view *view,
		    const struct profile *profile)
{
	FILE *out = fmemopen(memset(buf, 0, size), size, "w");
	int ret = format->write(out, view, profile);

	assert_int_equal(fclose(out), 0);
	return ret;
}

static void a_format_without_memory_fails_or_is_right(void **state)
{
	static const char *const formats[] = { "text", "json", "csv", "folded", "pprof" };
	static char right[16384], written[sizeof(right)];

	json_set_alloc_funcs(__wrap_malloc, free);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct view *view =
			new_view((struct view_options){ "cacheline,sym,dram_share", .top = 2,
							.hierarchy = true, .call_graph = true });
		const struct format *format;
		struct profile *profile = new_profile(view_shape(view), 1, 12);
		long count = allocations.count;

		assert_int_equal(
			format_choose(formats[i], &(struct view_options){ 0 }, &format, NULL), 0);
		assert_int_equal(write_to(right, sizeof(right), format, view, profile), 0);
		for (count = allocations.count - count; count; count--) {
			allocations.fatal = allocations.count + count;
			if (!write_to(written, sizeof(written), format, view, profile))
				assert_memory_equal(written, right, sizeof(right));
		}
		allocations.fatal = 0;
		profile_free(profile);
		view_free(view);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(children_sum_to_their_parent_whatever_is_cut_or_faded),
		cmocka_unit_test(the_top_rows_are_the_first_of_all),
		cmocka_unit_test(a_row_keeps_its_id_in_another_order),
		cmocka_unit_test(loads_and_stores_give_one_verdict),
		cmocka_unit_test(a_failed_add_leaves_nothing_behind),
		cmocka_unit_test(a_format_without_memory_fails_or_is_right),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
