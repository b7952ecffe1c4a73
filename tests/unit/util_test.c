// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Numbers, text, the hash set and the CPU budget. */
#include <stdlib.h>
#include <string.h>

#include "unit.h"
#include "util/parse.h"
#include "util/sort.h"
#include "util/text.h"

#define REFUSED UINT64_MAX

struct number_case {
	const char *text;
	uint64_t value;
};

static void check_numbers(int (*parse)(const char *, uint64_t *), const struct number_case *cases)
{
	for (; cases->text; cases++) {
		uint64_t value = REFUSED;

		assert_int_equal(parse(cases->text, &value) < 0, cases->value == REFUSED);
		assert_int_equal(value, cases->value);
	}
}

static void numbers_read_as_typed(void **state)
{
	/* clang-format off */
	check_numbers(parse_count, (const struct number_case[]){
		{ "199", 199 }, { " 010\r\n", 10 }, { "0xcd", 0xcd }, { "-1", REFUSED },
		{ "", REFUSED }, { "1.5", REFUSED }, { "99999999999999999999", REFUSED }, { 0 } });
	check_numbers(parse_duration, (const struct number_case[]){
		{ "0.05", 50000000 }, { "500ms", 500000000 }, { "10 S", 10000000000 },
		{ "1h30m", 5400000000000 }, { "1.2.3", REFUSED }, { "5x", REFUSED },
		{ "-1", REFUSED }, { "nan", REFUSED }, { "1e30", REFUSED }, { "", REFUSED }, { 0 } });
	check_numbers(parse_size, (const struct number_case[]){
		{ "4096", 4096 }, { "64M", 64 << 20 }, { "1.5KiB", 1536 }, { "1Gi", 1 << 30 },
		{ "M", REFUSED }, { "1MM", REFUSED }, { 0 } });
	/* clang-format on */
}

static void fractions_and_cpu_lists(void **state)
{
	struct cpu_set set;
	double value;

	assert_int_equal(parse_fraction("7/8", &value), 0);
	assert_true(value == 0.875);
	assert_int_equal(parse_fraction("1/0", &value), -EINVAL);
	assert_int_equal(parse_cpu_set("0-2, 64\n", &set), 0);
	assert_int_equal(set.words[0], 7);
	assert_int_equal(set.words[1], 1);
	assert_int_equal(parse_cpu_set("2-1", &set), -EINVAL);
	assert_int_equal(parse_cpu_set("0-99999999999", &set), -ERANGE);
}

static void names_become_harmless_and_stay_distinct(void **state)
{
	static const char *const cases[][2] = {
		{ "caf\xc3\xa9 \"a\\b\"", "caf\xc3\xa9 \"a\\b\"" },
		{ "\x1b[2J\n", "\\x1b[2J\\x0a" },
		{ "\\x1b", "\\x5cx1b" },
		{ "cut\xc3", "cut\\xc3" },
		{ "\xc2\x9b", "\\xc2\\x9b" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },
		{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8" },
	};
	char buf[64];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(text_escape(cases[i][0], TEXT_NAME, buf, sizeof(buf)),
				    cases[i][1]);
	assert_string_equal(text_escape("a\xc3\xa9", TEXT_NAME, buf, 3), "a");
	assert_string_equal(text_escape("\\x1b", TEXT_MESSAGE, buf, sizeof(buf)), "\\x1b");
}

#define ITEMS 500

static bool is_same(const void *item, const void *key)
{
	return item == key;
}

static bool drop_every_third(void *item, void *present)
{
	return *(bool *)item = ((bool *)item - (bool *)present) % 3;
}

static void the_nearest_name_wins_in_any_order(void **state)
{
	static const char *const names[] = { "x", "data_symbol", "symoff", "sym", "dso" };

	for (size_t first = 0; first < ARRAY_SIZE(names); first++) {
		struct suggestion nearest = { "YSM" };

		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			suggestion_offer(&nearest, names[(first + i) % ARRAY_SIZE(names)]);
		assert_string_equal(nearest.best, "sym");
		assert_int_equal(nearest.distance, 1);
	}
}

static void the_hash_set_agrees_with_an_array(void **state)
{
	struct hashset set = { 0 };
	bool present[ITEMS] = { 0 };
	uint64_t seed = 3;

	for (int step = 1; step <= 20000; step++) {
		size_t i = next_random(&seed) % ITEMS, count = 0, cursor = 0;
		/* Few hashes, so that runs are long and wrap around. */
		uint64_t hash = hash_number(i % 37);

		assert_int_equal(!!hashset_find(&set, hash, is_same, &present[i]), present[i]);
		if (present[i])
			hashset_remove(&set, hash, &present[i]);
		else
			assert_int_equal(hashset_add(&set, hash, &present[i]), 0);
		present[i] = !present[i];
		if (step % 500)
			continue;
		hashset_filter(&set, drop_every_third, present);
		for (const bool *item; (item = hashset_next(&set, &cursor)); count++)
			assert_true(*item && (item - present) % 3);
		assert_int_equal(count, set.count);
	}
	hashset_clear(&set, NULL);
}

static void one_item_under_two_hashes_is_removed_by_its_hash(void **state)
{
	struct hashset set = { 0 };

	/* They start at one slot. */
	assert_int_equal(hashset_add(&set, 1ULL << 32, &set), 0);
	assert_int_equal(hashset_add(&set, 2ULL << 32, &set), 0);
	hashset_remove(&set, 2ULL << 32, &set);
	assert_non_null(hashset_find(&set, 1ULL << 32, NULL, NULL));
	assert_null(hashset_find(&set, 2ULL << 32, NULL, NULL));
	hashset_clear(&set, NULL);
}

static void pairs_sort_by_key_then_value(void **state)
{
	struct sort_pair items[5000];
	uint64_t seed = 1;

	for (uint32_t i = 0; i < ARRAY_SIZE(items); i++)
		items[i] = (struct sort_pair){ next_random(&seed) & 0x8000000001008103, ~i };
	sort_pairs(items, ARRAY_SIZE(items));
	for (const struct sort_pair *item = items + 1; item < items + ARRAY_SIZE(items); item++)
		assert_true(item[-1].key < item->key ||
			    (item[-1].key == item->key && item[-1].value < item->value));
}

static void paths_are_told_apart_by_whole_parts(void **state)
{
	assert_string_equal(path_distinct_tail("/a/b/x.c", "/a/b/y.c"), "x.c");
	assert_string_equal(path_distinct_tail("/a/b/x.c", "/a/bb/x.c"), "b/x.c");
	assert_string_equal(path_distinct_tail("/a/b/x.c", "b/x.c"), "a/b/x.c");
	assert_string_equal(path_distinct_tail("b/x.c", "/a/b/x.c"), "b/x.c");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_read_as_typed),
		cmocka_unit_test(fractions_and_cpu_lists),
		cmocka_unit_test(names_become_harmless_and_stay_distinct),
		cmocka_unit_test(the_nearest_name_wins_in_any_order),
		cmocka_unit_test(paths_are_told_apart_by_whole_parts),
		cmocka_unit_test(the_hash_set_agrees_with_an_array),
		cmocka_unit_test(one_item_under_two_hashes_is_removed_by_its_hash),
		cmocka_unit_test(pairs_sort_by_key_then_value),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
