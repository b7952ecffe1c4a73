// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A program that keeps running must wake the agent only once. */
#include "unit.h"

#include "known_programs.h"
#include "util/hashset.h"

#define PROGRAMS 300

static void the_programs_of_a_busy_host_are_all_remembered(void **state)
{
	struct known_programs known = { 0 };

	for (uint64_t program = 1; program <= PROGRAMS; program++) {
		assert_false(known_programs_has(&known, hash_number(program)));
		known_programs_add(&known, hash_number(program));
	}
	for (uint64_t program = 1; program <= PROGRAMS; program++)
		assert_true(known_programs_has(&known, hash_number(program)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_programs_of_a_busy_host_are_all_remembered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
