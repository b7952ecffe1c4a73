// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <string.h>

#include "track/mappings.h"
#include "track/procfs.h"

#define PAGES 48
#define STEPS 120
#define PROCESSES 3

struct page {
	const struct file *file;
	uint64_t offset;
};

static struct mapping random_mapping(struct files *files, uint64_t *seed, uint64_t time)
{
	struct mapping mapping = { .start = next_random(seed) % PAGES, .since = time };
	struct file_id id = { .inode = next_random(seed) % 5 };

	mapping.end = mapping.start + 1 + next_random(seed) % (PAGES - mapping.start);
	if (time % 4)
		mapping.end = MIN(mapping.end, mapping.start + time % 4);
	mapping.offset = next_random(seed) % 100;
	mapping.file = id.inode ? files_get(files, "/lib/a.so", &id, NULL, time) : NULL;
	return mapping;
}

static void assert_as_model(struct mappings *mappings, const struct page *model, uint64_t time)
{
	for (uint64_t page = 0; page < PAGES; page++) {
		const struct mapping *found = mappings_find(mappings, page, time);

		assert_ptr_equal(found ? found->file : NULL, model[page].file);
		if (found)
			assert_int_equal(page - found->start + found->offset, model[page].offset);
	}
}

static void assert_neighbours(struct mappings *mappings)
{
	const struct mapping *below = NULL;

	for (uint64_t page = 0; page < PAGES; page++) {
		const struct mapping *found = mappings_find(mappings, page, STEPS);

		assert_ptr_equal(mappings_below(mappings, page, STEPS), below);
		if (found && below && found != below)
			assert_ptr_equal(mappings_above(mappings, below->start, STEPS), found);
		below = found ?: below;
	}
}

/* At each step one process changes a range, and may first be replaced by a fork of another. */
static void every_moment_matches_a_model(void **state)
{
	for (uint64_t round = 0; round < 100; round++) {
		static struct page model[PROCESSES][STEPS + 1][PAGES];
		struct mappings *mappings[PROCESSES] = { NULL };
		uint64_t seed = round << 32, settled = 0;
		struct files files = { 0 };

		for (uint64_t time = 1; time <= STEPS; time++) {
			struct mapping added = random_mapping(&files, &seed, time);
			int one = next_random(&seed) % PROCESSES, other = (one + 1) % PROCESSES;

			if (next_random(&seed) % 8 == 0) {
				mappings_put(mappings[one]);
				mappings[one] = mappings_share(mappings[other]);
				memcpy(model[one], model[other], sizeof(model[one]));
			}
			for (int i = 0; i < PROCESSES; i++)
				memcpy(model[i][time], model[i][time - 1], sizeof(model[i][time]));
			mappings_add(&mappings[one], &added, time);
			for (uint64_t i = added.start; i < added.end; i++)
				model[one][time][i] =
					(struct page){ added.file, i - added.start + added.offset };
			if (time > round && time % 5 == 0)
				mappings_settle(mappings[one], settled = time - round);
		}
		for (int i = 0; i < PROCESSES; i++) {
			for (uint64_t time = settled; time <= STEPS; time++)
				assert_as_model(mappings[i], model[i][time], time);
			assert_neighbours(mappings[i]);
			mappings_put(mappings[i]);
		}
		files_settle(&files, 1);
		assert_int_equal(files.set.count, 0);
		files_clear(&files);
	}
}

static void a_flood_of_replacements_keeps_the_recent_ones(void **state)
{
	const uint64_t flips = 100000;
	struct file file = { .kind = FILE_REGULAR };
	struct mappings *mappings = NULL;

	for (uint64_t time = 1; time <= flips; time++)
		mappings_add(&mappings, &(struct mapping){ 4096, 8192, time, time, &file }, time);
	assert_null(mappings_find(mappings, 4096, 1));
	for (uint64_t time = flips - 32768; time <= flips; time++)
		assert_int_equal(mappings_find(mappings, 5000, time)->offset, time);
	mappings_settle(mappings, flips);
	assert_int_equal(file.refs, 1);
	mappings_put(mappings);
}

static void a_growing_heap_leaves_no_history(void **state)
{
	struct file file = { .kind = FILE_ANON };
	struct mappings *mappings = NULL;

	for (uint64_t time = 1; time <= 10; time++)
		mappings_add(&mappings, &(struct mapping){ 8, 8 + time, 0, time, &file }, time);
	assert_int_equal(mappings_find(mappings, 8, 1)->end, 18);
	assert_int_equal(file.refs, 1);
	mappings_put(mappings);
}

static void maps_lines_are_parsed(void **state)
{
	char file[] = "7f00-9f00 r-xs 00001000 103:0a 42     /a b\\012c (deleted)\n";
	char anon[] = "1000-2000 rw-p 00000000 00:00 0 \n", torn[] = "1000-2000 rw";
	struct sideband record;

	assert_int_equal(procfs_parse_mapping(file, &record), 0);
	assert_string_equal(record.name, "/a b\nc (deleted)");
	assert_true(record.mapping.executable && record.mapping.shared);
	assert_int_equal(record.mapping.size, 0x2000);
	assert_int_equal(record.mapping.offset, 0x1000);
	assert_int_equal(record.mapping.device, 0x1030a);
	assert_int_equal(record.mapping.inode, 42);
	assert_int_equal(procfs_parse_mapping(anon, &record), 0);
	assert_string_equal(record.name, "//anon");
	assert_int_equal(procfs_parse_mapping(torn, &record), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_moment_matches_a_model),
		cmocka_unit_test(a_flood_of_replacements_keeps_the_recent_ones),
		cmocka_unit_test(a_growing_heap_leaves_no_history),
		cmocka_unit_test(maps_lines_are_parsed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
