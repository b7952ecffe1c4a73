// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include "symbolize/spans.h"

static int tag_at(const struct spans *spans, uint64_t address)
{
	const struct addr_span *span = spans_find(spans, address);

	return span ? span->tag : -1;
}

static void sorts_any_addresses(void **state)
{
	static const uint64_t masks[] = { 0, 0xff, 0xffff0, 0xff000000000000ff, UINT64_MAX >> 1 };
	uint64_t seed = 1;

	for (size_t m = 0; m < ARRAY_SIZE(masks); m++) {
		struct spans spans = { 0 };
		uint64_t sum = 0;

		for (uint32_t i = 0; i < 5000; i++) {
			uint64_t start = next_random(&seed) & masks[m];

			assert_int_equal(spans_add(&spans, start, 1, 5000 - i, false), 0);
			sum += hash_number(start + 5000 - i);
		}
		spans_sort(&spans);
		for (const struct addr_span *s = spans.items; s < spans.items + spans.count; s++) {
			sum -= hash_number(s->start + s->tag);
			assert_true(s == spans.items || s[-1].start < s->start ||
				    (s[-1].start == s->start && s[-1].tag < s->tag));
		}
		assert_int_equal(sum, 0);
		spans_clear(&spans);
	}
}

static void finds_the_innermost(void **state)
{
	uint64_t seed = 2, starts[200], sizes[200];
	struct spans spans = { 0 };

	for (uint32_t i = 0; i < 200; i++) {
		starts[i] = next_random(&seed) % 3000;
		sizes[i] = 1 + next_random(&seed) % (i % 20 ? 10 : 300);
		spans_add(&spans, starts[i], sizes[i], i, false);
	}
	spans_sort(&spans);
	for (uint64_t address = 0; address < 3400; address++) {
		int best = -1;

		for (int i = 0; i < 200; i++)
			if (address - starts[i] < sizes[i] &&
			    (best < 0 || starts[i] > starts[best] ||
			     (starts[i] == starts[best] && sizes[i] < sizes[best])))
				best = i;
		assert_int_equal(tag_at(&spans, address), best);
	}
	spans_clear(&spans);
}

static void an_array_of_gigabytes_keeps_its_size(void **state)
{
	struct spans spans = { 0 };

	spans_add(&spans, 4096, 6ULL << 30, 7, false);
	spans_sort(&spans);
	assert_int_equal(tag_at(&spans, 4095 + (6ULL << 30)), 7);
	assert_int_equal(tag_at(&spans, 4096 + (6ULL << 30)), -1);
	spans_clear(&spans);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorts_any_addresses),
		cmocka_unit_test(finds_the_innermost),
		cmocka_unit_test(an_array_of_gigabytes_keeps_its_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
