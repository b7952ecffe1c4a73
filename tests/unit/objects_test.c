// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <elf.h>

#include "resolve/cache/objects.h"

static size_t table_memory(const void *table)
{
	return *(const size_t *)table;
}

static const struct table_ops ops = { .memory = table_memory };

/* As a loader does: the headers first, and the symbols if there is room. */
static bool use(struct object *object, size_t *size, size_t wanted)
{
	if (!object->table) {
		*size = 0;
		object_load(object, &ops, size, EM_NONE);
		*size = object_reserve(object, wanted) ? wanted : 0;
		object_charge(object);
	}
	object_touch(object);
	return *size;
}

struct fixture {
	struct objects *store;
	struct object *objects[3];
	size_t sizes[3];
};

static int set_up(void **state)
{
	static struct fixture fixture;

	*state = &fixture;
	if (objects_new(100, 2, &fixture.store))
		return -1;
	for (int i = 0; i < 3; i++)
		fixture.objects[i] = objects_get(fixture.store, i + 1, "object");
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	for (int i = 0; i < 3; i++)
		object_put(fixture->objects[i]);
	objects_free(fixture->store);
	return 0;
}

static void the_busy_stay_and_the_idle_make_room(void **state)
{
	struct fixture *f = *state;

	for (int round = 0; round < 3; round++) {
		assert_true(use(f->objects[0], &f->sizes[0], 60));
		assert_false(use(f->objects[1], &f->sizes[1], 60));
		objects_settle(f->store);
	}
	objects_settle(f->store);
	assert_true(use(f->objects[1], &f->sizes[1], 60));
	assert_null(f->objects[0]->table);
}

static void tables_that_take_turns_are_not_reloaded_forever(void **state)
{
	struct fixture *f = *state;
	int loads = 0;

	for (int round = 0; round < 30; round++) {
		bool absent = !f->objects[round % 2]->table;

		loads += use(f->objects[round % 2], &f->sizes[round % 2], 60) && absent;
		objects_settle(f->store);
	}
	assert_in_range(loads, 2, 7);
}

static void only_so_many_are_open(void **state)
{
	struct fixture *f = *state;

	for (int i = 0; i < 3; i++)
		assert_true(use(f->objects[i], &f->sizes[i], 1));
	assert_null(f->objects[0]->table);
	assert_non_null(f->objects[1]->table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(the_busy_stay_and_the_idle_make_room, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(tables_that_take_turns_are_not_reloaded_forever,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(only_so_many_are_open, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
