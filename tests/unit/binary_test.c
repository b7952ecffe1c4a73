// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A copy of this very program, changed after its tables were loaded. */
#include "unit.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "memfile.h"
#include "symbolize/binary.h"

extern const char __executable_start[];

static const char *name_of(struct binary *binary, void *function)
{
	uint64_t start = 0, end;
	struct symbol symbol;

	binary_extent(binary, &start, &end);
	if (binary_symbol(binary, start + ((char *)function - __executable_start), &symbol))
		return "";
	return symbol.name;
}

/* Returns the descriptor for the test to change the file through; the binary closes it. */
static int load_for(const struct binary_origin *origin, struct binary **binary)
{
	int fd = memfile("", 0), self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	assert_true(sendfile(fd, self, NULL, INT32_MAX) > 0);
	close(self);
	assert_int_equal(binary_new(fd, origin, binary), 0);
	assert_string_equal(name_of(*binary, load_for), "load_for");
	assert_int_equal(binary_check(*binary), 0);
	return fd;
}

static int load_copy(struct binary **binary)
{
	return load_for(NULL, binary);
}

static void set_old_date(int fd)
{
	assert_int_equal(futimens(fd, (struct timespec[2]){ { 1 }, { 1 } }), 0);
}

static void truncation_keeps_only_the_names_already_read(void **state)
{
	struct binary *binary;

	assert_int_equal(ftruncate(load_copy(&binary), 100), 0);
	assert_string_equal(name_of(binary, load_for), "load_for");
	assert_string_equal(name_of(binary, name_of), "");
	binary_free(binary);
}

/* Only a table that was copied to memory still gives a new name once its file is empty. */
static bool is_copied_after_many_names(struct binary_origin origin)
{
	struct binary *binary;
	int fd = load_for(&origin, &binary);
	bool copied;

	for (int i = 0; i < 500; i++) {
		assert_string_equal(name_of(binary, name_of), "name_of");
		assert_string_equal(name_of(binary, load_for), "load_for");
	}
	assert_int_equal(ftruncate(fd, 0), 0);
	copied = !strcmp(name_of(binary, set_old_date), "set_old_date");
	binary_free(binary);
	return copied;
}

static bool answer(void *allowed, size_t bytes)
{
	return *(bool *)allowed;
}

static void a_symbol_table_is_copied_only_if_allowed(void **state)
{
	struct binary_origin asks = { .may_copy = answer, .ctx = &(bool){ true } };

	assert_true(is_copied_after_many_names(asks));
	asks.ctx = &(bool){ false };
	assert_false(is_copied_after_many_names(asks));
	assert_false(is_copied_after_many_names((struct binary_origin){ 0 }));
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

static void compressed_section_names_are_refused(void **state)
{
	const uint64_t flags = SHF_COMPRESSED;
	struct binary *binary;
	int fd = dup(load_copy(&binary));
	Elf64_Ehdr header;
	off_t names;

	binary_free(binary);
	assert_int_equal(pread(fd, &header, sizeof(header), 0), sizeof(header));
	names = (off_t)(header.e_shoff + header.e_shstrndx * sizeof(Elf64_Shdr));
	assert_int_equal(pwrite(fd, &flags, sizeof(flags), names + offsetof(Elf64_Shdr, sh_flags)),
			 sizeof(flags));
	assert_int_equal(binary_new(fd, NULL, &binary), -ENOEXEC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_files_are_refused),
		cmocka_unit_test(compressed_section_names_are_refused),
		cmocka_unit_test(truncation_keeps_only_the_names_already_read),
		cmocka_unit_test(a_symbol_table_is_copied_only_if_allowed),
		cmocka_unit_test(a_new_date_is_noticed_whatever_the_build_id),
		cmocka_unit_test(a_new_build_with_the_old_date_is_noticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
