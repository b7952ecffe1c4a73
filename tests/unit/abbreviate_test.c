// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <unistr.h>

#include "unit.h"
#include "view/abbreviate.h"

#define LEVEL "<shop::orders::book::Level as core::fmt::Debug>::fmt"
#define TABLE "std::_Hashtable<long, std::pair<long const, long>, std::allocator<long> >"

static void the_method_stays(void **state)
{
	static const struct {
		const char *name;
		unsigned int width;
		const char *shown;
	} cases[] = {
		{ "a::b<int>::c", 12, "a::b<int>::c" },
		{ TABLE "::find", 40, "std::_Hashtable<long, std::pair<~>::find" },
		{ TABLE "::find", 24, "std::_Hashtable<~>::find" },
		{ TABLE "::find", 16, "~htable<~>::find" },
		{ TABLE "::_M_rehash_aux", 8, "~_M_rehash_aux" },
		{ TABLE "::operator<<", 30, "std::_Hashtable<~>::operator<<" },
		{ TABLE "::operator->+0x1c", 35, "std::_Hashtable<~>::operator->+0x1c" },
		{ "std::operator< <char, traits>", 21, "std::operator< <cha~>" },
		{ "sort<std::vector<int>, less>", 10, "sort<std~>" },
		{ "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", 29,
		  "<alloc::vec::Vec<T,A>~>::drop" },
		{ LEVEL, 45, "<shop::orders::book::Level as ~Debug>::fmt" },
		{ LEVEL, 38, "<shop::orders::book::Level as ~>::fmt" },
		{ LEVEL, 20, "<~book::Level~>::fmt" },
		{ LEVEL, 19, "<~Level as ~>::fmt" },
		{ "<cut::by::a::limit::", 3, "<~" },
		{ "core::ptr::drop<fn(u8) -> Box<u8>>::inner", 25, "core::ptr::drop<~>::inner" },
		{ "cut::by<a, limit<of, the", 11, "cut::by<a,~" },
		{ "世界世界::run", 9, "~界::run" },
		{ "plain_c_function", 5, "plain_c_function" },
	};
	char buf[MAX_ABBREVIATION];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(
			text_chars(abbreviate(text_cast(cases[i].name), cases[i].width, "~", buf)),
			cases[i].shown);
}

static void any_name_stays_valid_and_never_grows(void **state)
{
	static const char *const parts[] = {
		"<", ">", "::", "operator", "-", "a", "世", "e\u0301"
	};
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		char name[256] = "", *end = name, buf[MAX_ABBREVIATION];
		const char *shown;

		for (int i = next_random(&seed) % 24; i; i--)
			end = stpcpy(end, parts[next_random(&seed) % ARRAY_SIZE(parts)]);
		shown = text_chars(abbreviate(text_cast(name), round % 40, "...", buf));
		assert_true(strlen(shown) <= strlen(name));
		assert_null(u8_check((const uint8_t *)shown, strlen(shown)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_method_stays),
		cmocka_unit_test(any_name_stays_valid_and_never_grows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
