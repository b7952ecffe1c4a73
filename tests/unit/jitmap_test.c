// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <stdio.h>
#include <string.h>

#include "memfile.h"
#include "symbolize/jitmap.h"

/* Returns the descriptor for the test to write through; the map closes it. */
static int open_map(const char *text, size_t max_memory, struct jitmap **map)
{
	int fd = memfile(text, strlen(text));

	assert_int_equal(jitmap_new(fd, max_memory, map), 0);
	return fd;
}

static const char *name_at(struct jitmap *map, uint64_t address)
{
	struct symbol symbol;

	return jitmap_symbol(map, address, &symbol) ? "" : symbol.name;
}

static void reads_lines_as_runtimes_write_them(void **state)
{
	struct jitmap *map;

	open_map(
		"\xef\xbb\xbf"
		"1000 10 JS:*run /a b.js:1:2\r\n\nnonsense\n0x2000\t0X1F  Main.java \n3000 0 empty\n"
		"4000 10 a\033[2J\xff\nffffffffffffffff 10 wraps\n10000000000005000 10 too long\n",
		1 << 20, &map);
	assert_string_equal(name_at(map, 0x100f), "JS:*run /a b.js:1:2");
	assert_string_equal(name_at(map, 0x1010), "");
	assert_string_equal(name_at(map, 0x201e), "Main.java");
	assert_string_equal(name_at(map, 0x3000), "");
	assert_string_equal(name_at(map, 0x4000), "a\\x1b[2J\\xff");
	assert_string_equal(name_at(map, 0x5000), "");
	assert_string_equal(name_at(map, UINT64_MAX), "");
	jitmap_free(map);
}

static void waits_for_a_line_to_end(void **state)
{
	struct jitmap *map;
	int fd = open_map("1000 10 ha", 1 << 20, &map);

	assert_string_equal(name_at(map, 0x1000), "");
	dprintf(fd, "lf\n");
	assert_true(jitmap_refresh(map));
	assert_string_equal(name_at(map, 0x1000), "half");
	assert_false(jitmap_refresh(map));
	dprintf(fd, "%100000s2000 10 overlong\n3000 10 next\n", "");
	jitmap_refresh(map);
	assert_string_equal(name_at(map, 0x2000), "");
	assert_string_equal(name_at(map, 0x3000), "next");
	jitmap_free(map);
}

static void later_lines_win(void **state)
{
	char owners[1100][8] = { 0 };
	uint64_t seed = 3;
	struct jitmap *map;
	int fd = open_map("", 1 << 20, &map);

	for (int line = 0; line < 300; line++) {
		uint64_t start = next_random(&seed) % 1000, size = 1 + next_random(&seed) % 60;

		dprintf(fd, "%lx %lx f%d\n", start, size, line);
		while (size--)
			sprintf(owners[start + size], "f%d", line);
		jitmap_refresh(map);
		for (size_t address = 0; address < ARRAY_SIZE(owners); address++)
			assert_string_equal(name_at(map, address), owners[address]);
	}
	jitmap_free(map);
}

static void a_rewritten_file_drops_old_names(void **state)
{
	struct jitmap *map;
	int fd = open_map("1000 10 old\n", 1 << 20, &map);

	lseek(fd, 0, SEEK_SET);
	dprintf(fd, "2000 10 new\n");
	assert_true(jitmap_refresh(map));
	assert_string_equal(name_at(map, 0x1000), "");
	assert_string_equal(name_at(map, 0x2000), "new");
	assert_int_equal(ftruncate(fd, 1ULL << 40), 0);
	assert_true(jitmap_refresh(map));
	assert_string_equal(name_at(map, 0x2000), "");
	jitmap_free(map);
}

static void a_full_table_never_keeps_a_replaced_name(void **state)
{
	struct jitmap *map;
	int fd = open_map("", 4096, &map);

	for (int i = 1; i < 1000; i++)
		dprintf(fd, "%x 10 f\n", i * 16);
	dprintf(fd, "10 10 %0300d\n", 0);
	jitmap_refresh(map);
	assert_in_range(jitmap_memory(map), 3000, 4096);
	assert_string_equal(name_at(map, 0x10), "");
	assert_string_equal(name_at(map, 0x20), "f");
	jitmap_free(map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_lines_as_runtimes_write_them),
		cmocka_unit_test(waits_for_a_line_to_end),
		cmocka_unit_test(later_lines_win),
		cmocka_unit_test(a_rewritten_file_drops_old_names),
		cmocka_unit_test(a_full_table_never_keeps_a_replaced_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
