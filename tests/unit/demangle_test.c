// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <stdio.h>
#include <string.h>

#include "symbolize/demangle.h"

static void gives_what_perf_shows(void **state)
{
	static const char *const cases[][2] = {
		{ "main", "main" },
		{ "_Zebra", "_Zebra" },
		{ "_ZN4shop4CartIiE5totalEv.cold", "shop::Cart<int>::total" },
		{ "_ZNSt6thread4joinEv@@GLIBCXX_3.4.11", "std::thread::join" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write" },
		{ "_ZN4core3ptr14drop$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop<u8>" },
		{ "_RNvNtCs1234_7mycrate3foo3bar.llvm.42", "mycrate::foo::bar" },
		{ "_RNvC7mycrateu8gdel_5qa", "mycrate::gödel" },
		{ "_RINvC1a1fFG_RL0_hEuE", "a::f::<for<'a> fn(&'a u8)>" },
	};
	struct demangler demangler = { 0 };
	char buf[MAX_NAME];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(demangle(&demangler, cases[i][0], buf), cases[i][1]);
}

static void a_long_name_is_demangled_and_cut(void **state)
{
	char name[MAX_MANGLED], buf[MAX_NAME];
	struct demangler demangler = { 0 };

	sprintf(name, "_ZN4shop5000x%04999dE", 0);
	assert_memory_equal(demangle(&demangler, name, buf), "shop::x000", 10);
	assert_int_equal(strlen(buf), MAX_NAME - 1);
}

/* f<...> of a pair of a pair of ..., each the double of the one inside. */
static const char *doubling(char *name, const char *around)
{
	char *at = name + sprintf(name, "_Z1fI%s1p", around);

	for (int i = 0; i < 34; i++)
		at += sprintf(at, "IS0_");
	at += sprintf(at, "IiiE");
	for (int i = 1; i < 35; i++)
		at += sprintf(at, "S%c_E", i < 10 ? '0' + i : 'A' + i - 10);
	sprintf(at, "Evv");
	return name;
}

static void hostile_names_end(void **state)
{
	const char *binder = "_RNvMINvC1a1fFGzzzzzzzzzz_EuEh1g";
	struct demangler demangler = { 0 };
	char name[MAX_MANGLED], buf[MAX_NAME];

	assert_int_equal(strlen(demangle(&demangler, doubling(name, ""), buf)), MAX_NAME - 1);
	assert_int_equal(demangler.risky_ns, 0);
	assert_ptr_equal(demangle(&demangler, doubling(name, "Dp"), buf), name);
	assert_ptr_equal(demangle(&demangler, binder, buf), binder);
	assert_int_not_equal(demangler.risky_ns, 0);
	assert_string_equal(demangle(&demangler, "_RNvC1a8CFGuard_", buf), "a::CFGuard_");
	/* A file that has used up its time gets no more. */
	demangler.risky_ns = NS_PER_SECOND;
	assert_ptr_equal(demangle(&demangler, binder, buf), binder);
	assert_int_equal(demangler.risky_ns, NS_PER_SECOND);
}

static void long_names_fit_the_stack(void **state)
{
	static const char *const pieces[] = { "P", "1aI", "1aIiERT_", "J1aIRT_RT_RT_E1bIiE1cIiEE" };
	char name[MAX_MANGLED], buf[MAX_NAME];

	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		struct demangler demangler = { 0 };
		char *at = stpcpy(name, "_Z1fI");

		while (at < name + MAX_MANGLED - 64)
			at = stpcpy(at, pieces[i]);
		stpcpy(at, "iEvv");
		assert_ptr_equal(demangle(&demangler, name, buf), name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gives_what_perf_shows),
		cmocka_unit_test(a_long_name_is_demangled_and_cut),
		cmocka_unit_test(hostile_names_end),
		cmocka_unit_test(long_names_fit_the_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
