// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Questions about this very program. This file has split DWARF, and the library has not. */
#include "unit.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "attribute/answers.h"
#include "symbolize/dso.h"
#include "util/heap.h"

#define SEARCHED_BYTES 256

extern const char __executable_start[];

struct rig {
	struct dso dso;
	struct buffer answer;
	bool files_are_gone;
};

struct order {
	long quantity, price;
};

static __attribute__((noinline)) long price_of(const struct order *order)
{
	return order->price;
}

static int open_file(void *ctx, const char *path)
{
	int fd = ((struct rig *)ctx)->files_are_gone ? -1 : open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -ENOENT : fd;
}

static int set_up(void **state)
{
	struct rig *rig = *state = test_calloc(1, sizeof(*rig));
	const struct binary_origin origin = { "/proc/self/exe", open_file, .ctx = rig };

	rig->dso.machine = host_machine();
	return binary_new(open(origin.path, O_RDONLY | O_CLOEXEC), &origin, &rig->dso.binary);
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	dso_forget(&rig->dso);
	binary_free(rig->dso.binary);
	buffer_release(&rig->answer);
	test_free(rig);
	return 0;
}

/* Whether an instruction near the start of @function touches @field. */
static bool touches(struct rig *rig, void *function, const char *field)
{
	uint64_t start = 0, end;

	binary_extent(rig->dso.binary, &start, &end);
	start += (char *)function - __executable_start;
	for (uint64_t at = start; at < start + SEARCHED_BYTES; at++) {
		const struct answer *answer;

		buffer_clear(&rig->answer);
		assert_int_equal(dso_answer(&rig->dso, &(struct question){ at, TOPIC_DATA_FIELD },
					    &rig->answer),
				 0);
		answer = (const void *)rig->answer.bytes;
		if (!answer->status && !strcmp(answer->data, field))
			return true;
	}
	return false;
}

static void released_units_free_memory_and_are_parsed_again(void **state)
{
	struct rig *rig = *state;
	size_t used;

	assert_false(dso_release_dwarf(&rig->dso, UINT64_MAX));
	assert_true(touches(rig, buffer_clear, "buffer.size"));
	assert_false(dso_release_dwarf(&rig->dso, 100));
	used = heap_used();
	assert_true(dso_release_dwarf(&rig->dso, UINT64_MAX));
	assert_in_range(used - heap_used(), 1, used);
	assert_false(dso_release_dwarf(&rig->dso, UINT64_MAX));
	assert_true(touches(rig, buffer_clear, "buffer.size"));
}

static void a_dwo_file_outlasts_the_release(void **state)
{
	struct rig *rig = *state;

	assert_true(touches(rig, price_of, "order.price"));
	rig->files_are_gone = true;
	assert_true(dso_release_dwarf(&rig->dso, UINT64_MAX));
	assert_true(touches(rig, price_of, "order.price"));
}

static void a_missing_dwo_file_is_sought_again(void **state)
{
	const struct question question = { 1, TOPIC_DATA_FIELD };
	struct answers answers = { 0 };
	struct rig *rig = *state;

	rig->files_are_gone = true;
	assert_false(touches(rig, price_of, "order.price"));
	rig->files_are_gone = false;
	assert_true(dso_release_dwarf(&rig->dso, UINT64_MAX));
	assert_true(touches(rig, price_of, "order.price"));

	answers_add(&answers, &question, &(struct answer){ .status = NO_SPLIT_DWARF }, "", NULL, 0);
	assert_non_null(answers_find(&answers, &question, 20));
	answers_sweep(&answers, 20, 12);
	assert_null(answers_find(&answers, &question, 20));
	answers_clear(&answers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(released_units_free_memory_and_are_parsed_again,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_dwo_file_outlasts_the_release, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_missing_dwo_file_is_sought_again, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
