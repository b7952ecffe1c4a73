// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "unit.h"

/* Included, so that its malloc() alone can be made to fail. */
static void *flaky_malloc(size_t size);
#include <stdlib.h>
#define malloc flaky_malloc
#include "util/json_parse.c" /* NOLINT(bugprone-suspicious-include) */
#undef malloc

static int successes_left;

static void *flaky_malloc(size_t size)
{
	return successes_left-- ? malloc(size) : NULL;
}

static void one_failed_allocation_never_changes_a_value(void **unused)
{
	const char *text = "[\"2026-12-25T12:44:23Z\",1.5]";
	int result = -ENOMEM, failures = 0;
	json_t *json;

	for (; result == -ENOMEM; failures++) {
		successes_left = failures;
		result = json_parse(text, strlen(text), 0, &json, NULL);
	}
	assert_int_equal(result, 0);
	assert_true(successes_left >= 0 && failures > 3);
	assert_string_equal(json_string_value(json_array_get(json, 0)), "2026-12-25T12:44:23Z");
	json_decref(json);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_failed_allocation_never_changes_a_value),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
