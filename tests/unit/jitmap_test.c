// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "memfile.h"
#include "symbolize/jitmap.h"

/* Returns the descriptor for the test to write through; the map closes it. */
static int open_map(const char *text, struct jitmap **map)
{
	int fd = memfile(text, strlen(text));

	assert_int_equal(jitmap_new(fd, map), 0);
	jitmap_refresh(*map);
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
		&map);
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
	int fd = open_map("1000 10 ha", &map);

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
	int fd = open_map("", &map);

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
	int fd = open_map("1000 10 old\n", &map);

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

/* Lines of any length, over many chunks, and functions that cross granules. */
static void a_large_map_gives_the_last_lines_name_and_bounds(void **state)
{
	enum { UNIT = 4096, UNITS = 20000 };
	static int owners[UNITS + 64];
	uint64_t seed = 5;
	struct jitmap *map;
	int fd = open_map("", &map);

	for (int line = 1; line <= 3000; line++) {
		uint64_t at = next_random(&seed) % UNITS, size = 1 + next_random(&seed) % 40;

		dprintf(fd, "%lx %lx %*d\n", at * UNIT, size * UNIT, line % 97 ? 300 : 30000, line);
		while (size--)
			owners[at + size] = line;
		for (int i = 0; line % 100 == 0 && i < 100; i++) {
			uint64_t start = next_random(&seed) % UNITS, end = start + 1;
			struct symbol symbol;

			assert_int_equal(jitmap_refresh(map), !i);
			assert_int_equal(!jitmap_symbol(map, start * UNIT, &symbol),
					 !!owners[start]);
			if (!owners[start])
				continue;
			while (start && owners[start - 1] == owners[start])
				start--;
			while (owners[end] == owners[start])
				end++;
			assert_int_equal(strtol(symbol.name, NULL, 10), owners[start]);
			assert_int_equal(symbol.start, start * UNIT);
			assert_int_equal(symbol.end, end * UNIT);
		}
	}
	jitmap_free(map);
}

static void a_huge_map_takes_little_memory_and_follows_edits(void **state)
{
	struct jitmap *map;
	int fd = open_map("", &map);
	FILE *file = fdopen(dup(fd), "w");
	size_t before = mallinfo2().uordblks + mallinfo2().hblkhd;

	for (int i = 1; i <= 500000; i++)
		fprintf(file, "%08x 10 function_%010d\n", i * 16, i);
	fclose(file);
	assert_true(jitmap_refresh(map));
	assert_string_equal(name_at(map, 500000 * 16), "function_0000500000");
	for (int i = 1; i < 500000; i += 1000)
		assert_int_equal(strtol(name_at(map, i * 16) + 9, NULL, 10), i);
	assert_string_equal(name_at(map, 32), "function_0000000002");
	assert_true(mallinfo2().uordblks + mallinfo2().hblkhd < before + 65536);
	usleep(20000); /* dates come from a coarse clock */
	assert_int_equal(pwrite(fd, "00000020", 8, 32 * 250000), 8);
	assert_true(jitmap_refresh(map));
	assert_string_equal(name_at(map, 32), "function_0000250001");
	jitmap_free(map);
}

static void a_strict_map_gives_no_name_where_it_has_two(void **state)
{
	struct jitmap *map;

	open_map("1000 20 old\n1010 20 new\n2000 10 twice\n2000 10 twice\n", &map);
	jitmap_be_strict(map);
	assert_string_equal(name_at(map, 0x1020), "new");
	assert_string_equal(name_at(map, 0x1010), "");
	assert_string_equal(name_at(map, 0x1000), "old");
	assert_string_equal(name_at(map, 0x2000), "twice");
	jitmap_free(map);
}

static void a_jitdump_is_followed_as_it_grows_by_halves_of_records(void **state)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header) };
	struct {
		uint32_t kind, size;
		uint64_t time, ids, vma, start, code_size, index;
		char name[8], code[9000];
	} load = { 0, sizeof(load), .code_size = 0x10 };
	struct jitmap *map;
	int fd = open_map("", &map);

	assert_int_equal(write(fd, header, sizeof(header)), sizeof(header));
	for (unsigned int i = 0; i < 40; i++) {
		load.start = 0x100000 * (1 + i % 30);
		snprintf(load.name, sizeof(load.name), "f%u", i);
		assert_int_equal(write(fd, &load, 5000), 5000);
		jitmap_refresh(map);
		assert_string_not_equal(name_at(map, load.start), load.name);
		assert_true(write(fd, (char *)&load + 5000, sizeof(load) - 5000) > 0);
		jitmap_refresh(map);
		assert_string_equal(name_at(map, load.start + 0xf), load.name);
	}
	assert_string_equal(name_at(map, 0x100000), "f30");
	assert_string_equal(name_at(map, 0xb00000), "f10");
	assert_string_equal(name_at(map, 0xb00010), "");
	jitmap_free(map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_lines_as_runtimes_write_them),
		cmocka_unit_test(waits_for_a_line_to_end),
		cmocka_unit_test(later_lines_win),
		cmocka_unit_test(a_strict_map_gives_no_name_where_it_has_two),
		cmocka_unit_test(a_jitdump_is_followed_as_it_grows_by_halves_of_records),
		cmocka_unit_test(a_rewritten_file_drops_old_names),
		cmocka_unit_test(a_large_map_gives_the_last_lines_name_and_bounds),
		cmocka_unit_test(a_huge_map_takes_little_memory_and_follows_edits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
