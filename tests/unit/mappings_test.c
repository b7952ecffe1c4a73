// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include "track/mappings.h"
#include "track/procfs.h"

#define PAGES 24
#define STEPS 60

struct page {
	const struct file *file;
	uint64_t offset;
};

static struct mapping random_mapping(struct files *files, uint64_t *seed, uint64_t time)
{
	struct mapping mapping = { .start = next_random(seed) % PAGES, .since = time };
	struct file_id id = { .inode = next_random(seed) % 5 };

	mapping.end = mapping.start + 1 + next_random(seed) % (PAGES - mapping.start);
	mapping.offset = next_random(seed) % 100;
	mapping.file = id.inode ? files_get(files, "/lib/a.so", &id, time) : NULL;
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

static void every_moment_matches_a_model(void **state)
{
	for (uint64_t round = 0; round < 100; round++) {
		struct mappings *mappings = NULL, *child = NULL;
		struct page model[STEPS + 1][PAGES] = { 0 };
		uint64_t seed = round << 32, settled = round % STEPS;
		struct files files = { 0 };

		for (uint64_t time = 1; time <= STEPS; time++) {
			struct mapping added = random_mapping(&files, &seed, time);

			mappings_add(&mappings, &added, time);
			for (uint64_t i = 0; i < PAGES; i++)
				model[time][i] =
					i < added.start || i >= added.end ?
						model[time - 1][i] :
						(struct page){ added.file,
							       i - added.start + added.offset };
			if (time == STEPS / 2)
				child = mappings_share(mappings);
		}
		mappings_settle(mappings, settled);
		for (uint64_t time = settled; time <= STEPS; time++)
			assert_as_model(mappings, model[time], time);
		assert_as_model(child, model[STEPS / 2], STEPS);
		mappings_put(mappings);
		mappings_put(child);
		files_settle(&files, 1);
		assert_int_equal(files.set.count, 0);
		files_clear(&files);
	}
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
		cmocka_unit_test(maps_lines_are_parsed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
