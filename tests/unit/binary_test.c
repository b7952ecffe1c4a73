// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A copy of this very program, changed after its tables were loaded. */
#include "unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "memfile.h"
#include "symbolize/binary.h"
#include "util/heap.h"

extern const char __executable_start[];

static uint64_t address_of(const struct binary *binary, void *function)
{
	uint64_t start = 0, end;

	binary_extent(binary, &start, &end);
	return start + ((char *)function - __executable_start);
}

static const char *name_of(struct binary *binary, void *function)
{
	struct symbol symbol;

	return binary_symbol(binary, address_of(binary, function), &symbol) ? "" : symbol.name;
}

/* Returns the descriptor for the test to change the file through; the binary closes it. */
static int load_copy(struct binary **binary)
{
	int fd = memfile("", 0), self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	assert_true(sendfile(fd, self, NULL, INT32_MAX) > 0);
	close(self);
	assert_int_equal(binary_new(fd, NULL, binary), 0);
	assert_string_equal(name_of(*binary, load_copy), "load_copy");
	assert_int_equal(binary_check(*binary), 0);
	return fd;
}

static void set_old_date(int fd)
{
	assert_int_equal(futimens(fd, (struct timespec[2]){ { 1 }, { 1 } }), 0);
}

static void truncation_keeps_only_the_names_already_read(void **state)
{
	struct binary *binary;

	assert_int_equal(ftruncate(load_copy(&binary), 100), 0);
	assert_string_equal(name_of(binary, load_copy), "load_copy");
	assert_string_equal(name_of(binary, name_of), "");
	binary_free(binary);
}

/* Two builds that differ only in the names of their functions have one build id. */
static void a_new_date_is_noticed_whatever_the_build_id(void **state)
{
	struct binary *binary;

	set_old_date(load_copy(&binary));
	assert_int_equal(binary_check(binary), -ESTALE);
	binary_free(binary);
}

static void a_new_build_with_the_old_date_is_noticed(void **state)
{
	struct binary *binary;
	int fd = load_copy(&binary);
	char head[4096], *found;
	const uint8_t *id;
	size_t size = binary_build_id(binary, &id);
	struct stat old;

	assert_int_equal(fstat(fd, &old), 0);
	assert_int_equal(pread(fd, head, sizeof(head), 0), sizeof(head));
	found = memmem(head, sizeof(head), id, size);
	assert_non_null(found);
	usleep(20000); /* dates come from a coarse clock */
	assert_int_equal(pwrite(fd, "new build", 9, found - head), 9);
	assert_int_equal(futimens(fd, (struct timespec[2]){ old.st_atim, old.st_mtim }), 0);
	assert_int_equal(binary_check(binary), -ESTALE);
	binary_free(binary);
}

static void other_files_are_refused(void **state)
{
	static const char starts[][128] = { "#!/bin/sh\n", "!<arch>\n", "\177ELF\3\1\1",
					    "\177ELF\2\2\1" };
	struct binary *binary;

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		assert_int_equal(binary_new(memfile(starts[i], sizeof(starts[i])), NULL, &binary),
				 -ENOEXEC);
}

static unsigned int line_of(struct binary *binary, void *function)
{
	unsigned int line;
	const char *file;

	assert_int_equal(binary_app_line(binary, address_of(binary, function), &file, &line), 0);
	assert_string_equal(basename(file), "binary.c");
	return line;
}

static void released_units_free_memory_and_are_parsed_again(void **state)
{
	struct binary *binary;
	unsigned int line;
	size_t used;

	load_copy(&binary);
	assert_false(binary_release_units(binary));
	line = line_of(binary, binary_new);
	assert_true(binary_release_units(binary));
	assert_int_equal(line_of(binary, binary_new), line);
	used = heap_used();
	binary_release_units(binary);
	assert_in_range(used - heap_used(), 32 << 10, used);
	binary_free(binary);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_files_are_refused),
		cmocka_unit_test(released_units_free_memory_and_are_parsed_again),
		cmocka_unit_test(truncation_keeps_only_the_names_already_read),
		cmocka_unit_test(a_new_date_is_noticed_whatever_the_build_id),
		cmocka_unit_test(a_new_build_with_the_old_date_is_noticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
