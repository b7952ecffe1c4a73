// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Debian has one version of Go. The tables of the others are built here, each with two functions.
 */
#include "unit.h"

#include <string.h>

#include "symbolize/gotab.h"

#define TEXT 0x401000
#define NAMES_AT 0x100
#define FUNCTIONS_AT 0x200
#define RECORDS_AT 0x240
#define MODULE_AT 0x300

static uint8_t bytes[0x400];

static void put(size_t at, uint64_t value, size_t size)
{
	memcpy(bytes + at, &value, size);
}

static void build(unsigned int version)
{
	size_t field = version >= 18 ? 4 : 8, functions = version >= 16 ? FUNCTIONS_AT : 16;

	memset(bytes, 0, sizeof(bytes));
	put(0, version >= 20 ? -15 : version >= 18 ? -16 : version >= 16 ? -6 : -5, 4);
	put(6, 0x801, 2);
	put(8, 2, 8);
	if (version >= 18)
		put(version >= 26 ? MODULE_AT + 22 * 8 : 24, TEXT, 8);
	if (version >= 16) {
		put(version >= 18 ? 32 : 24, NAMES_AT, 8);
		put(version >= 18 ? 64 : 56, FUNCTIONS_AT, 8);
	}
	memcpy(bytes + NAMES_AT, "main.a\0main.b", 14);
	for (size_t i = 0; i < 3; i++) {
		size_t record = RECORDS_AT + 16 * i;

		put(functions + 2 * i * field, (version >= 18 ? 0 : TEXT) + 0x20 * i, field);
		put(functions + (2 * i + 1) * field, record - (version >= 16 ? functions : 0),
		    field);
		put(record + field, 7 * i + (version >= 16 ? 0 : NAMES_AT), 4);
	}
}

static void every_version_is_read(void **state)
{
	static const unsigned int versions[] = { 2, 16, 18, 20, 26 };
	char section_names[] = ".gopclntab\0.go.module", name[16];
	Elf64_Phdr segment = { .p_type = PT_LOAD, .p_filesz = sizeof(bytes) };
	Elf64_Shdr sections[] = { { .sh_size = MODULE_AT },
				  { .sh_name = 11, .sh_addr = MODULE_AT, .sh_size = 0x100 } };
	struct elffile file = { .bytes = bytes,
				.size = sizeof(bytes),
				.wide = true,
				.segments = &segment,
				.segment_count = 1,
				.sections = sections,
				.section_names = section_names,
				.section_names_size = sizeof(section_names) };

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		struct binary_origin origin = { 0 };
		struct spans spans = { 0 };
		struct gotab go;

		build(versions[i]);
		file.section_count = versions[i] >= 26 ? 2 : 1;
		assert_int_equal(gotab_find(&file, &go), 0);
		assert_int_equal(gotab_collect(&go, 0, &origin, &spans), 0);
		spans_sort(&spans);
		assert_null(spans_find(&spans, TEXT + 0x40));
		assert_int_equal(spans_find(&spans, TEXT + 0x3f)->tag, 1);
		assert_int_equal(gotab_name(&go, 1, name, sizeof(name)), 0);
		assert_string_equal(name, "main.b");
		spans_clear(&spans);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_version_is_read) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
